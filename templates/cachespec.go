package templates

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
	"github.com/rediskitgen/rediskit/annotations/shape"
)

const codecPath = runtimePath + "codec"

// runtimeSpec is the read's cache.Spec, in the constructor.
func (r *cachedRead) runtimeSpec() jen.Code {
	var values fields
	values.add("Keys", r.keys())
	values.add("Codec", r.valueCodec())
	if s := r.keyCopy(); s != nil {
		values.add("KeyCodec", r.w.codec(s))
	}
	values.add("Variant", r.w.cfg().Dot("Name"))
	if len(r.spec.Vary) > 0 {
		values.add("Vary", r.varyFunc())
	}
	r.addTags(&values)
	values.add("Shape", jen.Lit(r.shapeText()))
	r.addNotFound(&values)
	if e := r.spec.If; e != nil {
		values.add("If", r.resultFunc(e, jen.Bool(), jen.False()))
	}
	if e := r.spec.TTLExpr; e != nil {
		values.add("TTL", r.resultFunc(e, jen.Qual("time", "Duration"), jen.Lit(0)))
	}
	return jen.Qual(cachePath, "Spec").Types(r.w.typeOf(r.keyType), r.packed()).Add(lines(values))
}

func (r *cachedRead) valueCodec() jen.Code {
	if r.spec.Value == nil {
		return jen.Qual(codecPath, "JSON").Types(r.packed()).Call()
	}
	s := *r.spec.Value
	if r.packed(); len(r.Values) > 1 {
		s.Type = r.w.alias(r.packedName, s.Type)
		return r.w.codec(&s)
	}
	return r.w.codec(r.spec.Value)
}

// codec spells, in the constructor, a codec.Codec for s.
func (w *wrapper) codec(s *shape.Shape) *jen.Statement {
	if basic, ok := s.Type.(*types.Basic); ok {
		switch basic.Kind() {
		case types.String, types.Bool, types.Int, types.Int64, types.Uint64, types.Float64:
			return jen.Qual(codecPath, annotations.Exported(basic.Name())).Call()
		default:
		}
	}
	if s.Kind == shape.Param {
		return w.paramCodec(s.Params()[0])
	}
	return w.shapes.Codec(s, func(p *types.TypeParam) jen.Code { return w.paramCodec(p) })
}

// paramCodec is the constructor's parameter that holds the codec of a type
// parameter. Those that are needed come in the order of the type parameters.
func (w *wrapper) paramCodec(p *types.TypeParam) *jen.Statement {
	type codecParams struct{ *wrapper }
	return jen.Id(once(w.file, codecParams{w}, func() map[int]string {
		names, needed := map[int]string{}, w.paramsWithCodecs()
		for p := range w.decl.TypeParams.TypeParams() {
			if !slices.Contains(needed, p) {
				continue
			}
			name := w.locals.name(annotations.Unexported(typeParamName(p)) + "Codec")
			names[p.Index()] = name
			w.params = append(w.params, jen.Id(name).Qual(codecPath, "Codec").Types(w.typeOf(p)))
			message := fmt.Sprintf("%s: %s is unset; pass one such as codec.JSON", w.decl.Constructor, name)
			w.checks = append(w.checks, jen.If(jen.Id(name).Dot("IsZero").Call()).Block(jen.Return(jen.Nil(), jen.Qual("errors", "New").Call(jen.Lit(message)))))
		}
		return names
	})[p.Index()])
}

func (w *wrapper) paramsWithCodecs() []*types.TypeParam {
	var params []*types.TypeParam
	for _, m := range w.iface.Methods {
		if spec := annotations.CacheOf(m); spec != nil {
			for _, s := range []*shape.Shape{spec.Value, w.cached(m).keyCopy()} {
				params = append(params, s.Params()...)
			}
		}
	}
	return params
}

// shapeText changes with whatever decides, beside its type, what an entry
// means and which writes reach it.
func (r *cachedRead) shapeText() string {
	parts := []string{r.StateName(), r.spec.Template.Text}
	for _, k := range r.spec.Vary {
		parts = append(parts, "vary "+k.Text)
	}
	for _, t := range r.spec.Tags {
		parts = append(parts, "tag "+t.Text)
	}
	for _, m := range r.spec.NotFound {
		parts = append(parts, "notfound "+m.Text)
	}
	return fmt.Sprintf("%016x", xxhash.Sum64String(strings.Join(parts, "\n")))
}

