package capturetest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

const users = 7

// patience bounds waits that only a broken product or machine would exhaust.
var patience = func() time.Duration {
	if redistest.Long() {
		return 15 * time.Minute
	}
	return 90 * time.Second
}()

// config has a feed taken over soon.
var config = readmodel.Config{Takeover: time.Second}

// Order is a row of the tables that the shared tests use.
type Order struct {
	ID, UserID int64
	Status     string
	Note       *string
	Version    int64
}

// Orders is a model of such a table.
type Orders = readmodel.Store[int64, Order]

// NewSource returns the source under test.
type NewSource func(url string) (readmodel.Source, error)

// openOrders returns the model of a table. The tests need many tables of one struct, so it is not generated.
func openOrders(t testing.TB, kit *rediskit.Kit, table string, versioned bool) *Orders {
	schema := readmodel.Schema[int64, Order]{
		Table: table,
		Columns: []readmodel.Column[Order]{
			readmodel.Field("id", readmodel.Int, func(o *Order) *int64 { return &o.ID }),
			readmodel.Field("user_id", readmodel.Int, func(o *Order) *int64 { return &o.UserID }),
			readmodel.Field("status", readmodel.String, func(o *Order) *string { return &o.Status }),
			readmodel.Optional("note", readmodel.String, func(o *Order) **string { return &o.Note }),
			readmodel.Field("version", readmodel.Int, func(o *Order) *int64 { return &o.Version }),
		},
		Key:     []string{"id"},
		SetKey:  func(o *Order, id int64) { o.ID = id },
		Indexes: []string{"user_id", "status"},
	}
	if versioned {
		schema.Version = "version"
	}
	orders, err := readmodel.New(kit, table, config, schema)
	check(t, err)
	return orders
}

// OrderColumns declares the columns of an Order, in either dialect.
const OrderColumns = "id BIGINT PRIMARY KEY, user_id BIGINT NOT NULL, status VARCHAR(20) NOT NULL, note TEXT, version BIGINT NOT NULL"

// Fixture is a new table of orders, and a new Redis for its model.
type Fixture struct {
	*Server
	T      *testing.T
	Table  string
	Redis  *redistest.Server
	Kit    *rediskit.Kit
	Orders *Orders
	Source readmodel.Source

	client redis.UniversalClient
	events *eventLog
}

// eventLog keeps what a Kit logs, for a test that fails.
type eventLog struct {
	sync.Mutex
	strings.Builder
}

func (l *eventLog) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.Builder.Write(p)
}

// NewFixture creates a table, named after the test, that has rows 1 to 3.
func NewFixture(t *testing.T, server *Server, newSource NewSource) *Fixture {
	t.Helper()
	name := strings.ToLower(regexp.MustCompile(`\W`).ReplaceAllString(t.Name(), "_"))
	f := &Fixture{Server: server, T: t, Table: "t" + name[max(0, len(name)-40):], Redis: redistest.Real(t), events: new(eventLog)}
	f.client = f.Redis.Client()
	f.Kit = redistest.Kit(t, f.client, rediskit.WithLogger(slog.New(slog.NewTextHandler(f.events, nil))))
	f.Orders = openOrders(t, f.Kit, f.Table, true)
	var err error
	f.Source, err = newSource(server.URL)
	check(t, err)
	f.Do("CREATE TABLE @ ("+OrderColumns+")", "INSERT INTO @ VALUES (1, 1, 'new', NULL, 1), (2, 1, 'new', '', 1), (3, 2, 'paid', 'x', 1)")
	t.Cleanup(func() {
		if f.events.Lock(); t.Failed() {
			fmt.Fprint(os.Stderr, f.events.String())
		}
		f.events.Unlock()
	})
	return f
}

// Do runs statements in which @ stands for the table.
func (f *Fixture) Do(statements ...string) {
	f.T.Helper()
	for _, statement := range statements {
		f.Exec(f.T, strings.ReplaceAll(statement, "@", f.Table))
	}
}

