// Package capturetest starts private database servers, and holds the tests that
// every source of change capture must pass. It imports no driver: its callers do.
package capturetest

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

// T is the part of testing.TB that a server needs, so that a benchmark's command can start one too.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// Server is a database server on a loopback port, with its files in a temporary folder.
type Server struct {
	// URL reaches the database "shop" as a user who may do anything.
	URL string
	// DB is a pool of connections to it.
	DB *sql.DB
	// Postgres tells the dialect.
	Postgres bool

	dir, program string
	args         []string
	stopSignal   os.Signal
	cmd          *exec.Cmd
	gone         chan struct{}
}

// find returns the path of a server's program, which Debian keeps off PATH. It
// skips or fails the test, as redistest.Require does, if there is none.
func find(t T, program string) string {
	t.Helper()
	if path, err := exec.LookPath(program); err == nil {
		return path
	}
	for _, pattern := range []string{"/usr/lib/postgresql/*/bin/", "/usr/sbin/"} {
		if paths, _ := filepath.Glob(pattern + program); len(paths) > 0 {
			return paths[len(paths)-1]
		}
	}
	if test, ok := t.(testing.TB); ok {
		redistest.Require(test, program)
	}
	t.Fatalf("%s is not installed", program)
	return ""
}

// Postgres starts PostgreSQL with wal_level=logical and any further settings. The caller imports pgx's stdlib.
func Postgres(t T, settings ...string) *Server {
	t.Helper()
	s, port := newServer(t, find(t, "postgres"), syscall.SIGINT)
	s.Postgres = true
	s.prepare(t, find(t, "initdb"), "--pgdata=data", "--username=admin", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	s.args = []string{"-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-c", "wal_level=logical", "-c", "fsync=off",
		"-c", "timezone=Asia/Kolkata", "-c", "datestyle=German", "-c", "max_replication_slots=50", "-c", "max_wal_senders=50"}
	for _, setting := range settings {
		s.args = append(s.args, "-c", setting)
	}
	s.open(t, "pgx", "postgres://admin@127.0.0.1:"+port+"/%s?sslmode=disable", "postgres")
	return s
}

// MySQL starts MariaDB with a row binlog and any further options, or the MySQL
// whose mysqld REDISKIT_MYSQLD names. The caller imports go-sql-driver/mysql.
func MySQL(t T, options ...string) *Server {
	t.Helper()
	program, mysql := os.LookupEnv("REDISKIT_MYSQLD")
	if !mysql {
		program = find(t, "mariadbd")
	}
	s, port := newServer(t, program, syscall.SIGTERM)
	common := []string{"--no-defaults", "--datadir=" + filepath.Join(s.dir, "data"), "--tmpdir=" + s.dir, "--innodb-flush-log-at-trx-commit=2", "--skip-innodb-doublewrite"}
	s.args = append(common[:len(common):len(common)], "--bind-address=127.0.0.1", "--port="+port, "--socket="+filepath.Join(s.dir, "s"),
		"--server-id=1", "--log-bin=binlog", "--sync-binlog=0", "--binlog-format=ROW", "--binlog-row-metadata=FULL",
		"--character-set-server=utf8mb4", "--default-time-zone=+05:30", "--skip-performance-schema")
	if mysql {
		s.prepare(t, program, append(common, "--initialize-insecure")...)
		s.args = append(s.args, "--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--mysqlx=OFF")
	} else {
		const smallLog = "--innodb-log-file-size=16M"
		s.prepare(t, find(t, "mariadb-install-db"), append(common, smallLog, "--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve")...)
		s.args = append(s.args, smallLog)
	}
	s.args = append(s.args, options...)
	s.open(t, "mysql", "root@tcp(127.0.0.1:"+port+")/%s?multiStatements=true&interpolateParams=true", "")
	return s
}

func newServer(t T, program string, stopSignal os.Signal) (s *Server, port string) {
	dir, err := os.MkdirTemp("", "db") // t.TempDir is closed to the user that the server runs as
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	check(t, handOver(dir))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return &Server{dir: dir, program: program, stopSignal: stopSignal}, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	confine(cmd)
	return cmd
}

func (s *Server) prepare(t T, program string, args ...string) {
	t.Helper()
	if out, err := s.command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

func (s *Server) open(t T, driver, urlFormat, firstDatabase string) {
	t.Helper()
	var err error
	s.DB, err = sql.Open(driver, fmt.Sprintf(urlFormat, firstDatabase))
	check(t, err)
	t.Cleanup(func() { s.DB.Close(); s.stop() })
	s.start(t)
	s.Exec(t, "CREATE DATABASE shop")
	s.DB.Close()
	s.URL = fmt.Sprintf(urlFormat, "shop")
	s.DB, err = sql.Open(driver, s.URL)
	check(t, err)
}

func (s *Server) start(t T) {
	t.Helper()
	output, err := os.Create(filepath.Join(s.dir, "output"))
	check(t, err)
	defer output.Close()
	cmd, gone := s.command(s.program, s.args...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = output, output
	check(t, cmd.Start())
	s.cmd, s.gone = cmd, gone
	go func() {
		_ = cmd.Wait() // it ends by a signal
		close(gone)
	}()
	for deadline := time.Now().Add(patience); s.DB.Ping() != nil; {
		select {
		case <-gone:
			deadline = time.Time{}
		case <-time.After(50 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			said, _ := os.ReadFile(output.Name())
			t.Fatalf("%s does not answer:\n%s", s.program, said)
		}
	}
}

func (s *Server) stop() {
	if s.cmd == nil {
		return
	}
	_ = s.cmd.Process.Signal(s.stopSignal) // it may be gone already
	select {
	case <-s.gone:
	case <-time.After(patience):
		_ = s.cmd.Process.Kill()
		<-s.gone
	}
}

// Restart shuts the server down and starts it again, with any further arguments.
func (s *Server) Restart(t T, args ...string) {
	t.Helper()
	s.stop()
	s.args = append(s.args, args...)
	s.DB.SetMaxIdleConns(0) // those connections are dead
	s.DB.SetMaxIdleConns(2)
	s.start(t)
}

// Exec runs statements, and fails the test at the first error.
func (s *Server) Exec(t T, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := s.DB.Exec(statement); err != nil {
			t.Fatalf("%.200s: %v", statement, err)
		}
	}
}

func check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
