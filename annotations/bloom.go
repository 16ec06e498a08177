package annotations

import (
	"crypto/sha256"
	"fmt"
	"go/types"
	"math"
	"slices"
	"strings"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

func init() {
	register(&Definition{
		Name:    "bloom",
		Summary: "Answers not-found for keys that cannot exist, without reaching the cache or the source.",
		Doc: "On a read it declares the filter, and on a write add= names the key that the write creates. " +
			"A write that stores the read's entry with set= adds its key too.\n\n" +
			"A guarded method Get also gets RebuildGetBloom, which fills the filter. Until then every key gets through.",
		Examples:   []string{"//redis:bloom n=1e6 fp=0.01", "//redis:bloom add=Get(result.ID)"},
		On:         OnMethod,
		Repeatable: true,
		Options: []Option{
			{Name: "n", Kind: KindInt, Default: "1e6", Help: "the number of keys to make room for"},
			{Name: "fp", Kind: KindPercent, Default: "0.01", Help: "the share of absent keys that get through"},
			{Name: "notfound", Kind: KindErrors, Help: "the error variable for an absent key, if the cache line names none"},
			{Name: "ignore", Kind: KindList, Help: "without a cache line: parameters that are no part of the key"},
			{Name: "add", Kind: KindTarget, Help: "on a write: the keys that it creates"},
			{Name: "rejected", Kind: KindErrors, Help: "with a key from the result: more errors which mean that no row was written"},
		},
		Check:        checkBloom,
		CheckPackage: linkBloom,
	})
}

// Bloom is a checked bloom line on a read.
type Bloom struct {
	N  int64
	FP float64
	// Key is the read's cache line or, if it has none, a stand-in that holds only the key.
	Key *Cache
	// NotFound is the error for an absent key. If it is nil, the zero results say so.
	NotFound *Expr
	Writes   []*BloomWrite
	// RebuildMethod names the extra method.
	RebuildMethod string

	ignored  []*Var
	notFound []ErrorMatch
}

// A BloomWrite is a method that adds keys to a filter.
type BloomWrite struct {
	Method  *Method
	Targets []*Target
	// Unknown says that some key is certain only after the call.
	Unknown bool
	// FromResult says that an error can hide such a key, unless it is among Rejected.
	FromResult bool
	Rejected   []ErrorMatch
}

// BloomAdd is a checked bloom add= line. It takes effect through [Bloom.Writes].
type BloomAdd struct {
	Targets []*Target

	rejected []ErrorMatch
}

// Layer implements [Spec].
func (*Bloom) Layer() Layer { return LayerBloom }

// Layer implements [Spec].
func (*BloomAdd) Layer() Layer { return LayerBloom }

// Explain implements [Spec].
func (b *Bloom) Explain() string {
	lines := []string{fmt.Sprintf("a filter for %d keys, which lets %.4g%% of the absent through", b.N, 100*b.FP)}
	for _, w := range b.Writes {
		line := "added to by " + w.Method.String()
		if w.Unknown {
			line += ", under an intent"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// Explain implements [Spec].
func (a *BloomAdd) Explain() string {
	return "adds " + strings.Join(texts(a.Targets, func(t *Target) string { return t.Text }), ", ")
}

// KeyFormat changes when the same row would be hashed differently, so that such builds have filters of their own.
func (b *Bloom) KeyFormat() string {
	text := []byte(b.Key.Template.outline())
	for _, part := range b.Key.Parts {
		if text = fmt.Append(text, " ", part.Shape.Fingerprint(), part.Secret); b.Key.Custom {
			text = append(text, part.Text...)
		}
	}
	return fmt.Sprintf("%.3x", sha256.Sum256(text))
}

func checkBloom(d *Directive) Spec {
	if d.Has("add") {
		return checkBloomAdd(d)
	}
	m := d.Method
	d.Forbid("without add=", "rejected")
	switch {
	case Find[*Bloom](m.Directives) != nil:
		d.Errorf("%s has a filter already; put all its options on one line", m.Name)
		return nil
	case len(m.Values) == 0:
		d.Errorf("%s returns no value, so there is no read to guard; on a write, add add=Get(id)", m.Name)
		return nil
	}
	b := &Bloom{N: d.Int("n"), FP: d.Percent("fp"), notFound: d.Errors("notfound"), RebuildMethod: d.DeclareMethod(extraMethod("Rebuild", m) + "Bloom")}
	if Named(m.Directives, "cache") != nil {
		d.Forbid("beside a cache line, whose key the filter shares", "ignore")
	}
	b.ignored = d.Params("ignore")
	if d.Positive("n"); !d.Failed() {
		b.checkSize(d)
	}
	d.declareWith()
	return b
}

func (b *Bloom) checkSize(d *Directive) {
	const mebibit, limit = 8 << 20, 128
	size := -float64(b.N) * math.Log(b.FP) / (math.Ln2 * math.Ln2) / mebibit
	if b.FP < 1e-9 || b.FP >= 1 {
		d.OptionErrorf("fp", "fp=%s is out of range; write a share from 1e-9 to below 1, such as 0.01", d.Value("fp").Text)
	} else if size > limit {
		d.OptionErrorf("n", "this filter needs %.0f MiB, and the limit is %d; lower n or raise fp", size, limit)
	}
}

func checkBloomAdd(d *Directive) Spec {
	d.allowOnly("with add=, which takes its settings from the read", "add", "rejected")
	d.RequireError()
	d.declareWith()
	a := &BloomAdd{rejected: d.Errors("rejected")}
	for _, v := range d.List("add") {
		if t := d.CheckTarget(v, AfterCall); t != nil {
			a.Targets = append(a.Targets, t)
		}
	}
	if len(a.Targets) == 0 && !d.Failed() {
		d.OptionErrorf("add", "add= is empty; name the key that the write creates, such as Get(result.ID)")
	}
	return a
}

func linkBloom(p *Package, lines []*Directive) {
	for _, d := range lines {
		if b, ok := d.Spec.(*Bloom); ok {
			b.linkKey(d)
		}
	}
	for _, d := range lines {
		if a, ok := d.Spec.(*BloomAdd); ok {
			a.link(d)
		}
	}
	// After any mistake, the missing add may be on the line that has it.
	clean := len(p.diagnostics) == 0
	for _, d := range lines {
		if b, ok := d.Spec.(*Bloom); ok && !d.Failed() && b.Key != nil {
			if b.findWrites(d.Method); len(b.Writes) == 0 && clean {
				d.Errorf("no write adds to this filter, so it would hide every new row; put //redis:bloom add=%s(…) on the methods that create them", d.Method.Name)
			}
		}
	}
}

func (b *Bloom) linkKey(d *Directive) {
	m, line := d.Method, Named(d.Method.Directives, "cache")
	switch b.Key = CacheOf(m); {
	case line == nil:
		b.Key = &Cache{line: d, CacheKey: d.keyWith(CacheKey{}, b.ignored)}
	case line.Spec == nil: // it has an error of its own
		return
	case b.Key == nil:
		d.Errorf("%s has no entries of its own to guard; put the filter on the read of one key", m.Name)
		return
	}
	if len(b.Key.Keyed) == 0 {
		d.Errorf("%s has no key to look up; remove the line", m.Name)
	}
	for _, part := range b.Key.Parts {
		if part.Shape.Has(shape.Time) {
			d.Errorf("%s holds a time, and one instant has many spellings, all but one of which would be hidden; use a number or a string", part.Text)
		}
	}
	b.linkNotFound(d)
}

func (b *Bloom) linkNotFound(d *Directive) {
	m, matches := d.Method, b.notFound
	if len(matches) == 0 {
		matches = b.Key.NotFound
	}
	isBool := len(matches) == 0 && types.Identical(m.Packed, types.Typ[types.Bool])
	if !isBool && !saysNotFound(m, matches) {
		d.Errorf("%s has no way to say that a key is absent; add notfound= with an error variable", m.Name)
	} else if i := slices.IndexFunc(matches, func(match ErrorMatch) bool { return match.Sentinel != nil }); i >= 0 {
		b.NotFound = matches[i].Sentinel
		d.RequireError()
	}
}
