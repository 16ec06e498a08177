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
	for _, lasting := range []int{1, 1000} {
		client, ctx := redistest.Embedded(t).Client(), t.Context()
		for i := range lasting {
			client.Set(ctx, fmt.Sprint(i), 1, time.Hour)
		}
		set := time.Now()
		client.Set(ctx, "brief", 1, 55*time.Millisecond)
		redistest.Eventually(t, "only the brief key has expired", func() bool { return client.DBSize(ctx).Val() == int64(lasting) })
		if lived := time.Since(set); lasting == 1 && lived < 55*time.Millisecond {
			t.Errorf("a small store expired a key after %v", lived)
		}
	}
}

func TestOpenNamesABadURLOrNamespace(t *testing.T) {
	for want, args := range map[string][2]string{"such as redis://": {"localhost:6379", "demo"}, "namespace is empty": {"", ""}} {
		if _, _, err := embedded.Open(args[0], args[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}
