package main

import (
	"context"
	"crypto/rand"
	"encoding/gob"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"

	"github.com/alexedwards/scs/goredisstore"
	"github.com/alexedwards/scs/v2"
	"github.com/redis/go-redis/v9"
)

// Login is a session that holds the small value, and the large one in Contacts.
//
//redis:session idle=30m max=24h user=User.ID
type Login struct {
	User     User
	Visits   int
	Contacts []User `json:",omitempty"`
}

const (
	sessionIdle       = 30 * time.Minute
	sessionMax        = 24 * time.Hour
	sessionsPerWorker = 16
)

var errWrongSession = errors.New("the session holds another value")

func init() {
	gob.Register(Login{})
	register(
		row{work: "Session: get, small", targets: byHand, sides: sessionSides(getLogin, nil)},
		row{work: "Session: get, large", targets: byHand, sides: sessionSides(getLogin, large(1))},
		row{work: "Session: update", targets: byHand, sides: sessionSides(updateLogin, nil)},
		row{work: "Session: create", targets: byHand, sides: sessionSides(createLogin, nil)},
		row{work: "Session: read, as middleware", targets: byHand, sides: sessionMiddlewareSides(false)},
		row{work: "Session: write, as middleware", targets: byHand, sides: sessionMiddlewareSides(true)},
	)
}

type loginStore interface {
	Create(context.Context, Login) (string, error)
	Get(context.Context, string) (Login, error)
	Update(context.Context, string, func(*Login) error) error
}

// seeded is a session that exists when the timing starts.
type seeded struct {
	id    string
	login Login
}

func getLogin(ctx context.Context, store loginStore, s *seeded, _ int) error {
	login, err := store.Get(ctx, s.id)
	if err == nil && login.User.ID != s.login.User.ID {
		return errWrongSession
	}
	return err
}

func updateLogin(ctx context.Context, store loginStore, s *seeded, _ int) error {
	return store.Update(ctx, s.id, s.countVisit)
}

// countVisit also checks that the previous visit was stored.
func (s *seeded) countVisit(login *Login) error {
	if login.Visits != s.login.Visits {
		return errWrongSession
	}
	login.Visits++
	s.login.Visits++
	return nil
}

// createLogin gives each user four sessions.
func createLogin(ctx context.Context, store loginStore, s *seeded, n int) error {
	login := s.login
	login.User.ID += int64(n/sessionsPerWorker/4) << 20
	_, err := store.Create(ctx, login)
	return err
}

// seed creates each worker's own sessions, and returns a function that goes round them.
func seed(e *env, contacts []User, create func(context.Context, Login) (string, error)) func(worker, n int) *seeded {
	sessions := make([]seeded, e.goroutines*sessionsPerWorker)
	for i := range sessions {
		login := Login{User: *small(int64(i + 1)), Contacts: contacts}
		sessions[i] = seeded{must(create(ctx, login)), login}
	}
	return func(worker, n int) *seeded { return &sessions[worker*sessionsPerWorker+n%sessionsPerWorker] }
}

func sessionSides(work func(context.Context, loginStore, *seeded, int) error, contacts []User) func(*env) []side {
	return func(e *env) []side {
		with := func(name string, store loginStore) side {
			session := seed(e, contacts, store.Create)
			return side{name, func(ctx context.Context, worker, n int) error { return work(ctx, store, session(worker, n), n) }}
		}
		return []side{with("rediskit", must(NewRedisLogin(e.kit()))), with("go-redis", loginsByHand{e.goRedis()})}
	}
}

// loginsByHand sends the same commands in the same round trips. It hashes no id and keeps no unknown field.
type loginsByHand struct{ client redis.UniversalClient }

var swapByHand = redis.NewScript(`
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return false end
return redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])`)

func (s loginsByHand) Create(ctx context.Context, login Login) (string, error) {
	id, list, now := "session:"+rand.Text(), "user:"+strconv.FormatInt(login.User.ID, 10), time.Now()
	pipe := s.client.Pipeline()
	pipe.Set(ctx, id, must(json.Marshal(login)), sessionIdle)
	pipe.ZAdd(ctx, list, redis.Z{Score: float64(now.Add(sessionMax).UnixMilli()), Member: id})
	pipe.ZRemRangeByScore(ctx, list, "-inf", strconv.FormatInt(now.UnixMilli(), 10))
	pipe.Expire(ctx, list, sessionMax)
	_, err := pipe.Exec(ctx)
	return id, err
}

func (s loginsByHand) read(ctx context.Context, id string) (stored []byte, login Login, err error) {
	if stored, err = s.client.GetEx(ctx, id, sessionIdle).Bytes(); err == nil {
		err = json.Unmarshal(stored, &login)
	}
	return stored, login, err
}

func (s loginsByHand) Get(ctx context.Context, id string) (Login, error) {
	_, login, err := s.read(ctx, id)
	return login, err
}

func (s loginsByHand) Update(ctx context.Context, id string, change func(*Login) error) error {
	stored, login, err := s.read(ctx, id)
	if err == nil {
		err = change(&login)
	}
	if err != nil {
		return err
	}
	return swapByHand.Run(ctx, s.client, []string{id}, stored, must(json.Marshal(login)), sessionIdle.Milliseconds()).Err()
}

// webSessions is what a handler needs of either library.
type webSessions struct {
	name       string
	middleware func(http.Handler) http.Handler
	create     func(context.Context, Login) (string, error)
	current    func(context.Context) (Login, error)
	save       func(context.Context, func(*Login) error) error
}

func sessionMiddlewareSides(write bool) func(*env) []side {
	return func(e *env) []side {
		logins := must(NewRedisLogin(e.kit(), func(c *RedisLoginConfig) { c.Session.Cookie = "session" }))
		sides := []side{webSessions{"rediskit", logins.Middleware, logins.Create, logins.Current, logins.Save}.side(e, write)}
		if client, ok := e.goRedis().(*redis.Client); ok { // scs's store takes no Cluster
			return append(sides, scsSessions(client).side(e, write))
		}
		return sides
	}
}

func scsSessions(client *redis.Client) webSessions {
	manager := scs.New()
	manager.Store, manager.IdleTimeout, manager.Lifetime = goredisstore.New(client), sessionIdle, sessionMax
	current := func(ctx context.Context) (Login, error) {
		login, _ := manager.Get(ctx, "login").(Login)
		return login, nil
	}
	return webSessions{
		name: "scs", middleware: manager.LoadAndSave, current: current,
		create: func(ctx context.Context, login Login) (string, error) {
			ctx = must(manager.Load(ctx, ""))
			manager.Put(ctx, "login", login)
			id, _, err := manager.Commit(ctx)
			return id, err
		},
		save: func(ctx context.Context, change func(*Login) error) error {
			login := must(current(ctx))
			err := change(&login)
			manager.Put(ctx, "login", login)
			return err
		},
	}
}

func (web webSessions) side(e *env, write bool) side {
	session := seed(e, nil, web.create)
	return side{web.name, func(ctx context.Context, worker, n int) (err error) {
		s := session(worker, n)
		handler := web.middleware(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if write {
				err = web.save(r.Context(), s.countVisit)
			} else if login, failure := web.current(r.Context()); login.User.ID != s.login.User.ID {
				err = errors.Join(errWrongSession, failure)
			}
		}))
		request := &http.Request{Header: http.Header{"Cookie": {"session=" + s.id}}}
		handler.ServeHTTP(httptest.NewRecorder(), request.WithContext(ctx))
		return err
	}}
}
