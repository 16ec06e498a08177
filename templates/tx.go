package templates

import (
	"fmt"
	"go/types"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

func init() { register(emitTx) }

// binding is the wrapper's rediskit.Binding. Its first use also adds With.
func (w *wrapper) binding() string {
	type bindingOf struct{ *wrapper }
	return once(w.file, bindingOf{w}, func() string {
		field := w.field("tx", jen.Qual(kitPath, "Binding"))
		if name := w.iface.WithMethod(); name != "" {
			names := w.newScope()
			inner, bound := names.name("inner"), names.name("bound")
			doc := fmt.Sprintf("%s returns %s round an inner value that is bound to an open transaction. "+
				"Its reads bypass the cache, and its writes only evict.", name, w.receiver)
			w.addMethod(name, doc).Params(jen.Id(inner).Add(w.typeOf(w.decl.Type))).Op("*").Add(w.selfType()).Block(
				jen.Id(bound).Op(":=").Op("*").Id(w.receiver),
				jen.List(jen.Id(bound).Dot(w.innerField), jen.Id(bound).Dot(field)).Op("=").List(jen.Id(inner), w.self(field).Dot("Bound").Call()),
				jen.Return(jen.Op("&").Id(bound)),
			)
		}
		return field
	})
}

// bound is ctx, marked if the wrapper or one of the arguments is in a transaction.
func (w *wrapper) bound(ctx jen.Code, args ...jen.Code) *jen.Statement {
	return w.self(w.binding()).Dot("Apply").Call(append([]jen.Code{ctx}, args...)...)
}

// joinTransactions has the method tell the runtime, through its context, when
// a call is in a transaction. Every directive that cares calls it.
func (m *method) joinTransactions() {
	type joins struct{ *method }
	once(m.w.file, joins{m}, func() bool {
		m.w.binding()
		m.wrap(annotations.LayerNone, func(c *call) {
			var args []jen.Code
			for _, v := range m.Args {
				if v.MayBeTransaction() {
					args = append(args, m.arg(v))
				}
			}
			operator := "="
			if !c.hasCtx {
				operator = ":="
			}
			c.add(jen.Id(m.ctxName).Op(operator).Add(m.w.bound(c.ctx(), args...)))
			c.hasCtx = true
			c.proceed()
		})
		return true
	})
}

func emitTx(w *wrapper, d *annotations.Directive, spec *annotations.Tx) {
	m := w.methods[d.Method]
	m.joinTransactions()
	m.wrap(spec.Layer(), func(c *call) {
		// The remaining layers run with a callback that joins the transaction.
		c.rest = append([]layer{{emit: func(c *call) {
			joinCallback(c, spec)
			c.proceed()
		}}}, c.rest...)
		if len(m.Values) == 0 {
			c.returnDeclared(jen.Qual(kitPath, "Transaction").Call(c.ctx(), c.declaredClosure()))
		} else {
			c.returnPacked(jen.Qual(kitPath, "TransactionOf").Call(c.ctx(), c.closure()))
		}
	})
}

// joinCallback hides the callback with one that puts its context into the
// transaction, and wraps the interface that it is given. The inner method need
// not pass its own context on.
func joinCallback(c *call, spec *annotations.Tx) {
	w, names := c.w, c.locals.child()
	tx := c.local("tx")
	var params, args, body []jen.Code
	for i := range spec.Signature.Params().Len() {
		t := spec.Signature.Params().At(i).Type()
		variadic := spec.Signature.Variadic() && i == spec.Signature.Params().Len()-1
		name := names.name(callbackParamName(w, t))
		params = append(params, jen.Id(name).Add(w.paramType(t, variadic)))
		switch arg := jen.Id(name); {
		case variadic:
			args = append(args, arg.Op("..."))
		case annotations.IsNamed(t, "context", "Context"):
			args = append(args, jen.Id(tx).Dot("Apply").Call(arg))
		case w.iface.Wraps(t):
			bound := names.name("bound")
			body = append(body,
				jen.Id(bound).Op(":=").Add(w.self(w.iface.WithMethod())).Call(arg),
				jen.Id(bound).Dot(w.binding()).Op("=").Id(tx))
			args = append(args, jen.Id(bound))
		default:
			args = append(args, arg)
		}
	}
	run := c.arg(spec.Callback).Call(args...)
	if spec.Signature.Results().Len() > 0 {
		run = jen.Return(run)
	}
	c.add(
		jen.Id(tx).Op(":=").Qual(kitPath, "BindingOf").Call(c.ctx()),
		c.arg(spec.Callback).Op(":=").Func().Params(params...).Add(w.results(spec.Signature)).Block(append(body, run)...),
	)
}

func callbackParamName(w *wrapper, t types.Type) string {
	switch {
	case annotations.IsNamed(t, "context", "Context"):
		return "txCtx"
	case w.iface.Wraps(t):
		return "inner"
	}
	return "arg"
}
