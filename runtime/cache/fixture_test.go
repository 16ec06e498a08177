package cache_test

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/codec"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

var (
	errNotFound = errors.New("no such row")
	errSource   = errors.New("the source failed")
)

type row struct {
	ID      int
	Version int
	Notes   []string
}

// source is the database that all instances of a test share.
type source struct {
	mu       sync.Mutex
	versions map[int]int
	loads    atomic.Int64
	// during runs in each load, between reading the row and returning it.
	during atomic.Pointer[func(context.Context) error]
}

func newSource() *source { return &source{versions: map[int]int{1: 1, 2: 1, 3: 1}} }

func (s *source) set(id, version int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.versions[id] = version
}

func (s *source) onLoad(f func(context.Context) error) { s.during.Store(&f) }

func (s *source) getMany(ctx context.Context, ids []int) (map[int]*row, error) {
	s.loads.Add(1)
	s.mu.Lock()
	rows := map[int]*row{}
	for _, id := range ids {
		if version, ok := s.versions[id]; ok {
			rows[id] = &row{ID: id, Version: version, Notes: []string{"original"}}
		}
	}
	s.mu.Unlock()
	if during := s.during.Load(); during != nil && *during != nil {
		if err := (*during)(ctx); err != nil {
			return nil, err
		}
	}
	return maps.Clone(rows), nil
}

func (s *source) get(ctx context.Context, id int) (*row, error) {
	rows, err := s.getMany(ctx, []int{id})
	if err == nil && rows[id] == nil {
		err = errNotFound
	}
	return rows[id], err
}

// pauseNextLoad holds the next load after it has read its row, until resume is called or its context ends.
func (s *source) pauseNextLoad(t *testing.T) (paused chan struct{}, resume func()) {
	paused, resumed := make(chan struct{}, 1), make(chan struct{})
	resume = sync.OnceFunc(func() { close(resumed) })
	t.Cleanup(resume)
	var taken atomic.Bool
	s.onLoad(func(ctx context.Context) error {
		if taken.Swap(true) {
			return nil
		}
		paused <- struct{}{}
		select {
		case <-resumed:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return paused, resume
}

type (
	spec   = cache.Spec[int, *row]
	option func(*spec, *cache.Config)
)

func appendID(b []byte, id int) []byte { return key.Int(append(b, "Get:"...), id) }

func rowTag(id int) []string { return []string{"row:" + strconv.Itoa(id)} }

func withTags(s *spec, _ *cache.Config) { s.Tags = rowTag }

func withResultTags(s *spec, _ *cache.Config) {
	s.ResultTags = func(_ int, r *row) []string { return rowTag(r.ID) }
}

func withPattern(s *spec, _ *cache.Config) {
	s.Keys.Patterns = []cache.Pattern[int]{{Name: "id", Key: appendID}}
}

func withName(s *spec, _ *cache.Config) { s.Variant = "replica" }

func withLocal(_ *spec, c *cache.Config) { c.Local = time.Minute }

// shape is one way for a write to reach an entry.
type shape struct {
	option option
	target func(in *instance, t *cache.Targets, id int)
}

func byKey(in *instance, t *cache.Targets, id int) { in.keys.Evict(t, id) }
func byTag(_ *instance, t *cache.Targets, id int)  { t.Tags(rowTag(id)...) }

var shapes = map[string]shape{
	"key":        {func(*spec, *cache.Config) {}, byKey},
	"variant":    {withName, byKey},
	"tag":        {withTags, byTag},
	"result tag": {withResultTags, byTag},
	"pattern":    {withPattern, func(in *instance, t *cache.Targets, id int) { in.keys.EvictMatching(t, 0, id) }},
}

// eachShape runs the test on a real server for every shape, with two instances.
func eachShape(t *testing.T, test func(t *testing.T, src *source, a, b *instance), opts ...option) {
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, src := redistest.Real(t), newSource()
			opts := append([]option{shape.option}, opts...)
			a, b := newInstance(t, server.Kit(), src, opts...), newInstance(t, server.Kit(), src, opts...)
			a.target, b.target = shape.target, shape.target
			test(t, src, a, b)
		})
	}
}

// instance is what generated code would make of a source.
type instance struct {
	*cache.Method[int, *row]
	t      testing.TB
	kit    *rediskit.Kit
	src    *source
	keys   cache.Keys[int]
	writer *cache.Writer
	target func(in *instance, t *cache.Targets, id int)
}

