package annotations

import (
	"go/types"
	"slices"
	"strings"
	"time"
)

func init() {
	register(&Definition{
		Name:    "fallback",
		Summary: "Answers a call that fails, or that a breaker refuses, from somewhere else.",
		Doc: "It tries the expired cache entry, then the preset value, then the function, whichever the line names. " +
			"Not-found and the caller's other mistakes are no failures.\n\n" +
			"With preset, a method Get also gets SetGetFallback and ClearGetFallback.",
		Examples: []string{"//redis:fallback stale=1h preset func=DefaultItems"},
		On:       OnMethod,
		Options: []Option{
			{Name: "stale", Kind: KindDuration, Help: "serves a cache entry that expired at most this long ago"},
			{Name: "preset", Kind: KindFlag, Help: "serves the value stored in Redis for the purpose"},
			{Name: "func", Kind: KindExpr, Help: "a function or another method with the same results; it may take the context, the arguments and the error"},
			{Name: "ok", Kind: KindErrors, Help: "more errors that are an answer, and no failure"},
		},
		Check:        checkFallback,
		CheckPackage: checkFallbacks,
	})
}

// Fallback is a checked fallback line.
type Fallback struct {
	Stale time.Duration
	// Getter is the read whose entries Stale serves: the method itself, or that of its batch=.
	Getter *Method
	Func   *FallbackFunc // may be nil
	// OK has ok=, that of the method's breaker, and the notfound= of all the interface's methods.
	OK []ErrorMatch
	// Cached says that the method's results come through a cache.
	Cached bool
	// SetMethod and ClearMethod name the extra methods; they are "" without preset.
	SetMethod, ClearMethod string
}

// A FallbackFunc is func=: exactly one of Expr and Method, and what to call it with.
type FallbackFunc struct {
	Expr   *Expr
	Method *Method

	TakesContext, TakesArgs, TakesError bool
	Variadic                            bool // it takes the method's variadic parameter as one
	HasError                            bool

	text string
}

func checkFallback(d *Directive) Spec {
	m := d.Method
	if !m.HasError {
		d.Errorf("%s returns no error, so it never fails; add error as its last result", m.Name)
		return nil
	}
	f := &Fallback{Stale: d.period("stale"), Func: d.fallbackFunc(), OK: d.Errors("ok")}
	if d.Flag("preset") {
		f.SetMethod = d.DeclareMethod(extraMethod("Set", m) + "Fallback")
		f.ClearMethod = d.DeclareMethod(extraMethod("Clear", m) + "Fallback")
		d.durableValues()
		if len(m.Values) == 0 {
			d.OptionErrorf("preset", "%s returns no value to preset; write func= instead", m.Name)
		}
	}
	if !d.Failed() && f.Stale == 0 && f.Func == nil && f.SetMethod == "" {
		d.Errorf("fallback names nothing to fall back on; add stale=1h, preset or func=Name")
	}
	return f
}

func (d *Directive) fallbackFunc() *FallbackFunc {
	v := d.Value("func")
	if v.Text == "" {
		return nil
	}
	f := &FallbackFunc{text: v.Text}
	var signature *types.Signature
	if f.Method = d.Interface.Method(v.Text); f.Method != nil && d.Package.Types.Scope().Lookup(v.Text) == nil {
		signature = f.Method.Signature
	} else if f.Method, f.Expr = nil, d.CheckExpr(v, NoCall); f.Expr == nil {
		return nil
	} else {
		signature, _ = f.Expr.Type.Underlying().(*types.Signature)
	}
	if signature == nil || !f.matchResults(signature, d.Method) || !f.matchParams(signature, d.Method) {
		d.OptionErrorf("func", "%s cannot stand in for %s; write a %s, which may also take an error last, and may leave out the context or all the arguments",
			v.Text, d.Method.Name, d.Package.TypeString(d.Method.Signature))
		return nil
	}
	return f
}

