package hub

import (
	"context"
	"sync"
)

const maxIdleWorkers = 16

// A worker makes round trips for callers, who can then leave on time even
// though go-redis does not interrupt a read. It is kept between jobs because a
// new goroutine would have to grow its stack for each.
type worker struct {
	ctx     context.Context
	abandon context.CancelFunc // stops retries and pool waits of a trip that timed out
	jobs    chan *lane

	commands []Command
	replies  []Reply
}

type workers struct {
	mu     sync.Mutex
	idle   []*worker
	closed bool
}

func (ws *workers) start(l *lane) {
	ws.mu.Lock()
	if n := len(ws.idle); n > 0 {
		w := ws.idle[n-1]
		ws.idle = ws.idle[:n-1]
		ws.mu.Unlock()
		w.jobs <- l
		return
	}
	ws.mu.Unlock()
	go ws.run(l)
}

func (ws *workers) run(l *lane) {
	w := &worker{jobs: make(chan *lane, 1)}
	w.ctx, w.abandon = context.WithCancel(context.Background())
	defer w.abandon()
	for ; l != nil; l = <-w.jobs {
		l.serve(w)
		if !ws.park(w) {
			return
		}
	}
}

func (ws *workers) park(w *worker) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.closed || len(ws.idle) == maxIdleWorkers || w.ctx.Err() != nil {
		return false
	}
	ws.idle = append(ws.idle, w)
	return true
}

func (ws *workers) close() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.idle {
		close(w.jobs)
	}
	ws.idle, ws.closed = nil, true
}
