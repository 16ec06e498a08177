package discovery

import (
	"context"

	"github.com/rediskitgen/rediskit/runtime/observe"
)

func (w *Watcher) gauge(context.Context) observe.State {
	instances, _, _ := w.snapshot()
	service := observe.Service{Name: w.service, Instances: make([]observe.Instance, len(instances))}
	for i, instance := range instances {
		service.Instances[i] = observe.Instance{ID: instance.ID, Addr: instance.Addr, Weight: instance.Weight}
	}
	return observe.State{Services: []observe.Service{service}}
}
