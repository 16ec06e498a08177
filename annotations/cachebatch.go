package annotations

import (
	"go/types"
	"slices"
)

// CacheBatch is a checked cache batch= line.
type CacheBatch struct {
	Getter *Method
	// IDs is the slice parameter, and ID the getter's parameter for its elements.
	IDs, ID *Var
	// Shared maps the getter's other parameters to those of the same name here.
	Shared map[*Var]*Var
	// Options is as in [CacheKey].
	Options *Var

	ignored []*Var
}

// Layer implements [Spec].
func (*CacheBatch) Layer() Layer { return LayerCache }

// Explain implements [Spec].
func (b *CacheBatch) Explain() string {
	return "shares the entries of " + b.Getter.Name + ", one for each of " + b.IDs.Name
}

func checkCacheBatch(d *Directive) Spec {
	d.allowOnly("with batch=, which takes its settings from "+d.String("batch"), "batch", "ignore")
	d.RequireError()
	b := &CacheBatch{Getter: d.MethodOption("batch"), ignored: d.Params("ignore"), Shared: map[*Var]*Var{}}
	if b.Getter == nil && !d.Failed() {
		d.OptionErrorf("batch", "batch= is empty; name the method that reads one entry")
	}
	b.Options = d.variadicOptions(b.ignored)
	return b
}

func (b *CacheBatch) link(d *Directive) {
	c := d.cacheOf(b.Getter, d.Value("batch").Pos)
	if c == nil || !b.matchParams(d, c) {
		return
	}
	p, getter := d.Package, b.Getter
	if len(getter.Values) > 1 && !getter.ReportsFound() {
		d.OptionErrorf("batch", "%s returns several values, which a map cannot hold; have it return one struct", getter.Name)
		return
	}
	want := types.NewMap(b.ID.Type, getter.Values[0].Type)
	if !types.Comparable(b.ID.Type) || !types.Identical(d.Method.Packed.Underlying(), want) {
		d.OptionErrorf("batch", "the results of %s do not match those of %s; return (%s, error)", d.Method.Name, getter.Name, p.TypeString(want))
	}
}

// matchParams pairs the parameters by name and type, which must leave a slice
// here and its element in the getter.
func (b *CacheBatch) matchParams(d *Directive, c *Cache) bool {
	var open []*Var
	spare := slices.DeleteFunc(slices.Clone(d.Method.Args), func(v *Var) bool { return v == b.Options })
	for _, want := range b.Getter.Args {
		i := slices.IndexFunc(spare, func(v *Var) bool { return v.Name == want.Name && types.Identical(v.Type, want.Type) })
		if i >= 0 && want != c.Options {
			b.Shared[want] = spare[i]
			spare = slices.Delete(spare, i, i+1)
		} else if slices.Contains(c.Keyed, want) || c.Needs(want) {
			open = append(open, want)
		}
	}
	spare = slices.DeleteFunc(spare, func(v *Var) bool { return slices.Contains(b.ignored, v) })
	if len(open) == 1 {
		b.ID = open[0]
		isIDs := func(v *Var) bool { return types.Identical(v.Type.Underlying(), types.NewSlice(b.ID.Type)) }
		if i := slices.IndexFunc(spare, isIDs); i >= 0 {
			b.IDs = spare[i]
			spare = slices.Delete(spare, i, i+1)
		}
	}
	if b.IDs == nil {
		d.OptionErrorf("batch", "the parameters of %s do not match those of %s; take a slice in place of one of them, and the others under the same names",
			d.Method.Name, b.Getter.Name)
		return false
	}
	for _, v := range spare {
		d.OptionErrorf("batch", "%s has no parameter %s, so its entries do not depend on it; add ignore=%[2]s if the results do not", b.Getter.Name, v.Name)
	}
	return true
}