func (f *FallbackFunc) matchResults(signature *types.Signature, m *Method) bool {
	results := slices.Collect(signature.Results().Variables())
	if f.HasError = len(results) == len(m.Values)+1 && IsError(results[len(m.Values)].Type()); f.HasError {
		results = results[:len(m.Values)]
	}
	return slices.EqualFunc(results, m.Values, func(got *types.Var, want *Var) bool { return types.AssignableTo(got.Type(), want.Type) })
}

func (f *FallbackFunc) matchParams(signature *types.Signature, m *Method) bool {
	params := slices.Collect(signature.Params().Variables())
	if f.TakesContext = len(params) > 0 && IsNamed(params[0].Type(), "context", "Context"); f.TakesContext {
		params = params[1:]
	}
	areArgs := func(params []*types.Var) bool {
		return slices.EqualFunc(m.Args, params, func(arg *Var, param *types.Var) bool { return types.AssignableTo(arg.Type, param.Type()) })
	}
	if n := len(params); n > 0 && !areArgs(params) && IsError(params[n-1].Type()) {
		f.TakesError, params = true, params[:n-1]
	}
	f.TakesArgs, f.Variadic = len(params) > 0, signature.Variadic()
	return !f.TakesArgs || areArgs(params)
}

// checkFallbacks adds what the method's other lines say.
func checkFallbacks(_ *Package, lines []*Directive) {
	firstStale := map[*Method]*Directive{}
	for _, d := range lines {
		f, m := d.Spec.(*Fallback), d.Method
		if b := Find[*Breaker](m.Applied()); b != nil {
			f.OK = addMatches(f.OK, b.OK)
		}
		f.OK = addMatches(f.OK, notFoundErrors(d.Interface))
		f.Cached = CacheOf(m) != nil || Find[*CacheBatch](m.Directives) != nil
		if f.Stale > 0 {
			f.checkStale(d, firstStale)
		}
		if fallsBackOn(m, m, len(lines)) {
			d.OptionErrorf("func", "func=%s leads back to %s, so a failure would never end; name a function that does not", f.Func.text, m.Name)
		}
	}
}

// checkStale finds the read whose entries are served. first has the first such line for each read.
func (f *Fallback) checkStale(d *Directive, first map[*Method]*Directive) {
	m := d.Method
	if line := Named(m.Directives, "cache"); !f.Cached {
		if line == nil || line.Spec != nil {
			d.OptionErrorf("stale", "%s has no cache entries to serve; add //redis:cache on a read, or remove stale=", m.Name)
		}
		return
	}
	f.Getter = m
	if batch := Find[*CacheBatch](m.Directives); batch != nil {
		f.Getter = batch.Getter
	}
	if other := first[f.Getter]; other == nil {
		first[f.Getter] = d
	} else if stale := other.Spec.(*Fallback).Stale; stale != f.Stale && f.Getter != nil {
		d.OptionErrorf("stale", "%s serves the same entries as %s; write stale=%s on both", m.Name, other.Method.Name, FormatDuration(stale))
	}
}

// fallsBackOn reports whether the fallback methods of m reach target within so many steps.
func fallsBackOn(m, target *Method, steps int) bool {
	f := Find[*Fallback](m.Directives)
	if steps == 0 || f == nil || f.Func == nil || f.Func.Method == nil {
		return false
	}
	return f.Func.Method == target || fallsBackOn(f.Func.Method, target, steps-1)
}

// Layer implements [Spec].
func (*Fallback) Layer() Layer { return LayerFallback }

// Explain implements [Spec].
func (f *Fallback) Explain() string {
	var sources []string
	if f.Stale > 0 {
		sources = append(sources, "an entry that expired up to "+FormatDuration(f.Stale)+" ago")
	}
	if f.SetMethod != "" {
		sources = append(sources, "the value from "+f.SetMethod)
	}
	if f.Func != nil {
		sources = append(sources, f.Func.text)
	}
	return "answers a failure with " + strings.Join(sources, ", or else ")
}
