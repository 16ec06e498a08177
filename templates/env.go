package templates

import (
	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

// An env spells checked expressions, by saying what each parameter and result
// is called where they are evaluated.
type env func(*annotations.Var) *jen.Statement

// env has the method's parameters under their own names.
func (m *method) env() env { return m.arg }

// envAfter adds the method's values, as call.run or method.unpack returns them.
func (m *method) envAfter(values []jen.Code) env {
	return func(v *annotations.Var) *jen.Statement {
		if v.IsResult {
			return jen.Add(values[v.Index])
		}
		return m.arg(v)
	}
}

// expr spells e. It does not test e's guards: see [env.guarded] and [call.require].
func (in env) expr(e *annotations.Expr) *jen.Statement { return spell(e.Code, in) }

// holds is the condition that all of the guards hold. There is at least one.
func (in env) holds(guards []annotations.Guard) *jen.Statement {
	var tests []jen.Code
	for _, g := range guards {
		if g.Index == nil {
			tests = append(tests, spell(g.Value, in).Op("!=").Nil())
		} else {
			tests = append(tests, in.compareLength(g, ">"))
		}
	}
	return join("&&", tests)
}

// broken is the condition that a guard does not hold.
func (in env) broken(g annotations.Guard) *jen.Statement {
	if g.Index == nil {
		return spell(g.Value, in).Op("==").Nil()
	}
	return in.compareLength(g, "<=")
}

func (in env) compareLength(g annotations.Guard, operator string) *jen.Statement {
	if g.ConstIndex {
		return jen.Len(spell(g.Value, in)).Op(operator).Add(spell(g.Index, in))
	}
	// The conversion makes a negative index too large.
	return jen.Uint64().Call(jen.Len(spell(g.Value, in))).Op(operator).Uint64().Call(spell(g.Index, in))
}

// guarded returns statements that are skipped unless all of the guards hold.
func (in env) guarded(guards []annotations.Guard, statements ...jen.Code) []jen.Code {
	if len(guards) == 0 {
		return statements
	}
	return []jen.Code{jen.If(in.holds(guards)).Block(statements...)}
}
