package annotations

import (
	"go/token"
	"slices"
	"strings"
)

// A Template is text with expressions in braces, such as user:{id}.
type Template struct {
	Text  string // as written, without quotes
	Pos   token.Pos
	Parts []TemplatePart
}

// A TemplatePart is an expression or, if Expr is nil, literal text.
type TemplatePart struct {
	Literal string
	Expr    *Expr
}

// Exprs returns the template's expressions in order.
func (t *Template) Exprs() []*Expr {
	var exprs []*Expr
	for _, part := range t.Parts {
		if part.Expr != nil {
			exprs = append(exprs, part.Expr)
		}
	}
	return exprs
}

// UsesResults reports whether t can only be evaluated after the call.
func (t *Template) UsesResults() bool {
	return slices.ContainsFunc(t.Exprs(), (*Expr).UsesResults)
}

// Template reads a template. It returns nil if the option is absent or wrong.
func (d *Directive) Template(option string, when When) *Template {
	v := d.Value(option)
	if v.Text == "" {
		return nil
	}
	return d.CheckTemplate(v, when)
}

// Templates reads a list of templates, leaving out the wrong ones.
func (d *Directive) Templates(option string, when When) []*Template {
	var templates []*Template
	for _, item := range d.List(option) {
		if item.Text == "" {
			d.ErrorAt(item.Pos, "%s has an empty item; remove the extra comma", option)
		} else if t := d.CheckTemplate(item, when); t != nil {
			templates = append(templates, t)
		}
	}
	return templates
}

// CheckTemplate checks v as a template. It returns nil if it is wrong.
func (d *Directive) CheckTemplate(v Value, when When) *Template {
	v = v.Unquoted()
	t, ok := &Template{Text: v.Text, Pos: v.Pos}, true
	for v.Text != "" {
		var n int
		switch {
		case strings.HasPrefix(v.Text, "{{"), strings.HasPrefix(v.Text, "}}"):
			t.addLiteral(v.Text[:1])
			n = 2
		case v.Text[0] == '}':
			d.ErrorAt(v.Pos, "this } closes nothing; write }} for a literal brace")
			return nil
		case v.Text[0] == '{':
			length, _ := scanValue(v.from(1), func(c byte) bool { return c == '}' })
			inner := v.slice(1, 1+length).trim()
			if n = length + 2; n > len(v.Text) || inner.Text == "" {
				d.ErrorAt(v.Pos, "this { does not enclose an expression; write {name}, or {{ for a literal brace")
				return nil
			}
			e := d.CheckExpr(inner, when)
			t.Parts, ok = append(t.Parts, TemplatePart{Expr: e}), ok && e != nil
		default:
			if n = strings.IndexAny(v.Text, "{}"); n < 0 {
				n = len(v.Text)
			}
			t.addLiteral(v.Text[:n])
		}
		v = v.from(n)
	}
	if !ok {
		return nil
	}
	return t
}

func (t *Template) addLiteral(text string) {
	if last := len(t.Parts) - 1; last >= 0 && t.Parts[last].Literal != "" {
		t.Parts[last].Literal += text
		return
	}
	t.Parts = append(t.Parts, TemplatePart{Literal: text})
}
