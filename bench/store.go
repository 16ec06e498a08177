package main

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskitgen/rediskit/runtime/geo"
)

// Storefront has each directive of a store.
//
//redis:store
type Storefront interface {
	//redis:script file=store_transfer.lua keys={{bank}}:acct:{from},{{bank}}:acct:{to}
	Transfer(ctx context.Context, from, to string, cents int64) (bool, error)
	//redis:command HGET {{bank}}:acct:{id} balance
	Balance(ctx context.Context, id string) (int64, bool, error)
	//redis:geo add key=merchants:{city} member=id at=p
	Place(ctx context.Context, city, id string, p geo.Point) error
	//redis:geo near key=merchants:{city} at=p radius=1km limit=10
	Near(ctx context.Context, city string, p geo.Point) ([]geo.Hit[string], error)
	//redis:unique add key=uv:{page} value=user per=day keep=90d
	Visit(ctx context.Context, page, user string) error
	//redis:unique count key=uv:{page} from=from to=to
	Visitors(ctx context.Context, page string, from, to time.Time) (int64, error)
	//redis:publish topic=notices:{user} value=u
	Notify(ctx context.Context, user string, u *User) error
}

var errWrongReply = errors.New("the reply is wrong")

func init() {
	for work, sides := range map[string]func(storeRow) (ours, theirs storeCall){
		"Store: script":         storeRow.transfer,
		"Store: command":        storeRow.balance,
		"Store: geo add":        storeRow.place,
		"Store: geo near":       storeRow.near,
		"Store: unique add":     storeRow.visit,
		"Store: count one day":  func(r storeRow) (ours, theirs storeCall) { return r.visitors(1) },
		"Store: count one week": func(r storeRow) (ours, theirs storeCall) { return r.visitors(7) },
		"Store: publish":        storeRow.notify,
	} {
		register(row{work: work, targets: byHand, sides: func(e *env) []side {
			r := storeRow{store: must(NewRedisStorefront(e.kit())), client: e.goRedis()}
			for worker := range e.goroutines {
				r.ids = append(r.ids, "w"+strconv.Itoa(worker))
			}
			ours, theirs := sides(r)
			return []side{
				{"rediskit", func(ctx context.Context, worker, n int) error { return ours(ctx, r.ids[worker], n) }},
				{"go-redis by hand", func(ctx context.Context, worker, n int) error { return theirs(ctx, r.ids[worker], n) }},
			}
		}})
	}
}

// storeRow gives both sides the same keys, and each worker its own.
type storeRow struct {
	store  Storefront
	client redis.UniversalClient
	ids    []string
}

type storeCall func(ctx context.Context, id string, n int) error

func replied(rightly bool, err error) error {
	if err == nil && !rightly {
		return errWrongReply
	}
	return err
}

const storeFunds = 1_000_000_000_000

func (r storeRow) fund() {
	for _, id := range r.ids {
		check(r.client.HSet(ctx, "bench:{bank}:acct:"+id, "balance", storeFunds).Err())
	}
}

func (r storeRow) transfer() (ours, theirs storeCall) {
	r.fund()
	script := redis.NewScript("local cents = tonumber(ARGV[1])\n" + redisScriptStoreTransfer)
	ours = func(ctx context.Context, id string, _ int) error {
		return replied(r.store.Transfer(ctx, id, id+"b", 5))
	}
	return ours, func(ctx context.Context, id string, _ int) error {
		return replied(script.Run(ctx, r.client, []string{"bench:{bank}:acct:" + id, "bench:{bank}:acct:" + id + "b"}, 5).Bool())
	}
}

func (r storeRow) balance() (ours, theirs storeCall) {
	r.fund()
	ours = func(ctx context.Context, id string, _ int) error {
		cents, _, err := r.store.Balance(ctx, id)
		return replied(cents == storeFunds, err)
	}
	return ours, func(ctx context.Context, id string, _ int) error {
		cents, err := r.client.HGet(ctx, "bench:{bank}:acct:"+id, "balance").Int64()
		return replied(cents == storeFunds, err)
	}
}

// cityPoint returns a place in a square of about 10 km, scaled by spread.
func cityPoint(spread float64) geo.Point {
	return geo.Point{Lat: 52.5 + spread*0.09*(rand.Float64()-0.5), Lon: 13.4 + spread*0.15*(rand.Float64()-0.5)}
}

