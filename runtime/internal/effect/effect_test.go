package effect

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func runnerOf(kit *rediskit.Kit) *Runner { return Of((*hub.Hub)(kit)) }

func (r *Runner) push(ctx context.Context, key, value string) {
	r.Run(ctx, r.Command("Push", key, []string{"rpush", key, value}))
}

func (r *Runner) idle() bool { return r.backlog.writes.Load() == 0 }

func TestLostRepliesNeitherRepeatNorReorder(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		proxy := s.Proxy()
		kit := redistest.Kit(t, redistest.Dial(t, proxy.Addr))
		r := runnerOf(kit)
		var sent atomic.Int64
		proxy.LoseReplies(func(request []byte) bool {
			return bytes.Contains(request, []byte("rpush")) && sent.Add(1)%20 < 6
		})
		var want []string
		for i := range 30 {
			want = append(want, strconv.Itoa(i))
			r.push(t.Context(), "list", want[i])
		}
		redistest.Eventually(t, "the backlog is empty", r.idle)
		client := s.Client()
		if got := client.LRange(t.Context(), "list", 0, -1).Val(); !slices.Equal(got, want) {
			t.Errorf("the list is %v", got)
		}
		if redistest.Events(kit, "effect.retry") == 0 || redistest.Events(kit, "effect.dropped") != 0 {
			t.Errorf("events: %v", kit.Events())
		}
		if keys := redistest.KeysWithoutExpiry(t, client); len(keys) != 1 || client.DBSize(t.Context()).Val() != 2 {
			t.Errorf("want the list and one receipt that expires; for ever: %v", keys)
		}
	})
}

func TestWaitsForTheTransaction(t *testing.T) {
	t.Parallel()
	s := redistest.Embedded(t)
	r, client := runnerOf(s.Kit()), s.Client()
	for _, outcome := range []error{errors.New("rolled back"), nil} {
		_ = rediskit.Transaction(t.Context(), func(ctx context.Context) error {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			r.push(ctx, "list", strconv.FormatBool(outcome == nil))
			if client.Exists(ctx, "list").Val() != 0 {
				t.Error("written before the commit")
			}
			return outcome
		})
	}
	if got := client.LRange(t.Context(), "list", 0, -1).Val(); !slices.Equal(got, []string{"true"}) {
		t.Errorf("the list is %v", got)
	}
}

func TestCloseDrainsAWriteWhoseCallerHasLeft(t *testing.T) {
	t.Parallel()
	s := redistest.Embedded(t)
	kit := s.Kit()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	runnerOf(kit).push(ctx, "list", "a")
	if err := kit.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	if n := s.Client().LLen(t.Context(), "list").Val(); n != 1 {
		t.Errorf("the list has %d elements", n)
	}
}

func TestWhatCannotSucceedIsReported(t *testing.T) {
	t.Parallel()
	s := redistest.Embedded(t)
	kit := s.Kit()
	r := runnerOf(kit)
	s.Client().Set(t.Context(), "text", "x", 0)
	r.push(t.Context(), "text", "a")
	r.Run(t.Context(), Write{Subject: "Push", Err: errors.New("bad value")})
	if n := redistest.Events(kit, "effect.dropped"); n != 2 || !r.idle() {
		t.Errorf("%d dropped, idle %v", n, r.idle())
	}
}

func TestBacklogIsBounded(t *testing.T) {
	t.Parallel()
	failing := func(size int) Write {
		return Write{Subject: "Fail", Size: size, Send: func(context.Context) error { return hub.ErrDown }}
	}
	for name, c := range map[string]struct{ size, fit int }{"writes": {1, maxWrites}, "bytes": {1 << 20, maxBytes >> 20}} {
		kit := redistest.Embedded(t).Kit()
		for range c.fit + 3 {
			runnerOf(kit).Run(t.Context(), failing(c.size))
		}
		if n := redistest.Events(kit, "effect.dropped"); n != 3 {
			t.Errorf("%s: %d dropped", name, n)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		if err := kit.Close(ctx); !errors.Is(err, rediskit.ErrUnavailable) {
			t.Errorf("%s: Close returned %v", name, err)
		}
		cancel()
	}

	kit := redistest.Embedded(t).Kit()
	runnerOf(kit).backlog.maxAge = time.Millisecond
	runnerOf(kit).Run(t.Context(), failing(1))
	redistest.Eventually(t, "an old write is given up", func() bool { return redistest.Events(kit, "effect.dropped") == 1 })
}
