package session_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/session"
)

type login struct {
	User   string
	Visits int
}

// newer is login as another service, or a later build, knows it.
type newer struct {
	User   string
	Visits int
	Roles  []string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func logins(kit *rediskit.Kit, cfg session.Config) *session.Store[login] {
	return must(session.New(kit, "Login", cfg, session.Schema[login]{User: func(l *login) string { return l.User }}))
}

func instance(s *redistest.Server) *session.Store[login] { return logins(s.Kit(), session.Config{}) }

func newerInstance(s *redistest.Server) *session.Store[newer] {
	return must(session.New(s.Kit(), "Login", session.Config{}, session.Schema[newer]{}))
}

func visit(l *login) error { l.Visits++; return nil }

func become(user string) func(*login) error {
	return func(l *login) error { l.User = user; return nil }
}

func wantGone(t *testing.T, store *session.Store[login], ids ...string) {
	t.Helper()
	for _, id := range ids {
		if got, err := store.Get(t.Context(), id); !errors.Is(err, session.ErrNotFound) {
			t.Errorf("Get = %+v, %v; want ErrNotFound", got, err)
		}
	}
}

func sessionKey(t *testing.T, s *redistest.Server) string {
	t.Helper()
	keys := s.Client().Keys(t.Context(), "*{*").Val()
	if len(keys) != 1 {
		t.Fatalf("session keys: %q", keys)
	}
	return keys[0]
}

// promises run on the embedded server, a real one and a Cluster.
var promises = map[string]func(t *testing.T, a, b *session.Store[login], user string){
	"another instance sees each step": func(t *testing.T, a, b *session.Store[login], user string) {
		ctx := t.Context()
		first := must(a.Create(ctx, login{User: user}))
		check(t, b.Update(ctx, first, visit))
		second := must(b.Rotate(ctx, first))
		wantGone(t, a, first)
		if got := must(a.Get(ctx, second)); got != (login{user, 1}) {
			t.Errorf("got %+v", got)
		}
		check(t, errors.Join(a.Destroy(ctx, second), a.Destroy(ctx, second)))
		wantGone(t, b, second)
	},
	"no concurrent update is lost": func(t *testing.T, a, b *session.Store[login], user string) {
		id := must(a.Create(t.Context(), login{User: user}))
		var wg sync.WaitGroup
		for _, store := range slices.Repeat([]*session.Store[login]{a, b}, 8) {
			wg.Go(func() {
				for range 5 {
					if err := store.Update(t.Context(), id, visit); err != nil {
						t.Error(err)
					}
				}
			})
		}
		wg.Wait()
		if got := must(a.Get(t.Context(), id)); got.Visits != 80 {
			t.Errorf("%d of 80 updates were kept", got.Visits)
		}
	},
	"a save does not revive a session": func(t *testing.T, a, b *session.Store[login], user string) {
		for _, end := range []func(id string) error{
			func(id string) error { return b.Destroy(t.Context(), id) },
			func(string) error { return b.DestroyUser(t.Context(), user) },
		} {
			id := must(a.Create(t.Context(), login{User: user}))
			err := a.Update(t.Context(), id, func(l *login) error { l.Visits++; return end(id) })
			if !errors.Is(err, session.ErrNotFound) {
				t.Errorf("Update = %v", err)
			}
			wantGone(t, b, id)
		}
	},
	"concurrent rotations have one winner": func(t *testing.T, a, b *session.Store[login], user string) {
		id := must(a.Create(t.Context(), login{User: user}))
		var wg sync.WaitGroup
		var winners atomic.Int64
		for _, store := range slices.Repeat([]*session.Store[login]{a, b}, 8) {
			wg.Go(func() {
				if _, err := store.Rotate(t.Context(), id); err == nil {
					winners.Add(1)
				} else if !errors.Is(err, session.ErrNotFound) {
					t.Error(err)
				}
			})
		}
		if wg.Wait(); winners.Load() != 1 {
			t.Errorf("%d winners", winners.Load())
		}
	},
	"DestroyUser ends exactly that user's sessions": func(t *testing.T, a, b *session.Store[login], user string) {
		ctx := t.Context()
		plain := must(a.Create(ctx, login{User: user}))
		rotated := must(a.Rotate(ctx, must(a.Create(ctx, login{User: user}))))
		joined, passedOn := must(a.Create(ctx, login{})), must(a.Create(ctx, login{User: user}))
		check(t, errors.Join(a.Update(ctx, joined, become(user)), a.Update(ctx, passedOn, become(user+"*"))))
		check(t, b.DestroyUser(ctx, user))
		wantGone(t, a, plain, rotated, joined)
		must(a.Get(ctx, passedOn))
		must(b.Get(ctx, must(a.Create(ctx, login{User: user}))))
	},
	"rotating does not outrun DestroyUser": func(t *testing.T, a, b *session.Store[login], user string) {
		for round := range 20 {
			id := must(a.Create(t.Context(), login{User: user}))
			var destroyed atomic.Bool
			var wg sync.WaitGroup
			wg.Go(func() {
				for !destroyed.Load() {
					if next, err := a.Rotate(t.Context(), id); err == nil {
						id = next
					}
				}
			})
			time.Sleep(time.Duration(round) * 50 * time.Microsecond)
			err := b.DestroyUser(t.Context(), user)
			destroyed.Store(true)
			wg.Wait()
			check(t, err)
			wantGone(t, a, id)
		}
	},
}

func keepsPromises(t *testing.T, s *redistest.Server) {
	a, b := instance(s), instance(s)
	for name, promise := range promises {
		t.Run(name, func(t *testing.T) { promise(t, a, b, "{"+name+"}:*") })
	}
}

func TestPromises(t *testing.T) { t.Parallel(); redistest.Each(t, keepsPromises) }

func TestPromisesOnCluster(t *testing.T) { t.Parallel(); keepsPromises(t, redistest.Cluster(t)) }

func TestDestroyUserWithManySessions(t *testing.T) {
	t.Parallel()
	store := instance(redistest.Real(t))
	ids := make([]string, 2500)
	var wg sync.WaitGroup
	for i := range ids {
		wg.Go(func() { ids[i] = must(store.Create(t.Context(), login{User: "bot"})) })
	}
	wg.Wait()
	check(t, store.DestroyUser(t.Context(), "bot"))
	for _, id := range ids {
		wg.Go(func() { wantGone(t, store, id) })
	}
	wg.Wait()
}

func TestUseRenewsIdle(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		store, client := instance(s), s.Client()
		id := must(store.Create(t.Context(), login{User: "ann"}))
		key := sessionKey(t, s)
		for _, use := range []func(){
			func() { must(store.Get(t.Context(), id)) },
			func() { check(t, store.Update(t.Context(), id, visit)) },
		} {
			client.Expire(t.Context(), key, time.Minute)
			use()
			if left := client.TTL(t.Context(), key).Val(); left < 29*time.Minute || left > 30*time.Minute {
				t.Errorf("after use the session lasts %v", left)
			}
		}
		if keys := redistest.KeysWithoutExpiry(t, client); len(keys) > 0 {
			t.Errorf("%q never expire", keys)
		}
	})
}

