package readmodel_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func TestStoredFormat(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		ctx, client, m := t.Context(), server.Client(), open(server.Kit())
		check(t, m.Apply(ctx, order{ID: 42, UserID: 7, Note: new("a b"), Version: 3}), m.Delete(ctx, 9, -1))
		got := fmt.Sprintf("%q\n%q\n%q\n%q", slices.Sorted(slices.Values(client.Keys(ctx, "*").Val())), client.HGetAll(ctx, prefix+"row:42").Val(),
			client.HGetAll(ctx, prefix+"ledger").Val(), client.ZRange(ctx, prefix+"index", 0, -1).Val())
		want := `["test:~model:orders:index" "test:~model:orders:ledger" "test:~model:orders:row:42"]
map["id":"42" "note":"a b" "user_id":"7" "version":"3"]
map["42":"000000r100000000000000000003user_id 7 c42 42\nnote a%20b c42 42\n" "9":"000000d018446744073709551615"]
["note a%20b c42 42" "user_id 7 c42 42"]`
		if got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestAnOlderVersionNeverWins(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		ctx, m := t.Context(), open(server.Kit())
		pairs := [][2]int64{{9, 10}, {1 << 53, 1<<53 + 1}, {math.MaxInt64 - 1, math.MaxInt64}, {-1, 0}, {math.MinInt64, -1}}
		for i, pair := range pairs {
			id := int64(i)
			older, newer := order{ID: id, UserID: 1, Note: new("old"), Version: pair[0]}, order{ID: id, UserID: 2, Version: pair[1]}
			check(t, m.Apply(ctx, older), m.Apply(ctx, newer), m.Apply(ctx, older), m.Delete(ctx, id, older.Version))
			if got := must(m.Get(ctx, id)); got != newer {
				t.Errorf("got %+v, want %+v", got, newer)
			}
			check(t, m.Delete(ctx, id, newer.Version), m.Apply(ctx, newer), m.Apply(ctx, older))
			if !missing(t, m, id) {
				t.Errorf("versions %d revived a deleted row", pair)
			}
		}
		check(t, m.Delete(ctx, 20, 5), m.Apply(ctx, order{ID: 20, Version: 4}), m.Apply(ctx, order{ID: 0, Version: 11}))
		if !holds(m.Store, map[int64]order{0: {Version: 11}}, 30) {
			t.Error("want only the row that was written again with a higher version")
		}
	})
}

func TestWritesInAnyOrderGiveTheSameModel(t *testing.T) {
	t.Parallel()
	everywhere(t, func(t *testing.T, server *redistest.Server) {
		ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
		want, writes := map[int64]order{}, []func(*model) error{}
		for version := range int64(600) {
			o := order{ID: random.Int64N(80), UserID: random.Int64N(users), Version: version}
			if random.IntN(4) == 0 {
				delete(want, o.ID)
				writes = append(writes, func(m *model) error { return m.Delete(ctx, o.ID, version) })
			} else {
				want[o.ID] = o
				writes = append(writes, func(m *model) error { return m.Apply(ctx, o) })
			}
		}
		random.Shuffle(len(writes), reflect.Swapper(writes))
		instances := []*model{open(server.Kit()), open(server.Kit())}
		var running sync.WaitGroup
		for i, write := range writes {
			running.Go(func() {
				if err := write(instances[i%2]); err != nil {
					t.Error(err)
				}
			})
		}
		running.Wait()
		if !holds(instances[0].Store, want, 80) {
			t.Error("the model is not the newest version of each row")
		}
	})
}

