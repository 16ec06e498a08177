package annotations

import (
	"go/types"
	"slices"
	"strings"

	"github.com/rediskitgen/rediskit/annotations/shape"
	"github.com/rediskitgen/rediskit/internal/keytext"
)

// A CacheKey says how the arguments of a cached read make its key.
type CacheKey struct {
	// Template is key=, or else the method's name and its keyed parameters.
	Template *Template
	// Parts has the Template's expressions, in order.
	Parts []*KeyExpr
	// Keyed are the parameters in the key.
	Keyed []*Var
	// Options is a variadic parameter that cannot be keyed, or nil. A call that
	// passes any bypasses the cache.
	Options *Var
	// Patterns are the groups of entries that writes evict together.
	Patterns []*Pattern
	// Custom says that the Template is the user's.
	Custom bool

	secrets []*Var
}

func (d *Directive) cacheKey() CacheKey {
	ignored := d.Params("ignore")
	return d.keyWith(CacheKey{Custom: d.Has("key"), secrets: d.secretParams()}, ignored)
}

// keyWith completes a key that leaves out the ignored parameters.
func (d *Directive) keyWith(k CacheKey, ignored []*Var) CacheKey {
	k.Options = d.variadicOptions(ignored)
	for _, v := range d.Method.Args {
		if v != k.Options && !slices.Contains(ignored, v) {
			k.Keyed = append(k.Keyed, v)
		}
	}
	if k.Custom {
		k.readTemplate(d, ignored)
		return k
	}
	k.Template = &Template{Text: d.Method.StateName(), Pos: d.Pos}
	k.Template.addLiteral(d.Method.StateName())
	for _, v := range k.Keyed {
		if _, err := shape.Key(v.Name, v.Type, d.Package.Types); err != nil {
			d.Errorf("the key cannot hold %s: %v; add ignore=%[1]s if the result does not depend on it", v.Name, err)
		} else if part := k.part(d, v.Name); part != nil {
			k.Parts = append(k.Parts, part)
			k.Template.Text += ":{" + v.Name + "}"
			k.Template.addLiteral(":")
			k.Template.Parts = append(k.Template.Parts, TemplatePart{Expr: part.Expr})
		}
	}
	return k
}

// part checks a parameter, or a path to one of its fields, as a part of the key.
func (k *CacheKey) part(d *Directive, path string) *KeyExpr {
	part := d.checkCacheKey(d.CheckExpr(Value{path, d.Pos}, BeforeCall))
	if part == nil {
		return nil
	}
	part.Secret = part.Secret || keytext.IsSecretName(path)
	return k.hide(part)
}

// hide marks a part as secret if it is made from a secret parameter.
func (k *CacheKey) hide(part *KeyExpr) *KeyExpr {
	for _, v := range part.Vars {
		part.Secret = part.Secret || slices.Contains(k.secrets, v) || keytext.IsSecretName(v.Name)
	}
	return part
}

// secretParams reads secret=. A field stands for its whole parameter.
func (d *Directive) secretParams() []*Var {
	var params []*Var
	for _, item := range d.List("secret") {
		if e := d.CheckExpr(item, BeforeCall); e != nil && len(e.Vars) == 0 {
			d.ErrorAt(item.Pos, "%s is not a parameter of %s; list the parameters to hash", item.Text, d.Method.Name)
		} else if e != nil {
			params = append(params, e.Vars...)
		}
	}
	return params
}

func (d *Directive) variadicOptions(ignored []*Var) *Var {
	for _, v := range d.Method.Args {
		if v.Variadic && !slices.Contains(ignored, v) {
			if _, err := shape.Key(v.Name, v.Type, d.Package.Types); err != nil {
				return v
			}
		}
	}
	return nil
}

func (k *CacheKey) readTemplate(d *Directive, ignored []*Var) {
	if k.Template = d.Template("key", BeforeCall); k.Template == nil {
		if !d.Failed() {
			d.OptionErrorf("key", "key= is empty; write a template such as user:{id}")
		}
		return
	}
	d.checkLiterals(k.Template)
	var used []*Var
	for _, e := range k.Template.Exprs() {
		for _, v := range e.Vars {
			if v == d.Method.Context {
				d.ErrorAt(e.Pos, "a key from the context could not be evicted by other callers; move %s to vary=", e.Text)
			} else if slices.Contains(ignored, v) || v == k.Options {
				d.ErrorAt(e.Pos, "key= uses %s, which is ignored; remove it from one of the two", v.Name)
			}
		}
		if part := d.checkCacheKey(e); part != nil {
			k.Parts = append(k.Parts, k.hide(part))
		}
		used = append(used, e.Vars...)
	}
	for _, v := range k.Keyed {
		if !slices.Contains(used, v) {
			d.OptionErrorf("key", "key= leaves out %s, so calls that differ in it would share an entry; add {%[1]s} to the key, or ignore=%[1]s", v.Name)
		}
	}
}

// checkLiterals reports a character with which the runtime marks its own keys.
func (d *Directive) checkLiterals(t *Template) {
	for _, part := range t.Parts {
		if i := strings.IndexAny(part.Literal, "~|"); i >= 0 {
			d.ErrorAt(t.Pos, "%s holds %c, which marks rediskit's own keys; use another separator, such as :", t.Text, part.Literal[i])
			return
		}
	}
}

// checkDistinctKeys reports two methods whose key= differ only in their expressions.
func checkDistinctKeys(lines []*Directive) {
	first := map[string]*Directive{}
	for _, d := range lines {
		c, ok := d.Spec.(*Cache)
		if !ok || !c.Custom {
			continue
		}
		if other := first[c.Template.outline()]; other == nil {
			first[c.Template.outline()] = d
		} else if other.Method.StateName() != d.Method.StateName() {
			d.OptionErrorf("key", "key=%s can give the same keys as that of %s; change the text round the expressions", c.Template.Text, other.Method)
		}
	}
}

// tags reads tags=, whose expressions may use the results.
func (d *Directive) tags() []*Template {
	tags := d.Templates("tags", AfterCall)
	for _, t := range tags {
		for _, e := range t.Exprs() {
			if _, err := shape.Key(e.Text, e.Type, d.Package.Types); err != nil {
				d.ErrorAt(e.Pos, "%v; write an expression that gives a string, a number or a slice of them", err)
			}
		}
	}
	return tags
}

// IsList reports whether e, in a tag, stands for each of its elements.
func (e *Expr) IsList() bool {
	elem := elementType(e.Type)
	return elem != nil && !types.Identical(elem, types.Typ[types.Byte])
}