func TestSessionsEnd(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		idle := logins(s.Kit(), session.Config{Idle: 50 * time.Millisecond})
		id := must(idle.Create(t.Context(), login{}))
		redistest.Eventually(t, "the unused session lapses", func() bool { return s.Client().DBSize(t.Context()).Val() == 0 })
		wantGone(t, idle, id)

		const limit = 500 * time.Millisecond
		busy, start := logins(s.Kit(), session.Config{Max: limit}), time.Now()
		id = must(busy.Create(t.Context(), login{User: "ann"}))
		redistest.Eventually(t, "neither use nor rotation keeps it past Max", func() bool {
			var err error
			id, err = busy.Rotate(t.Context(), id)
			return errors.Is(err, session.ErrNotFound)
		})
		if lasted := time.Since(start); lasted < limit-time.Millisecond {
			t.Errorf("it lasted only %v", lasted)
		}
	})
}

func TestOldAndNewBuildsShareASession(t *testing.T) {
	t.Parallel()
	s, ctx := redistest.Embedded(t), t.Context()
	older, later := instance(s), newerInstance(s)
	id := must(older.Create(ctx, login{User: "ann"}))
	check(t, later.Update(ctx, id, func(n *newer) error { n.Roles = []string{"admin"}; return nil }))
	check(t, older.Update(ctx, id, visit))
	id = must(later.Rotate(ctx, id))
	if got := must(later.Get(ctx, id)); got.User != "ann" || got.Visits != 1 || !slices.Equal(got.Roles, []string{"admin"}) {
		t.Errorf("got %+v", got)
	}
	check(t, older.DestroyUser(ctx, "ann")) // although later knows of no user
	wantGone(t, older, id)
}

func TestStoredFormat(t *testing.T) {
	t.Parallel()
	const (
		id     = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
		digest = "{63c1dd}:q_bF0bZRLhiPHaanLpdPe5i1usYkU_F0jI-asYCAP9s"
	)
	s, ctx := redistest.Embedded(t), t.Context()
	client, store := s.Client(), instance(s)
	client.Set(ctx, "test:~session:Login:"+digest, "1 revision000 99999999999999 ticket00000 a%3Ab\n"+`{"User":"a:b"}`, time.Hour)
	client.Do(ctx, "zadd", "test:~session:Login:user:a%3Ab", 99999999999999, digest+" ticket00000")
	if got, err := store.Get(ctx, id); got.User != "a:b" || err != nil {
		t.Fatalf("Get = %+v, %v", got, err)
	}
	check(t, store.DestroyUser(ctx, "a:b"))
	wantGone(t, store, id)
}

