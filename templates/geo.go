package templates

import (
	"go/types"
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const geoPath = runtimePath + "geo"

func init() { register(emitGeo) }

func emitGeo(w *wrapper, d *annotations.Directive, spec *annotations.Geo) {
	var cfg fields
	cfg.add("Scope", w.cfg().Dot("Name"))
	index := w.runtimeField(d, "Geo", jen.Qual(geoPath, "Index"), jen.Qual(geoPath, "New"), cfg.of(jen.Qual(geoPath, "Config")))
	if spec.Verb == "near" {
		emitNear(w, d, spec, index)
		return
	}
	finish := map[string]func(*call, jen.Code){"add": (*call).returnDeclared, "remove": returnOrDrop, "distance": decoding(spec.Results)}[spec.Verb]
	w.addOperation(d, operation{&spec.Operation, func(c *call, in env, suffix string) *jen.Statement {
		args := []jen.Code{c.ctx(), w.wireName(in, spec.Key)}
		for _, member := range spec.Members {
			args = append(args, w.wireArg(in, member))
		}
		if spec.At != nil {
			args = append(args, in.expr(spec.At))
		}
		return w.self(index).Dot(annotations.Exported(spec.Verb) + suffix).Call(args...)
	}, finish})
}

// returnOrDrop ends the call with an expression that gives a value and an
// error, of which the method may declare only the error.
func returnOrDrop(c *call, expr jen.Code) {
	if len(c.Values) > 0 {
		c.returnDeclared(expr)
		return
	}
	c.assign([]jen.Code{jen.Id("_"), c.err()}, false, expr)
	c.returnValues(nil, c.err())
}

func emitNear(w *wrapper, d *annotations.Directive, spec *annotations.Geo, index string) {
	radius := w.setting(d, "Radius", jen.Qual(geoPath, "Distance"), spec.Radius, func(in env) *jen.Statement {
		if spec.Radius == nil {
			return jen.Id(strconv.FormatFloat(spec.Length, 'f', -1, 64)).Op("*").Qual(geoPath, spec.Unit)
		}
		return in.expr(spec.Radius)
	})
	var limit func(env) *jen.Statement
	if spec.Limit != nil {
		limit = w.setting(d, "Limit", jen.Int(), spec.Limit, func(in env) *jen.Statement {
			if spec.Limit.Type == types.Typ[types.Int] {
				return in.expr(spec.Limit)
			}
			return jen.Int().Call(in.expr(spec.Limit))
		})
	}
	w.addOperation(d, operation{&spec.Operation, func(c *call, in env, _ string) *jen.Statement {
		var query fields
		query.add("At", in.expr(spec.At))
		query.add("Radius", radius(in))
		if limit != nil {
			query.add("Limit", limit(in))
		}
		member := w.wireDecoder(spec.Results.Forms[0])
		return jen.Qual(geoPath, "Near").Call(c.ctx(), w.self(index), w.wireName(in, spec.Key), query.of(jen.Qual(geoPath, "Query")), member)
	}, (*call).returnDeclared})
}
