package annotations

import (
	"go/types"
	"slices"
)

func init() {
	register(&Definition{
		Name:    "tx",
		Summary: "Marks a method that runs a callback in a database transaction.",
		Doc: "Inside the callback reads bypass the cache and writes only evict, and what they evict stays fenced until the method returns. " +
			"The callback takes a context, or the interface itself, which it then gets wrapped.",
		Examples: []string{"//redis:tx"},
		On:       OnMethod,
		Check:    checkTx,
	})
}

// Tx is a checked tx line.
type Tx struct {
	Callback  *Var
	Signature *types.Signature // the callback's
}

// Layer implements [Spec].
func (*Tx) Layer() Layer { return LayerTransaction }

// Explain implements [Spec].
func (t *Tx) Explain() string { return "runs " + t.Callback.Name + " in a transaction" }

func checkTx(d *Directive) Spec {
	if !d.Method.HasError {
		d.Errorf("tx must know whether %s committed; add error as its last result", d.Method.Name)
	}
	for _, v := range d.Method.Args {
		callback, ok := v.Type.Underlying().(*types.Signature)
		if ok && slices.ContainsFunc(slices.Collect(callback.Params().Variables()), func(p *types.Var) bool {
			return IsNamed(p.Type(), "context", "Context") || d.Interface.Wraps(p.Type())
		}) {
			d.declareWith()
			return &Tx{Callback: v, Signature: callback}
		}
	}
	d.Errorf("%s takes no callback through which calls could join the transaction; give it a func(context.Context) error or a func(%s) error",
		d.Method.Name, d.Interface.Name)
	return nil
}

// Wraps reports whether a value of type t can be replaced by a wrapper round it.
func (i *Interface) Wraps(t types.Type) bool {
	return !i.NoInner && types.AssignableTo(t, i.Type) && types.AssignableTo(i.Type, t)
}

// WithMethod names the wrapper's method that binds it to a transaction. It is
// "" if there is no inner value to replace.
func (i *Interface) WithMethod() string {
	switch {
	case i.NoInner:
		return ""
	case i.Method("With") != nil:
		return "WithInner"
	}
	return "With"
}

func (d *Directive) declareWith() {
	if name := d.Interface.WithMethod(); name != "" {
		d.DeclareSharedMethod(name)
	}
}

// MayBeTransaction reports whether the argument v can be an open transaction:
// it is an interface, or has the methods of one.
func (v *Var) MayBeTransaction() bool {
	if _, isParam := types.Unalias(v.Type).(*types.TypeParam); isParam || IsNamed(v.Type, "context", "Context") {
		return false
	}
	methods := types.NewMethodSet(v.Type)
	return types.IsInterface(v.Type) || methods.Lookup(nil, "Commit") != nil && methods.Lookup(nil, "Rollback") != nil
}
