package main

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// Payment is what a charge returns.
type Payment struct {
	ID    string
	Cents int64
}

// Payments has the idempotent rows' method.
type Payments interface {
	//redis:idempotent id=id durability=memory
	Charge(ctx context.Context, id string, cents int64) (Payment, error)
}

type willingBank struct{}

func (willingBank) Charge(_ context.Context, id string, cents int64) (Payment, error) {
	return Payment{id, cents}, nil
}

// paymentsByHand is the usual SET NX and SET. It has no lease and compares no arguments.
type paymentsByHand struct{ client redis.UniversalClient }

func (p paymentsByHand) Charge(ctx context.Context, id string, cents int64) (payment Payment, err error) {
	stored, err := p.client.SetArgs(ctx, "charge:"+id, "processing", redis.SetArgs{Mode: "NX", Get: true, TTL: time.Hour}).Bytes()
	if !errors.Is(err, redis.Nil) {
		return payment, errors.Join(err, json.Unmarshal(stored, &payment))
	}
	payment = must(willingBank{}.Charge(ctx, id, cents))
	return payment, p.client.Set(ctx, "charge:"+id, must(json.Marshal(payment)), time.Hour).Err()
}

func init() {
	register(
		row{work: "Idempotent: a new call", targets: byHand, sides: paymentSides(func(n int) int { return n })},
		row{work: "Idempotent: a repeat", targets: byHand, sides: paymentSides(func(int) int { return 0 })},
	)
}

func paymentSides(request func(n int) int) func(*env) []side {
	charging := func(name string, payments Payments) side {
		return side{name, func(ctx context.Context, worker, n int) error {
			payment, err := payments.Charge(ctx, strconv.Itoa(worker)+"-"+strconv.Itoa(request(n)), 499)
			return decided(payment.Cents == 499, err)
		}}
	}
	return func(e *env) []side {
		return []side{charging("rediskit", must(NewRedisPayments(e.kit(), willingBank{}))), charging("SET NX by hand", paymentsByHand{e.goRedis()})}
	}
}
