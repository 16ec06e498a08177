package annotations

import (
	"fmt"
	"go/types"
	"slices"
	"strconv"
	"time"
)

func init() {
	register(&Definition{
		Name:    "breaker",
		Summary: "Refuses calls on every instance while the inner value keeps failing.",
		Doc: "On an interface it is one breaker for all methods. A method's own line replaces it. " +
			"A refusal matches breaker.ErrOpen. Not-found and the caller's other mistakes count as successes.\n\n" +
			"The wrapper gets a method Breaker, or GetBreaker for a line on Get, to read the state or force it.",
		Examples: []string{
			"//redis:breaker",
			"//redis:breaker failures=5 open=30s timeout=2s health=Ping",
			"//redis:breaker by=host ok=ErrDeclined",
		},
		On:      OnMethod | OnInterface,
		Refuses: true,
		Options: []Option{
			{Name: "ratio", Kind: KindPercent, Default: "50%", Help: "the share of failed calls that opens it"},
			{Name: "min", Kind: KindInt, Default: "20", Help: "calls that the window must hold before ratio applies"},
			{Name: "window", Kind: KindDuration, Default: "10s", Help: "how long a call counts; 1h by default with failures="},
			{Name: "open", Kind: KindDuration, Default: "5s", Help: "how long calls are refused before the first probe"},
			{Name: "probes", Kind: KindInt, Default: "1", Help: "calls that the fleet admits when half-open; all must succeed"},
			{Name: "failures", Kind: KindInt, Help: "opens after this many failures in a row, in place of ratio and min"},
			{Name: "slow", Kind: KindDuration, Help: "a call that takes longer counts as a failure"},
			{Name: "timeout", Kind: KindDuration, Help: "ends the context of a call that takes longer"},
			{Name: "ok", Kind: KindErrors, Help: "more errors that count as successes"},
			{Name: "by", Kind: KindExpr, Help: "gives each value its own breaker"},
			{Name: "group", Kind: KindText, Help: "shares the state with every line of this name in the namespace"},
			{Name: "health", Kind: KindMethod, Help: "probes with this method, so that no user's call is spent on it"},
			{Name: "scope", Kind: KindEnum, Default: "shared", Values: []string{"shared", "local"}, Help: "whether instances share the state"},
		},
		Check:        checkBreaker,
		CheckPackage: checkBreakers,
	})
}

// TripRules are what all lines of a breaker group have in common.
type TripRules struct {
	Ratio        float64
	Min          int64
	Failures     int64 // if positive, Ratio and Min are zero
	Window, Open time.Duration
	Probes       int64
	Local        bool
}

// Breaker is a checked breaker line.
type Breaker struct {
	TripRules
	Slow, Timeout time.Duration
	// OK has ok= and the notfound= of all the interface's methods.
	OK     []ErrorMatch
	By     map[*Method]*KeyExpr
	Group  string
	Health *Method
	// Accessor names the wrapper's method that returns the breaker.
	Accessor string

	byText string
}

func checkBreaker(d *Directive) Spec {
	b := &Breaker{
		TripRules: d.tripRules(),
		Slow:      d.period("slow"),
		Timeout:   d.period("timeout"),
		OK:        d.Errors("ok"),
		By:        d.KeyPerMethod("by"),
		Group:     d.String("group"),
		Health:    d.MethodOption("health"),
		Accessor:  "Breaker",
		byText:    d.Value("by").Text,
	}
	if d.Method != nil {
		b.Accessor = d.Method.Name + b.Accessor
	}
	d.DeclareMethod(b.Accessor)
	if d.Has("group") && b.Group == "" {
		d.OptionErrorf("group", "the group has no name; write one, such as group=payments")
	}
	if b.Health != nil {
		checkHealth(d, b.Health)
	}
	if b.Timeout > 0 {
		b.checkTimeout(d)
	}
	return b
}

func (d *Directive) tripRules() TripRules {
	r := TripRules{Window: d.period("window"), Open: d.period("open"), Probes: d.smallCount("probes"), Local: d.Enum("scope") == "local"}
	if r.Window > 0 && r.Window < 10*time.Millisecond {
		d.OptionErrorf("window", "window=%s is too short to count in; write 10ms or more", d.Value("window").Text)
	}
	if !d.Has("failures") {
		d.Positive("ratio", "min")
		r.Ratio, r.Min = d.Percent("ratio"), d.Int("min")
		return r
	}
	d.Forbid("with failures=, which counts failures in a row", "ratio", "min")
	if r.Failures = d.smallCount("failures"); !d.Has("window") {
		r.Window = time.Hour
	}
	return r
}

