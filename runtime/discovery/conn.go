package discovery

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

const (
	// redialPause is how long an instance that could not be reached is passed over.
	redialPause = time.Second
	// retired is added to a Conn's count of users when its instance has left.
	retired = 1 << 62
)

var (
	eventDial  = hub.Event{Kind: "discovery.dial", Level: slog.LevelWarn, Message: "an instance could not be reached"}
	eventClose = hub.Event{Kind: "discovery.close", Level: slog.LevelWarn, Message: "a client could not be closed"}
)

// Conn is a pool's client of one instance, lent until Release.
type Conn[C any] struct {
	// Client is what the pool's dial function returned.
	Client C

	pool     *Pool[C]
	instance Instance
	users    atomic.Int64
	dialed   atomic.Bool
	shunned  atomic.Int64 // until this hub.Uptime; zero if it is not

	mu      sync.Mutex
	dialing *attempt
}

// Release returns the client to the pool. Call it once for each pick.
func (c *Conn[C]) Release() {
	if c.users.Add(-1) == retired {
		c.closeLater()
	}
}

// Check returns err, the outcome of a call made with ctx on the client. If it
// says that no connection could be made, the instance is passed over for a
// second, since one that was killed stays listed until its lease ends.
func (c *Conn[C]) Check(ctx context.Context, err error) error {
	if err != nil && unreachable(ctx, err) {
		c.shun(err)
	}
	return err
}

func unreachable(ctx context.Context, err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial" && ctx.Err() == nil
}

func (c *Conn[C]) acquire() bool {
	for {
		users := c.users.Load()
		if users >= retired {
			return false
		}
		if c.users.CompareAndSwap(users, users+1) {
			return true
		}
	}
}

// retire closes the client once the calls that use it have ended.
func (c *Conn[C]) retire() {
	if c.users.Add(retired) == retired {
		c.closeLater()
	}
}

// closeLater keeps a slow Close from holding up a call or the list.
func (c *Conn[C]) closeLater() {
	if !c.dialed.Load() {
		return
	}
	c.pool.closing.RLock()
	go func() {
		defer c.pool.closing.RUnlock()
		if err := call.Contain(func() error { return closeClient(c.Client) }); err != nil {
			c.pool.hub.Report(eventClose, c.instance.Service, err)
		}
	}()
}

func closeClient(client any) error {
	switch c := client.(type) {
	case io.Closer:
		return c.Close()
	case interface{ Close(context.Context) error }:
		return c.Close(context.Background())
	case interface{ Close() }:
		c.Close()
	}
	return nil
}

// connect waits for the one dial that concurrent callers share. The caller has acquired c.
func (c *Conn[C]) connect(ctx context.Context) error {
	c.mu.Lock()
	if c.dialed.Load() {
		c.mu.Unlock()
		return nil
	}
	if c.dialing == nil {
		c.dialing = &attempt{done: make(chan struct{})}
		c.users.Add(1) // so that a client which arrives after its instance left is still closed
		go c.dial(c.dialing)
	}
	dialing := c.dialing
	c.mu.Unlock()
	select {
	case <-dialing.done:
		return dialing.err
	case <-ctx.Done():
		c.shunIfDialing()
		return ctx.Err()
	}
}

func (c *Conn[C]) dial(result *attempt) {
	defer close(result.done)
	defer c.Release()
	instance := c.instance
	instance.Metadata = maps.Clone(instance.Metadata)
	err := call.Contain(func() (err error) {
		if c.Client, err = c.pool.dial(instance); err == nil && rediskit.IsNil(c.Client) {
			return errors.New("the dial function returned nil")
		}
		return err
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dialing = nil
	if err != nil {
		result.err = fmt.Errorf("discovery: cannot dial %s at %s: %w", instance.Service, instance.Addr, err)
		c.shun(result.err)
		return
	}
	c.shunned.Store(0)
	c.dialed.Store(true)
}

// shunIfDialing spares the next callers a dial that has outlasted one caller already.
func (c *Conn[C]) shunIfDialing() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dialing != nil {
		c.shunned.Store(int64(hub.Uptime() + redialPause))
	}
}

func (c *Conn[C]) shun(cause error) {
	c.shunned.Store(int64(hub.Uptime() + redialPause))
	c.pool.hub.Report(eventDial, c.instance.Service, cause)
}

func (c *Conn[C]) isShunned() bool {
	until := c.shunned.Load()
	if until == 0 {
		return false
	}
	if int64(hub.Uptime()) < until {
		return true
	}
	c.shunned.CompareAndSwap(until, 0)
	return false
}
