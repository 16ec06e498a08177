package templates

import (
	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const uniquePath = runtimePath + "unique"

func init() { register(emitUnique) }

func emitUnique(w *wrapper, d *annotations.Directive, spec *annotations.Unique) {
	counter := w.runtimeField(d, "Unique", jen.Qual(uniquePath, "Counter"), jen.Qual(uniquePath, "New"), w.uniqueConfig(d))
	finish := decoding(spec.Results)
	if spec.Verb == "add" {
		finish = (*call).returnDeclared
	}
	w.addOperation(d, operation{&spec.Operation, func(c *call, in env, suffix string) *jen.Statement {
		when := func(e *annotations.Expr) jen.Code {
			if e == nil {
				return jen.Qual("time", "Now").Call()
			}
			return in.expr(e)
		}
		keys := w.wireNames(in, spec.Keys)
		var args []jen.Code
		switch spec.Verb {
		case "add":
			args = []jen.Code{c.ctx(), keys[0], w.wireArg(in, spec.Value), when(spec.At)}
		case "count":
			args = []jen.Code{c.ctx(), keys[0], when(spec.From), when(spec.To)}
		case "merge":
			args = append([]jen.Code{c.ctx(), w.wireName(in, spec.Into), when(spec.From), when(spec.To)}, keys...)
		}
		return w.self(counter).Dot(annotations.Exported(spec.Verb) + suffix).Call(args...)
	}, finish})
}

// uniqueConfig spells a line's unique.Config in the constructor. A line that
// follows an add takes that one's periods, so that they cannot be set apart.
func (w *wrapper) uniqueConfig(d *annotations.Directive) jen.Code {
	return once(w.file, d.Spec, func() jen.Code {
		spec, t := d.Spec.(*annotations.Unique), jen.Qual(uniquePath, "Config")
		var cfg fields
		switch {
		case spec.Source == nil:
			cfg.addIf(spec.Per != "", "Per", jen.Qual(uniquePath, annotations.Exported(spec.Per)))
			cfg.addIf(spec.Zone != "", "Zone", jen.Lit(spec.Zone))
			cfg.addIf(spec.Keep > 0, "Keep", duration(spec.Keep))
			configured := w.configure(d, "Unique", t, cfg.of(t))
			w.onConstruct(jen.Add(configured).Dot("Scope").Op("=").Add(w.cfg().Dot("Name")))
			return configured
		case spec.Verb == "count":
			return w.uniqueConfig(spec.Source)
		}
		cfg.add("Per", jen.Add(w.uniqueConfig(spec.Source)).Dot("Per"))
		cfg.add("Zone", jen.Add(w.uniqueConfig(spec.Source)).Dot("Zone"))
		cfg.add("Keep", w.configure(d, "Keep", jen.Qual("time", "Duration"), duration(spec.Keep)))
		cfg.add("Scope", w.cfg().Dot("Name"))
		return cfg.of(t)
	})
}
