package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

// Shipment is a table's row of ten columns.
//
//redis:readmodel version=Version index=UserID
type Shipment struct {
	ID        int64     `redis:"id"`
	UserID    int64     `redis:"user_id"`
	Status    string    `redis:"status"`
	Carrier   string    `redis:"carrier"`
	Address   string    `redis:"address"`
	Cents     int64     `redis:"cents"`
	Weight    float64   `redis:"weight"`
	Insured   bool      `redis:"insured"`
	CreatedAt time.Time `redis:"created_at"`
	Version   int64     `redis:"version"`
}

const (
	shipments        = 12_800
	shipmentsPerUser = 20
)

func shipment(id, version int64) Shipment {
	return Shipment{id, id / shipmentsPerUser, "in transit", "Parcel Post", "12 Kettle Lane, Teapot Town", 12_999, 1.25, true, time.Unix(1_700_000_000, 0).UTC(), version}
}

func (s *Shipment) fields() []any {
	return []any{"id", s.ID, "user_id", s.UserID, "status", s.Status, "carrier", s.Carrier, "address", s.Address,
		"cents", s.Cents, "weight", s.Weight, "insured", s.Insured, "created_at", s.CreatedAt, "version", s.Version}
}

// applyByHand keeps the order of versions and one index, as long as versions fit 53 bits and there is one server.
var applyByHand = redis.NewScript(`
local old = redis.call('HMGET', KEYS[1], 'version', 'user_id')
if old[1] and tonumber(old[1]) > tonumber(ARGV[20]) then return 0 end
redis.call('HSET', KEYS[1], unpack(ARGV))
if old[2] ~= ARGV[4] then
  if old[2] then redis.call('ZREM', 'user:' .. old[2], ARGV[2]) end
  redis.call('ZADD', 'user:' .. ARGV[4], ARGV[2], ARGV[2])
end
return 1`)

func shipmentKey(id int64) string { return "shipment:" + strconv.FormatInt(id, 10) }

func init() {
	register(
		row{work: "Read model: Get", targets: byHand, sides: modelGetSides},
		row{work: "Read model: Apply", targets: byHand, sides: modelApplySides},
		row{work: "Read model: page of 20 by index", targets: map[int]float64{1: 1 / 1.2, 64: 2}, sides: modelListSides},
		// A feed works on one core while Redis works on another, so these are not pinned.
		row{work: "Read model: feed, 1,000 new rows", targets: map[int]float64{1: 5}, inProcess: true, sides: feedSides(1 << 62)},
		row{work: "Read model: feed, 1,000 changed rows", targets: map[int]float64{1: 5}, inProcess: true, sides: feedSides(shipments)},
	)
}

// ownShipment spreads the calls over the rows, and keeps the workers apart.
func ownShipment(e *env, worker, n int) int64 {
	share := shipments / e.goroutines
	return int64(worker*share + n%share)
}

func filledModels(e *env) (*RedisShipment, redis.UniversalClient) {
	model, client := must(NewRedisShipment(e.kit())), e.goRedis()
	rows, pipe := make([]Shipment, shipments), client.Pipeline()
	for id := range rows {
		s := &rows[id]
		*s = shipment(int64(id), 0)
		pipe.HSet(ctx, shipmentKey(s.ID), s.fields()...)
		pipe.ZAdd(ctx, fmt.Sprint("user:", s.UserID), redis.Z{Score: float64(id), Member: id})
	}
	must(pipe.Exec(ctx))
	check(model.ApplyMany(ctx, rows))
	return model, client
}

func modelGetSides(e *env) []side {
	model, client := filledModels(e)
	return []side{
		{"rediskit", func(worker, n int) error {
			_, err := model.Get(ctx, ownShipment(e, worker, n))
			return err
		}},
		{"go-redis HGETALL", func(worker, n int) error {
			var s Shipment
			return client.HGetAll(ctx, shipmentKey(ownShipment(e, worker, n))).Scan(&s)
		}},
	}
}

