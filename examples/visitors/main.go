// Command visitors counts a page's daily and weekly visitors.
// It uses the Redis at REDIS_URL, or an embedded one.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/rediskitgen/rediskit/runtime/embedded"
)

//go:generate go tool rediskitgen

// Stats keeps one small counter for each page and day.
//
//redis:store
type Stats interface {
	//redis:unique add key=uv:{page} value=users at=at per=day keep=90d
	Visit(ctx context.Context, page string, at time.Time, users ...string) error

	//redis:unique count key=uv:{page} from=from to=to
	Visitors(ctx context.Context, page string, from, to time.Time) (int64, error)
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	kit, closeAll, err := embedded.Open(os.Getenv("REDIS_URL"), "visitors")
	if err != nil {
		return err
	}
	defer closeAll() //nolint:errcheck // the program is ending
	stats, err := NewRedisStats(kit)
	if err != nil {
		return err
	}

	today := time.Now().UTC()
	for ago, users := range [][]string{{"ann", "bob", "ann"}, {"ann", "cy", "di"}, {"bob"}} {
		day := today.AddDate(0, 0, -ago)
		if err := stats.Visit(ctx, "home", day, users...); err != nil {
			return err
		}
		daily, err := stats.Visitors(ctx, "home", day, day)
		if err != nil {
			return err
		}
		fmt.Printf("day -%d: %d\n", ago, daily)
	}
	weekly, err := stats.Visitors(ctx, "home", today.AddDate(0, 0, -6), today)
	if err != nil {
		return err
	}
	fmt.Println("the week, each visitor once:", weekly)
	return nil
}
