package templates

import (
	"strconv"
	"time"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

// integer spells n as an untyped constant.
func integer[N ~int | ~int64](n N) *jen.Statement {
	return jen.Id(strconv.FormatInt(int64(n), 10))
}

// duration spells d in its largest whole unit, as in 5 * time.Minute.
func duration(d time.Duration) *jen.Statement {
	if d == 0 {
		return jen.Lit(0)
	}
	unit, name := time.Nanosecond, "Nanosecond"
	for size, sizeName := range map[time.Duration]string{
		time.Hour: "Hour", time.Minute: "Minute", time.Second: "Second", time.Millisecond: "Millisecond", time.Microsecond: "Microsecond",
	} {
		if d%size == 0 && size > unit {
			unit, name = size, sizeName
		}
	}
	if d == unit {
		return jen.Qual("time", name)
	}
	return integer(d/unit).Op("*").Qual("time", name)
}

// fields are the elements of a struct literal, in the order in which they were
// added. (jen.Dict would sort them.)
type fields []jen.Code

func (f *fields) add(name string, value jen.Code) {
	*f = append(*f, jen.Id(name).Op(":").Add(value))
}

func (f *fields) addIf(condition bool, name string, value jen.Code) {
	if condition {
		f.add(name, value)
	}
}

// of returns the literal of type t: on one line if it is short, else a field a line.
func (f fields) of(t jen.Code) *jen.Statement {
	return jen.Add(t).Custom(jen.Options{Open: "{", Close: "}", Separator: ",", Multi: len(f) > 3}, f...)
}

// constantExpr spells an expression that uses no parameter: one that was read
// with annotations.NoCall.
func constantExpr(e *annotations.Expr) *jen.Statement { return spell(e.Code, nil) }

func spell(code annotations.Code, variable func(*annotations.Var) *jen.Statement) *jen.Statement {
	s := jen.Null()
	for _, f := range code {
		switch {
		case f.Var != nil:
			s.Add(variable(f.Var))
		case f.Object != nil:
			s.Add(object(f.Object))
		default:
			s.Id(f.Text)
		}
	}
	return s
}

// errorMatcher spells a func(error) bool that accepts what any of the matches
// does. It is nil for none.
func (g *generator) errorMatcher(matches []annotations.ErrorMatch) *jen.Statement {
	if len(matches) == 0 {
		return jen.Nil()
	}
	if len(matches) == 1 && matches[0].Func != nil {
		return constantExpr(matches[0].Func)
	}
	var tests []jen.Code
	for _, m := range matches {
		switch err := jen.Err(); {
		case m.Sentinel != nil:
			tests = append(tests, jen.Qual("errors", "Is").Call(err, constantExpr(m.Sentinel)))
		case m.Func != nil:
			tests = append(tests, constantExpr(m.Func).Call(err))
		default:
			tests = append(tests, jen.Qual("errors", "As").Call(err, jen.New(g.typeOf(m.Type))))
		}
	}
	return jen.Func().Params(jen.Err().Error()).Bool().Block(jen.Return(join("||", tests)))
}

// join puts a binary operator between operands.
func join(operator string, operands []jen.Code) *jen.Statement {
	return jen.Custom(jen.Options{Separator: " " + operator + " "}, operands...)
}
