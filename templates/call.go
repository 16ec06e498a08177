package templates

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

// A call is the body of one function of a generated method: the method itself,
// or a closure that a layer hands to the runtime.
//
// Results come in two forms. The declared form is the method's own results.
// The packed form is always (R, error), with R the method's packed type, so
// that one generic runtime function fits every method. For the usual
// (T, error) the two are the same.
type call struct {
	*method
	locals *scope
	// inner is the value that the innermost call goes to. A layer may replace it.
	inner jen.Code

	rest     []layer
	isPacked bool // the form that this function returns
	hasCtx   bool
	body     []jen.Code
}

// add appends statements.
func (c *call) add(statements ...jen.Code) { c.body = append(c.body, statements...) }

// local returns a free name for a variable.
func (c *call) local(want string) string { return c.locals.name(want) }

// ctx is the call's context, which is Background for a method without one.
func (c *call) ctx() *jen.Statement {
	if c.hasCtx {
		return jen.Id(c.ctxName)
	}
	return jen.Qual("context", "Background").Call()
}

// err is the name that is kept free for an error variable.
func (c *call) err() *jen.Statement { return jen.Id(c.errName) }

// proceed writes the remaining layers and the inner call, right here.
func (c *call) proceed() {
	if len(c.rest) == 0 {
		c.returnDeclared(jen.Add(c.inner).Dot(c.Name).Call(c.passParams(c.Params)...))
		return
	}
	next := c.rest[0]
	c.rest = c.rest[1:]
	next.emit(c)
}

// nested returns the body of a function that runs the remaining layers.
func (c *call) nested(isPacked bool) []jen.Code {
	nested := &call{method: c.method, locals: c.locals.child(), inner: c.inner, rest: c.rest, isPacked: isPacked, hasCtx: true}
	nested.proceed()
	return nested.body
}

// closure returns the remaining layers as a func(context.Context) (R, error).
func (c *call) closure() *jen.Statement {
	return jen.Func().Params(c.ctxParam()).Params(c.packed(), jen.Error()).Block(c.nested(true)...)
}

// declaredClosure returns the remaining layers as a func(context.Context) with
// the declared results: a func(context.Context) error, if that is all they are.
func (c *call) declaredClosure() *jen.Statement {
	return jen.Func().Params(c.ctxParam()).Add(c.w.results(c.Signature)).Block(c.nested(false)...)
}

// asMethod moves the remaining layers into an unexported method of the wrapper,
// func(ctx, args...) (R, error), and returns its name. Unlike a closure it can
// be called from elsewhere, and costs no allocation when the runtime keeps it.
func (c *call) asMethod(want string) string {
	name, at := c.w.members.name(want), len(c.split)
	params := append([]jen.Code{c.ctxParam()}, c.declareParams(c.Args)...)
	decl := c.w.methodHead(name, "").Params(params...).Params(c.packed(), jen.Error()).Block(c.nested(true)...)
	c.split = slices.Insert(c.split, at, jen.Code(decl))
	return name
}

// formsAgree reports whether the declared results are the packed ones.
func (c *call) formsAgree() bool { return len(c.Values) == 1 && c.HasError }

// returnPacked ends the function with an expression of type (R, error). If the
// method has no error result, the error is dropped.
func (c *call) returnPacked(expr jen.Code) {
	if c.isPacked || c.formsAgree() {
		c.add(jen.Return(expr))
		return
	}
	value, err := jen.Id("_"), jen.Id("_")
	if len(c.Values) > 0 {
		value = jen.Id(c.local("result"))
	}
	if c.HasError {
		err = c.err()
	}
	c.assign([]jen.Code{value, err}, len(c.Values) > 0, expr)
	c.returnValues(c.unpack(value), err)
}

