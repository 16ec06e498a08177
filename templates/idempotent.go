package templates

import (
	"fmt"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const idempotentPath = runtimePath + "idempotent"

func init() { register(emitIdempotent) }

func emitIdempotent(w *wrapper, d *annotations.Directive, spec *annotations.Idempotent) {
	m := w.methods[d.Method]
	cfg := w.configure(d, "Idempotent", jen.Qual(idempotentPath, "Config"), idempotentConfig(spec))
	requests := w.fieldFor(d, "Requests", jen.Op("*").Qual(idempotentPath, "Method").Types(m.packed()))
	w.construct(requests, jen.Qual(idempotentPath, "New").Types(m.packed()).Call(w.kit(), w.stateName(d), cfg))

	m.joinTransactions()
	m.wrap(spec.Layer(), func(c *call) {
		var request fields
		request.add("ID", c.keyString(spec.ID, "idempotent id"))
		request.addIf(spec.By != nil, "By", c.keyString(spec.By, "idempotent by"))
		var args []jen.Code
		for _, v := range spec.Compared {
			args = append(args, m.arg(v))
		}
		request.addIf(len(args) > 0, "Args", jen.Index().Any().Values(args...))
		name := jen.Id(c.local("request"))
		c.add(jen.Add(name).Op(":=").Add(request.of(jen.Qual(idempotentPath, "Request"))))
		c.returnPacked(w.self(requests).Dot("Call").Call(c.ctx(), name, c.closure()))
	})
	addRequestMethods(m, spec, requests)
}

func idempotentConfig(spec *annotations.Idempotent) jen.Code {
	var rate, values fields
	rate.add("Count", integer(spec.MaxFailures.Count))
	rate.add("Per", duration(spec.MaxFailures.Per))
	values.add("TTL", duration(spec.TTL))
	values.addIf(spec.FailuresMethod != "", "MaxFailures", rate.of(jen.Qual(idempotentPath, "Rate")))
	values.addIf(spec.InMemory, "Durability", jen.Qual(idempotentPath, "Memory"))
	return values.of(jen.Qual(idempotentPath, "Config"))
}

func addRequestMethods(m *method, spec *annotations.Idempotent, requests string) {
	w, names := m.w, m.w.newScope()
	ctx, id, by, failure := jen.Id(names.name("ctx")), jen.Id(names.name("id")), jen.Id(names.name("by")), jen.Id(names.name("failure"))
	ctxParam, idParam := jen.Add(ctx).Qual("context", "Context"), jen.Add(id).Add(w.typeOf(spec.ID.Type))

	doc := fmt.Sprintf("%s says how far the %s request with this id has come.", spec.StatusMethod, m.Name)
	w.addMethod(spec.StatusMethod, doc).Params(ctxParam, idParam).Params(jen.Qual(idempotentPath, "Status").Types(m.packed()), jen.Error()).
		Block(jen.Return(w.self(requests).Dot("Status").Call(ctx, w.keyText(spec.ID, id))))

	doc = fmt.Sprintf("%s ends a request whose outcome is unknown, with what %s should have returned.\n"+
		"With a nil failure repeats succeed; otherwise the next one runs again.", spec.ResolveMethod, m.Name)
	params, packed := m.valuesAsParams(names)
	w.addMethod(spec.ResolveMethod, doc).Params(slices.Concat([]jen.Code{ctxParam, idParam}, params, []jen.Code{jen.Add(failure).Error()})...).Error().
		Block(jen.Return(w.self(requests).Dot("Resolve").Call(ctx, w.keyText(spec.ID, id), packed, failure)))

	if spec.By != nil {
		doc = fmt.Sprintf("%s returns how many of a caller's %s calls have failed lately.", spec.FailuresMethod, m.Name)
		w.addMethod(spec.FailuresMethod, doc).Params(ctxParam, jen.Add(by).Add(w.typeOf(spec.By.Type))).Params(jen.Int64(), jen.Error()).
			Block(jen.Return(w.self(requests).Dot("Failures").Call(ctx, w.keyText(spec.By, by))))
	} else if spec.FailuresMethod != "" {
		doc = fmt.Sprintf("%s returns how many %s calls have failed lately.", spec.FailuresMethod, m.Name)
		w.addMethod(spec.FailuresMethod, doc).Params(ctxParam).Params(jen.Int64(), jen.Error()).
			Block(jen.Return(w.self(requests).Dot("Failures").Call(ctx, jen.Lit(""))))
	}
}

// valuesAsParams declares the method's values as parameters of an extra method, and packs them.
func (m *method) valuesAsParams(names *scope) (params []jen.Code, packed jen.Code) {
	var values []jen.Code
	for _, v := range m.Values {
		name := v.Name
		if name == "" || name == "_" {
			name = "result"
		}
		value := jen.Id(names.name(name))
		values, params = append(values, value), append(params, jen.Add(value).Add(m.w.typeOf(v.Type)))
	}
	return params, m.pack(values)
}