func modelApplySides(e *env) []side {
	model, client := filledModels(e)
	return []side{
		{"rediskit", func(worker, n int) error { return model.Apply(ctx, shipment(ownShipment(e, worker, n), int64(n))) }},
		{"go-redis script", func(worker, n int) error {
			s := shipment(ownShipment(e, worker, n), int64(n))
			return applyByHand.Run(ctx, client, []string{shipmentKey(s.ID)}, s.fields()...).Err()
		}},
	}
}

func modelListSides(e *env) []side {
	model, client := filledModels(e)
	return []side{
		{"rediskit", func(worker, n int) error {
			rows, _, err := model.ByUserID(ctx, ownShipment(e, worker, n)/shipmentsPerUser, readmodel.Page{Limit: shipmentsPerUser})
			if err == nil && len(rows) != shipmentsPerUser {
				err = fmt.Errorf("the page has %d rows", len(rows))
			}
			return err
		}},
		{"go-redis pipeline", func(worker, n int) error {
			ids, err := client.ZRange(ctx, fmt.Sprint("user:", ownShipment(e, worker, n)/shipmentsPerUser), 0, shipmentsPerUser-1).Result()
			pipe, rows := client.Pipeline(), make([]Shipment, len(ids))
			for _, id := range ids {
				pipe.HGetAll(ctx, "shipment:"+id)
			}
			replies, _ := pipe.Exec(ctx) // Scan returns each error
			for i := 0; i < len(replies) && err == nil; i++ {
				err = replies[i].(*redis.MapStringStringCmd).Scan(&rows[i])
			}
			return err
		}},
	}
}

// openLog is a database whose changes the benchmark makes itself.
type openLog chan readmodel.Log

func (openLog) Snapshot(context.Context, readmodel.Table, readmodel.Log) (string, error) {
	return "0", nil
}

func (o openLog) Stream(ctx context.Context, _ readmodel.Table, _ string, log readmodel.Log) error {
	o <- log
	<-ctx.Done()
	return ctx.Err()
}

// rowsPerCall makes the calls between two looks at the clock far more than a feed can hold back.
const rowsPerCall = 1000

// feedSides writes rows that are given as a database's text. A round can end only
// after a call that has waited until all its rows are readable.
func feedSides(ids int) func(*env) []side {
	return func(e *env) []side {
		model, client, source := must(NewRedisShipment(e.kit())), e.goRedis(), make(openLog, 1)
		go func() { check(model.Capture(ctx, readmodel.Capture[Shipment]{Source: source})) }()
		log, names := <-source, model.Table().Columns
		rows := make([][]readmodel.Value, rowsPerCall)
		for i := range rows {
			for _, text := range []string{"", "", "in transit", "Parcel Post", "12 Kettle Lane, Teapot Town", "12999", "1.25", "t", "2023-11-14 22:13:20+00", ""} {
				rows[i] = append(rows[i], readmodel.Value{Text: text})
			}
		}
		var last int // the version of the last row
		next := func(n int) {
			for i, values := range rows {
				last = n*rowsPerCall + i
				values[0].Text, values[1].Text, values[9].Text = strconv.Itoa(last%ids), strconv.Itoa(last%ids/shipmentsPerUser), strconv.Itoa(last)
			}
		}
		return []side{
			{"rediskit", func(_, n int) error {
				next(n)
				for _, values := range rows {
					if err := log.Insert(values); err != nil {
						return err
					}
				}
				if (n+1)%sampleEvery != 0 {
					return nil
				}
				return commitAndAwait(log, model, int64(last%ids), int64(last))
			}},
			{"one HSET per row", func(_, n int) error {
				next(n)
				for _, values := range rows {
					fields := make([]any, 0, 2*len(values))
					for i, name := range names {
						fields = append(fields, name, values[i].Text)
					}
					if err := client.HSet(ctx, "shipment:"+values[0].Text, fields...).Err(); err != nil {
						return err
					}
				}
				return nil
			}},
		}
	}
}

func commitAndAwait(log readmodel.Log, model *RedisShipment, id, version int64) error {
	err := log.Commit(strconv.FormatInt(version, 10), time.Now())
	for s := (Shipment{}); err == nil && s.Version != version; {
		if s, err = model.Get(ctx, id); errors.Is(err, readmodel.ErrNotFound) {
			err = nil
		}
	}
	return err
}
