//go:build unix

package proving

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// durable satisfies write-behind and idempotent. With no fsync, no write waits in memory for a slow disk.
var durable = []string{"--appendonly", "yes", "--appendfsync", "no"}

// dialer makes clients that never give up on a read or a write, so that only the Kit can.
func dialer(o redis.UniversalOptions) func() redis.UniversalClient {
	o.ReadTimeout, o.WriteTimeout = -1, -1
	return func() redis.UniversalClient {
		own := o
		return redis.NewUniversalClient(&own)
	}
}

func through(g *redistest.Group) redis.UniversalOptions {
	return redis.UniversalOptions{Addrs: []string{g.Sentinel.Addr}, MasterName: redistest.MasterName}
}

func conform(t *testing.T, o redis.UniversalOptions, embedded bool) {
	s := setup{dial: dialer(o), namespace: fmt.Sprint("resp", o.Protocol), timeout: 20 * time.Second, reliable: true, embedded: embedded}
	f := newFleet(t, s)
	r := f.run(t, f.workloads())
	r.awaitHealthy(auditLag + 2)
	r.finish(t)
}

func conformInBothProtocols(t *testing.T, o redis.UniversalOptions, embedded bool) {
	for _, o.Protocol = range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", o.Protocol), func(t *testing.T) { conform(t, o, embedded) })
	}
}

func TestConformance(t *testing.T) {
	t.Run("miniredis", func(t *testing.T) {
		takeTurn(t)
		conformInBothProtocols(t, redis.UniversalOptions{Addrs: []string{redistest.Embedded(t).Addr}}, true)
	})
	for _, program := range redistest.Programs() {
		name := strings.ReplaceAll(strings.TrimPrefix(string(program), "/"), "/", "-")
		t.Run(name+" standalone", func(t *testing.T) {
			takeTurn(t)
			conformInBothProtocols(t, redis.UniversalOptions{Addrs: []string{program.Real(t, durable...).Addr}}, false)
		})
		t.Run(name+" Cluster", func(t *testing.T) {
			takeTurn(t)
			conformInBothProtocols(t, redis.UniversalOptions{Addrs: program.Cluster(t, durable...).Addrs()}, false)
		})
		t.Run(name+" Sentinel", func(t *testing.T) {
			takeTurn(t)
			conformInBothProtocols(t, through(program.Sentinel(t, durable...)), false)
		})
	}
}

func TestARefusedSubscriptionSaysWhy(t *testing.T) {
	takeTurn(t)
	server := redistest.Real(t)
	must(server.Client().Do(t.Context(), "acl", "setuser", "default", "resetchannels", "&test:*").Result())
	store := must(NewRedisStore(server.Kit(rediskit.WithTimeout(faultTimeout))))
	redistest.Eventually(t, "the error names the ACL's refusal", func() bool {
		_, err := store.News(t.Context())
		return err != nil && strings.Contains(err.Error(), "NOPERM")
	})
}

// ownRules are for the service's own commands and pattern, which the manual leaves to the user.
const ownRules = "+hincrby &resp3:news:*"

// restrict gives a server the manual's user, and fails the test if that user is refused anything.
func restrict(t *testing.T, addr string) {
	rule := regexp.MustCompile("(?s)\nACL SETUSER shop .*?```").Find(must(os.ReadFile("../../docs/operations.md")))
	if rule == nil {
		t.Fatal("the manual has no ACL rule")
	}
	var words []any
	for word := range strings.FieldsSeq(strings.NewReplacer("```", ownRules, "shop:", "resp3:").Replace(string(rule))) {
		words = append(words, word)
	}
	admin := redistest.Dial(t, addr)
	must(admin.Do(t.Context(), words...).Result())
	// A refusal that the Kit rode out would show nowhere else.
	t.Cleanup(func() {
		for _, refusal := range must(admin.ACLLog(context.Background(), 100).Result()) {
			t.Errorf("Redis refused the %s %s", refusal.Reason, refusal.Object)
		}
	})
}

func TestTheManualsACL(t *testing.T) {
	t.Run("TLS", func(t *testing.T) {
		takeTurn(t)
		server, addr, config := redistest.TLS(t, durable...)
		restrict(t, server.Addr)
		conform(t, redis.UniversalOptions{Addrs: []string{addr}, TLSConfig: config, Protocol: 3, Username: "shop", Password: "PASSWORD"}, false)
	})
	t.Run("Cluster", func(t *testing.T) {
		takeTurn(t)
		addrs := redistest.Cluster(t, durable...).Addrs()
		for _, addr := range addrs {
			restrict(t, addr)
		}
		conform(t, redis.UniversalOptions{Addrs: addrs, Protocol: 3, Username: "shop", Password: "PASSWORD"}, false)
	})
}
