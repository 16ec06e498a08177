package capturetest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

// Chaos makes random changes while feeds in child processes are killed and the
// database restarts, and then compares Redis with the table. child names a test
// that calls [Child].
func Chaos(t *testing.T, server *Server, newSource NewSource, child string) {
	changes, kills := 3000, 3
	if redistest.Long() {
		changes, kills = 100_000, 30
	}
	f := NewFixture(t, server, newSource)
	f.Orders = openOrders(t, f.Kit, f.Table, false)
	spawn := func() *redistest.Child {
		return redistest.Spawn(t, child, strings.Join([]string{f.Redis.Addr, f.URL, f.Table}, " "))
	}
	feed := spawn()
	Await(t, func() string { return f.difference(f.query()) })

	random := rand.New(rand.NewPCG(7, 7))
	w := &workload{random: random, ids: changes / 10, exists: map[int]bool{1: true, 2: true, 3: true}}
	for round := range kills {
		f.makeChanges(w, changes/kills/2)
		if round == kills/2 {
			f.Restart(t)
		}
		f.awaitProgress()
		f.makeChanges(w, changes/kills/2+1+random.IntN(50))
		feed.Kill()
		feed = spawn()
	}
	f.AwaitEqual()
	// A rebuild would hide a change that the stream had lost.
	if snapshots := f.client.HGet(t.Context(), redistest.Namespace+":~model:"+f.Table+":ledger", "~sync").Val(); snapshots != "000001" {
		t.Errorf("the feeds took %s snapshots, want one", snapshots)
	}
	t.Logf("%d changes, %d kills and one restart left %d equal rows", w.made, kills, len(w.exists))
}

// Child is the feed that [Chaos] kills.
func Child(t *testing.T, newSource NewSource) {
	args := strings.Fields(redistest.ChildArg(t))
	source, err := newSource(args[1])
	check(t, err)
	orders := openOrders(t, redistest.Kit(t, redistest.Dial(t, args[0])), args[2], false)
	err = orders.Capture(context.Background(), readmodel.Capture[Order]{Source: source})
	panic(err) // the parent shows only what goes to stderr
}

// awaitProgress waits until a feed is at work, so that the next kill hits one.
func (f *Fixture) awaitProgress() {
	before, _ := f.Orders.Status(f.T.Context())
	Await(f.T, func() string {
		if status, _ := f.Orders.Status(f.T.Context()); !status.Updated.After(before.Updated) {
			return fmt.Sprintf("no feed is at work: %+v", status)
		}
		return ""
	})
}

func (f *Fixture) makeChanges(w *workload, n int) {
	for end := w.made + n; w.made < end; {
		statements := []string{"BEGIN"}
		for range min(end-w.made, 1+w.random.IntN(1<<w.random.IntN(10))) {
			statements = append(statements, w.change())
		}
		f.Do(strings.Join(append(statements, "COMMIT"), "; "))
	}
}

type workload struct {
	random *rand.Rand
	ids    int
	exists map[int]bool
	made   int
}

// change returns a statement that changes exactly one row.
func (w *workload) change() string {
	w.made++
	id, other, user := w.random.IntN(w.ids), w.random.IntN(w.ids), w.random.IntN(users)
	status := [...]string{"new", "paid", "sent"}[w.random.IntN(3)]
	switch choice := w.random.IntN(6); {
	case !w.exists[id]:
		w.exists[id] = true
		return fmt.Sprintf("INSERT INTO @ VALUES (%d, %d, '%s', %s, 1)", id, user, status, w.note())
	case choice == 0:
		delete(w.exists, id)
		return fmt.Sprintf("DELETE FROM @ WHERE id = %d", id)
	case choice <= 2 && !w.exists[other]:
		delete(w.exists, id)
		w.exists[other] = true
		return fmt.Sprintf("UPDATE @ SET id = %d WHERE id = %d", other, id)
	case choice == 3:
		return fmt.Sprintf("UPDATE @ SET note = %s, version = version + 1 WHERE id = %d", w.note(), id)
	}
	return fmt.Sprintf("UPDATE @ SET user_id = %d, status = '%s', version = version + 1 WHERE id = %d", user, status, id)
}

// note is now and then so large and so random that PostgreSQL stores it apart from its row.
func (w *workload) note() string {
	words := [...]int{-1, -1, 0, 1, 1, 2, 2, 300}[w.random.IntN(8)]
	if words < 0 {
		return "NULL"
	}
	var text strings.Builder
	for range words {
		fmt.Fprintf(&text, "%x", w.random.Uint64())
	}
	return "'" + text.String() + "'"
}
