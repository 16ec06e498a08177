package writebehind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/durable"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/key"
)

// Handler says how calls are applied. A call's arguments are the fields of the
// struct A, and are queued as JSON. The contexts carry none of the caller's values.
type Handler[A any] struct {
	// Apply makes one call on the sink.
	Apply func(context.Context, A) error
	// Bulk, if set, makes many at once. If it fails they are tried one by one.
	Bulk func(context.Context, []A) error
	// Gone, if set, recognises the errors with which a delete says that there was
	// nothing to delete. They count as success, since a call may be applied twice.
	Gone func(error) bool
	// Targets, if set, names the cache entries that a call changes. Writer evicts
	// them whenever the call is applied, fails or is replayed.
	Targets func(*cache.Targets, A)
	// Writer is needed with Targets.
	Writer *cache.Writer
	// Kind says how a call relates to the earlier ones for its key.
	Kind Kind
}

// Kind says how a call relates to the earlier ones for its key.
type Kind uint8

const (
	// Adds is for counters and logs: every call counts, and none is ever superseded.
	Adds Kind = iota
	// Sets supersedes the dead letters of its key once it is applied.
	Sets
	// Replaces is Sets for a call that says nothing but the key and its value, so
	// that of several in a row only the last is applied.
	Replaces
)

// Method queues the calls of one write method.
type Method[A any] struct {
	queue             *Queue
	name              string
	config            Config
	handler           Handler[A]
	durable           *durable.Checker
	fields            map[string]bool
	enqueues, applies hub.Meter
}

// sink is a Method without its type, as the flusher sees it.
type sink struct {
	name    string
	config  Config
	kind    Kind
	hasBulk bool
	applies hub.Meter
	// decode returns the calls with the given arguments, ready to run.
	decode func(args []string) (decoded, error)
}

type decoded interface {
	// apply makes the calls at these positions.
	apply(ctx context.Context, positions []int, bulk bool) error
	evict(ctx context.Context, change func(context.Context) error) error
}

// roster is a queue's methods. It is replaced, never changed.
type roster struct {
	sinks    map[string]*sink
	interval time.Duration
	workers  int
}

// NewMethod returns a method of the queue, which can queue calls at once.
func NewMethod[A any](q *Queue, name string, cfg Config, handler Handler[A]) (*Method[A], error) {
	if q == nil || name == "" || handler.Apply == nil || handler.Targets != nil && handler.Writer == nil {
		return nil, errors.New("writebehind: a method needs a queue, a name, an Apply function and, with Targets, a Writer")
	}
	m := &Method[A]{queue: q, name: name, handler: handler}
	var errs [3]error
	m.config, errs[0] = cfg.withDefaults()
	m.durable, errs[1] = durable.New(q.hub, cfg.Durability, durable.Permanent)
	m.fields, errs[2] = fieldNames[A]()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, m.wrap(err)
	}
	m.enqueues, m.applies = m.config.meters(q, name)
	return m, nil
}

// Start has this instance apply the method's calls, whoever queued them, until
// the Kit closes. It replaces any started method of the same name.
func (m *Method[A]) Start() {
	m.queue.enlist(&sink{m.name, m.config, m.handler.Kind, m.handler.Bulk != nil, m.applies, m.decode})
}

func (q *Queue) enlist(s *sink) {
	q.mu.Lock()
	defer q.mu.Unlock()
	before := q.methods.Load()
	after := &roster{map[string]*sink{}, s.config.Flush, s.config.Workers}
	if before.sinks != nil {
		maps.Copy(after.sinks, before.sinks)
		after.interval, after.workers = min(after.interval, before.interval), min(after.workers, before.workers)
	}
	after.sinks[s.name] = s
	q.methods.Store(after)
	switch {
	case before.sinks == nil:
		q.hub.OnClose(q.drain)
		q.hub.Go(q.flushUntilClosed)
	case after.interval < before.interval:
		q.wake()
	}
}

// queued is one request to enqueue.lua.
type queued struct {
	bound       int
	key, method string
	args, value []byte
}

// Add queues a call that has no value for reads: a counter's, a log's, or one
// that deletes its key. When it returns nil the call will be applied.
//
// A rollback could not take a queued call back, so in a transaction Add calls
// direct instead, as [Direct] does.
func (m *Method[A]) Add(ctx context.Context, key string, args A, direct func(context.Context, A) error) error {
	return m.write(ctx, key, args, nil, direct)
}

// Set is [Method.Add] for a call that gives its key a value, which a [View] shows until the call is applied.
func (m *Method[A]) Set(ctx context.Context, key string, args A, value any, direct func(context.Context, A) error) error {
	return m.write(ctx, key, args, &value, direct)
}

func (m *Method[A]) write(ctx context.Context, key string, args A, value *any, direct func(context.Context, A) error) error {
	if call.From(ctx).InTransaction() {
		_, err := Direct(ctx, m.queue, []string{key}, func(ctx context.Context) (struct{}, error) { return struct{}{}, direct(ctx, args) })
		return err
	}
	c := queued{bound: m.config.Queue, key: key, method: m.name}
	var err error
	if c.args, err = marshal(&args); err == nil && value != nil {
		c.value, err = marshal(*value)
	}
	if err == nil {
		span := m.enqueues.Begin(ctx)
		err = m.enqueue(span.Context, c)
		span.End(hub.OutcomeOf(err))
	}
	return m.wrap(err)
}

func (m *Method[A]) enqueue(ctx context.Context, c queued) error {
	q := m.queue
	if m.handler.Kind != Adds && key.Failed([]byte(c.key)) {
		return errors.New("its key cannot be written down")
	}
	if err := cmp.Or(ctx.Err(), m.durable.Check(ctx, q.keys[0])); err != nil {
		return err
	}
	// A caller who left early could have this call overtaken by its next one.
	id, err := q.enqueues.Do(context.WithoutCancel(ctx), c)
	switch {
	case err != nil:
		return err
	case id == "":
		q.wake()
		q.hub.Report(eventFull, q.fullName(m.name), nil)
		return fmt.Errorf("%w: it holds %d calls and dead letters; the sink is too slow or failing", ErrFull, m.config.Queue)
	case !q.wrote.Load():
		q.wrote.Store(true)
	}
	return nil
}

func (q *Queue) buildEnqueue(calls []queued) hub.Command {
	command := q.begin(enqueueScript, deadKey, 5*len(calls))
	for i := range calls {
		c := &calls[i]
		command.Args = append(command.Args, &c.bound, &c.key, &c.method, c.args, c.value)
	}
	return command
}

func (m *Method[A]) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("writebehind: %s: %w", m.name, err)
}
