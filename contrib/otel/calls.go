package otel

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/rediskitgen/rediskit/runtime/observe"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// buckets reach from a local hit to a slow source, in seconds.
var buckets = []float64{1e-6, 1e-5, 1e-4, 2.5e-4, 5e-4, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10}

// calls is the Kit's observer.
type calls struct {
	namespace  attribute.KeyValue
	duration   metric.Float64Histogram
	tracer     trace.Tracer // nil without spans
	operations sync.Map     // *observe.Operation to *labels
}

// labels are one operation's attributes, built once since building them allocates.
type labels struct {
	span     string
	start    []trace.SpanStartOption
	outcomes [observe.Outcomes][]metric.RecordOption
}

func newCalls(kit *rediskit.Kit, meter metric.Meter, tracers trace.TracerProvider) (*calls, error) {
	duration, err := meter.Float64Histogram("rediskit.call.duration", metric.WithUnit("s"),
		metric.WithDescription("Calls through one layer of one method, with all that is inside that layer."),
		metric.WithExplicitBucketBoundaries(buckets...))
	c := &calls{namespace: namespaceKey.String(kit.Namespace()), duration: duration}
	if tracers != nil {
		c.tracer = tracers.Tracer(scope)
	}
	return c, err
}

func (c *calls) Begin(ctx context.Context, op *observe.Operation) (context.Context, observe.End) {
	l := c.labelsOf(op)
	if c.tracer == nil {
		return ctx, c.end(ctx, l, nil)
	}
	ctx, span := c.tracer.Start(ctx, l.span, l.start...)
	return ctx, c.end(ctx, l, span)
}

func (c *calls) end(ctx context.Context, l *labels, span trace.Span) observe.End {
	return func(outcome observe.Outcome, took time.Duration) {
		c.duration.Record(ctx, took.Seconds(), l.outcomes[outcome]...)
		if span == nil {
			return
		}
		if span.IsRecording() {
			span.SetAttributes(outcomeKey.String(outcome.String()))
		}
		if outcome.Failed() {
			span.SetStatus(codes.Error, outcome.String())
		}
		span.End()
	}
}

// Event does nothing: the Kit's own totals are exported, and they include earlier events.
func (*calls) Event(observe.Event) {}

func (c *calls) labelsOf(op *observe.Operation) *labels {
	if l, ok := c.operations.Load(op); ok {
		return l.(*labels)
	}
	common := []attribute.KeyValue{c.namespace, layerKey.String(op.Layer), nameKey.String(op.Name), actionKey.String(op.Action)}
	l := &labels{span: op.Layer + " " + op.Action + " " + op.Name, start: []trace.SpanStartOption{trace.WithAttributes(common...)}}
	for outcome := range observe.Outcome(observe.Outcomes) {
		all := append(slices.Clone(common), outcomeKey.String(outcome.String()))
		l.outcomes[outcome] = []metric.RecordOption{metric.WithAttributeSet(attribute.NewSet(all...))}
	}
	c.operations.Store(op, l)
	return l
}
