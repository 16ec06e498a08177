package annotations

import (
	"go/constant"
	"go/types"
	"maps"
	"slices"
	"time"
	"unicode"

	"github.com/rediskitgen/rediskit/annotations/shape"
)

func init() { register(cacheDefinition) }

var cacheDefinition = &Definition{
	Name:    "cache",
	Summary: "Keeps a read's results in Redis, or has a write store them.",
	Doc: "The key holds every parameter but the context. Not-found is an error listed in notfound=, a nil pointer, (T, false), " +
		"or a key that a batch leaves out. Other errors are never cached.\n\n" +
		"A cached method Get also gets EvictGet, and with mode=readthrough PreloadGet.",
	Examples: []string{
		"//redis:cache ttl=300 notfound=ErrNotFound local=30s",
		"//redis:cache batch=Get",
		"//redis:cache mode=writethrough set=Get(u.ID) value=u",
	},
	On: OnMethod,
	Options: []Option{
		{Name: "mode", Kind: KindEnum, Default: "aside", Values: []string{"aside", "readthrough", "writethrough"}, Help: "how entries are filled"},
		{Name: "ttl", Kind: KindDuration, Default: "300", Help: "an entry's lifetime, or a time.Duration expression of result"},
		{Name: "jitter", Kind: KindPercent, Default: "10%", Help: "the most by which a lifetime is shortened at random"},
		{Name: "key", Kind: KindTemplate, Help: "replaces the default key"},
		{Name: "vary", Kind: KindExpr, Help: "a value from the context that separates entries; zero bypasses the cache"},
		{Name: "ignore", Kind: KindList, Help: "parameters that are no part of the key"},
		{Name: "secret", Kind: KindList, Help: "parameters that reach Redis only as a hash"},
		{Name: "tags", Kind: KindTemplates, Help: "names by which writes evict the entry"},
		{Name: "if", Kind: KindExpr, Help: "stores a result only if this holds"},
		{Name: "notfound", Kind: KindErrors, Help: "errors that are cached"},
		{Name: "notfoundttl", Kind: KindDuration, Default: "30s", Help: "the lifetime of a not-found entry; 0 stores none"},
		{Name: "local", Kind: KindDuration, Help: "turns on the in-process tier, with this lifetime"},
		{Name: "localsize", Kind: KindSize, Default: "32MB", Help: "bounds the in-process tier"},
		{Name: "codec", Kind: KindEnum, Default: "binary", Values: []string{"binary", "json"}, Help: "how results are encoded"},
		{Name: "outage", Kind: KindEnum, Default: "source", Values: []string{"source", "fail"}, Help: "what a call does while Redis is down"},
		{Name: "batch", Kind: KindMethod, Help: "shares the entries of that method, for a slice of its keys"},
		{Name: "set", Kind: KindTarget, Help: "the entry that a write stores"},
		{Name: "value", Kind: KindExpr, Help: "what a write stores"},
	},
	Check:        checkCache,
	CheckPackage: linkCacheLines,
}

// cacheModes has the Check of each mode. A mode in a file of its own adds itself
// here, and its options to cacheDefinition.
var cacheModes = map[string]func(*Directive) Spec{
	"aside":        checkCachedRead,
	"readthrough":  checkCachedRead,
	"writethrough": checkWriteThrough,
}

func checkCache(d *Directive) Spec {
	if d.Has("batch") {
		return checkCacheBatch(d)
	}
	if check := cacheModes[d.Enum("mode")]; check != nil {
		return check(d)
	}
	return nil
}

// A linker is the Spec of a line that refers to cached reads, which may be
// checked after it.
type linker interface{ link(d *Directive) }

func linkLines(_ *Package, lines []*Directive) {
	for _, d := range lines {
		if l, ok := d.Spec.(linker); ok {
			l.link(d)
		}
	}
}

func linkCacheLines(p *Package, lines []*Directive) {
	checkDistinctKeys(lines)
	linkLines(p, lines)
}

// Cache is a checked cache line on a read.
type Cache struct {
	CacheKey
	ReadThrough bool

	TTL         time.Duration
	TTLExpr     *Expr // if set, it gives each entry's lifetime
	Jitter      float64
	NotFoundTTL time.Duration
	Local       time.Duration
	LocalSize   int64
	OutageFail  bool

	Vary     []*KeyExpr
	Tags     []*Template
	If       *Expr
	NotFound []ErrorMatch
	// Value is the shape of the method's packed results, or nil with codec=json.
	Value *shape.Shape

	// EvictMethod and PreloadMethod name the extra methods; the second may be "".
	EvictMethod, PreloadMethod string

	line      *Directive
	evictedBy []string
}

// CacheOf returns the line that caches m's results, or nil.
func CacheOf(m *Method) *Cache { return Find[*Cache](m.Directives) }

// Layer implements [Spec].
func (*Cache) Layer() Layer { return LayerCache }