func TestTheIDNeverReachesRedis(t *testing.T) {
	t.Parallel()
	s, ctx := redistest.Embedded(t), t.Context()
	proxy := s.Proxy()
	var mu sync.Mutex
	var sent strings.Builder
	proxy.LoseReplies(func(request []byte) bool { mu.Lock(); defer mu.Unlock(); sent.Write(request); return false })
	store := logins(redistest.Kit(t, redistest.Dial(t, proxy.Addr)), session.Config{})
	first := must(store.Create(ctx, login{User: "ann"}))
	second := must(store.Rotate(ctx, first))
	check(t, errors.Join(store.Update(ctx, second, visit), store.Destroy(ctx, second)))
	mu.Lock()
	defer mu.Unlock()
	if all := sent.String(); !strings.Contains(all, "ann") || strings.Contains(all, first[4:20]) || strings.Contains(all, second[4:20]) {
		t.Errorf("sent %q", all)
	}
}

func TestALostReplyDoesNotUpdateTwice(t *testing.T) {
	t.Parallel()
	s, ctx := redistest.Real(t), t.Context()
	proxy := s.Proxy()
	store := logins(redistest.Kit(t, redistest.Dial(t, proxy.Addr)), session.Config{})
	id := must(store.Create(ctx, login{}))
	check(t, store.Update(ctx, id, visit))
	proxy.LoseReplies(func(request []byte) bool { return strings.Contains(string(request), "Visits") })
	if err := store.Update(ctx, id, visit); !errors.Is(err, rediskit.ErrUnavailable) {
		t.Errorf("Update = %v", err)
	}
	if got := must(instance(s).Get(ctx, id)); got.Visits != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestSessionsEndWhenRedisEvictsTheirUsersList(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		id := must(instance(s).Create(t.Context(), login{User: "ann"}))
		must(instance(s).Get(t.Context(), id))
		s.Client().Del(t.Context(), "test:~session:Login:user:ann")
		wantGone(t, instance(s), id)
	})
}

func TestUnreadableSessionsCountAsMissing(t *testing.T) {
	t.Parallel()
	s, ctx := redistest.Embedded(t), t.Context()
	kit, client := s.Kit(), s.Client()
	store := logins(kit, session.Config{})
	id := must(store.Create(ctx, login{}))
	key := sessionKey(t, s)
	header, _, _ := strings.Cut(client.Get(ctx, key).Val(), "\n")
	junk := []string{"", "junk", "2" + header[1:] + "\n{}", header + "\n{", header + "\n" + `{"Visits":"x"}`}
	for _, stored := range junk {
		client.Set(ctx, key, stored, time.Hour)
		wantGone(t, store, id)
	}
	if n := redistest.Events(kit, "session.unreadable"); n != uint64(len(junk)) {
		t.Errorf("%d events", n)
	}
}

func TestFailedChangesStoreNothing(t *testing.T) {
	t.Parallel()
	store, ctx := instance(redistest.Embedded(t)), t.Context()
	id, huge := must(store.Create(ctx, login{})), strings.Repeat("x", session.MaxSize)
	if _, err := store.Create(ctx, login{User: huge}); !errors.Is(err, session.ErrTooLarge) {
		t.Errorf("Create = %v", err)
	}
	if err := store.Update(ctx, id, become(huge)); !errors.Is(err, session.ErrTooLarge) {
		t.Errorf("Update = %v", err)
	}
	if err := store.Update(ctx, id, func(l *login) error { l.Visits++; return context.Canceled }); !errors.Is(err, context.Canceled) {
		t.Errorf("Update = %v", err)
	}
	if got := must(store.Get(ctx, id)); got != (login{}) {
		t.Errorf("got %+v", got)
	}
}

func TestRoundTrips(t *testing.T) {
	t.Parallel()
	client, ctx := redistest.Embedded(t).Client(), t.Context()
	trips := redistest.CountTrips(client)
	store := logins(redistest.Kit(t, client), session.Config{})
	id := must(store.Create(ctx, login{User: "ann"}))
	check(t, store.Update(ctx, id, visit)) // loads the scripts
	for name, c := range map[string]struct {
		want int64
		call func()
	}{
		"Create":       {1, func() { must(store.Create(ctx, login{User: "ann"})) }},
		"Get":          {1, func() { must(store.Get(ctx, id)) }},
		"Update":       {2, func() { check(t, store.Update(ctx, id, visit)) }},
		"empty Update": {1, func() { check(t, store.Update(ctx, id, become("ann"))) }},
		"malformed id": {0, func() { wantGone(t, store, "", "*", id+"A", id[1:]+"{") }},
	} {
		trips.Store(0)
		if c.call(); trips.Load() != c.want {
			t.Errorf("%s took %d round trips, want %d", name, trips.Load(), c.want)
		}
	}
}

func TestBadConfig(t *testing.T) {
	t.Parallel()
	kit := redistest.Embedded(t).Kit()
	for want, cfg := range map[string]session.Config{
		"at least 1ms":      {Idle: -time.Second},
		"longer than Max":   {Idle: time.Hour, Max: time.Minute},
		"name a cookie":     {Cookie: "a;b"},
		"cookie domain":     {Domain: "example.com:443"},
		"refuse a domain":   {Cookie: "__Host-id", Domain: "example.com"},
		"unless it is Secu": {Cookie: "__Secure-id", Insecure: true},
	} {
		if _, err := session.New(kit, "Login", cfg, session.Schema[login]{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v", cfg, err)
		}
	}
}
