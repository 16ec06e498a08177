package discovery

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/bus"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

const (
	// pollInterval bounds how late a watcher is when announcements do not reach it.
	pollInterval = time.Second
	// burstPause lets one read serve many announcements while a fleet starts.
	burstPause = 10 * time.Millisecond
	// maxGoodbyes bounds the announcements kept between two reads.
	maxGoodbyes = 4096
)

var (
	eventStale      = hub.Event{Kind: "discovery.stale", Level: slog.LevelWarn, Message: "the instance list could not be read; the last known one serves"}
	eventUnreadable = hub.Event{Kind: "discovery.unreadable", Level: slog.LevelWarn, Message: "an entry of the instance list was skipped"}
)

// run is the goroutine that keeps the list current.
func (w *Watcher) run() {
	subscription := bus.Of(w.hub).Subscribe(w.list, bus.Handler{Message: w.heard, Ready: w.wake, Lost: w.deafened})
	defer subscription.Close()
	for {
		pause := time.NewTimer(w.step())
		if !hub.Sleep(w.life, burstPause) {
			return
		}
		select {
		case <-pause.C:
		case <-w.wakeup:
		case <-w.life.Done():
			return
		}
	}
}

func (w *Watcher) heard(_, token string) {
	w.mu.Lock()
	if token != "" && len(w.left) < maxGoodbyes {
		w.left = append(w.left, token)
	}
	w.mu.Unlock()
	w.wake()
}

func (w *Watcher) deafened() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lost = true
}

// step reads the list and returns how long the next read can wait.
func (w *Watcher) step() time.Duration {
	w.mu.Lock()
	waiting := w.next
	w.next = nil
	w.mu.Unlock()

	pause, err := w.read()
	if err != nil && w.life.Err() == nil {
		w.hub.Report(eventStale, w.service, err)
		w.roster.troubled, pause = true, pollInterval/4
	}
	if waiting != nil {
		if err != nil {
			waiting.err = fmt.Errorf("discovery: cannot list %s: %w", w.service, err)
		}
		close(waiting.done)
	}
	return pause
}

func (w *Watcher) read() (time.Duration, error) {
	command := readScript.Command([]string{w.list}, w.roster.version)
	command.Flat = true
	reply, err := w.hub.Do(w.life, command)
	if err != nil {
		return 0, err
	}
	if len(reply.Strings) < 3 {
		return 0, errors.New("the reply lacks the list's version")
	}
	w.mu.Lock()
	left, lost, known := w.left, w.lost, w.known
	w.left, w.lost = nil, false
	w.mu.Unlock()

	now := hub.Uptime()
	w.roster.troubled = w.roster.troubled || lost
	changed, unreadable := w.roster.update(now, reply.Strings[0], reply.Strings[3:], left)
	if unreadable != nil {
		w.hub.Report(eventUnreadable, w.service, unreadable)
	}
	if changed || !known {
		w.publish(w.roster.instances())
	}
	return w.roster.patience(now, untilFirstExpiry(reply.Strings[1], reply.Strings[2])), nil
}

// untilFirstExpiry returns the time between two of Redis's, but at most pollInterval.
func untilFirstExpiry(now, expiry string) time.Duration {
	from, _ := strconv.ParseFloat(now, 64)
	to, err := strconv.ParseFloat(expiry, 64)
	if err != nil || to-from >= float64(pollInterval.Milliseconds()) {
		return pollInterval
	}
	return time.Duration(to-from+1) * time.Millisecond
}

// publish needs no lock to read, as only this goroutine writes.
func (w *Watcher) publish(instances []Instance) {
	same := func(a, b Instance) bool { return sameEndpoint(a, b) && a.Weight == b.Weight }
	if w.known && slices.EqualFunc(instances, w.instances, same) {
		return
	}
	w.onChange(instances)
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.changed)
	w.instances, w.known, w.changed = instances, true, make(chan struct{})
}

// sameEndpoint reports whether a connection made to one instance serves for the other.
func sameEndpoint(a, b Instance) bool {
	return a.ID == b.ID && a.Addr == b.Addr && maps.Equal(a.Metadata, b.Metadata)
}
