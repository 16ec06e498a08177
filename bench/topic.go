package main

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/runtime/pubsub"
)

// Inboxes has a topic for each worker.
//
//redis:store
type Inboxes interface {
	//redis:publish topic=inbox:{owner} value=u
	Send(ctx context.Context, owner string, u *User) error
	//redis:subscribe topic=inbox:{owner}
	Open(ctx context.Context, owner string) (*pubsub.Subscription[*User], error)
}

func init() {
	register(row{work: "Store: publish and receive", targets: byHand, sides: func(e *env) []side {
		inboxes, client, u := must(NewRedisInboxes(e.kit())), e.goRedis(), small(1)
		var owners []string
		var ours []*pubsub.Subscription[*User]
		var theirs []*redis.PubSub
		for worker := range e.goroutines {
			owner := strconv.Itoa(worker)
			sub := client.Subscribe(ctx, "inbox:"+owner)
			must(sub.Receive(ctx))
			e.cleanup(func() { sub.Close() })
			owners, ours, theirs = append(owners, owner), append(ours, must(inboxes.Open(ctx, owner))), append(theirs, sub)
		}
		return []side{
			{"rediskit", func(ctx context.Context, worker, _ int) error {
				check(inboxes.Send(ctx, owners[worker], u))
				return replied(isSmall(must(ours[worker].Next(ctx)).Value, 1), nil)
			}},
			{"go-redis by hand", func(ctx context.Context, worker, _ int) error {
				check(client.Publish(ctx, "inbox:"+owners[worker], must(json.Marshal(u))).Err())
				var got User
				err := json.Unmarshal([]byte(must(theirs[worker].ReceiveMessage(ctx)).Payload), &got)
				return replied(isSmall(&got, 1), err)
			}},
		}
	}})
}
