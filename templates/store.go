package templates

import (
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

// A store has no code of its own: its methods' directives are their bodies.
func init() { register(func(*wrapper, *annotations.Directive, *annotations.Store) {}) }

// An operation is the code of one script, command, geo, unique, publish or subscribe.
type operation struct {
	*annotations.Operation
	// call is the runtime call. suffix is "After" for an after-effect, and else "".
	call func(c *call, in env, suffix string) *jen.Statement
	// finish ends a body with what call gives.
	finish func(c *call, result jen.Code)
}

// runtimeField adds a field for a line's runtime value, made by create(kit, name, args...).
func (w *wrapper) runtimeField(d *annotations.Directive, noun string, t, create jen.Code, args ...jen.Code) string {
	if d.Ordinal > 1 {
		noun += strconv.Itoa(d.Ordinal)
	}
	field := w.fieldFor(d, noun, jen.Op("*").Add(t))
	w.construct(field, jen.Add(create).Call(append([]jen.Code{w.kit(), w.stateName(d)}, args...)...))
	return field
}

// addOperation makes op the body of the line's method, or one of its after-effects.
func (w *wrapper) addOperation(d *annotations.Directive, op operation) {
	m := w.methods[d.Method]
	if !op.After {
		m.wrap(op.Layer(), func(c *call) {
			for _, input := range op.Inputs {
				c.require(input.Expr, input.Option)
			}
			op.finish(c, op.call(c, c.env(), ""))
		})
		return
	}
	// One layer holds them all, so that they run in the order of their lines.
	type effectsOf struct{ *method }
	effects := once(w.file, effectsOf{m}, func() *[]operation {
		effects := new([]operation)
		m.joinTransactions()
		m.wrap(op.Layer(), func(c *call) { c.runThen(*effects) })
		return effects
	})
	*effects = append(*effects, op)
}

// runThen ends the call with the remaining layers and, if they succeed, the effects.
func (c *call) runThen(effects []operation) {
	values, err := c.run()
	in := c.envAfter(values)
	var statements []jen.Code
	for _, op := range effects {
		var inputs []*annotations.Expr
		for _, input := range op.Inputs {
			inputs = append(inputs, input.Expr)
		}
		statement := op.call(c, in, "After")
		if op.If != nil {
			statement = jen.If(in.expr(op.If)).Block(statement)
		}
		statements = append(statements, in.guarded(annotations.GuardsOf(inputs...), statement)...)
	}
	if c.HasError {
		statements = []jen.Code{jen.If(jen.Add(err).Op("==").Nil()).Block(statements...)}
	}
	c.add(statements...)
	c.returnValues(values, err)
}

// decoding returns a finish for a call that gives a wire.Reply.
func decoding(results annotations.WireResults) func(*call, jen.Code) {
	return func(c *call, reply jen.Code) {
		read := "Value"
		switch {
		case len(results.Forms) == 0:
			c.returnDeclared(jen.Add(reply).Dot("Err").Call())
			return
		case len(results.Forms) > 1:
			c.returnItems(results.Forms, reply)
			return
		case results.Flagged:
			read = "Flagged"
		case results.Optional:
			read = "Optional"
		}
		c.returnDeclared(jen.Qual(wirePath, read).Call(reply, c.w.wireDecoder(results.Forms[0])))
	}
}

// returnItems ends the call with a reply that lists its results.
func (c *call) returnItems(forms []*annotations.WireForm, reply jen.Code) {
	items := c.local("items")
	c.add(jen.Id(items).Op(":=").Qual(wirePath, "Items").Call(reply, jen.Lit(len(forms))))
	var values []jen.Code
	for i, form := range forms {
		name := c.Values[i].Name
		if name == "" || name == "_" {
			name = "result" + strconv.Itoa(i+1)
		}
		value := jen.Id(c.local(name))
		c.add(jen.Add(value).Op(":=").Qual(wirePath, "Item").Call(jen.Op("&").Id(items), jen.Lit(i), c.w.wireDecoder(form)))
		values = append(values, value)
	}
	c.check(jen.Id(items).Dot("Err").Call())
	c.returnValues(values, jen.Nil())
}
