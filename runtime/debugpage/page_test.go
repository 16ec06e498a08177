package debugpage_test

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/cache"
	"github.com/rediskitgen/rediskit/runtime/codec"
	"github.com/rediskitgen/rediskit/runtime/debugpage"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
	"github.com/rediskitgen/rediskit/runtime/writebehind"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func request(page http.Handler, method, target, accept string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, target, nil)
	r.Header.Set("Accept", accept)
	page.ServeHTTP(w, r)
	return w
}

func TestTheJSONHasTheFigures(t *testing.T) {
	ctx, kit := t.Context(), redistest.Embedded(t).Kit()
	keys := cache.Keys[string]{Name: "Names.Get", Key: key.String[string]}
	names := must(cache.New(kit, cache.Spec[string, string]{Keys: keys, Codec: codec.String()}, cache.DefaultConfig()))
	load := func(context.Context, string) (string, error) { time.Sleep(2 * time.Millisecond); return "private", nil }
	must(names.Get(ctx, "before the page", load))

	page := debugpage.New(kit)
	for range 4 {
		must(names.Get(ctx, "private", load))
	}
	must(names.Get(cache.Bypass(ctx), "private", load))
	bank := must(breaker.New(kit, "bank", breaker.Config{Failures: 1, Open: time.Hour}))
	_ = bank.Do(ctx, "", func(context.Context) error { return errors.New("private") })
	redistest.Eventually(t, "the event is told", func() bool {
		events := page.Report(ctx).Events
		return len(events) == 1 && events[0].Last != nil
	})
	page.Close()
	must(names.Get(ctx, "after Close", load))

	body := request(page, http.MethodGet, "/any/path?format=json", "").Body.String()
	var r debugpage.Report
	if err := json.Unmarshal([]byte(body), &r); err != nil || len(r.Operations) != 3 || strings.Contains(body, "private") {
		t.Fatalf("%v: %s", err, body)
	}
	get, loads, calls := r.Operations[0], r.Operations[1], r.Operations[2]
	if !maps.Equal(get.Outcomes, map[string]uint64{"miss": 1, "redis_hit": 3, "bypass": 1}) || *get.HitRatio != 0.75 || !strings.HasPrefix(get.Policy, "ttl=5m ") {
		t.Errorf("get: %+v", get)
	}
	if loads.Calls != 2 || loads.HitRatio != nil || loads.P50 < time.Millisecond || loads.Total < 4*time.Millisecond {
		t.Errorf("load: %+v", loads)
	}
	if calls.Failures != 1 || r.Breakers[0].State != "open" || r.Events[0].Kind != "breaker.open" || !r.Nodes[0].Up || r.Namespace != redistest.Namespace {
		t.Errorf("the rest: %s", body)
	}
}

func TestErrorTextsAreShownOnlyOnRequest(t *testing.T) {
	ctx, kit := t.Context(), redistest.Embedded(t).Kit()
	plain, telling := debugpage.New(kit), debugpage.New(kit, debugpage.WithErrorTexts())
	private := errors.New("duplicate key ada@example.com")

	type row struct{ ID int64 }
	fail := func(context.Context, row) error { return private }
	config := writebehind.Config{Flush: time.Millisecond, Attempts: 1, Durability: writebehind.Memory}
	save := must(writebehind.NewMethod(must(writebehind.Open(kit, "Users.Get")), "Save", config, writebehind.Handler[row]{Apply: fail}))
	save.Start()
	must(0, save.Add(ctx, "ada", row{}, fail))
	rows := must(readmodel.New(kit, "rows", readmodel.Config{}, readmodel.Schema[int64, row]{
		Columns: []readmodel.Column[row]{readmodel.Field("id", readmodel.Int, func(r *row) *int64 { return &r.ID })},
		Key:     []string{"id"}, SetKey: func(r *row, id int64) { r.ID = id },
	}))
	all := func(context.Context) iter.Seq2[row, error] {
		return func(yield func(row, error) bool) { yield(row{}, private) }
	}
	go rows.Sync(ctx, readmodel.Sync[row]{All: all, AllEvery: time.Hour}) //nolint:errcheck // the page shows how it fares

	showsAll := func(page *debugpage.Page, text string) bool {
		r := page.Report(ctx)
		dead := slices.IndexFunc(r.Events, func(e debugpage.Event) bool { return e.Kind == "writebehind.dead" && e.Subject == "Users.Get/Save" })
		return dead >= 0 && r.Events[dead].Last != nil && strings.Contains(r.Events[dead].Last.Error, text) &&
			len(r.Queues[0].Letters) == 1 && strings.Contains(r.Queues[0].Letters[0].Error, text) &&
			len(r.Feeds) == 1 && strings.Contains(r.Feeds[0].Problem, text)
	}
	redistest.Eventually(t, "one page shows the errors", func() bool { return showsAll(telling, private.Error()) })
	redistest.Eventually(t, "the other says that it hides them", func() bool { return showsAll(plain, "hidden") })
	if body := request(plain, http.MethodGet, "/?format=json", "").Body.String(); strings.Contains(body, "ada") {
		t.Error(body)
	}
}

func TestWhatARequestGets(t *testing.T) {
	page := debugpage.New(redistest.Embedded(t).Kit())
	for _, c := range []struct {
		method, target, accept string
		status                 int
		content                string
	}{
		{http.MethodGet, "/", "*/*", http.StatusOK, "text/html"},
		{http.MethodGet, "/", "text/html, application/json", http.StatusOK, "text/html"},
		{http.MethodGet, "/", "application/json", http.StatusOK, "application/json"},
		{http.MethodHead, "/?format=JSON", "", http.StatusOK, "application/json"},
		{http.MethodPost, "/", "", http.StatusMethodNotAllowed, "text/plain"},
	} {
		if w := request(page, c.method, c.target, c.accept); w.Code != c.status || !strings.HasPrefix(w.Header().Get("Content-Type"), c.content) {
			t.Errorf("%+v: %d %v", c, w.Code, w.Header())
		}
	}
}

func TestCountingALocalHitAllocatesNothing(t *testing.T) {
	kit, config := redistest.Embedded(t).Kit(), cache.DefaultConfig()
	config.Local = time.Minute
	names := must(cache.NewComparable(kit, cache.Spec[int, string]{Keys: cache.Keys[int]{Name: "Get", Key: key.Int[int]}, Codec: codec.String()}, config))
	defer debugpage.New(kit).Close()
	load := func(context.Context, int) (string, error) { return "ada", nil }
	redistest.Eventually(t, "a hit without an allocation", func() bool {
		return testing.AllocsPerRun(1000, func() { must(names.Get(context.Background(), 1, load)) }) == 0
	})
}
