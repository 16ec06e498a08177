package templates

import (
	"go/types"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const pubsubPath = runtimePath + "pubsub"

func init() {
	register(emitPublish)
	register(emitSubscribe)
}

func (w *wrapper) topicsField(d *annotations.Directive, message types.Type, cfg jen.Code) string {
	t := w.typeOf(message)
	return w.runtimeField(d, "Topics", jen.Qual(pubsubPath, "Topics").Types(t), jen.Qual(pubsubPath, "New").Types(t), cfg)
}

func emitPublish(w *wrapper, d *annotations.Directive, spec *annotations.Publish) {
	topics := w.topicsField(d, spec.Value.Type, jen.Qual(pubsubPath, "Config").Values())
	w.addOperation(d, operation{&spec.Operation, func(c *call, in env, suffix string) *jen.Statement {
		return w.self(topics).Dot("Publish"+suffix).Call(c.ctx(), w.wireName(in, spec.Topic), in.expr(spec.Value))
	}, decoding(spec.Results)})
}

func emitSubscribe(w *wrapper, d *annotations.Directive, spec *annotations.Subscribe) {
	var cfg fields
	cfg.add("Buffer", integer(spec.Buffer))
	t := jen.Qual(pubsubPath, "Config")
	topics := w.topicsField(d, spec.Message, w.configure(d, "Subscribe", t, cfg.of(t)))
	w.addOperation(d, operation{&spec.Operation, func(c *call, in env, _ string) *jen.Statement {
		return w.self(topics).Dot("Subscribe").Call(c.ctx(), w.wireName(in, spec.Topic))
	}, (*call).returnDeclared})
}
