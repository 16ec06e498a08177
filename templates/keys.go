package templates

import (
	"go/types"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
	"github.com/rediskitgen/rediskit/annotations/shape"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/templates/shapegen"
)

const keyPath = runtimePath + "key"

// keyShape returns the shape of a type that annotations found keyable.
func (f *file) keyShape(t types.Type) *shape.Shape {
	s, err := shape.Key("", t, f.plan.Types)
	if err != nil {
		panic("templates: a key was not checked: " + err.Error())
	}
	return s
}

// keyPart is an expression that appends a value of type t to buffer, a []byte
// variable or "nil". It is hashed if secret is set or t is named like a secret.
func (f *file) keyPart(buffer string, t types.Type, value jen.Code, secret bool) *jen.Statement {
	s := f.keyShape(t)
	return f.shapes.Part(buffer, s, value, secret || s.Secret)
}

// keyTemplate spells a KeyableTemplate as a string, with its expressions
// escaped. value spells one of them: an env's expr, or a call of call.require.
//
// Names play no part, so every method that fills a template with the same
// values gets the same key.
func (f *file) keyTemplate(t *annotations.Template, value func(*annotations.Expr) *jen.Statement) *jen.Statement {
	var operands []jen.Code
	for _, piece := range pieces(t) {
		if piece.Expr == nil {
			operands = append(operands, jen.Lit(piece.Literal))
		} else {
			part := f.shapes.Part("nil", f.keyShape(piece.Expr.Type), value(piece.Expr), false)
			operands = append(operands, jen.String().Call(piece.ended("nil", part)))
		}
	}
	if len(operands) == 0 {
		return jen.Lit("")
	}
	return join("+", operands)
}

// appendTemplate is keyTemplate as expressions that each append to the variable
// named buffer. part returns the one that appends an expression of t.
func appendTemplate(buffer string, t *annotations.Template, part func(*annotations.Expr) *jen.Statement) []jen.Code {
	var steps []jen.Code
	for _, piece := range pieces(t) {
		if piece.Expr == nil {
			steps = append(steps, appendText(buffer, piece.Literal))
		} else {
			steps = append(steps, piece.ended(buffer, part(piece.Expr)))
		}
	}
	return steps
}

func appendText(buffer, text string) *jen.Statement {
	if len(text) == 1 {
		return jen.Append(jen.Id(buffer), jen.LitRune(rune(text[0])))
	}
	return jen.Append(jen.Id(buffer), jen.Lit(text).Op("..."))
}

// A piece is a part of a template.
type piece struct {
	annotations.TemplatePart
	end byte // if not 0, the expression's text must not hold it
}

// pieces returns t's parts, changed so that no expression can run into the
// next: {a}-{b} escapes the dashes in a, and {a}{b} becomes {a}:{b}.
func pieces(t *annotations.Template) []piece {
	var all []piece
	remaining := len(t.Exprs())
	for i, part := range t.Parts {
		all = append(all, piece{TemplatePart: part})
		if part.Expr == nil {
			continue
		}
		remaining--
		if remaining == 0 || strings.ContainsAny(t.Parts[i+1].Literal, `:{}*?[]\ `) {
			continue
		}
		between := t.Parts[i+1].Literal
		if at := strings.IndexFunc(between, func(r rune) bool { return r < 0x80 && key.CanEnd(byte(r)) }); at >= 0 {
			all[len(all)-1].end = between[at]
		} else {
			all = append(all, piece{TemplatePart: annotations.TemplatePart{Literal: ":"}})
		}
	}
	return all
}

func (p piece) ended(buffer string, part *jen.Statement) *jen.Statement {
	if p.end == 0 {
		return part
	}
	return jen.Qual(keyPath, "Without").Call(part, shapegen.Start(buffer), jen.LitRune(rune(p.end)))
}
