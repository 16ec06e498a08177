// Command bench times rediskit and its peers side by side, in interleaved
// rounds on a Redis of its own, and prints a table of ratios.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime/pprof"
	"slices"
	"time"
)

//go:generate go tool rediskitgen

var (
	only       = flag.String("run", "", "time only the rows whose `regexp` matches \"work @goroutines\"")
	rounds     = flag.Int("rounds", 9, "rounds for each side; the median counts")
	roundTime  = flag.Duration("time", 100*time.Millisecond, "length of a round")
	cluster    = flag.Bool("cluster", false, "use a Cluster of three masters")
	delay      = flag.Duration("delay", 0, "add this much to each round trip")
	cpuProfile = flag.String("cpuprofile", "", "time rediskit alone, and write a CPU profile to `file`")
	summary    = flag.String("summary", "", "write a table with one line for each row to `file`")
	chart      = flag.String("chart", "", "write a chart of the main ratios to an SVG `file`")
	list       = flag.Bool("list", false, "print the rows' names and exit")
)

// A row is one piece of work, timed at several numbers of goroutines.
type row struct {
	work string
	// targets gives, for some numbers of goroutines, the ratio of our speed to the best peer's that we aim for.
	targets map[int]float64
	// callers lists the numbers of goroutines, if they are not the usual ones.
	callers []int
	// inProcess rows make no round trip, so they are not pinned to Redis's core.
	inProcess bool
	// stretch, if set, multiplies the length of a round.
	stretch int
	// crowd, if set, multiplies the goroutines of the first side.
	crowd int
	// sides returns ours first, then the peers. Redis is empty when it is called.
	sides func(e *env) []side
}

// A side is one way to do a row's work.
type side struct {
	name string
	// call does the work once. Each worker counts its calls in n, across all rounds.
	call func(ctx context.Context, worker, n int) error
}

var usual, alone = []int{1, 8, 64}, []int{1}

func (r row) goroutines() []int {
	if r.callers == nil {
		return usual
	}
	return r.callers
}

var rows []row

// register adds rows to the table. Each file registers its own from init.
func register(more ...row) { rows = append(rows, more...) }

// byHand is the target against the same commands written by hand on go-redis.
var byHand = map[int]float64{1: 1 / 1.2, 64: 2}

func main() {
	flag.Parse()
	defer cancel()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	if *rounds < 1 || *cluster && *delay > 0 {
		return fmt.Errorf("want at least one round, and not both -cluster and -delay")
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.work, b.work) })
	if *list {
		for _, r := range rows {
			fmt.Println(r.work)
		}
		return nil
	}
	server, err := startServer()
	if err != nil {
		return err
	}
	defer server.stop()
	if *cpuProfile != "" {
		file, err := os.Create(*cpuProfile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	results, err := printTable(os.Stdout, server, wanted)
	if err == nil && *summary != "" {
		err = os.WriteFile(*summary, summarize(results), 0o644)
	}
	if err == nil && *chart != "" {
		err = os.WriteFile(*chart, draw(results), 0o644)
	}
	return err
}

// must stops the run if a row cannot be set up.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