func newInstance(t testing.TB, kit *rediskit.Kit, src *source, opts ...option) *instance {
	t.Helper()
	s := spec{
		Keys:     cache.Keys[int]{Name: "Get", Key: appendID},
		Codec:    codec.JSON[*row](),
		NotFound: []cache.NotFound{cache.Sentinel(errNotFound)},
		Missing:  func(r *row) bool { return r == nil },
	}
	config := cache.DefaultConfig()
	for _, opt := range opts {
		opt(&s, &config)
	}
	method, err := cache.NewComparable(kit, s, config)
	if err != nil {
		t.Fatal(err)
	}
	in := &instance{Method: method, t: t, kit: kit, src: src, keys: s.Keys, target: byKey}
	in.configureWrites(cache.WriteConfig{Outage: config.Outage})
	return in
}

func (in *instance) configureWrites(config cache.WriteConfig) {
	var err error
	if in.writer, err = cache.NewWriter(in.kit, "Set", config); err != nil {
		in.t.Fatal(err)
	}
}

func (in *instance) get(ctx context.Context, id int) (*row, error) {
	return in.Get(ctx, id, in.src.get)
}

func (in *instance) getMany(ctx context.Context, ids ...int) (map[int]*row, error) {
	batch := cache.Batch[int, *row, int, *row]{Key: cache.Same[int], Wrap: cache.Same[*row], Unwrap: cache.Same[*row]}
	return cache.GetMany(ctx, in.Method, batch, ids, in.src.getMany)
}

// read returns row id's version and where it came from.
func (in *instance) read(id int) (int, rediskit.Source) {
	in.t.Helper()
	ctx, trace := rediskit.Trace(context.Background())
	r, err := in.get(ctx, id)
	if err != nil {
		in.t.Errorf("Get(%d): %v", id, err)
		return 0, trace.Source()
	}
	return r.Version, trace.Source()
}

func (in *instance) expect(id, version int) {
	in.t.Helper()
	if got, from := in.read(id); got != version {
		in.t.Errorf("Get(%d) has version %d, from %v; want %d", id, got, from, version)
	}
}

func (in *instance) expectFrom(source rediskit.Source, id, version int) {
	in.t.Helper()
	if got, from := in.read(id); got != version || from != source {
		in.t.Errorf("Get(%d) has version %d, from %v; want %d from %v", id, got, from, version, source)
	}
}

// await reads until the answer comes from the source given, and never accepts another version.
func (in *instance) await(source rediskit.Source, id, version int) {
	in.t.Helper()
	redistest.Eventually(in.t, "a read comes from "+source.String(), func() bool {
		got, from := in.read(id)
		if got != version {
			in.t.Fatalf("Get(%d) has version %d, from %v; want %d", id, got, from, version)
		}
		return from == source
	})
}

func (in *instance) writeWith(ctx context.Context, targets func(*cache.Targets, *int), inner func(context.Context) error) error {
	_, err := cache.Write(ctx, in.writer, targets, func(ctx context.Context) (int, error) { return 0, inner(ctx) })
	return err
}

// write runs inner as a write that evicts row id.
func (in *instance) write(ctx context.Context, id int, inner func(context.Context) error) error {
	return in.writeWith(ctx, func(t *cache.Targets, _ *int) { in.target(in, t, id) }, inner)
}

// writeThrough runs inner as a write that stores this version of row id.
func (in *instance) writeThrough(ctx context.Context, id, version int, inner func(context.Context) error) error {
	return in.writeWith(ctx, func(t *cache.Targets, _ *int) { in.Store(t, id, &row{ID: id, Version: version}) }, inner)
}

func (in *instance) commit(id, version int) func(context.Context) error {
	return func(context.Context) error {
		in.src.set(id, version)
		return nil
	}
}

func (in *instance) set(id, version int) {
	in.t.Helper()
	must(in.t, in.write(context.Background(), id, in.commit(id, version)))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func expectLoads(t *testing.T, src *source, want int64) {
	t.Helper()
	if got := src.loads.Load(); got != want {
		t.Errorf("%d loads; want %d", got, want)
	}
}

// background runs f, and returns a function that waits for it.
func background(t *testing.T, f func()) (wait func()) {
	done := make(chan struct{}, 1)
	go func() {
		defer func() { done <- struct{}{} }()
		f()
	}()
	return func() {
		t.Helper()
		redistest.Receive(t, done)
	}
}
