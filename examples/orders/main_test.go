package main

import (
	"strings"
	"testing"

	"github.com/rediskitgen/rediskit/internal/capturetest"
)

const dualWrite = `three orders:
  #1 new, 3000 cents
  #2 new, 1500 cents
  #3 new, 800 cents
  spent 5300
one is paid, one cancelled:
  #1 paid, 3000 cents
  #3 new, 800 cents
  spent 3800
their old versions arrive late, and lose:
  #1 paid, 3000 cents
  #3 new, 800 cents
  spent 3800
`

const capture = `change capture has taken its snapshot:
  #1 paid, 3000 cents
  #3 new, 800 cents
  spent 3800
plain SQL refunds an order, and the cached sum follows:
  #1 refunded, 0 cents
  #3 new, 800 cents
  spent 800
`

func mustPrint(t *testing.T, databaseURL, want string) {
	t.Helper()
	var out strings.Builder
	if err := run(&out, databaseURL); err != nil || out.String() != want {
		t.Errorf("got %v and\n%s", err, out.String())
	}
}

func TestDualWrite(t *testing.T) { mustPrint(t, "", dualWrite) }

func TestCaptureFromPostgreSQL(t *testing.T) {
	t.Parallel()
	server := capturetest.Postgres(t)
	mustPrint(t, server.URL, dualWrite+capture)
	var slots int
	if err := server.DB.QueryRow("SELECT count(*) FROM pg_replication_slots").Scan(&slots); err != nil || slots != 0 {
		t.Errorf("%d slots are left: %v", slots, err)
	}
}

func TestCaptureFromMySQL(t *testing.T) {
	t.Parallel()
	url := "mysql://" + strings.NewReplacer("tcp(", "", ")", "").Replace(capturetest.MySQL(t).URL)
	mustPrint(t, url, dualWrite+capture)
}
