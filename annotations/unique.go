package annotations

import (
	"cmp"
	"go/types"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // so that a zone is known or not on every machine alike
)

func init() {
	register(&Definition{
		Name:    "unique",
		Summary: "Counts distinct values, such as visitors, with HyperLogLog.",
		Doc: "A range is a union, never a sum, and includes the periods of both its ends. count and merge take per= and zone= " +
			"from the package's add of the same key. Outside a store, add and merge are after-effects.",
		Examples: []string{
			"//redis:unique add key=uv:{page} value=user per=day keep=90d",
			"//redis:unique count key=uv:{page} from=from to=to",
			"//redis:unique merge key=uv:{a},uv:{b} from=from to=to into=campaign:{id} keep=30d",
		},
		On:    OnMethod,
		Usage: "add|count|merge",
		Options: []Option{
			{Name: "key", Kind: KindTemplates, Required: true, Help: "the counter; merge takes several"},
			{Name: "value", Kind: KindExpr, Help: "what add counts: one value or a slice"},
			{Name: "per", Kind: KindEnum, Values: []string{"hour", "day", "week", "month"}, Help: "keeps one counter for each period"},
			{Name: "zone", Kind: KindText, Help: "the time zone of the periods, such as Europe/Berlin; UTC if absent"},
			{Name: "keep", Kind: KindDuration, Help: "how long a counter stays after its period, or else its last write; for ever if absent"},
			{Name: "at", Kind: KindExpr, Help: "the time.Time of an added value; now if absent"},
			{Name: "from", Kind: KindExpr, Help: "a time.Time in the first period of a range"},
			{Name: "to", Kind: KindExpr, Help: "a time.Time in its last period; now if absent"},
			{Name: "into", Kind: KindTemplate, Help: "the counter, without periods, that merge adds to"},
			rawOption, ifOption,
		},
		Repeatable:   true,
		Check:        checkUnique,
		CheckPackage: matchUniqueKeys,
	})
}

// Unique is a checked //redis:unique.
type Unique struct {
	Operation
	Verb      string
	Keys      []*WireName
	Into      *WireName
	Value     *WireArg
	Per, Zone string
	Keep      time.Duration
	// At, From and To are nil for now.
	At, From, To *Expr
	// Source is the add, on the same interface, whose configured periods the line follows.
	Source *Directive
}

// Explain implements [Spec].
func (s *Unique) Explain() string {
	described := s.Operation
	if s.Per != "" {
		described.text += ", by " + s.Per + " in " + cmp.Or(s.Zone, "UTC")
	}
	if s.Keep > 0 {
		described.text += ", kept for " + FormatDuration(s.Keep)
	}
	return described.Explain()
}

func checkUnique(d *Directive) Spec {
	s := &Unique{Per: d.Enum("per"), Zone: d.String("zone")}
	l := d.operation(&s.Operation)
	s.Verb, s.Keys = l.verb("add", "count", "merge"), l.names("key")
	if _, err := time.LoadLocation(s.Zone); err != nil || s.Zone == "Local" {
		d.OptionErrorf("zone", "%s is not a time zone that all instances share; write one such as Europe/Berlin", s.Zone)
	}
	if len(s.Keys) > 1 && s.Verb != "merge" {
		d.OptionErrorf("key", "only merge takes several keys; merge them into one, and count that")
	}
	if s.Verb != "count" {
		s.Keep = d.Duration("keep")
		d.Positive("keep")
	}
	switch s.Verb {
	case "add":
		l.checkUniqueAdd(s)
	case "count", "merge":
		l.checkUniqueRange(s)
	}
	return s
}

func (l *operationLine) checkUniqueAdd(s *Unique) {
	l.Require("value")
	if s.Per == "" && !l.Has("per") {
		l.Forbid("without per=", "at", "zone")
	}
	s.At = l.typed("at", "time", "Time")
	if e := l.expr("value"); e != nil && listElem(e.Type) != nil {
		s.Value = &WireArg{e, &WireForm{Kind: WireList, Type: e.Type, Elem: l.memberForm(e.Pos, e.Text+"[]", listElem(e.Type))}}
	} else if e != nil {
		s.Value = &WireArg{e, l.memberForm(e.Pos, e.Text, e.Type)}
	}
	l.wantResults(len(l.Method.Values) == 0, "unique add", "only an error")
	s.text = "counts " + l.Value("value").Text + " in " + l.Value("key").Text
}

