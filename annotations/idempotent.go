package annotations

import (
	"fmt"
	"go/types"
	"slices"
	"time"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

func init() {
	register(&Definition{
		Name:    "idempotent",
		Summary: "Runs a request at most once, however often and wherever it is repeated.",
		Doc: "A repeat of a success gets the stored result, a concurrent repeat waits for it, and a repeat of a failure runs again. " +
			"After a call that died, panicked or timed out, repeats get idempotent.ErrUnknown.\n\n" +
			"A method Charge also gets ChargeStatus and ResolveCharge, and with by= or maxfailures= ChargeFailures.",
		Examples: []string{"//redis:idempotent id=req.Key", "//redis:idempotent id=orderID by=userID ttl=7d maxfailures=3/h"},
		On:       OnMethod,
		Refuses:  true,
		Options: []Option{
			{Name: "id", Kind: KindExpr, Required: true, Help: "is the same for every repeat of a request, and for no other"},
			{Name: "by", Kind: KindExpr, Help: "the caller, whose failures are counted"},
			{Name: "ttl", Kind: KindDuration, Default: "24h", Help: "how long a success or a failure is remembered"},
			{Name: "maxfailures", Kind: KindRate, Default: "5/h", Help: "refuses new work for a value of by= that has failed this often; without by= it has no default, and counts all callers together"},
			{Name: "ignore", Kind: KindList, Help: "parameters in which a repeat may differ"},
			{Name: "durability", Kind: KindEnum, Default: "disk", Values: []string{"disk", "memory"}, Help: "memory accepts a Redis that may lose records"},
		},
		Check: checkIdempotent,
	})
}

// Idempotent is a checked idempotent line.
type Idempotent struct {
	ID          *KeyExpr
	By          *KeyExpr // may be nil
	TTL         time.Duration
	MaxFailures Rate // zero if nothing is counted
	InMemory    bool
	// Compared are the parameters in which a repeat must not differ.
	Compared []*Var

	// The extra methods. FailuresMethod is "" if nothing is counted.
	StatusMethod, ResolveMethod, FailuresMethod string
}

func checkIdempotent(d *Directive) Spec {
	m := d.Method
	s := &Idempotent{
		ID:            d.requestKey("id"),
		By:            d.requestKey("by"),
		TTL:           d.period("ttl"),
		InMemory:      d.Enum("durability") == "memory",
		Compared:      d.comparedParams(),
		StatusMethod:  d.DeclareMethod(m.Name + "Status"),
		ResolveMethod: d.DeclareMethod(extraMethod("Resolve", m)),
	}
	switch {
	case s.ID == nil && !d.Failed():
		d.OptionErrorf("id", "id= is empty; write the request's id, such as id=req.Key")
	case s.ID != nil && len(s.ID.Vars) == 0:
		d.OptionErrorf("id", "id=%s uses no parameter, so it cannot tell a repeat from a new request; write the id that the caller gives", s.ID.Text)
	}
	if d.Has("by") || d.Has("maxfailures") {
		s.MaxFailures, s.FailuresMethod = d.Rate("maxfailures"), d.DeclareMethod(m.Name+"Failures")
	}
	if per := s.MaxFailures.Per; per != 0 && (per < time.Millisecond || per > 365*day) {
		d.OptionErrorf("maxfailures", "the period %s is out of range; write 1ms to 365d", FormatDuration(per))
	}
	d.durableValues()
	d.declareWith()
	return s
}

// requestKey reads id= or by=, whose type the extra methods take.
func (d *Directive) requestKey(option string) *KeyExpr {
	k := d.CheckKey(d.Expr(option, BeforeCall))
	if k == nil {
		return nil
	}
	if _, isPointer := k.Type.Underlying().(*types.Pointer); isPointer {
		d.OptionErrorf(option, "%s is a pointer, and all nil ones would be the same; write %s=*%[1]s, or one of its fields", k.Text, option)
	} else if problem := d.Package.Unwritable(k.Type); problem != "" {
		d.OptionErrorf(option, "the type of %s cannot be named in this package; convert it, as in %s=string(%[1]s)", k.Text, option)
	}
	return k
}

// comparedParams leaves out what ignore= names, and variadic options that have no key.
func (d *Directive) comparedParams() (params []*Var) {
	ignored := d.Params("ignore")
	for _, v := range d.Method.Args {
		switch _, err := shape.Key(v.Name, v.Type, d.Package.Types); {
		case slices.Contains(ignored, v), err != nil && v.Variadic:
		case err != nil:
			d.Errorf("a repeat's %s cannot be compared with the first call's: %v; add ignore=%[1]s if it is no part of the request", v.Name, err)
		default:
			params = append(params, v)
		}
	}
	return params
}

// Layer implements [Spec].
func (*Idempotent) Layer() Layer { return LayerIdempotent }

// Explain implements [Spec].
func (s *Idempotent) Explain() string {
	text := fmt.Sprintf("runs once for each %s, which is remembered for %s", s.ID.Text, FormatDuration(s.TTL))
	if s.By != nil {
		text += fmt.Sprintf("\nrefuses a value of %s after %s failures", s.By.Text, s.MaxFailures)
	} else if s.FailuresMethod != "" {
		text += fmt.Sprintf("\nrefuses new work after %s failures", s.MaxFailures)
	}
	return text
}