func TestPages(t *testing.T) {
	t.Parallel()
	everywhere(t, func(t *testing.T, server *redistest.Server) {
		ctx, m := t.Context(), open(server.Kit())
		want := []order{{ID: math.MinInt64, UserID: 1}}
		for id := int64(-12); id < 288; id++ {
			want = append(want, order{ID: id, UserID: 1})
		}
		check(t, m.ApplyMany(ctx, want), m.ApplyMany(ctx, []order{{ID: 1000, UserID: 10}, {ID: 1001}}))
		for _, limit := range []int{0, 43, 300, 301, 302} {
			got := list(ctx, m.Store, 1, readmodel.Page{Limit: limit})
			back := list(ctx, m.Store, 1, readmodel.Page{Limit: limit, Descending: true})
			if slices.Reverse(back); !slices.Equal(got, want) || !slices.Equal(back, want) {
				t.Errorf("pages of %d gave %d and %d rows, or another order", limit, len(got), len(back))
			}
		}
		if rows, next, _ := readmodel.List(ctx, m.Store, "user_id", int64(1), readmodel.Page{Limit: len(want)}); len(rows) != len(want) || next != "" {
			t.Errorf("a page that holds all has %d rows and the cursor %q", len(rows), next)
		}
		for _, page := range []readmodel.Page{{Limit: -1}, {Limit: readmodel.MaxLimit + 1}, {After: "%"}, {After: "YQ"}} {
			if _, _, err := readmodel.List(ctx, m.Store, "user_id", int64(1), page); !errors.Is(err, readmodel.ErrPage) {
				t.Errorf("%+v gave %v", page, err)
			}
		}
	})
}

func TestClusterSpreadsRowsAndPagesASkewedIndex(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), redistest.Cluster(t)
	m, client := open(server.Kit()), server.Client()
	var rows, skewed []order
	for id := range int64(3000) {
		o := order{ID: id}
		if client.ClusterKeySlot(ctx, fmt.Sprint(id)).Val() < 1024 { // all in the first partition
			o.UserID = 1
			skewed = append(skewed, o)
		}
		rows = append(rows, o)
	}
	check(t, m.ApplyMany(ctx, rows))
	for _, node := range server.Nodes {
		if keys := redistest.Dial(t, node.Addr).DBSize(ctx).Val(); keys < 800 {
			t.Errorf("a master has only %d keys", keys)
		}
	}
	if got := list(ctx, m.Store, 1, readmodel.Page{}); !slices.Equal(got, skewed) {
		t.Errorf("got %d rows, want %d", len(got), len(skewed))
	}
	if key := fmt.Sprint(prefix, "{p60}:row:", skewed[0].ID); client.Exists(ctx, key).Val() != 1 {
		t.Errorf("%s is missing; there is %v", key, redistest.Dial(t, server.Nodes[0].Addr).Keys(ctx, fmt.Sprint("*:row:", skewed[0].ID)).Val())
	}
	replicas := redis.NewClusterClient(&redis.ClusterOptions{Addrs: server.Addrs(), ReadOnly: true})
	defer replicas.Close()
	if got := list(ctx, open(redistest.Kit(t, replicas)).Store, 1, readmodel.Page{}); !slices.Equal(got, skewed) {
		t.Errorf("a client that reads replicas got %d rows, want %d", len(got), len(skewed))
	}
}

func TestRingAndRESP2(t *testing.T) {
	t.Parallel()
	ring := redis.NewRing(&redis.RingOptions{Protocol: 2, Addrs: map[string]string{"a": redistest.Real(t).Addr, "b": redistest.Real(t).Addr}})
	t.Cleanup(func() { ring.Close() })
	m, db := open(redistest.Kit(t, ring)), newDatabase(200)
	check(t, m.ApplyMany(t.Context(), []order{{ID: 1, Version: 0}, {ID: 201}, {ID: 202}, {ID: 203}}), m.Rebuild(t.Context(), db.all(t.Context())))
	if !holds(m.Store, db.table(), 300) {
		t.Error("the model differs from the table")
	}
}

