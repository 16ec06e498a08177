package redistest

import (
	"bufio"
	"os"
	"os/exec"
	"sync"
	"testing"
)

const childVariable = "REDISKIT_CHILD"

// Child is the test binary running one test function in a process of its own.
type Child struct {
	// Lines carries what the child prints, and closes when it has ended.
	Lines <-chan string
	// Kill ends the child with SIGKILL. Lines that it had printed still arrive.
	Kill func()

	t testing.TB
}

// Spawn runs the named test function in a child process, where ChildArg returns arg.
func Spawn(t testing.TB, test, arg string) *Child {
	t.Helper()
	cmd := exec.Command(os.Args[0], "-test.run=^"+test+"$")
	cmd.Env = append(os.Environ(), childVariable+"="+arg)
	cmd.Stderr = os.Stderr
	dieWithParent(cmd)
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	cmd.Stdout = in
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	lines := make(chan string, 1<<16)
	go func() {
		defer out.Close()
		defer close(lines)
		for scanner := bufio.NewScanner(out); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	kill := sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // it may be gone already
		_ = cmd.Wait()
	})
	t.Cleanup(kill)
	return &Child{Lines: lines, Kill: kill, t: t}
}

// Await reads the child's output up to the given line.
func (c *Child) Await(line string) {
	c.t.Helper()
	for Receive(c.t, c.Lines) != line {
	}
}

// ChildArg returns the argument given to Spawn. In any other process it skips the test.
func ChildArg(t testing.TB) string {
	arg, ok := os.LookupEnv(childVariable)
	if !ok {
		t.Skip("runs only as the child process of another test")
	}
	return arg
}
