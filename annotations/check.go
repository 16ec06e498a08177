package annotations

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// A Source is a parsed and type-checked package. Its types may have errors,
// as they do when the package calls constructors that are not generated yet.
type Source struct {
	Fset  *token.FileSet
	Files []*ast.File // with comments, and without rediskitgen's output
	Types *types.Package
	Info  *types.Info // with Types, Defs, Implicits and Scopes

	// OtherNames are the package-level names of the files that this build
	// leaves out: tests, and files under other constraints.
	OtherNames map[string]bool
}

// Check returns the plan of a package and all mistakes in its directives, in
// source order. Only a plan without diagnostics can be emitted.
func Check(source Source) (*Package, []Diagnostic) {
	p := &Package{Fset: source.Fset, Types: source.Types, source: source, declared: map[string]bool{}}
	p.collect()
	lines := p.AllDirectives()
	for _, d := range lines {
		d.check()
	}
	for _, def := range Definitions() {
		others := func(d *Directive) bool { return d.Def != def || d.Spec == nil }
		if own := slices.DeleteFunc(slices.Clone(lines), others); def.CheckPackage != nil && len(own) > 0 {
			def.CheckPackage(p, own)
		}
	}
	slices.SortStableFunc(p.diagnostics, func(a, b Diagnostic) int {
		at, bt := p.Fset.Position(a.Pos), p.Fset.Position(b.Pos)
		return cmp.Or(cmp.Compare(at.Filename, bt.Filename), cmp.Compare(at.Offset, bt.Offset), cmp.Compare(a.Message, b.Message))
	})
	return p, slices.CompactFunc(p.diagnostics, func(a, b Diagnostic) bool { return a.Pos == b.Pos && a.Message == b.Message })
}

// bind matches lines with their definitions, and returns those that may stand
// in this place. The result's fields start as a copy of at.
func (p *Package) bind(lines []*line, place Place, at Directive, file *ast.File) []*Directive {
	var bound []*Directive
	count := map[*Definition]int{}
	for _, l := range lines {
		def := registry[strings.ToLower(l.name.Text)]
		count[def]++
		twin := slices.IndexFunc(bound, func(d *Directive) bool { return d.Text == l.text })
		switch {
		case def == nil:
			p.unknown(l.name, "directive", directiveNames())
		case def.On&place == 0:
			p.Errorf(l.pos, "%s cannot stand on %s; put it on %s", def.Name, place, def.On)
		case count[def] > 1 && !def.Repeatable:
			p.Errorf(l.pos, "%s is repeated; put all its options on one line", def.Name)
		case twin >= 0:
			p.Errorf(l.pos, "this line repeats %s; remove one", shortPlace(bound[twin]))
		default:
			d := at
			d.Def, d.Pos, d.Text, d.Ordinal, d.Package = def, l.pos, l.text, count[def], p
			d.line = &lineState{file: file, settings: map[string]setting{}, read: map[string]bool{}}
			d.bindArguments(l)
			bound = append(bound, &d)
		}
	}
	return bound
}

func (d *Directive) bindArguments(l *line) {
	for _, word := range l.words {
		switch o := d.Def.option(word.Text); {
		case o != nil && o.Kind == KindFlag:
			d.set(o, setting{word, word})
		case d.Def.Usage != "":
			d.Words = append(d.Words, word)
		case o != nil:
			d.ErrorAt(word.Pos, "%s needs a value; write %s", o.Name, o.form())
		case nearest(word.Text, d.Def.optionNames()) != "":
			d.Unknown(word, d.Def.Name+" option", d.Def.optionNames())
		default:
			d.ErrorAt(word.Pos, "unexpected %q; write options as name=value, put a value with spaces in brackets, and start a remark with //", word.Text)
			return
		}
	}
	for _, s := range l.settings {
		switch o := d.Def.option(s.name.Text); {
		case o == nil:
			d.Unknown(s.name, d.Def.Name+" option", d.Def.optionNames())
		case o.Kind == KindFlag:
			d.ErrorAt(s.name.Pos, "%s takes no value; write the word alone", o.Name)
		default:
			d.set(o, s)
		}
	}
}

func (d *Directive) set(o *Option, s setting) {
	if d.Has(o.Name) {
		d.ErrorAt(s.name.Pos, "%s is given twice; keep one", o.Name)
		return
	}
	d.line.settings[o.Name] = s
}

func (d *Directive) check() {
	for _, o := range d.Def.Options {
		if o.Required && !d.Failed() {
			d.Require(o.Name)
		}
	}
	if d.Def.Refuses {
		d.RequireError()
	}
	d.findMethods()
	spec := d.Def.Check(d)
	if d.Failed() {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(d.line.settings)) {
		if !d.line.read[name] {
			d.ErrorAt(d.line.settings[name].name.Pos, "%s has no effect with the rest of this line; remove it", name)
		}
	}
	if !d.Failed() {
		d.Spec = spec
	}
}

func (d *Directive) findMethods() {
	if d.Method != nil {
		d.Methods = []*Method{d.Method}
		return
	}
	if d.Interface == nil {
		return
	}
	for _, m := range d.Interface.Methods {
		if m.inherits(d) {
			d.Methods = append(d.Methods, m)
		}
	}
}

// RequireError reports a method without an error result.
func (d *Directive) RequireError() {
	if d.Method != nil && !d.Method.HasError {
		d.Errorf("%s can fail a call, but %s cannot return an error; add error as its last result", d.Def.Name, d.Method.Name)
	}
}