func (r *cachedRead) varyFunc() jen.Code {
	names := r.names.child()
	buffer := names.name("b")
	k, fromKey := r.keyParam(names)
	in := env(func(v *annotations.Var) *jen.Statement {
		if v == r.Context {
			return r.arg(v)
		}
		return fromKey(v)
	})
	var body, steps, set []jen.Code
	for i, part := range r.spec.Vary {
		value := names.name("v")
		body = append(body, in.unless(part.Guards, jen.Id(buffer), jen.False())...)
		body = append(body, jen.Id(value).Op(":=").Add(in.expr(part.Expr)))
		if i > 0 {
			steps = append(steps, appendText(buffer, ":"))
		}
		steps = append(steps, r.w.shapes.Part(buffer, part.Shape, jen.Id(value), part.Secret))
		if annotations.IsBasic(part.Type, types.IsString|types.IsInteger) {
			set = append(set, jen.Id(value).Op("!=").Add(r.w.zero(part.Type)))
		} else {
			set = append(set, jen.Op("!").Qual(keyPath, "IsZero").Call(jen.Id(value)))
		}
	}
	return jen.Func().Params(r.ctxParam(), jen.Id(buffer).Index().Byte(), k).Params(jen.Index().Byte(), jen.Bool()).
		Block(append(body, chain(buffer, steps, join("&&", set))...)...)
}

// resultParams declares the parameters (k K, v V), and returns the env that reads them.
func (r *cachedRead) resultParams(names *scope) ([]jen.Code, env) {
	k, fromKey := r.keyParam(names)
	result := names.name("result")
	after := r.envAfter(r.unpack(jen.Id(result)))
	return []jen.Code{k, jen.Id(result).Add(r.packed())}, func(v *annotations.Var) *jen.Statement {
		if v.IsResult {
			return after(v)
		}
		return fromKey(v)
	}
}

// resultFunc is a func(K, V) that returns e, or orElse if a pointer on the way is nil.
func (r *cachedRead) resultFunc(e *annotations.Expr, t, orElse jen.Code) jen.Code {
	params, in := r.resultParams(r.names.child())
	return jen.Func().Params(params...).Add(t).Block(append(in.unless(e.Guards, orElse), jen.Return(in.expr(e)))...)
}

func (r *cachedRead) addTags(values *fields) {
	early := slices.DeleteFunc(slices.Clone(r.spec.Tags), (*annotations.Template).UsesResults)
	if len(early) > 0 {
		names := r.names.child()
		k, in := r.keyParam(names)
		values.add("Tags", tagsFunc([]jen.Code{k}, early, in, names))
	}
	if late := slices.DeleteFunc(slices.Clone(r.spec.Tags), func(t *annotations.Template) bool { return !t.UsesResults() }); len(late) > 0 {
		names := r.names.child()
		params, in := r.resultParams(names)
		values.add("ResultTags", tagsFunc(params, late, in, names))
	}
}

func (r *cachedRead) addNotFound(values *fields) {
	var list []jen.Code
	for _, m := range r.spec.NotFound {
		switch {
		case m.Sentinel != nil:
			list = append(list, jen.Qual(cachePath, "Sentinel").Call(constantExpr(m.Sentinel)))
		case m.Func != nil:
			list = append(list, jen.Qual(cachePath, "ErrorFunc").Call(constantExpr(m.Func)))
		default:
			list = append(list, jen.Qual(cachePath, "ErrorType").Call(r.w.errorCodec(m.Type)))
		}
	}
	values.addIf(len(list) > 0, "NotFound", jen.Index().Qual(cachePath, "NotFound").Values(list...))

	result := jen.Id(r.names.child().name("result"))
	missing := jen.Func().Params(jen.Add(result).Add(r.packed())).Bool()
	if r.ReturnsPointer() {
		values.add("Missing", missing.Block(jen.Return(jen.Add(result).Op("==").Nil())))
	} else if r.ReportsFound() {
		values.add("Missing", missing.Block(jen.Return(jen.Op("!").Add(r.unpack(result)[1]))))
	}
}

// errorCodec is the codec of an error type, or an unset one if it can have none.
func (w *wrapper) errorCodec(t types.Type) jen.Code {
	if s, err := shape.Value(t, w.plan.Types); err == nil && !s.Has(shape.Param) {
		return w.codec(s)
	}
	return jen.Qual(codecPath, "Codec").Types(w.typeOf(t)).Values()
}
