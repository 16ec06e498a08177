// Package session keeps typed sessions in Redis, where every service of a
// namespace can use them, and ties them to a cookie with net/http middleware.
//
// The directive //redis:session generates the call of [New] for a struct.
package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// MaxSize is the most JSON that a session may hold, in bytes.
const MaxSize = 1 << 20

var (
	// ErrNotFound means that there is no such session: it never existed, has
	// expired, was destroyed or rotated, or cannot be read.
	ErrNotFound = call.NewMistake("session: not found")
	// ErrTooLarge means that a value's JSON exceeds MaxSize. Nothing was stored.
	ErrTooLarge = errors.New("session: the value is larger than 1 MiB")
)

// Store holds sessions whose value is a T. It is safe for concurrent use.
type Store[T any] struct {
	records *records
	schema  Schema[T]
	cfg     Config
}

// New returns a store without waiting for Redis. Stores with one name in one
// namespace share their sessions, even if their types differ.
func New[T any](kit *rediskit.Kit, name string, cfg Config, schema Schema[T]) (*Store[T], error) {
	h := (*hub.Hub)(kit)
	if err := hub.CheckNamed(h, "session", name); err != nil {
		return nil, err
	}
	cfg.Max = cmp.Or(cfg.Max, max(defaultMax, cfg.Idle))
	cfg.Idle = cmp.Or(cfg.Idle, min(defaultIdle, cfg.Max))
	cfg.Cookie = cmp.Or(cfg.Cookie, defaultCookie(h.Prefix(), name))
	if err := cfg.check(); err != nil {
		return nil, fmt.Errorf("session: %s: %w", name, err)
	}
	return &Store[T]{records: newRecords(h, name, cfg), schema: schema, cfg: cfg}, nil
}

// Create stores a new session and returns its id, which is a secret.
func (s *Store[T]) Create(ctx context.Context, value T) (string, error) {
	r, err := s.create(ctx, &value)
	return r.id, err
}

// Get returns a session's value and renews its idle time.
func (s *Store[T]) Get(ctx context.Context, id string) (T, error) {
	return s.valueOf(s.records.load(ctx, id))
}

// Update stores what change makes of a session's value, unless it returns an
// error. If another write comes first, change is called again with the newer
// value. For the session of ctx's request, Update acts as [Store.Save].
func (s *Store[T]) Update(ctx context.Context, id string, change func(*T) error) error {
	if v := s.visitWith(ctx, id); v != nil {
		return s.Save(ctx, change)
	}
	_, err := s.records.rewrite(ctx, id, func(r *record) error { return s.edit(r, change, false) })
	return err
}

// Rotate gives a session a new id and ends the old one. Of concurrent calls one
// succeeds. For the session of ctx's request it also sets the cookie.
func (s *Store[T]) Rotate(ctx context.Context, id string) (string, error) {
	v := s.visitWith(ctx, id)
	if v != nil && !v.canSetCookie() {
		return "", ErrTooLate
	}
	rotated, err := s.records.rewrite(ctx, id, func(r *record) error {
		s.records.rename(r, successor(id))
		return nil
	})
	if err == nil && v != nil {
		err = v.adopt(rotated)
	}
	return rotated.id, err
}

// Destroy ends a session. It is no error if there is none. For the session of
// ctx's request it also removes the cookie.
func (s *Store[T]) Destroy(ctx context.Context, id string) error {
	if err := s.records.destroy(ctx, id); err != nil {
		return err
	}
	if v := s.visitWith(ctx, id); v != nil {
		v.end()
	}
	return nil
}

// DestroyUser ends all of a user's sessions. After an error it can be called again.
func (s *Store[T]) DestroyUser(ctx context.Context, user string) error {
	if user == "" {
		return errors.New("session: DestroyUser needs a user, and the zero value stands for nobody")
	}
	owner := ownerOf(user)
	if err := s.records.destroyOwner(ctx, owner); err != nil {
		return err
	}
	if v := s.visit(ctx); v != nil && v.current().owner == owner {
		v.end()
	}
	return nil
}

func (s *Store[T]) create(ctx context.Context, value *T) (record, error) {
	body, err := s.encode(value)
	if err != nil {
		return record{}, err
	}
	return s.records.create(ctx, s.owner(value), body)
}

// edit applies change to r's value. With handOver, a
// session that passes from one user to another keeps no field that T lacks,
// since those may be the first user's rights.
func (s *Store[T]) edit(r *record, change func(*T) error, handOver bool) error {
	value, err := s.decode(r.body)
	if err != nil {
		return err
	}
	before, err := s.encode(value)
	if err != nil {
		return err
	}
	was := s.owner(value)
	if err := change(value); err != nil {
		return err
	}
	after, err := s.encode(value)
	if err != nil {
		return err
	}
	is := s.owner(value)
	if handOver && was != "" && is != was {
		r.body = after
	} else if r.body = merge(r.body, before, after); len(r.body) > MaxSize {
		return ErrTooLarge
	}
	// A service that does not know the user must leave the session in its list.
	if is != was || r.owner == "" {
		r.owner = is
	}
	return nil
}

func (s *Store[T]) owner(value *T) string {
	if s.schema.User == nil {
		return ""
	}
	return ownerOf(s.schema.User(value))
}

func (s *Store[T]) encode(value *T) (string, error) {
	if s.schema.Omit != nil {
		value = new(*value)
		s.schema.Omit(value)
	}
	body, err := json.Marshal(value)
	if err != nil {
		return "", fmt.Errorf("session: cannot store the %s: %w", s.records.name, err)
	}
	if len(body) > MaxSize {
		return "", ErrTooLarge
	}
	return string(body), nil
}

func (s *Store[T]) decode(body string) (*T, error) {
	value := new(T)
	if err := json.Unmarshal([]byte(body), value); err != nil {
		return nil, s.records.unreadable(err)
	}
	return value, nil
}

// valueOf decodes the outcome of a load.
func (s *Store[T]) valueOf(r record, err error) (T, error) {
	var value *T
	if err == nil {
		value, err = s.decode(r.body)
	}
	if err != nil {
		var zero T
		return zero, err
	}
	return *value, nil
}