// period reads a duration that is absent, or from a millisecond to a year.
func (d *Directive) period(option string) time.Duration {
	d.Positive(option)
	period := d.Duration(option)
	if period != 0 && (period < time.Millisecond || period > 365*day) {
		d.OptionErrorf(option, "%s=%s is out of range; write 1ms to 365d", option, d.Value(option).Text)
		return 0
	}
	return period
}

func (d *Directive) smallCount(option string) int64 {
	d.Positive(option)
	n := d.Int(option)
	if n > 1000 {
		d.OptionErrorf(option, "%s=%d is out of range; write 1 to 1000", option, n)
	}
	return n
}

func checkHealth(d *Directive, health *Method) {
	switch {
	case health.Name == "Close":
		d.OptionErrorf("health", "Close would end the inner value; name a method such as Ping(ctx) error")
	case !health.HasError:
		d.OptionErrorf("health", "%s returns no error, so it cannot fail a probe; name a method such as Ping(ctx) error", health.Name)
	case len(health.Args) > 0 && !health.Args[0].Variadic:
		d.OptionErrorf("health", "a probe has no value for %s of %s; name a method such as Ping(ctx) error", health.Args[0].Name, health.Name)
	}
}

func (b *Breaker) checkTimeout(d *Directive) {
	if b.Slow >= b.Timeout {
		d.OptionErrorf("slow", "slow=%s is never reached before timeout=%s; write a shorter one, or remove it", d.Value("slow").Text, d.Value("timeout").Text)
	}
	if len(d.Methods) > 0 && !slices.ContainsFunc(d.Methods, func(m *Method) bool { return m.Context != nil }) {
		d.OptionErrorf("timeout", "%s takes no context, so nothing can end its call; add a context.Context parameter, or write slow=", d.Methods[0].Name)
	}
	for _, m := range d.Methods {
		if i := slices.IndexFunc(m.Values, func(v *Var) bool { return outlivesCall(v.Type) }); i >= 0 && m.Context != nil {
			d.OptionErrorf("timeout", "timeout= ends the context when %s returns, while its %s is still in use; give that method a line with slow= instead",
				m.Name, d.Package.TypeString(m.Values[i].Type))
		}
	}
}

// outlivesCall reports whether a result is a stream, a cursor or a transaction, which goes on using the call's context.
func outlivesCall(t types.Type) bool {
	switch u := t.Underlying().(type) {
	case *types.Chan, *types.Signature:
		return true
	case *types.Pointer:
		if IsNamed(u.Elem(), "net/http", "Response") {
			return true
		}
	}
	return slices.ContainsFunc([]string{"Close", "RecvMsg", "Rollback"}, func(name string) bool {
		found, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
		_, isMethod := found.(*types.Func)
		return isMethod
	})
}

// Layer implements [Spec].
func (*Breaker) Layer() Layer { return LayerBreaker }

// Explain implements [Spec].
func (b *Breaker) Explain() string {
	trip := fmt.Sprintf("%s%% of at least %d calls fail", strconv.FormatFloat(100*b.Ratio, 'g', 10, 64), b.Min)
	if b.Failures > 0 {
		trip = fmt.Sprintf("%d calls in a row fail", b.Failures)
	}
	text := fmt.Sprintf("opens for %s when %s within %s; probes: %d", FormatDuration(b.Open), trip, FormatDuration(b.Window), b.Probes)
	add := func(condition bool, detail string) {
		if condition {
			text += detail
		}
	}
	if b.Health != nil {
		text += ", with " + b.Health.Name
	}
	add(b.byText != "", "\none for each "+b.byText)
	add(b.Group != "", "\nshared with the group "+b.Group)
	add(b.Local, "\non each instance by itself")
	add(b.Slow > 0, "\na call over "+FormatDuration(b.Slow)+" is a failure")
	add(b.Timeout > 0, "\na call is ended after "+FormatDuration(b.Timeout))
	add(len(b.OK) > 0, "\nno failure: "+errorNames(b.OK))
	return text
}
