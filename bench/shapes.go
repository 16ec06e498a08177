package main

import (
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// Shapes has values and keys unlike those of the other rows.
type Shapes interface {
	//redis:cache
	Invoice(ctx context.Context, id int64) (*Invoice, error)
	//redis:cache
	Document(ctx context.Context, id int64) (map[string]any, error)
	//redis:cache
	Thumbnail(ctx context.Context, id int64) ([]byte, error)
	//redis:cache
	Followers(ctx context.Context, id int64) ([]int64, error)
	//redis:cache
	ByURL(ctx context.Context, url string) (*User, error)
	//redis:cache
	Search(ctx context.Context, filter Filter) (*User, error)
}

// LocalShapes is Shapes with a local tier.
type LocalShapes interface {
	//redis:cache local=1m
	Invoice(ctx context.Context, id int64) (*Invoice, error)
	//redis:cache local=1m
	Document(ctx context.Context, id int64) (map[string]any, error)
	//redis:cache local=1m
	Thumbnail(ctx context.Context, id int64) ([]byte, error)
	//redis:cache local=1m
	Followers(ctx context.Context, id int64) ([]int64, error)
	//redis:cache local=1m
	ByURL(ctx context.Context, url string) (*User, error)
	//redis:cache local=1m
	Search(ctx context.Context, filter Filter) (*User, error)
}

// Invoice has pointers, a map, zoned times and other packages' types.
type Invoice struct {
	ID      int64
	UUID    [16]byte
	From    netip.Addr
	Total   *big.Int
	Issued  time.Time
	Paid    *time.Time
	Labels  map[string]string
	Entries []*InvoiceEntry
}

// InvoiceEntry is one line of an Invoice.
type InvoiceEntry struct {
	Item  string
	Count int32
	Cents int64
	Note  *string
}

// Filter is a key of several parts.
type Filter struct {
	Org    int64
	States []string
	Since  time.Time
	Limit  *int
}

type shapeSource struct{ *source }

var eastern = time.FixedZone("EST", -5*3600)

func (s shapeSource) Invoice(_ context.Context, id int64) (*Invoice, error) {
	s.loads.Add(1)
	issued := time.Unix(1_700_000_000+id, 0).In(eastern)
	v := &Invoice{
		ID: id, UUID: [16]byte{byte(id)}, From: netip.MustParseAddr("192.0.2.7"), Total: big.NewInt(123_456 + id),
		Issued: issued, Paid: new(issued.Add(time.Hour)), Labels: map[string]string{"region": "north", "channel": "web", "terms": "net 30"},
	}
	for i := range 12 {
		v.Entries = append(v.Entries, &InvoiceEntry{fmt.Sprint("Item ", id+int64(i)), int32(i), 1999, new("gift wrap")})
	}
	return v, nil
}

func (s shapeSource) Document(_ context.Context, id int64) (map[string]any, error) {
	s.loads.Add(1)
	v := map[string]any{"id": float64(id), "owner": map[string]any{"name": "Customer", "roles": []any{"buyer", "reviewer"}}}
	for i := range 10 {
		v[fmt.Sprint("setting", i)] = []any{true, 1.5, fmt.Sprint("choice ", i)}[i%3]
	}
	return v, nil
}

func (s shapeSource) Thumbnail(_ context.Context, id int64) ([]byte, error) {
	s.loads.Add(1)
	v := make([]byte, 16<<10)
	_, err := rand.NewChaCha8([32]byte{byte(id)}).Read(v)
	v[0] = byte(id)
	return v, err
}

func (s shapeSource) Followers(_ context.Context, id int64) ([]int64, error) {
	s.loads.Add(1)
	v, random := []int64{id}, rand.New(rand.NewPCG(1, uint64(id)))
	for range 999 {
		v = append(v, random.Int64N(1e9))
	}
	return v, nil
}

func (s shapeSource) ByURL(ctx context.Context, url string) (*User, error) {
	return s.Small(ctx, must(strconv.ParseInt(url[strings.LastIndexByte(url, '=')+1:], 10, 64)))
}

func (s shapeSource) Search(ctx context.Context, filter Filter) (*User, error) {
	return s.Small(ctx, filter.Org)
}

const shapeKeys = 256

func init() {
	var urls [shapeKeys]string
	var filters [shapeKeys]Filter
	for id := range int64(shapeKeys) {
		urls[id] = fmt.Sprint("https://shop.example/catalog/kettles/", strings.Repeat("stainless-steel/", 8), "?utm_source=mail&item=", id)
		filters[id] = Filter{id, []string{"open", "paid"}, time.Unix(1_700_000_000, 0).UTC(), new(20)}
	}
	byID := func(id int64) string { return peerKey("rueidis", id) }
	registerShape("a nested value", Shapes.Invoice, byID, func(v *Invoice, id int64) bool { return v.ID == id && len(v.Entries) == 12 })
	registerShape("a map of any", Shapes.Document, byID, func(v map[string]any, id int64) bool { return v["id"] == float64(id) })
	registerShape("16 KiB of random bytes", Shapes.Thumbnail, byID, func(v []byte, id int64) bool { return v[0] == byte(id) })
	registerShape("1,000 integers", Shapes.Followers, byID, func(v []int64, id int64) bool { return v[0] == id && len(v) == 1000 })
	registerShape("a long URL as the key", func(s Shapes, ctx context.Context, id int64) (*User, error) { return s.ByURL(ctx, urls[id]) },
		func(id int64) string { return "bench:rueidis:" + urls[id] }, isSmall)
	registerShape("a struct as the key", func(s Shapes, ctx context.Context, id int64) (*User, error) { return s.Search(ctx, filters[id]) },
		func(id int64) string {
			f := filters[id]
			return fmt.Sprintf("bench:rueidis:%d:%s:%d:%d", f.Org, strings.Join(f.States, ","), f.Since.UnixNano(), *f.Limit)
		}, isSmall)
}

func registerShape[V any](shape string, method func(Shapes, context.Context, int64) (V, error), peerKey func(int64) string, is func(V, int64) bool) {
	on := func(s Shapes) func(context.Context, int64) (V, error) {
		return func(ctx context.Context, id int64) (V, error) { return method(s, ctx, id) }
	}
	for tier, local := range map[string]bool{"Redis": false, "local": true} {
		register(row{work: "Shapes: " + tier + " hit, " + shape, targets: map[int]float64{64: 2}, inProcess: local, sides: func(e *env) []side {
			src := shapeSource{newSource()}
			var ours Shapes
			if local {
				ours = must(NewRedisLocalShapes(e.kit(), src))
			} else {
				ours = must(NewRedisShapes(e.kit(), src))
			}
			return hits(src.source, disjoint(e, shapeKeys), is, getter[V]{"rediskit", on(ours)}, rueidisKeyed(e.rueidis(), peerKey, on(src), local))
		}})
	}
}