func (l *operationLine) checkUniqueRange(s *Unique) {
	if l.Has("to") {
		l.Require("from")
	}
	s.From, s.To = l.typed("from", "time", "Time"), l.typed("to", "time", "Time")
	values := l.Method.Values
	counted := len(values) == 1 && IsBasic(values[0].Type, types.IsInteger)
	if counted {
		s.Results.Forms = []*WireForm{scalarForm(values[0].Type)}
	}
	if s.Verb == "count" {
		l.reads("unique count")
		l.wantResults(counted, "unique count", "(int64, error)")
		s.text = "counts the distinct values of " + l.Value("key").Text
		return
	}
	l.Require("into")
	s.Into = l.name("into")
	l.wantResults(counted || len(values) == 0, "unique merge", "error, or (int64, error)")
	s.text = "merges " + l.Value("key").Text + " into " + l.Value("into").Text
}

// matchUniqueKeys gives each count and merge the periods of what writes its
// keys. With others it would read keys that nothing writes, and answer zero.
func matchUniqueKeys(_ *Package, lines []*Directive) {
	for _, d := range lines {
		s := d.Spec.(*Unique)
		if s.Verb == "add" {
			continue
		}
		for _, key := range s.Keys {
			if writers := uniqueWriters(lines, key); len(writers) > 0 && !d.Failed() {
				followWriters(d, key, writers)
			}
		}
		if s.From != nil && s.Per == "" {
			s.Per = "day"
		}
	}
}

// uniqueWriters returns the lines that write the same key, or failing that one that could be the same.
func uniqueWriters(lines []*Directive, key *WireName) []*Directive {
	var same, alike []*Directive
	for _, d := range lines {
		s := d.Spec.(*Unique)
		written := s.Into
		if s.Verb == "add" {
			written = s.Keys[0]
		}
		switch {
		case written == nil || written.Raw != key.Raw:
		case written.Format == key.Format:
			same = append(same, d)
		case written.covers(key) || key.covers(written):
			alike = append(alike, d)
		}
	}
	if len(same) > 0 {
		return same
	}
	return alike
}

// covers reports whether some arguments of n give other.
func (n *WireName) covers(other *WireName) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(n.Format), "%s", "[^:{}]*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(other.Format)
}

// periodsOf returns the periods of the counter that a line writes.
func periodsOf(writer *Directive) (per, zone string) {
	if s := writer.Spec.(*Unique); s.Verb == "add" {
		return s.Per, s.Zone
	}
	return "", ""
}

func followWriters(d *Directive, key *WireName, writers []*Directive) {
	s := d.Spec.(*Unique)
	ranged := s.From != nil || s.Per != ""
	fitting := slices.DeleteFunc(slices.Clone(writers), func(w *Directive) bool {
		per, zone := periodsOf(w)
		return (per != "") != ranged || s.Per != "" && s.Per != per || d.Has("zone") && cmp.Or(zone, "UTC") != s.Zone
	})
	if len(fitting) == 0 {
		reportPeriods(d, key, writers[0], ranged)
		return
	}
	s.Per, s.Zone = periodsOf(fitting[0])
	for _, w := range fitting {
		if per, zone := periodsOf(w); per != s.Per || zone != s.Zone {
			d.Errorf("%s and %s keep %s in different periods; say which to read with per= and zone=", fitting[0].Method, w.Method, key.Text)
			return
		}
		if ranged && s.Source == nil && w.Interface == d.Interface {
			s.Source = w
		}
	}
}

func reportPeriods(d *Directive, key *WireName, writer *Directive, ranged bool) {
	switch per, zone := periodsOf(writer); {
	case per == "":
		d.Errorf("%s keeps %s without periods, so it has no range; remove from=, to= and per= here, or add per= there", writer.Method, key.Text)
	case !ranged:
		d.Errorf("%s keeps %s by %s; add from= and to=, or per=%s for the current %s", writer.Method, key.Text, per, per, per)
	default:
		d.Errorf("%s keeps %s by %s in %s; write the same per= and zone= here, or neither", writer.Method, key.Text, per, cmp.Or(zone, "UTC"))
	}
}
