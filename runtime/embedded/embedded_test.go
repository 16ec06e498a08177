package embedded_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/embedded"
)

func ExampleOpen() {
	kit, closeAll, err := embedded.Open("", "demo") // or a redis:// URL
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(kit.EvictTags(context.Background(), "org:7"), closeAll())
	// Output: <nil> <nil>
}

func TestKeysExpireInRealTime(t *testing.T) {
	client, ctx := redistest.Embedded(t).Client(), t.Context()
	client.Set(ctx, "brief", 1, 50*time.Millisecond)
	client.Set(ctx, "lasting", 1, time.Hour)
	redistest.Eventually(t, "only the brief key has expired", func() bool { return client.Exists(ctx, "brief", "lasting").Val() == 1 })
}

func TestOpenNamesABadURLOrNamespace(t *testing.T) {
	for want, args := range map[string][2]string{"such as redis://": {"localhost:6379", "demo"}, "namespace is empty": {"", ""}} {
		if _, _, err := embedded.Open(args[0], args[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}
