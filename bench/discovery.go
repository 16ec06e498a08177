package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/runtime/discovery"
)

// Fleet is a service whose calls cost nothing, so that only picking is timed.
//
//redis:discover service=fleet
type Fleet interface {
	Any(ctx context.Context, user int) (string, error)
	//redis:discover by=user
	Sticky(ctx context.Context, user int) (string, error)
}

type fleetMember string

func (m fleetMember) Any(context.Context, int) (string, error)    { return string(m), nil }
func (m fleetMember) Sticky(context.Context, int) (string, error) { return string(m), nil }

const fleetSize = 1000

var errNobodyPicked = errors.New("no instance was picked")

func init() {
	register(
		row{work: "Discovery: round robin among 1,000", targets: byHand, sides: fleetSides(Fleet.Any)},
		row{work: "Discovery: hash among 1,000", targets: byHand, sides: fleetSides(Fleet.Sticky)},
	)
}

// fleetSides has as its peer the cheapest way to ask Redis for an instance on each call.
func fleetSides(method func(Fleet, context.Context, int) (string, error)) func(*env) []side {
	return func(e *env) []side {
		kit, client := e.kit(), e.goRedis()
		for i := range fleetSize {
			addr := "instance-" + strconv.Itoa(i)
			must(discovery.Register(ctx, kit, discovery.Instance{Service: "fleet", Addr: addr}, discovery.WithLease(time.Hour)))
			check(client.ZAdd(ctx, "fleet", redis.Z{Member: addr}).Err())
		}
		fleet := must(NewRedisFleet(kit, func(i discovery.Instance) (Fleet, error) { return fleetMember(i.Addr), nil }))
		return []side{
			{"rediskit", func(ctx context.Context, _, n int) error {
				addr, err := method(fleet, ctx, n)
				if addr == "" {
					return errors.Join(errNobodyPicked, err)
				}
				return nil
			}},
			{"go-redis", func(ctx context.Context, _, _ int) error {
				addrs, err := client.ZRandMember(ctx, "fleet", 1).Result()
				if len(addrs) == 0 {
					return errors.Join(errNobodyPicked, err)
				}
				return nil
			}},
		}
	}
}
