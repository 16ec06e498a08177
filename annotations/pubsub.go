package annotations

import (
	"go/types"
	"strings"
)

const pubsubPath = "github.com/rediskitgen/rediskit/runtime/pubsub"

func init() {
	register(&Definition{
		Name:     "publish",
		Summary:  "Sends a value, as JSON, to the subscribers of a topic on every instance.",
		Doc:      "Outside a store it is an after-effect.",
		Examples: []string{"//redis:publish topic=notices:{user} value=n"},
		On:       OnMethod,
		Options: []Option{
			{Name: "topic", Kind: KindTemplate, Required: true, Help: "where it goes"},
			{Name: "value", Kind: KindExpr, Required: true, Help: "the message"},
			rawOption, ifOption,
		},
		Repeatable: true,
		Check:      checkPublish,
	})
	register(&Definition{
		Name:     "subscribe",
		Summary:  "Returns a *pubsub.Subscription[T] to a topic or a pattern, once it stands.",
		Doc:      "A reconnect or a slow consumer gives pubsub.ErrGap, and never holds up other subscribers. It needs a store.",
		Examples: []string{"//redis:subscribe topic=notices:*"},
		On:       OnMethod,
		Options: []Option{
			{Name: "topic", Kind: KindTemplate, Required: true, Help: "a topic, or a pattern with *, ? or [a-z]; arguments match only themselves"},
			{Name: "buffer", Kind: KindInt, Default: "512", Help: "how many messages may wait for the subscriber"},
			rawOption,
		},
		Check: checkSubscribe,
	})
}

// Publish is a checked //redis:publish.
type Publish struct {
	Operation
	Topic *WireName
	Value *Expr
}

// Subscribe is a checked //redis:subscribe.
type Subscribe struct {
	Operation
	Topic   *WireName
	Message types.Type
	Buffer  int64
}

func checkPublish(d *Directive) Spec {
	s := &Publish{}
	l := d.operation(&s.Operation)
	s.Topic, s.Value = l.name("topic"), l.expr("value")
	if s.Topic != nil && strings.ContainsAny(s.Topic.Format, "*?[") {
		d.OptionErrorf("topic", "%s is a pattern, which only subscribe takes; name one topic", s.Topic.Text)
	}
	if s.Value != nil {
		d.Durable(s.Value.Pos, s.Value.Text, types.NewPointer(s.Value.Type))
	}
	values := d.Method.Values
	counted := len(values) == 1 && IsBasic(values[0].Type, types.IsInteger)
	if l.wantResults(counted || len(values) == 0, "publish", "error, or (int, error)") && counted {
		s.Results.Forms = []*WireForm{scalarForm(values[0].Type)}
	}
	s.text = "sends " + d.Value("value").Text + " to " + d.Value("topic").Text
	return s
}

func checkSubscribe(d *Directive) Spec {
	s := &Subscribe{Buffer: d.Int("buffer")}
	d.Positive("buffer")
	l := d.operation(&s.Operation)
	l.reads("subscribe")
	s.Topic = l.name("topic")
	var subscription types.Type
	if values := d.Method.Values; len(values) == 1 {
		subscription = pointerElem(values[0].Type)
	}
	if l.wantResults(subscription != nil && IsNamed(subscription, pubsubPath, "Subscription"), "subscribe", "(*pubsub.Subscription[T], error)") {
		s.Message = firstTypeArg(subscription)
		l.jsonForm(d.Pos, "", s.Message)
	}
	s.text = "listens to " + d.Value("topic").Text
	return s
}
