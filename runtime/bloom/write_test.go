package bloom_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/bloom"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

const short = 400 * time.Millisecond

// hasty returns a filter whose intents lapse, and whose logs forget, after a short time.
func hasty(t *testing.T, kit *rediskit.Kit) *bloom.Filter[int] {
	f := filter(t, kit, roomy)
	f.SetTiming(10*time.Millisecond, 4*short, short)
	return f
}

func TestAReaderWaitsForAnOpenIntent(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, server *redistest.Server) {
		writer, reader := built(t, server.Kit(), 1), filter(t, server.Kit(), roomy)
		reader.SetTiming(time.Minute, time.Minute, time.Minute)
		committed, other := make(chan bool, 1), make(chan bool, 1)
		must(t, writeUnknown(t.Context(), writer, func(ctx context.Context) ([]int, error) {
			go func() { committed <- reader.Absent(ctx, 7) }()
			go func() { other <- reader.Absent(ctx, 8) }()
			time.Sleep(50 * time.Millisecond)
			return []int{7}, nil
		}))
		if redistest.Receive(t, committed) || !redistest.Receive(t, other) {
			t.Error("want only the written key let through")
		}
	})
}

func TestAFailedWriteLeavesTheFilterOn(t *testing.T) {
	t.Parallel()
	f, duplicate := built(t, redistest.Embedded(t).Kit(), 1), errors.New("duplicate key")
	if err := writeUnknown(t.Context(), f, func(context.Context) ([]int, error) { return nil, duplicate }); !errors.Is(err, duplicate) {
		t.Fatal(err)
	}
	expectAbsent(t, f, 7, true)
}

func TestAnErrorInPlaceOfAResultHidesNoRow(t *testing.T) {
	t.Parallel()
	invalid := errors.New("the name is empty")
	for failure, mayHaveWritten := range map[error]bool{
		errors.New("the row is saved, but no mail was sent"):                true,
		fmt.Errorf("reading the new row from a replica: %w", sql.ErrNoRows): true,
		errors.New("record not found"):                                      true,
		errors.New("duplicated key not allowed"):                            false,
		invalid:                                                             false,
	} {
		f := built(t, redistest.Embedded(t).Kit(), 1)
		_, err := bloom.WriteResult(t.Context(), f, func(err error) bool { return errors.Is(err, invalid) }, slices.Clone,
			func(context.Context) ([]int, error) { return nil, failure })
		if !errors.Is(err, failure) {
			t.Fatal(err)
		}
		expectAbsent(t, f, 7, !mayHaveWritten)
	}
}

func TestChildDiesAfterItsCommit(t *testing.T) {
	f := filter(t, redistest.Kit(t, redistest.Dial(t, redistest.ChildArg(t))), roomy)
	must(t, writeUnknown(t.Context(), f, func(context.Context) ([]int, error) {
		fmt.Println("committed")
		select {}
	}))
}

func TestALapsedIntentTurnsTheFilterOffUntilARebuild(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]func(*testing.T, *redistest.Server, *bloom.Filter[int]){
		"killed": func(t *testing.T, server *redistest.Server, _ *bloom.Filter[int]) {
			child := redistest.Spawn(t, "TestChildDiesAfterItsCommit", server.Addr)
			child.Await("committed")
			child.Kill()
		},
		"timed out": func(t *testing.T, _ *redistest.Server, f *bloom.Filter[int]) {
			_ = writeUnknown(t.Context(), f, func(context.Context) ([]int, error) { return nil, context.DeadlineExceeded })
		},
		"panicked": func(t *testing.T, _ *redistest.Server, f *bloom.Filter[int]) {
			defer func() { _ = recover() }()
			_ = writeUnknown(t.Context(), f, func(context.Context) ([]int, error) { panic("after the commit") })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := redistest.Real(t)
			kit := server.Kit()
			f := hasty(t, kit)
			must(t, f.Rebuild(t.Context(), below(1)))
			run(t, server, f)
			// The row may still be on its way, so a rebuild this early must not end the intent.
			must(t, filter(t, kit, roomy).Rebuild(t.Context(), below(1)))
			redistest.Eventually(t, "the intent lapses", func() bool {
				expectAbsent(t, f, 7, false)
				return redistest.Events(kit, "bloom.off") > 0
			})
			must(t, f.Rebuild(t.Context(), below(8)))
			expectAbsent(t, f, 7, false)
			expectAbsent(t, f, 8, true)
		})
	}
}

func TestASlowWriteOutlivesARebuild(t *testing.T) {
	t.Parallel()
	rebuildAfter := func(t *testing.T, f *bloom.Filter[int], wait time.Duration) {
		time.Sleep(wait)
		must(t, f.Rebuild(t.Context(), below(1)))
		expectAbsent(t, f, 7, false)
	}
	const long = 5 * short
	for name, run := range map[string]func(*testing.T, *bloom.Filter[int]) error{
		"known": func(t *testing.T, f *bloom.Filter[int]) error {
			return write(t.Context(), f, []int{7}, func(context.Context) error { rebuildAfter(t, f, long); return nil })
		},
		"unknown": func(t *testing.T, f *bloom.Filter[int]) error {
			return writeUnknown(t.Context(), f, func(context.Context) ([]int, error) { rebuildAfter(t, f, 2*long); return []int{7}, nil })
		},
		"in a transaction": func(t *testing.T, f *bloom.Filter[int]) error {
			return rediskit.Transaction(t.Context(), func(ctx context.Context) error {
				defer rebuildAfter(t, f, long)
				return writeUnknown(ctx, f, func(context.Context) ([]int, error) { return []int{7}, nil })
			})
		},
		"in a transaction with no end in sight": func(t *testing.T, f *bloom.Filter[int]) error {
			defer rebuildAfter(t, f, 0)
			return write(rediskit.InTransaction(t.Context()), f, []int{7}, succeed)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := filter(t, redistest.Real(t).Kit(), roomy)
			f.SetTiming(0, 8*short, 4*short)
			must(t, f.Rebuild(t.Context(), below(1)))
			must(t, run(t, f))
			expectAbsent(t, f, 7, false)
			expectAbsent(t, f, 8, true)
		})
	}
}

func TestAnAddThatMissesRedisIsMadeLater(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	proxy := server.Proxy()
	writer, reader := built(t, redistest.Kit(t, redistest.Dial(t, proxy.Addr)), 1), filter(t, server.Kit(), roomy)
	must(t, writeUnknown(t.Context(), writer, func(context.Context) ([]int, error) {
		proxy.Refuse(true)
		return []int{7}, nil
	}))
	expectAbsent(t, reader, 7, false)
	proxy.Refuse(false)
	redistest.Eventually(t, "the intent closes", func() bool { return reader.Absent(t.Context(), 8) })
	expectAbsent(t, reader, 7, false)
}