func checkCachedRead(d *Directive) Spec {
	if len(d.Method.Values) == 0 {
		d.Errorf("%s returns no value to cache; on a write, use evict or mode=writethrough", d.Method.Name)
		return nil
	}
	d.Forbid("on a read", "set", "value")
	c := &Cache{
		line:        d,
		CacheKey:    d.cacheKey(),
		ReadThrough: d.Enum("mode") == "readthrough",
		NotFoundTTL: d.Duration("notfoundttl"),
		OutageFail:  d.outageFails(),
		Tags:        d.tags(),
		If:          d.condition("if"),
		NotFound:    d.Errors("notfound"),
		Value:       d.valueShape(),
		EvictMethod: d.DeclareMethod(extraMethod("Evict", d.Method)),
	}
	c.readLifetimes(d)
	for _, item := range d.List("vary") {
		if k := d.checkCacheKey(d.CheckExpr(item, BeforeCall)); k != nil {
			c.Vary = append(c.Vary, c.hide(k))
		}
	}
	if len(c.NotFound) > 0 && !d.Method.HasError {
		d.OptionErrorf("notfound", "%s returns no error; remove notfound=", d.Method.Name)
	}
	if c.ReadThrough {
		c.PreloadMethod = d.DeclareMethod(extraMethod("Preload", d.Method))
	}
	d.declareWith()
	return c
}

// extraMethod names a method that goes with m, and is exported if m is.
func extraMethod(verb string, m *Method) string {
	if m.Name != Exported(m.Name) {
		verb = Unexported(verb)
	}
	return verb + Exported(m.Name)
}

func (c *Cache) readLifetimes(d *Directive) {
	const longest = 3650 * day
	c.TTL, c.TTLExpr = d.lifetime()
	if !d.Failed() && (c.TTL < time.Millisecond || c.TTL > longest) {
		d.OptionErrorf("ttl", "ttl=%s is out of range; write a lifetime from 1ms to 3650d", d.Value("ttl").Text)
	}
	if c.Jitter = d.Percent("jitter"); c.Jitter >= 1 {
		d.OptionErrorf("jitter", "jitter=%s could leave an entry no lifetime; write less than 100%%", d.Value("jitter").Text)
	}
	if d.Has("localsize") && !d.Has("local") {
		d.OptionErrorf("localsize", "localsize bounds the in-process tier, which is off; add local=, such as local=30s")
	}
	c.Local, c.LocalSize = d.Duration("local"), d.Size("localsize")
	d.Positive("local", "localsize")
}

// lifetime reads ttl=. With an expression that is not constant, it also returns
// the default, which bounds not-found entries.
func (d *Directive) lifetime() (time.Duration, *Expr) {
	v := d.Value("ttl")
	text := []rune(v.Unquoted().Text)
	isProduct := slices.Contains(text, '*')
	if len(text) == 0 || !unicode.IsLetter(text[0]) && text[0] != '(' && !isProduct {
		return d.Duration("ttl"), nil
	}
	switch e := d.CheckExpr(v, AfterCall); {
	case e == nil:
	case !IsNamed(e.Type, "time", "Duration"):
		d.ErrorAt(v.Pos, "ttl=%s has type %s; write a time.Duration, or a lifetime such as 300 or 5m", v.Text, d.Package.TypeString(e.Type))
	case e.Const != nil:
		ttl, _ := constant.Int64Val(e.Const)
		return time.Duration(ttl), nil
	default:
		ttl, _ := ParseDuration(d.Def.option("ttl").Default)
		return ttl, e
	}
	return 0, nil
}

func (d *Directive) condition(option string) *Expr {
	return d.ExprOfType(option, AfterCall, types.Typ[types.Bool])
}

func (d *Directive) outageFails() bool {
	fails := d.Enum("outage") == "fail"
	if fails {
		d.RequireError()
	}
	return fails
}

// valueShape returns the shape of the method's packed results, or nil for JSON.
func (d *Directive) valueShape() *shape.Shape {
	m := d.Method
	if d.Enum("codec") == "json" {
		d.Decl.JSONTypes = append(d.Decl.JSONTypes, m.Packed)
		return nil
	}
	packed := &shape.Shape{Kind: shape.Struct, Type: m.Packed}
	for i, v := range m.Values {
		s, err := shape.Value(v.Type, d.Package.Types)
		if err != nil {
			d.Errorf("the result of %s cannot be cached: %v; change the type, or add codec=json to cache what JSON carries of it", m.Name, err)
		}
		if len(m.Values) == 1 {
			return s
		}
		packed.Fields = append(packed.Fields, shape.Field{Name: m.Packed.(*types.Struct).Field(i).Name(), Shape: s})
	}
	return packed
}

// ReportsFound reports whether m's results have the form (T, bool).
func (m *Method) ReportsFound() bool {
	return len(m.Values) == 2 && types.Identical(m.Values[1].Type, types.Typ[types.Bool])
}

// ReturnsPointer reports whether m's only value is a pointer, so that nil means not-found.
func (m *Method) ReturnsPointer() bool {
	_, isPointer := m.Packed.Underlying().(*types.Pointer)
	return isPointer
}

// Needs reports whether an entry's tags, lifetime or condition use the
// parameter v, which may be the context.
func (c *Cache) Needs(v *Var) bool {
	exprs := []*Expr{c.If, c.TTLExpr}
	for _, t := range c.Tags {
		exprs = append(exprs, t.Exprs()...)
	}
	for _, k := range c.Vary {
		if v != c.line.Method.Context { // which vary= is given anyway
			exprs = append(exprs, k.Expr)
		}
	}
	return slices.ContainsFunc(exprs, func(e *Expr) bool { return e != nil && slices.Contains(e.Vars, v) })
}

// allowOnly reports every option on the line but the given ones.
func (d *Directive) allowOnly(why string, options ...string) {
	for _, name := range slices.Sorted(maps.Keys(d.line.settings)) {
		if !slices.Contains(options, name) {
			d.Forbid(why, name)
		}
	}
}
