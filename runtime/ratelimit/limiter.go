// Package ratelimit limits calls across all instances of a service, on Redis's clock.
package ratelimit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// Limiter hands out permits. It is safe for concurrent use.
type Limiter struct {
	hub  *hub.Hub
	name string
	rate Rate
}

// New returns a limiter without waiting for Redis.
func New(kit *rediskit.Kit, name string, cfg Config) (*Limiter, error) {
	if kit == nil {
		return nil, errors.New("ratelimit: the Kit is nil")
	}
	cfg = cfg.withDefaults()
	if err := cfg.check(); err != nil {
		return nil, fmt.Errorf("ratelimit: %s: %w", name, err)
	}
	if cfg != (Config{Rate: cfg.Rate}) {
		return nil, fmt.Errorf("ratelimit: %s: only the rate can be set so far", name)
	}
	return &Limiter{hub: (*hub.Hub)(kit), name: name, rate: cfg.Rate}, nil
}

var logScript = hub.NewScript(`
local time = redis.call('TIME')
local now, period = time[1] * 1000 + math.floor(time[2] / 1000), tonumber(ARGV[2])
local oldest = tonumber(redis.call('LINDEX', KEYS[1], ARGV[1] - 1))
if oldest and oldest + period >= now then return oldest + period - now + 1 end
redis.call('LPUSH', KEYS[1], string.format('%d', now))
redis.call('LTRIM', KEYS[1], 0, ARGV[1] - 1)
redis.call('PEXPIRE', KEYS[1], period + 1)
return 0`)

// Take takes one permit from the budget of the caller named by.
func (l *Limiter) Take(ctx context.Context, by string) error {
	k := key.String(append(key.String([]byte(l.hub.Prefix()+"~limit:"), l.name), ':'), by)
	reply, err := l.hub.Do(ctx, logScript.Command([]string{string(k)}, l.rate.Count, l.rate.Per.Milliseconds()))
	if retry, _ := reply.Value.(int64); retry > 0 {
		return &Error{RetryAfter: time.Duration(retry) * time.Millisecond, limiter: l}
	}
	return err
}
