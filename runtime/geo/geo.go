// Package geo keeps members at places, and finds those nearby. Places are exact
// to about half a meter.
package geo

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/rediskitgen/rediskit/runtime/internal/direct"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
	"github.com/rediskitgen/rediskit/runtime/wire"
)

// Config says where an Index keeps its keys.
type Config struct {
	// Scope, if set, keeps the keys apart from those of every other scope. It is the Name of a generated config.
	Scope string
}

// Index works on geo sets, which each call names by key. It is safe for concurrent use.
type Index struct{ link *direct.Link }

// New returns an Index. name stands for it in errors and reports.
func New(kit *rediskit.Kit, name string, cfg Config) (*Index, error) {
	link, err := direct.New((*hub.Hub)(kit), "geo", name, cfg.Scope)
	if err != nil {
		return nil, err
	}
	return &Index{link}, nil
}

// Add puts a member at a place, or moves it there.
func (x *Index) Add(ctx context.Context, key wire.Name, member wire.Arg, at Point) error {
	words, err := x.adding(key, member, at)
	return x.link.Write(ctx, words, err).Err()
}

// AddAfter is Add as an after-effect: it runs when any transaction of ctx has
// succeeded, and with retries. A failure is reported by the Kit.
func (x *Index) AddAfter(ctx context.Context, key wire.Name, member wire.Arg, at Point) {
	words, err := x.adding(key, member, at)
	x.link.WriteAfter(ctx, words, err)
}

func (x *Index) adding(name wire.Name, member wire.Arg, at Point) ([]string, error) {
	key, keyErr := x.link.Key(name)
	word, err := member.Word()
	lon, lat := at.words()
	return []string{"geoadd", key, lon, lat, word}, cmp.Or(keyErr, err, at.Validate())
}

// Remove takes a member out, and reports whether it was there.
func (x *Index) Remove(ctx context.Context, key wire.Name, member wire.Arg) (bool, error) {
	words, err := x.removing(key, member)
	return wire.Value(x.link.Write(ctx, words, err), wire.AsBool[bool])
}

// RemoveAfter is Remove as an after-effect.
func (x *Index) RemoveAfter(ctx context.Context, key wire.Name, member wire.Arg) {
	words, err := x.removing(key, member)
	x.link.WriteAfter(ctx, words, err)
}

func (x *Index) removing(name wire.Name, member wire.Arg) ([]string, error) {
	key, keyErr := x.link.Key(name)
	word, err := member.Word()
	return []string{"zrem", key, word}, cmp.Or(keyErr, err)
}

// Distance answers how far two members are apart. The reply is nil if one is
// absent; read it with wire.Optional or wire.Value, and wire.AsFloat[Distance].
func (x *Index) Distance(ctx context.Context, key wire.Name, from, to wire.Arg) wire.Reply {
	resolved, keyErr := x.link.Key(key)
	first, firstErr := from.Word()
	second, err := to.Word()
	return x.link.Read(ctx, []string{"geodist", resolved, first, second}, cmp.Or(keyErr, firstErr, err))
}

// Query is a circle to search.
type Query struct {
	At     Point
	Radius Distance
	// Limit keeps only that many of the nearest. Zero keeps all.
	Limit int
}

// Hit is a member that a search found.
type Hit[M any] struct {
	Member   M
	Point    Point
	Distance Distance // from the middle of the search
}

// Near returns the members in a circle, nearest first.
func Near[M any](ctx context.Context, x *Index, key wire.Name, q Query, member wire.Decoder[M]) ([]Hit[M], error) {
	resolved, err := x.link.Key(key)
	lon, lat := q.At.words()
	radius := min(q.Radius.Meters(), 4*earthRadius) // past the far side of the Earth
	// Redis takes longer to print coordinates and distances than we to derive them from the score.
	words := append(make([]string, 0, 12), "geosearch", resolved, "fromlonlat", lon, lat, "byradius", decimal(radius), "m", "asc", "withhash")
	if q.Limit > 0 {
		words = append(words, "count", strconv.Itoa(q.Limit))
	}
	return wire.Value(x.link.Read(ctx, words, cmp.Or(err, q.validate())), wire.AsSlice(func(value any) (hit Hit[M], err error) {
		pair, _ := value.([]any)
		if len(pair) != 2 {
			return hit, fmt.Errorf("%w: want a member and its score", wire.ErrMismatch)
		}
		score, scoreErr := wire.AsInt[int64](pair[1])
		hit.Member, err = member(pair[0])
		hit.Point = pointOf(uint64(score))
		hit.Distance = q.At.DistanceTo(hit.Point)
		return hit, cmp.Or(err, scoreErr)
	}))
}

func (q Query) validate() error {
	if q.Radius < 0 || math.IsNaN(q.Radius.Meters()) {
		return fmt.Errorf("the radius %v is %w: it starts at zero", q.Radius, ErrRange)
	}
	if q.Limit < 0 {
		return fmt.Errorf("the limit %d is %w: it starts at zero", q.Limit, ErrRange)
	}
	return q.At.Validate()
}
