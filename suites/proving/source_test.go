//go:build unix

package proving

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

var errBankDown = errors.New("the bank is down")

// writeFile replaces a file in one step, for other processes to read.
func writeFile[T any](path string, value T) {
	fresh := fmt.Sprint(path, ".", os.Getpid())
	must(0, errors.Join(os.WriteFile(fresh, must(json.Marshal(value)), 0o600), os.Rename(fresh, path)))
}

// readFile returns what writeFile wrote, or zero.
func readFile[T any](path string) (value T) {
	if text, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		must(0, json.Unmarshal(must(text, err), &value))
	}
	return value
}

// table is a part of the source. A missing row reads as zero.
type table struct {
	files string // if set, each row is a file whose path starts with this

	mu    sync.Mutex
	rows  map[int64]int64
	loads int
}

func (t *table) file(id int64) string { return fmt.Sprint(t.files, id) }

func (t *table) get(id int64) (int64, error) {
	t.mu.Lock()
	t.loads++
	t.mu.Unlock()
	return t.peek(id), nil
}

// peek is a get that is not counted as a load.
func (t *table) peek(id int64) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.files != "" {
		return readFile[int64](t.file(id))
	}
	return t.rows[id]
}

func (t *table) set(id, value int64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.files != "":
		writeFile(t.file(id), value)
	case t.rows == nil:
		t.rows = map[int64]int64{id: value}
	default:
		t.rows[id] = value
	}
	return nil
}

func (t *table) erase(_ context.Context, id int64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.files != "" {
		return os.RemoveAll(t.file(id))
	}
	delete(t.rows, id)
	return nil
}

func (t *table) loaded() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.loads
}

func (t *table) ids(yield func(int64, error) bool) {
	t.mu.Lock()
	ids := slices.Collect(maps.Keys(t.rows))
	t.mu.Unlock()
	for _, id := range ids {
		if !yield(id, nil) {
			return
		}
	}
}

// source is what the instances wrap. It never fails unless it is asked to.
type source struct{ tagged, local, through, ahead, batched, behind, guarded, charges table }

// keepIn moves the tables that processes share to a directory.
func (s *source) keepIn(dir string) {
	for i, t := range []*table{&s.tagged, &s.local, &s.through, &s.ahead, &s.batched, &s.charges} {
		t.files = filepath.Join(dir, fmt.Sprintf("table%d.", i))
	}
}

func (s *source) Tagged(_ context.Context, id int64) (int64, error)  { return s.tagged.get(id) }
func (s *source) Local(_ context.Context, id int64) (int64, error)   { return s.local.get(id) }
func (s *source) Through(_ context.Context, id int64) (int64, error) { return s.through.get(id) }
func (s *source) Ahead(_ context.Context, id int64) (int64, error)   { return s.ahead.get(id) }
func (s *source) One(_ context.Context, id int64) (int64, error)     { return s.batched.get(id) }
func (s *source) Behind(_ context.Context, id int64) (int64, error)  { return s.behind.get(id) }
func (s *source) SetTagged(_ context.Context, id, v int64) error     { return s.tagged.set(id, v) }
func (s *source) SetLocal(_ context.Context, id, v int64) error      { return s.local.set(id, v) }
func (s *source) SetThrough(_ context.Context, id, v int64) error    { return s.through.set(id, v) }
func (s *source) SetAhead(_ context.Context, id, v int64) error      { return s.ahead.set(id, v) }
func (s *source) SetOne(_ context.Context, id, v int64) error        { return s.batched.set(id, v) }
func (s *source) SetBehind(_ context.Context, id, v int64) error     { return s.behind.set(id, v) }
func (s *source) Create(_ context.Context, id int64) (int64, error)  { return id, s.guarded.set(id, 1) }
func (s *source) Quote(context.Context) (int64, error)               { return 0, errBankDown }
func (s *source) Audited(context.Context, int64) error               { return nil }

func (s *source) Many(_ context.Context, ids []int64) (map[int64]int64, error) {
	rows := map[int64]int64{}
	for _, id := range ids {
		rows[id], _ = s.batched.get(id)
	}
	return rows, nil
}

func (s *source) Guarded(_ context.Context, id int64) (int64, error) {
	if row, _ := s.guarded.get(id); row != 0 {
		return row, nil
	}
	return 0, ErrNotFound
}

func (s *source) Call(_ context.Context, _ string, fail bool) error {
	if fail {
		return errBankDown
	}
	return nil
}

func (s *source) Charge(_ context.Context, _ string, id int64) (int64, error) {
	return id, s.charges.set(id, s.charges.peek(id)+1)
}

type unlimited struct{}

func (unlimited) Sliding(context.Context) error { return nil }
func (unlimited) Log(context.Context) error     { return nil }
func (unlimited) Fixed(context.Context) error   { return nil }
func (unlimited) Token(context.Context) error   { return nil }
func (unlimited) Leaky(context.Context) error   { return nil }
func (unlimited) Leased(context.Context) error  { return nil }
func (unlimited) Deny(context.Context) error    { return nil }
func (unlimited) Allow(context.Context) error   { return nil }

type peer string

func (p peer) Who(context.Context) (string, error) { return string(p), nil }