// returnDeclared ends the function with an expression that has the declared results.
func (c *call) returnDeclared(expr jen.Code) {
	switch {
	case c.Signature.Results().Len() == 0:
		c.add(expr)
		c.returnValues(nil, jen.Nil())
	case !c.isPacked || c.formsAgree():
		c.add(jen.Return(expr))
	case len(c.Values) == 0:
		c.returnValues(nil, expr)
	case len(c.Values) == 1:
		c.returnValues([]jen.Code{expr}, jen.Nil())
	default:
		c.returnValues(c.bind(expr))
	}
}

// bind assigns an expression with the declared results to variables. The error
// is nil if the method has none.
func (c *call) bind(expr jen.Code) (values []jen.Code, err *jen.Statement) {
	for _, v := range c.Values {
		name := v.Name
		if name == "" || name == "_" {
			name = "result"
		}
		values = append(values, jen.Id(c.local(name)))
	}
	targets, err := slices.Clone(values), jen.Nil()
	if c.HasError {
		err = c.err()
		targets = append(targets, err)
	}
	c.assign(targets, len(values) > 0, expr)
	return values, err
}

// assign sets the targets, of which only the error may exist already.
func (c *call) assign(targets []jen.Code, hasNew bool, expr jen.Code) {
	if !hasNew && !c.HasError {
		c.add(expr)
		return
	}
	operator := ":="
	if !hasNew && c.locals.taken[c.errName] {
		operator = "="
	}
	c.locals.taken[c.errName] = c.HasError
	c.add(jen.List(targets...).Op(operator).Add(expr))
}

// run writes the remaining layers so that the function goes on after them, and
// returns their results. The layer ends with returnValues.
func (c *call) run() (values []jen.Code, err *jen.Statement) {
	if len(c.rest) == 0 {
		return c.bind(jen.Add(c.inner).Dot(c.Name).Call(c.passParams(c.Params)...))
	}
	return c.bind(c.declaredClosure().Call(c.ctx()))
}

// returnValues ends the function with one expression for each of the method's
// values, and an error.
func (c *call) returnValues(values []jen.Code, err jen.Code) {
	if c.isPacked || c.Signature.Results().Len() > 0 {
		c.add(c.returning(values, err))
	}
}

// returning is the statement that returnValues adds, for use inside an if.
func (c *call) returning(values []jen.Code, err jen.Code) *jen.Statement {
	switch {
	case c.isPacked:
		return jen.Return(c.pack(values), err)
	case c.HasError:
		return jen.Return(append(slices.Clip(values), err)...)
	}
	return jen.Return(values...)
}

// failing is a statement that returns zero values and err.
func (c *call) failing(err jen.Code) *jen.Statement {
	if c.isPacked && len(c.Values) != 1 {
		return jen.Return(c.packed().Values(), err)
	}
	var zeros []jen.Code
	for _, v := range c.Values {
		zeros = append(zeros, c.w.zero(v.Type))
	}
	return c.returning(zeros, err)
}

// check fails the call if an expression of type error is not nil.
func (c *call) check(expr jen.Code) {
	c.add(jen.If(c.err().Op(":=").Add(expr), c.err().Op("!=").Nil()).Block(c.failing(c.err())))
}

// checked assigns an expression of type (T, error) to a new variable, fails the
// call on the error, and returns the variable.
func (c *call) checked(want string, expr jen.Code) *jen.Statement {
	name := c.local(want)
	c.locals.taken[c.errName] = true
	c.add(jen.List(jen.Id(name), c.err()).Op(":=").Add(expr), jen.If(c.err().Op("!=").Nil()).Block(c.failing(c.err())))
	return jen.Id(name)
}

// require fails the call if one of the guards of e does not hold, and then
// spells e. option names e in the error, as in "ratelimit by".
func (c *call) require(e *annotations.Expr, option string) *jen.Statement {
	for _, g := range e.Guards {
		if key := "!" + g.Problem(); !c.locals.has(key) {
			c.locals.taken[key] = true // so that inner layers do not test it again
			message := c.String() + ": " + option + "=" + e.Text + ": " + g.Problem()
			c.add(jen.If(c.env().broken(g)).Block(c.failing(jen.Qual("errors", "New").Call(jen.Lit(message)))))
		}
	}
	return c.env().expr(e)
}