func TestIndexValuesStayText(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		m, long := open(server.Kit()), strings.Repeat("x", 500)
		notes := []*string{nil}
		for _, text := range []string{"", "!", "a", "a ", "a b1 1", "a\nnote a", "A", "{a}", "\xff\x00", "é", long, long + "y"} {
			notes = append(notes, &text)
		}
		for i, note := range notes {
			check(t, m.Apply(t.Context(), order{ID: int64(i), Note: note}))
		}
		for i, note := range notes {
			rows, _, err := readmodel.List(t.Context(), m.Store, "note", note, readmodel.Page{})
			if want := []order{{ID: int64(i), Note: note}}; err != nil || !reflect.DeepEqual(rows, want) {
				t.Errorf("note %d gave %+v, %v", i, rows, err)
			}
		}
	})
}

// between runs a function once, after the first index query that a client makes.
type between struct{ do func() }

func (between) DialHook(next redis.DialHook) redis.DialHook { return next }
func (between) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}
func (b between) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() == "zrangebylex" {
			defer b.do()
		}
		return next(ctx, cmd)
	}
}

func TestAListLeavesOutRowsThatChangeWhileItReads(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), redistest.Embedded(t)
	writer, client := open(server.Kit()), server.Client()
	check(t, writer.ApplyMany(ctx, []order{{ID: 1}, {ID: 2}, {ID: 3}, {ID: 4}}))
	client.AddHook(between{sync.OnceFunc(func() {
		_, _ = writer.Apply(ctx, order{ID: 1, UserID: 1, Version: 1}), writer.Delete(ctx, 2, 1)
	})})
	rows, next, err := readmodel.List(ctx, open(redistest.Kit(t, client)).Store, "user_id", int64(0), readmodel.Page{Limit: 2})
	if !slices.Equal(rows, []order{{ID: 3}, {ID: 4}}) || next != "" || err != nil {
		t.Errorf("got %+v, %q, %v", rows, next, err)
	}
}

func TestWriterChild(t *testing.T) {
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{redistest.ChildArg(t)}})
	m := open(redistest.Kit(t, client))
	for i := range int64(16) {
		go func() {
			for {
				_ = m.Apply(context.Background(), order{ID: i, UserID: rand.Int64N(users), Version: time.Now().UnixNano()})
				fmt.Println("applied")
			}
		}()
	}
	select {}
}

func TestIndexesSurviveKilledWriters(t *testing.T) {
	t.Parallel()
	server := redistest.Cluster(t)
	m := open(server.Kit())
	for range 3 {
		child := redistest.Spawn(t, "TestWriterChild", server.Addr)
		for range 100 {
			child.Await("applied")
		}
		child.Kill()
		redistest.Eventually(t, "the index has each row once", func() bool { // what it had sent may still be landing
			rows := must(m.GetMany(t.Context(), []int64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}))
			return len(rows) > 0 && holds(m.Store, rows, 16)
		})
	}
}

func TestTombstonesExpireOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		ctx, client := t.Context(), server.Client()
		m := must(readmodel.NewVersioned[int64](server.Kit(), "orders", readmodel.Config{Tombstones: time.Millisecond}, schema()))
		check(t, m.Delete(ctx, 1, 1), m.Apply(ctx, order{ID: 1, Version: 2}))
		for id := range int64(20) {
			time.Sleep(2 * time.Millisecond)
			check(t, m.Delete(ctx, 100+id, 1))
		}
		if ids := client.HKeys(ctx, prefix+"ledger").Val(); len(ids) > 3 || !slices.Contains(ids, "1") {
			t.Errorf("the ledger has %v, want the live row and the last tombstone", ids)
		}
	})
}

func TestJunkAtARowsKeyIsReplaced(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		ctx, m := t.Context(), open(server.Kit())
		want := order{ID: 1, Note: new("x")}
		check(t, server.Client().Set(ctx, prefix+"row:1", "junk", 0).Err(), m.Apply(ctx, want))
		if !holds(m.Store, map[int64]order{1: want}, 2) {
			t.Error("the row is not there")
		}
		check(t, server.Client().HSet(ctx, prefix+"row:1", "user_id", "junk").Err())
		if _, err := m.Get(ctx, 1); err == nil || !strings.Contains(err.Error(), "column user_id") {
			t.Errorf("got %v, want an error that names the column", err)
		}
	})
}

func TestAProjectionOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), redistest.Real(t)
	m := open(server.Kit(rediskit.WithTimeout(time.Second)))
	server.Kill()
	if _, err := m.Get(ctx, 1); !errors.Is(err, rediskit.ErrUnavailable) {
		t.Errorf("Get gave %v", err)
	}
	o := &order{ID: 1, Note: new("sent")}
	m.ProjectPointers(ctx, o)
	*o.Note = "changed by the caller"
	check(t, server.Start())
	redistest.Eventually(t, "the row arrives", func() bool {
		got, err := m.Get(ctx, 1)
		return err == nil && *got.Note == "sent"
	})
}

func TestRoundTrips(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), redistest.Real(t).Client()
	trips := redistest.CountTrips(client)
	m := open(redistest.Kit(t, client))
	check(t, m.Apply(ctx, order{}))
	for _, c := range []struct {
		name string
		want int64
		do   func()
	}{
		{"Apply", 1, func() { check(t, m.Apply(ctx, order{ID: 1, UserID: 2})) }},
		{"Get", 1, func() { must(m.Get(ctx, 1)) }},
		{"GetMany", 1, func() { must(m.GetMany(ctx, make([]int64, 500))) }},
		{"List", 2, func() { list(ctx, m.Store, 2, readmodel.Page{}) }},
		{"Rebuild of 2560 rows", 30, func() { check(t, m.Rebuild(ctx, newDatabase(2560).all(ctx))) }},
	} {
		before := trips.Load()
		if c.do(); trips.Load()-before > c.want*3/2 {
			t.Errorf("%s took %d round trips, want about %d", c.name, trips.Load()-before, c.want)
		}
	}
}

func TestEmptyZeroAndNullStayApart(t *testing.T) {
	t.Parallel()
	type row struct {
		ID      string
		Count   *int64
		Version int64
	}
	columns := []readmodel.Column[row]{
		readmodel.Field("id", readmodel.String, func(r *row) *string { return &r.ID }),
		readmodel.Optional("count", readmodel.Int, func(r *row) **int64 { return &r.Count }),
		readmodel.Field("version", readmodel.Int, func(r *row) *int64 { return &r.Version }),
	}
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		m := must(readmodel.NewVersioned[int64](server.Kit(), "rows", quick, readmodel.Schema[string, row]{
			Columns: columns, Key: []string{"id"}, SetKey: func(r *row, id string) { r.ID = id }, Version: "version",
		}))
		want := map[string]row{"": {}, "a": {ID: "a", Count: new(int64(0))}}
		check(t, m.Apply(t.Context(), want[""]), m.Apply(t.Context(), want["a"]))
		if got := must(m.GetMany(t.Context(), []string{"", "a", "b"})); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestBadSchemas(t *testing.T) {
	t.Parallel()
	type spoil = func(*readmodel.Schema[int64, order])
	kit := redistest.Embedded(t).Kit()
	for want, change := range map[string]spoil{
		"needs Key":            func(s *readmodel.Schema[int64, order]) { s.SetKey = nil },
		`"nope" is none`:       func(s *readmodel.Schema[int64, order]) { s.Indexes = []string{"nope"} },
		"used twice":           func(s *readmodel.Schema[int64, order]) { s.Columns = append(s.Columns, s.Columns[0]) },
		"an integer or a time": func(s *readmodel.Schema[int64, order]) { s.Version = "note" },
		"of type int64":        func(s *readmodel.Schema[int64, order]) { s.Version = "" },
	} {
		s := schema()
		change(&s)
		if _, err := readmodel.NewVersioned[int64](kit, "orders", quick, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
