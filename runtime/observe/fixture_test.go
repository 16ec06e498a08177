package observe_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/codec"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/observe"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

var (
	errBroken  = errors.New("broken")
	errMissing = errors.New("missing")
)

type parentKey struct{}

// recorder notes each call as "layer.action outcome", and with "in" the call that it is part of.
type recorder struct {
	mu     sync.Mutex
	calls  []string
	events []observe.Event
}

func record(kit *rediskit.Kit) *recorder {
	r := new(recorder)
	kit.Observe(r)
	return r
}

func (r *recorder) Begin(ctx context.Context, op *observe.Operation) (context.Context, observe.End) {
	name := op.Layer + "." + op.Action
	parent, _ := ctx.Value(parentKey{}).(string)
	return context.WithValue(ctx, parentKey{}, " in "+name), func(outcome observe.Outcome, _ time.Duration) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.calls = append(r.calls, name+" "+outcome.String()+parent)
	}
}

func (r *recorder) Event(e observe.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, e)
}

// take returns and forgets the calls so far.
func (r *recorder) take() (calls []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	calls, r.calls = r.calls, nil
	return calls
}

func (r *recorder) expect(t *testing.T, want ...string) {
	t.Helper()
	if got := r.take(); !slices.Equal(got, want) {
		t.Errorf("observed:\n\t%s\nwant:\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var nameKeys = cache.Keys[int]{Name: "Names.Get", Key: func(b []byte, id int) []byte { return key.Int(append(b, "name:"...), id) }}

func names(kit *rediskit.Kit, local time.Duration) *cache.Method[int, string] {
	config := cache.DefaultConfig()
	config.Local = local
	return must(cache.NewComparable(kit, cache.Spec[int, string]{
		Keys: nameKeys, Codec: codec.String(), NotFound: []cache.NotFound{cache.Sentinel(errMissing)},
	}, config))
}

func loadName(_ context.Context, id int) (string, error) {
	switch id {
	case 404:
		return "", errMissing
	case 500:
		return "", errBroken
	case 666:
		panic("the source panics")
	}
	return "ada", nil
}

func succeed(context.Context) error { return nil }
func fail(context.Context) error    { return errBroken }