const cityMerchants = 1000

func (r storeRow) fillCities() {
	for _, id := range r.ids {
		var places []*redis.GeoLocation
		for i := range cityMerchants {
			p := cityPoint(1)
			places = append(places, &redis.GeoLocation{Name: strconv.Itoa(i), Latitude: p.Lat, Longitude: p.Lon})
		}
		check(r.client.GeoAdd(ctx, "bench:merchants:"+id, places...).Err())
	}
}

func (r storeRow) place() (ours, theirs storeCall) {
	r.fillCities()
	ours = func(ctx context.Context, id string, n int) error {
		return r.store.Place(ctx, id, strconv.Itoa(n%cityMerchants), cityPoint(1))
	}
	return ours, func(ctx context.Context, id string, n int) error {
		p := cityPoint(1)
		return r.client.GeoAdd(ctx, "bench:merchants:"+id, &redis.GeoLocation{Name: strconv.Itoa(n % cityMerchants), Latitude: p.Lat, Longitude: p.Lon}).Err()
	}
}

func (r storeRow) near() (ours, theirs storeCall) {
	r.fillCities()
	ours = func(ctx context.Context, id string, _ int) error {
		hits, err := r.store.Near(ctx, id, cityPoint(0.5))
		return replied(len(hits) > 0, err)
	}
	return ours, func(ctx context.Context, id string, _ int) error {
		p := cityPoint(0.5)
		query := redis.GeoSearchQuery{Latitude: p.Lat, Longitude: p.Lon, Radius: 1, RadiusUnit: "km", Sort: "ASC", Count: 10}
		hits, err := r.client.GeoSearchLocation(ctx, "bench:merchants:"+id, &redis.GeoSearchLocationQuery{GeoSearchQuery: query, WithCoord: true, WithDist: true}).Result()
		return replied(len(hits) > 0, err)
	}
}

const dailyVisitors = 5000

func visitorsKey(page string, day time.Time) string {
	return "bench:{uv:" + page + "}:" + day.UTC().Format(time.DateOnly)
}

// fillDays gives each page the same visitors on each day up to now.
func (r storeRow) fillDays(now time.Time, days int) {
	var users []any
	for i := range dailyVisitors {
		users = append(users, i)
	}
	seed := visitorsKey("seed", now)
	check(r.client.PFAdd(ctx, seed, users...).Err())
	counter := must(r.client.Get(ctx, seed).Result())
	for _, id := range r.ids {
		for ago := range days {
			check(r.client.Set(ctx, visitorsKey(id, now.AddDate(0, 0, -ago)), counter, 0).Err())
		}
	}
}

func (r storeRow) visit() (ours, theirs storeCall) {
	r.fillDays(time.Now(), 1)
	ours = func(ctx context.Context, id string, n int) error { return r.store.Visit(ctx, id, "a"+strconv.Itoa(n)) }
	return ours, func(ctx context.Context, id string, n int) error {
		key, pipe := visitorsKey(id, time.Now()), r.client.Pipeline()
		pipe.PFAdd(ctx, key, "b"+strconv.Itoa(n))
		pipe.Expire(ctx, key, 91*24*time.Hour)
		_, err := pipe.Exec(ctx)
		return err
	}
}

func (r storeRow) visitors(days int) (ours, theirs storeCall) {
	now := time.Now().UTC()
	r.fillDays(now, days)
	near := func(count int64, err error) error { return replied(count/100 >= 48 && count/100 <= 52, err) }
	ours = func(ctx context.Context, id string, _ int) error {
		return near(r.store.Visitors(ctx, id, now.AddDate(0, 0, 1-days), now))
	}
	return ours, func(ctx context.Context, id string, _ int) error {
		keys := make([]string, days)
		for ago := range keys {
			keys[ago] = visitorsKey(id, now.AddDate(0, 0, -ago))
		}
		return near(r.client.PFCount(ctx, keys...).Result())
	}
}

func (r storeRow) notify() (ours, theirs storeCall) {
	u := small(1)
	ours = func(ctx context.Context, id string, _ int) error { return r.store.Notify(ctx, id, u) }
	return ours, func(ctx context.Context, id string, _ int) error {
		return r.client.Publish(ctx, "bench:notices:"+id, must(json.Marshal(u))).Err()
	}
}
