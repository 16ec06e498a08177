package templates

import (
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
	"github.com/rediskitgen/rediskit/internal/keytext"
	"github.com/rediskitgen/rediskit/templates/shapegen"
)

const keyPath = runtimePath + "key"

// appendTemplate spells a key's template as expressions that each append to the
// variable named buffer. part returns the one that appends an expression of t.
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
		if at := strings.IndexFunc(between, func(r rune) bool { return r < 0x80 && keytext.CanEnd(byte(r)) }); at >= 0 {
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
