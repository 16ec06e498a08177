// Command capture measures change capture from private PostgreSQL and MariaDB
// servers: the lag from a commit to a readable row, and the memory that a large
// snapshot or transaction takes.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/rediskitgen/rediskit/contrib/mysqlcdc"
	"github.com/rediskitgen/rediskit/contrib/pgcdc"
	"github.com/rediskitgen/rediskit/internal/capturetest"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

//go:generate go tool rediskitgen

var (
	rows    = flag.Int("rows", 1_000_000, "rows in the larger snapshot and transaction; the smaller have a tenth")
	commits = flag.Int("commits", 2000, "commits whose lag is timed")
)

// A database is a kind of server, and its source.
type database struct {
	name      string
	start     func(capturetest.T, ...string) *capturetest.Server
	newSource capturetest.NewSource
}

var databases = []database{
	{"PostgreSQL", capturetest.Postgres, func(url string) (readmodel.Source, error) { return pgcdc.New(pgcdc.Config{URL: url}) }},
	{"MariaDB", capturetest.MySQL, func(url string) (readmodel.Source, error) { return mysqlcdc.New(mysqlcdc.Config{URL: url}) }},
}

func main() {
	if flag.Parse(); *rows < 10 || *rows > 10_000_000 || *commits < 1 {
		fmt.Fprintln(os.Stderr, "capture: want 10 to 10,000,000 rows, and at least one commit")
		os.Exit(2)
	}
	fmt.Printf("%s, %d cores.\n\n", runtime.Version(), runtime.NumCPU())
	fmt.Println("| Database | Work | Time | Rows/s | Peak growth of the live heap |")
	fmt.Println("|---|---|--:|--:|--:|")
	for _, db := range databases {
		report(db)
	}
}

func report(db database) {
	var run run
	defer run.end()
	r := newRig(&run, db)
	lags := r.lags(*commits)
	fmt.Printf("| %s | Commit to readable, median / p99 of %d | %v / %v | | |\n",
		db.name, len(lags), lags[len(lags)/2].Round(time.Microsecond), lags[len(lags)*99/100].Round(time.Microsecond))
	for _, n := range []int{*rows / 10, *rows} {
		for _, c := range r.bulk(n) {
			fmt.Printf("| %s | %s of %d rows | %v | %.0fk | %.1f MiB |\n",
				db.name, c.work, n, c.took.Round(10*time.Millisecond), float64(n)/c.took.Seconds()/1000, float64(c.growth)/(1<<20))
		}
	}
}

// run is to this command what a testing.T is to a test.
type run struct{ cleanups []func() }

func (*run) Helper()                           {}
func (*run) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (r *run) Cleanup(f func())                { r.cleanups = append(r.cleanups, f) }

func (r *run) end() {
	for _, f := range slices.Backward(r.cleanups) {
		f()
	}
}