// Start runs the feed until stop or the end of the test, and waits until it has filled the model.
func (f *Fixture) Start() (stop func()) {
	f.T.Helper()
	return startFeed(f.T, f.Orders, readmodel.Capture[Order]{Source: f.Source})
}

// startFeed runs any model's feed as [Fixture.Start] does. The test fails if the feed stops by itself.
func startFeed[K comparable, T any](t testing.TB, model *readmodel.Store[K, T], capture readmodel.Capture[T]) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		defer cancel()
		if err := model.Capture(ctx, capture); err != nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	waiting, giveUp := context.WithTimeout(ctx, patience)
	defer giveUp()
	if err := model.WaitReady(waiting); err != nil {
		status, _ := model.Status(context.Background())
		t.Fatalf("%v: %+v", err, status)
	}
	return stop
}

// MustStop runs the feed, which must stop with an error that has all the words.
func (f *Fixture) MustStop(words ...string) {
	f.T.Helper()
	ctx, cancel := context.WithTimeout(f.T.Context(), patience)
	defer cancel()
	err := f.Orders.Capture(ctx, readmodel.Capture[Order]{Source: f.Source})
	for _, word := range words {
		if !errors.Is(err, readmodel.ErrStopped) || !strings.Contains(err.Error(), word) {
			f.T.Errorf("got %v, want a stop that names %s", err, word)
		}
	}
}

// MustHaveRebuilt fails the test unless the feed took this many snapshots after its first.
func (f *Fixture) MustHaveRebuilt(times uint64) {
	f.T.Helper()
	if got := redistest.Events(f.Kit, "readmodel.rebuild") - 1; got != times {
		f.T.Errorf("the model was rebuilt %d times, want %d", got, times)
	}
}

// Await polls until differs returns "", and fails the test with its last answer if it never does.
func Await(t testing.TB, differs func() string) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		difference := differs()
		if difference == "" {
			return
		}
		if time.Now().After(deadline) || t.Failed() {
			t.Fatalf("%.2000s", difference)
		}
	}
}

// AwaitEqual waits until Redis equals the table, row for row and index for index.
func (f *Fixture) AwaitEqual() {
	f.T.Helper()
	want := f.query()
	Await(f.T, func() string { return f.difference(want) })
}

func (f *Fixture) query() (all []Order) {
	rows, err := f.DB.Query("SELECT id, user_id, status, note, version FROM " + f.Table + " ORDER BY id")
	check(f.T, err)
	defer rows.Close()
	for rows.Next() {
		var o Order
		check(f.T, rows.Scan(&o.ID, &o.UserID, &o.Status, &o.Note, &o.Version))
		all = append(all, o)
	}
	check(f.T, rows.Err())
	return all
}

func (f *Fixture) difference(want []Order) string {
	ctx, prefix := f.T.Context(), redistest.Namespace+":~model:"+f.Table
	rows, entries := len(f.client.Keys(ctx, prefix+":row:*").Val()), int(f.client.ZCard(ctx, prefix+":index").Val())
	if rows != len(want) || entries != 2*len(want) {
		return fmt.Sprintf("Redis has %d rows and %d index entries; the table has %d rows", rows, entries, len(want))
	}
	return indexDifference(f, want, "user_id", func(o Order) int64 { return o.UserID }) +
		indexDifference(f, want, "status", func(o Order) string { return o.Status })
}

func indexDifference[V comparable](f *Fixture, all []Order, column string, value func(Order) V) string {
	groups := map[V][]Order{}
	for _, o := range all {
		groups[value(o)] = append(groups[value(o)], o)
	}
	for v, want := range groups {
		var got []Order
		for page := (readmodel.Page{Limit: 500}); got == nil || page.After != ""; {
			rows, next, err := readmodel.List(f.T.Context(), f.Orders, column, v, page)
			if err != nil || len(rows) == 0 {
				return fmt.Sprintf("%s %v has no rows: %v", column, v, err)
			}
			got, page.After = append(got, rows...), next
		}
		if !reflect.DeepEqual(got, want) {
			return fmt.Sprintf("%s %v has %v, want %v", column, v, got, want)
		}
	}
	return ""
}
