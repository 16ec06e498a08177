package annotations

import (
	"slices"
	"strings"
)

func init() {
	register(&Definition{
		Name:    "store",
		Summary: "Makes Redis the implementation of an interface.",
		Doc: "The constructor takes no inner value. Each method has one of " + oneOf(operationNames) + " as its body. " +
			"On any other interface those of them that write are after-effects: they run once the inner call has succeeded.",
		Examples:     []string{"//redis:store"},
		On:           OnInterface,
		Check:        checkStore,
		CheckPackage: checkStoreBodies,
	})
}

// operationNames are the directives that can be the body of a store's method.
var operationNames = []string{"script", "command", "geo", "unique", "publish", "subscribe"}

// Store is a checked //redis:store.
type Store struct{}

// Layer implements [Spec].
func (*Store) Layer() Layer { return LayerNone }

// Explain implements [Spec].
func (*Store) Explain() string { return "implemented by Redis, with no inner value" }

func checkStore(d *Directive) Spec {
	d.Interface.NoInner = true
	if Named(d.Interface.Directives, "discover") != nil {
		d.Errorf("store and discover both supply the methods of %s; keep one", d.Interface.Name)
	}
	return &Store{}
}

func checkStoreBodies(p *Package, lines []*Directive) {
	for _, store := range lines {
		for _, m := range store.Interface.Methods {
			bodies := slices.DeleteFunc(slices.Clone(m.Directives), func(d *Directive) bool { return !slices.Contains(operationNames, d.Def.Name) })
			switch at := m.Pos; {
			case len(bodies) > 1:
				p.Errorf(bodies[1].Pos, "%s already has %s as its body; use a script to do several things at once", m.Name, bodies[0].Def.Name)
			case len(bodies) == 0:
				if p.Fset.File(at) != p.Fset.File(store.Pos) {
					at = store.Pos
				}
				p.Errorf(at, "%s has no body, and a store has no inner value to call; give it %s", m.Name, oneOf(operationNames))
			}
		}
	}
}

// Operation is what script, command, geo, unique, publish and subscribe have in common.
type Operation struct {
	// After says that it follows a successful inner call. Otherwise it is the method's body.
	After bool
	// If is an after-effect's condition, or nil.
	If *Expr
	// Inputs are the expressions that it evaluates.
	Inputs []Input
	// Results says how a body's reply becomes the method's results.
	Results WireResults

	text string
}

// An Input is an expression and the option that holds it.
type Input struct {
	Option string
	Expr   *Expr
}

// Layer implements [Spec].
func (o *Operation) Layer() Layer {
	if o.After {
		return LayerAfter
	}
	return LayerBody
}

// Explain implements [Spec].
func (o *Operation) Explain() string {
	switch {
	case o.If != nil:
		return o.text + ", after a success with " + o.If.Text
	case o.After:
		return o.text + ", after a success"
	}
	return o.text
}

var (
	rawOption = Option{Name: "raw", Kind: KindFlag, Help: "uses the key exactly as written: no namespace and no escaping"}
	ifOption  = Option{Name: "if", Kind: KindExpr, Help: "an after-effect runs only if this holds"}
)

// operationLine is a directive that is being checked into an Operation.
type operationLine struct {
	*Directive
	op   *Operation
	when When
}

func (d *Directive) operation(op *Operation) *operationLine {
	l := &operationLine{Directive: d, op: op, when: BeforeCall}
	if op.After = Named(d.Interface.Directives, "store") == nil; op.After {
		l.when = AfterCall
		d.declareWith()
	} else {
		d.RequireError()
	}
	if d.Def.option("if") == nil {
		return l
	}
	if !op.After {
		d.Forbid("in a store, where the directive is the method's body", "if")
	} else if op.If = l.expr("if"); op.If != nil && !isBool(op.If.Type) {
		d.OptionErrorf("if", "%s is not a condition; write an expression that gives a bool", op.If.Text)
	}
	return l
}

// expr reads an option's expression. It returns nil if that is absent or wrong.
func (l *operationLine) expr(option string) *Expr { return l.input(option, l.Expr(option, l.when)) }

func (l *operationLine) input(option string, e *Expr) *Expr {
	if e != nil {
		l.op.Inputs = append(l.op.Inputs, Input{l.Def.Name + " " + option, e})
	}
	return e
}

// typed reads an expression of the named type.
func (l *operationLine) typed(option, pkgPath, name string) *Expr {
	e := l.expr(option)
	if e != nil && !IsNamed(e.Type, pkgPath, name) {
		l.ErrorAt(e.Pos, "%s has type %s, but %s= needs %s.%s; write a value of that type",
			e.Text, l.Package.TypeString(e.Type), option, pkgPath[strings.LastIndex(pkgPath, "/")+1:], name)
	}
	return e
}

// reads reports an operation that only reads, unless it stands in a store.
func (l *operationLine) reads(what string) {
	if l.op.After {
		l.Errorf("%s only reads, so it cannot follow an inner call; mark %s with //redis:store", what, l.Interface.Name)
	}
}

// verb reads the one word that says what the line does.
func (l *operationLine) verb(verbs ...string) string {
	if len(l.Words) == 0 {
		l.Errorf("%s needs to be told what to do; write %s after it", l.Def.Name, oneOf(verbs))
		return ""
	}
	if len(l.Words) > 1 {
		l.ErrorAt(l.Words[1].Pos, "unexpected %q; write options as name=value", l.Words[1].Text)
	}
	return l.OneOf(l.Words[0], l.Def.Name+" operation", verbs...)
}

// wantResults reports a body whose method has other results than those that want spells.
func (l *operationLine) wantResults(fit bool, what, want string) bool {
	if !fit && !l.op.After {
		l.Errorf("%s does not give the results of %s; declare %s", what, l.Method.Name, want)
	}
	return fit && !l.op.After
}
