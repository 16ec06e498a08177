package writebehind_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/writebehind"
)

const prefix = "test:~queue:{q:rows}:"

var errSink = errors.New("the sink says no")

type args struct {
	Key   string `json:"key"`
	Value int    `json:"value"`
}

// table is a sink that logs its calls.
type table struct {
	mu   sync.Mutex
	rows map[string]int
	log  []string
	hook func(ctx context.Context, call string) error // runs before each call, and can fail it
}

func newTable() *table { return &table{rows: map[string]int{}} }

func (db *table) setHook(hook func(context.Context, string) error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.hook = hook
}

// fail makes the named calls fail, and no others.
func (db *table) fail(calls ...string) {
	db.setHook(func(_ context.Context, call string) error {
		if slices.Contains(calls, call) {
			return errSink
		}
		return nil
	})
}

func (db *table) apply(verb string) func(context.Context, args) error {
	return func(ctx context.Context, a args) error { return db.bulk(verb)(ctx, []args{a}) }
}

func (db *table) bulk(verb string) func(context.Context, []args) error {
	return func(ctx context.Context, all []args) error {
		db.mu.Lock()
		hook, line := db.hook, verb
		db.mu.Unlock()
		for _, a := range all {
			line += fmt.Sprintf(" %s=%d", a.Key, a.Value)
			if hook != nil {
				if err := hook(ctx, fmt.Sprintf("%s %s=%d", verb, a.Key, a.Value)); err != nil {
					return err
				}
			}
		}
		db.mu.Lock()
		defer db.mu.Unlock()
		db.log = append(db.log, line)
		for _, a := range all {
			if db.rows[a.Key] = a.Value; verb == "delete" {
				delete(db.rows, a.Key)
			}
		}
		return nil
	}
}

func (db *table) calls() []string {
	db.mu.Lock()
	defer db.mu.Unlock()
	return slices.Clone(db.log)
}

func (db *table) expect(t *testing.T, want ...string) {
	t.Helper()
	if got := db.calls(); !slices.Equal(got, want) {
		t.Errorf("the sink got %q, want %q", got, want)
	}
}

// instance is one Kit's queue, with a method of each kind.
type instance struct {
	*writebehind.Queue
	t       *testing.T
	kit     *rediskit.Kit
	db      *table
	methods map[string]*writebehind.Method[args]
}

// manual is flushed only when a test asks.
var manual = writebehind.Config{Flush: time.Hour, Durability: writebehind.Memory, Attempts: 4, Workers: 1}

func open(t *testing.T, kit *rediskit.Kit) *writebehind.Queue {
	q, err := writebehind.Open(kit, "rows")
	must(t, err)
	q.SetTiming(5*time.Second, time.Millisecond, 20*time.Second)
	return q
}

func start(t *testing.T, kit *rediskit.Kit, db *table, cfg writebehind.Config) *instance {
	return startOn(t, kit, open(t, kit), db, cfg)
}

func startOn(t *testing.T, kit *rediskit.Kit, q *writebehind.Queue, db *table, cfg writebehind.Config) *instance {
	in := &instance{q, t, kit, db, map[string]*writebehind.Method[args]{}}
	for verb, handler := range map[string]writebehind.Handler[args]{
		"put":     {Kind: writebehind.Sets},
		"delete":  {Kind: writebehind.Sets},
		"save":    {Kind: writebehind.Replaces},
		"upsert":  {Kind: writebehind.Replaces, Bulk: db.bulk("upsert")},
		"count":   {},
		"logline": {Bulk: db.bulk("logline")},
	} {
		handler.Apply = db.apply(verb)
		m, err := writebehind.NewMethod(q, verb, cfg, handler)
		must(t, err)
		m.Start()
		in.methods[verb] = m
	}
	return in
}

func (in *instance) try(ctx context.Context, verb, key string, value int) error {
	return in.methods[verb].Set(ctx, key, args{key, value}, value, in.db.apply("direct"))
}

func (in *instance) write(verb, key string, values ...int) {
	in.t.Helper()
	for _, value := range values {
		must(in.t, in.try(in.t.Context(), verb, key, value))
	}
}

func (in *instance) flush() { in.t.Helper(); must(in.t, in.Flush(in.t.Context())) }

// kill makes a dead letter of each call.
func (in *instance) kill(verb, key string, values ...int) {
	in.t.Helper()
	in.db.setHook(func(context.Context, string) error { return errSink })
	in.write(verb, key, values...)
	if err := in.Flush(in.t.Context()); err != nil {
		expectError(in.t, err, writebehind.ErrDeadLetters)
	}
	in.db.fail()
}

// stall holds up the sink, which an earlier flush may have left awake, until resume is called.
func (in *instance) stall() (resume func()) {
	resumed := make(chan struct{})
	in.db.setHook(func(context.Context, string) error { <-resumed; return nil })
	return func() { close(resumed) }
}

func (in *instance) direct(ctx context.Context, key string, value int) error {
	_, err := writebehind.Direct(ctx, in.Queue, []string{key}, in.directly(key, value))
	return err
}

// directUnknown is direct for a write that learns its key from its result.
func (in *instance) directUnknown(key string, value int) {
	_, err := writebehind.DirectUnknown(in.t.Context(), in.Queue, func(key string) []string { return []string{key} }, in.directly(key, value))
	must(in.t, err)
}

func (in *instance) directly(key string, value int) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) { return key, in.db.apply("direct")(ctx, args{key, value}) }
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

// each runs a test with one instance, on the embedded server and on a real one.
func each(t *testing.T, test func(*testing.T, *instance, *redistest.Server)) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		test(t, start(t, server.Kit(), newTable(), manual), server)
	})
}
