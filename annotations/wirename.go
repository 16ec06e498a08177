package annotations

import (
	"strings"

	"github.com/rediskitgen/rediskit/internal/keytext"
)

// A WireName is a key or a topic, as wire.Key and wire.Raw take it.
type WireName struct {
	*Template
	Format string
	Args   []*WireArg
	Raw    bool
}

// name reads an option's key or topic. It returns nil if that is absent or wrong.
func (l *operationLine) name(option string) *WireName {
	return l.checkName(option, l.Template(option, l.when))
}

// names reads a list of keys.
func (l *operationLine) names(option string) []*WireName {
	var names []*WireName
	for _, t := range l.Templates(option, l.when) {
		names = append(names, l.checkName(option, t))
	}
	return names
}

func (l *operationLine) checkName(option string, t *Template) *WireName {
	raw := l.Flag("raw")
	if t == nil {
		return nil
	}
	n := &WireName{Template: t, Raw: raw}
	for i, part := range t.Parts {
		if part.Expr == nil {
			n.Format += strings.ReplaceAll(part.Literal, "%", "%%")
			continue
		}
		e := l.input(option, part.Expr)
		n.Format, n.Args = n.Format+"%s", append(n.Args, &WireArg{e, l.keyPartForm(e)})
		if !raw && runsOn(t.Parts[i+1:]) {
			l.ErrorAt(e.Pos, "nothing marks where {%s} ends, so different arguments could give one key; put a : after it", e.Text)
		}
	}
	switch {
	case n.Format == "":
		l.ErrorAt(t.Pos, "the key is empty; write its name")
	case !raw && strings.HasPrefix(n.Format, "~"):
		l.ErrorAt(t.Pos, "%s starts with ~, which marks rediskit's own keys; start it with a name", t.Text)
	}
	return n
}

// runsOn reports whether an expression that these parts follow could run into a later one.
func runsOn(following []TemplatePart) bool {
	if len(following) == 0 {
		return false
	}
	between := following[0].Literal
	if between == "" {
		return true
	}
	neverInText := strings.ContainsFunc(between, func(r rune) bool { return !keytext.Keeps(r) })
	return len(following) > 1 && !neverInText && !keytext.CanEnd(between[0])
}

// hashTag returns the part of the key that decides its Cluster slot, with its
// expressions as they are written, or "".
func (n *WireName) hashTag() string {
	var spelled strings.Builder
	for _, part := range n.Parts {
		if part.Expr == nil {
			spelled.WriteString(part.Literal)
		} else {
			spelled.WriteString("\x00" + strings.NewReplacer("{", "\x01", "}", "\x02").Replace(part.Expr.Text) + "\x00")
		}
	}
	return keytext.HashTag(spelled.String())
}
