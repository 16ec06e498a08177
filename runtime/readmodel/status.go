package readmodel

import (
	"context"
	"encoding/json"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// Status is the state of a model's feed, whichever instance runs it.
type Status struct {
	// Running says that an instance leads the feed.
	Running bool
	// Ready says that the feed has filled the model for this build's columns and
	// indexes, and is not rebuilding it.
	Ready bool
	// Lag is how long the last transaction or sync took to become readable. It
	// is zero when change capture has caught up and is idle.
	Lag time.Duration
	// Updated is when the feed last stored its checkpoint, and so measured Lag.
	Updated time.Time
	// Problem is the feed's last error, unless it has made progress since.
	Problem string
}

// Status returns the state of the model's feed.
func (s *Store[K, T]) Status(ctx context.Context) (Status, error) {
	notes := s.query("hmget", s.partitions[0].ledger, "~checkpoint", "~problem")
	notes.Flat = true
	results := s.hub.DoAll(ctx, []hub.Command{notes, s.query("exists", s.leader)})
	if err := hub.FirstError(results); err != nil {
		return Status{}, s.wrap(err)
	}
	fields := results[0].Value.Strings
	status := Status{Running: results[1].Value.Value == int64(1), Problem: fields[1]}
	var c checkpoint
	if json.Unmarshal([]byte(fields[0]), &c) == nil {
		filled := c.Feed != "sync" || !c.Full.IsZero() || !c.Polled.IsZero()
		status.Ready, status.Lag, status.Updated = filled && c.Schema == s.fingerprint(), c.Lag, c.Saved
	}
	return status, nil
}

// WaitReady returns when the Status is Ready, or with an error when ctx ends.
func (s *Store[K, T]) WaitReady(ctx context.Context) error {
	for {
		if status, _ := s.Status(ctx); status.Ready {
			return nil
		}
		if !hub.Sleep(ctx, firstPause) {
			return s.wrap(ctx.Err())
		}
	}
}
