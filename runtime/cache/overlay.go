package cache

import (
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// withholdPeriod is far longer than the step from a load's end to its fill.
const withholdPeriod = time.Second

// Source is what a layer between a cached method and its source needs to know
// of the method. Package writebehind is such a layer.
type Source[K, V any] struct{ m *Method[K, V] }

// Source returns the method as such a layer sees it.
func (m *Method[K, V]) Source() Source[K, V] { return Source[K, V]{m} }

// Keys returns the method's keys.
func (s Source[K, V]) Keys() Keys[K] { return s.m.spec.Keys }

// Outage returns what the method does while Redis is down.
func (s Source[K, V]) Outage() Outage { return s.m.engine.config.Outage }

// Missing reports whether a result means not-found.
func (s Source[K, V]) Missing(v V) bool { return s.m.spec.missing(v) }

// NotFound returns the error, if any, that goes with the zero V when a key does not exist.
func (s Source[K, V]) NotFound() error {
	_, err := s.m.engine.notFoundOf(record{form: formOmitted})
	return err
}

// Withhold has this instance store nothing for a moment. A load calls it last if its result may be out of date.
func (s Source[K, V]) Withhold() {
	s.m.engine.withheldUntil.Store(int64(hub.Uptime() + withholdPeriod))
}

func (m *engine) withheld() bool {
	until := m.withheldUntil.Load()
	return until != 0 && int64(hub.Uptime()) < until
}
