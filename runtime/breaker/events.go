package breaker

import (
	"log/slog"
	"sync"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// maxQueued bounds the changes that wait for a slow OnChange.
const maxQueued = 1024

var (
	eventMoved = [...]hub.Event{
		Closed:   {Kind: "breaker.closed", Level: slog.LevelInfo, Message: "a breaker closed"},
		Open:     {Kind: "breaker.open", Level: slog.LevelWarn, Message: "a breaker opened"},
		HalfOpen: {Kind: "breaker.halfopen", Level: slog.LevelInfo, Message: "a breaker is half-open"},
	}
	eventAlone   = hub.Event{Kind: "breaker.alone", Level: slog.LevelWarn, Message: "a breaker could not use Redis and decides by itself"}
	eventDropped = hub.Event{Kind: "breaker.dropped", Level: slog.LevelWarn, Message: "OnChange is too slow and missed a change"}
	eventPanic   = hub.Event{Kind: "breaker.panic", Level: slog.LevelError, Message: "a breaker's Health or OnChange panicked"}
)

// listeners hands changes to OnChange functions, in order and under no lock.
type listeners struct {
	mu         sync.Mutex
	funcs      []func(Change)
	queue      []Change
	dropped    int
	delivering bool
}

func (l *listeners) add(f func(Change)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.funcs = append(l.funcs, f)
}

func (g *group) announce(change Change) {
	l := &g.listeners
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case len(l.funcs) == 0:
	case len(l.queue) == maxQueued:
		l.dropped++
	default:
		l.queue = append(l.queue, change)
		if !l.delivering {
			l.delivering = true
			go g.deliver()
		}
	}
}

func (g *group) deliver() {
	for l := &g.listeners; ; {
		l.mu.Lock()
		funcs, queue, dropped := l.funcs, l.queue, l.dropped
		l.queue, l.dropped, l.delivering = nil, 0, len(queue) > 0
		l.mu.Unlock()
		for range dropped {
			g.hub.Report(eventDropped, g.name, nil)
		}
		if len(queue) == 0 {
			return
		}
		for _, change := range queue {
			for _, f := range funcs {
				g.contain(func() { f(change) })
			}
		}
	}
}

// contain runs a user's function, and reports its panic.
func (g *group) contain(f func()) {
	if err := call.Contain(func() error { f(); return nil }); err != nil {
		g.hub.Report(eventPanic, g.name, err)
	}
}
