package fallback

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

const (
	// version starts a stored preset. The value follows as JSON.
	version   = "1 "
	maxPreset = 8 << 20
	// followPause is how often an instance renews its copy of the preset while no call fails.
	followPause = 30 * time.Second
)

var eventCorrupt = hub.Event{Kind: "fallback.corrupt", Level: slog.LevelError, Message: "a preset value could not be read"}

// Set stores the value that failed calls get on every instance, whatever their
// arguments. It stays until it is replaced or cleared.
func (m *Method[R]) Set(ctx context.Context, value R) error {
	if !m.cfg.Preset {
		return fmt.Errorf("fallback: %s would never read a preset; set Preset in its Config", m.name)
	}
	data, err := json.Marshal(&value)
	if err != nil {
		return fmt.Errorf("fallback: %s: %w", m.name, err)
	}
	if len(data) > maxPreset {
		return fmt.Errorf("fallback: %s: the preset takes %d bytes as JSON, and the limit is %d", m.name, len(data), maxPreset)
	}
	stored := version + string(data)
	return m.write(ctx, stored, "set", m.presetKey, stored)
}

// Clear removes the value that Set stored.
func (m *Method[R]) Clear(ctx context.Context) error { return m.write(ctx, "", "del", m.presetKey) }

func (m *Method[R]) write(ctx context.Context, stored string, command ...any) error {
	if _, err := m.hub.Do(ctx, hub.Command{Key: m.presetKey, Args: command, Repeatable: true}); err != nil {
		return fmt.Errorf("fallback: %s: %w", m.name, err)
	}
	m.lastSeen.Store(&stored)
	return nil
}

// preset decodes the value anew for each caller, who may change it.
func (m *Method[R]) preset(ctx context.Context) (value R, ok bool) {
	if !m.cfg.Preset {
		return value, false
	}
	stored := m.read(ctx)
	if stored == "" {
		return value, false
	}
	err := errors.New("it is from a later release, or is other data")
	if data, ok := strings.CutPrefix(stored, version); ok {
		err = json.Unmarshal([]byte(data), &value)
	}
	if err != nil {
		m.hub.Report(eventCorrupt, m.name, err)
	}
	return value, err == nil
}

// follow keeps a copy at hand for the first failure, which may come with Redis down or with the caller's time used up.
func (m *Method[R]) follow(ctx context.Context) {
	for m.read(ctx); hub.Sleep(ctx, followPause); {
		m.read(ctx)
	}
}

// read returns the preset as Redis has it, or else as this instance saw it last.
func (m *Method[R]) read(ctx context.Context) string {
	before := m.lastSeen.Load()
	reply, err := m.hub.Do(ctx, hub.Command{Key: m.presetKey, Args: []any{"get", &m.presetKey}, Repeatable: true})
	if err != nil {
		return *m.lastSeen.Load()
	}
	stored, _ := reply.Value.(string)
	m.lastSeen.CompareAndSwap(before, &stored) // unless a write has come between
	return stored
}
