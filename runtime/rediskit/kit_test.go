package rediskit_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

func TestNewNamesWhatIsWrong(t *testing.T) {
	client := redistest.Embedded(t).Client()
	for _, c := range []struct {
		client    redis.UniversalClient
		namespace string
		timeout   time.Duration
		want      string
	}{
		{nil, "shop", time.Second, "client is nil"},
		{(*redis.Client)(nil), "shop", time.Second, "client is nil"},
		{client, "", time.Second, "namespace is empty"},
		{client, "{shop}", time.Second, `has '{'`},
		{client, "my shop", time.Second, `has ' '`},
		{client, "shop", 0, "must be positive"},
	} {
		if _, err := rediskit.New(c.client, c.namespace, rediskit.WithTimeout(c.timeout)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v; want %q", err, c.want)
		}
	}
}

func TestCloseLeavesTheClientOpenAndCanBeRepeated(t *testing.T) {
	client := redistest.Embedded(t).Client()
	kit, err := rediskit.New(client, "shop:")
	if err != nil {
		t.Fatal(err)
	}
	if prefix := (*hub.Hub)(kit).Prefix(); prefix != "shop:" {
		t.Errorf("the prefix is %q", prefix)
	}
	for range 2 {
		if err := kit.Close(t.Context()); err != nil {
			t.Error(err)
		}
	}
	if err := client.Ping(t.Context()).Err(); err != nil {
		t.Error(err)
	}
}

func TestOneInterfaceIsWrappedOncePerName(t *testing.T) {
	kit := redistest.Embedded(t).Kit()
	for i, c := range []struct {
		iface, name string
		ok          bool
	}{{"a.Repo", "", true}, {"a.Repo", "eu", true}, {"b.Repo", "", true}, {"a.Repo", "", false}} {
		if err := rediskit.Claim(kit, c.iface, c.name); (err == nil) != c.ok {
			t.Errorf("claim %d: %v", i, err)
		}
	}
}

func TestEventsAreAllCountedButDoNotFloodTheLog(t *testing.T) {
	var log bytes.Buffer
	kit := redistest.Embedded(t).Kit(rediskit.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	for range 1000 {
		(*hub.Hub)(kit).Report(hub.Event{Kind: "test.event", Level: slog.LevelWarn, Message: "it happened"}, "Get", context.Canceled)
	}
	if n, lines := redistest.Events(kit, "test.event"), strings.Count(log.String(), "it happened"); n != 1000 || lines != 1 {
		t.Errorf("%d events in %d lines", n, lines)
	}
}
