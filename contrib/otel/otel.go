// Package otel exports what a Kit does to OpenTelemetry: a span and a measurement
// for each call, and gauges of breakers, queues, feeds, services and Redis.
//
// Attributes hold only names from the program's source, outcomes and the
// addresses of Redis nodes: never an argument, a key or the text of an error.
package otel

import (
	"errors"
	"fmt"
	"sync"

	global "go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

const scope = "github.com/rediskitgen/rediskit/contrib/otel"

const (
	namespaceKey attribute.Key = "rediskit.namespace"
	layerKey     attribute.Key = "rediskit.layer"
	nameKey      attribute.Key = "rediskit.name"
	actionKey    attribute.Key = "rediskit.action"
	outcomeKey   attribute.Key = "rediskit.outcome"
	stateKey     attribute.Key = "rediskit.state"
	eventKey     attribute.Key = "rediskit.event"
)

// Option changes a default of [Instrument].
type Option func(*options)

type options struct {
	meters  metric.MeterProvider
	tracers trace.TracerProvider
}

// WithMeterProvider sets where metrics go. The default is the global provider.
func WithMeterProvider(p metric.MeterProvider) Option { return func(o *options) { o.meters = p } }

// WithTracerProvider sets where spans go. The default is the global provider; nil turns them off.
func WithTracerProvider(p trace.TracerProvider) Option { return func(o *options) { o.tracers = p } }

// Instrument exports kit's calls and state until stop is called. Call it once
// for a Kit, before or after making its wrappers.
func Instrument(kit *rediskit.Kit, opts ...Option) (stop func() error, err error) {
	o := options{global.GetMeterProvider(), global.GetTracerProvider()}
	for _, opt := range opts {
		opt(&o)
	}
	if kit == nil {
		return nil, errors.New("otel: the Kit is nil")
	}
	if o.meters == nil {
		return nil, errors.New("otel: the MeterProvider is nil; give metric/noop's to turn metrics off")
	}
	meter := o.meters.Meter(scope)
	observer, err := newCalls(kit, meter, o.tracers)
	if err != nil {
		return nil, fmt.Errorf("otel: %w", err)
	}
	registration, err := registerGauges(kit, meter)
	if err != nil {
		return nil, fmt.Errorf("otel: %w", err)
	}
	detach := kit.Observe(observer)
	return sync.OnceValue(func() error {
		detach()
		return registration.Unregister()
	}), nil
}
