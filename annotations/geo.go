package annotations

import (
	"go/constant"
	"go/types"
	"regexp"
	"strings"
)

const geoPath = "github.com/rediskitgen/rediskit/runtime/geo"

func init() {
	register(&Definition{
		Name:    "geo",
		Summary: "Keeps members at places, and finds those nearby.",
		Doc:     "near gives []geo.Hit[T], nearest first. Outside a store, add and remove are after-effects.",
		Examples: []string{
			"//redis:geo add key=merchants member=id at=p",
			"//redis:geo remove key=merchants member=id",
			"//redis:geo near key=merchants at=p radius=5km limit=n",
			"//redis:geo distance key=merchants from=a to=b",
		},
		On:    OnMethod,
		Usage: "add|remove|near|distance",
		Options: []Option{
			{Name: "key", Kind: KindTemplate, Required: true, Help: "the set of places"},
			{Name: "member", Kind: KindExpr, Help: "what is added or removed"},
			{Name: "at", Kind: KindExpr, Help: "a geo.Point: the member's place, or the middle of the search"},
			{Name: "radius", Kind: KindExpr, Help: "a geo.Distance, or a number with m, km, mi or ft"},
			{Name: "limit", Kind: KindExpr, Help: "keeps only that many of the nearest; 0 keeps all"},
			{Name: "from", Kind: KindExpr, Help: "one member of a distance"},
			{Name: "to", Kind: KindExpr, Help: "the other member"},
			rawOption, ifOption,
		},
		Repeatable: true,
		Check:      checkGeo,
	})
}

// Geo is a checked //redis:geo.
type Geo struct {
	Operation
	Verb    string
	Key     *WireName
	Members []*WireArg // one, or two for a distance
	At      *Expr
	// Radius is nil if it is written as Length and Unit, such as 5 and "Kilometer".
	Radius *Expr
	Length float64
	Unit   string
	Limit  *Expr
}

var (
	lengthForm  = regexp.MustCompile(`^(?i)([\d._]+)(m|km|mi|ft)$`)
	lengthUnits = map[string]string{"m": "Meter", "km": "Kilometer", "mi": "Mile", "ft": "Foot"}
)

func checkGeo(d *Directive) Spec {
	s := &Geo{}
	l := d.operation(&s.Operation)
	s.Verb, s.Key = l.verb("add", "remove", "near", "distance"), l.name("key")
	values, key := d.Method.Values, d.Value("key").Text
	switch s.Verb {
	case "add":
		d.Require("member", "at")
		s.Members, s.At = []*WireArg{l.member("member")}, l.typed("at", geoPath, "Point")
		l.wantResults(len(values) == 0, "geo add", "only an error")
		s.text = "puts " + d.Value("member").Text + " at " + d.Value("at").Text + " in " + key
	case "remove":
		d.Require("member")
		s.Members = []*WireArg{l.member("member")}
		l.wantResults(len(values) == 0 || len(values) == 1 && types.Identical(values[0].Type, types.Typ[types.Bool]), "geo remove", "error, or (bool, error)")
		s.text = "removes " + d.Value("member").Text + " from " + key
	case "near":
		l.checkNear(s)
		s.text = "finds the members of " + key + " within " + d.Value("radius").Text + " of " + d.Value("at").Text
	case "distance":
		l.reads("geo distance")
		d.Require("from", "to")
		s.Members, s.Results.Optional = []*WireArg{l.member("from"), l.member("to")}, endsInFlag(values)
		if l.wantResults((len(values) == 1 || endsInFlag(values)) && IsNamed(values[0].Type, geoPath, "Distance"), "geo distance", "(geo.Distance, bool, error)") {
			s.Results.Forms = []*WireForm{scalarForm(values[0].Type)}
		}
		s.text = "measures from " + d.Value("from").Text + " to " + d.Value("to").Text + " in " + key
	}
	return s
}

func (l *operationLine) checkNear(s *Geo) {
	l.reads("geo near")
	l.Require("at", "radius")
	s.At = l.typed("at", geoPath, "Point")
	l.checkRadius(s)
	if s.Limit = l.expr("limit"); s.Limit != nil && (!IsBasic(s.Limit.Type, types.IsInteger) || isNegative(s.Limit)) {
		l.OptionErrorf("limit", "%s is not a count; write a whole number that is not negative", s.Limit.Text)
	}
	var hit types.Type
	if values := l.Method.Values; len(values) == 1 {
		hit = listElem(values[0].Type)
	}
	if l.wantResults(hit != nil && IsNamed(hit, geoPath, "Hit"), "geo near", "([]geo.Hit[string], error), with your type of member") {
		s.Results.Forms = []*WireForm{l.memberForm(l.Pos, "the hit's member", firstTypeArg(hit))}
	}
}

func (l *operationLine) checkRadius(s *Geo) {
	text := l.Value("radius").Text
	if _, bare := parseNumber(text); bare {
		l.OptionErrorf("radius", "radius=%s has no unit; write %sm or %skm", text, text, text)
		return
	}
	if m := lengthForm.FindStringSubmatch(text); m != nil {
		if length, ok := parseNumber(m[1]); ok {
			s.Length, s.Unit = length, lengthUnits[strings.ToLower(m[2])]
			return
		}
	}
	if s.Radius = l.typed("radius", geoPath, "Distance"); s.Radius != nil && !l.Failed() && isNegative(s.Radius) {
		l.OptionErrorf("radius", "the radius %s is negative; write a positive one", text)
	}
}

func isNegative(e *Expr) bool { return e.Const != nil && constant.Sign(e.Const) < 0 }
