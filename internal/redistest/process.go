package redistest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// Process is a redis-server child on a loopback port.
type Process struct {
	// Addr is its host and port.
	Addr string

	program Program
	dir     string
	args    []string
	cmd     *exec.Cmd
	gone    chan struct{}
}

// Launch starts the redis-server on PATH, with its files in dir and no
// persistence unless args say so, and waits until it answers.
func Launch(dir string, args ...string) (*Process, error) { return OnPath.launch(dir, nil, args) }

// launch puts first before all options, as a configuration file must be.
func (program Program) launch(dir string, first, args []string) (p *Process, err error) {
	for range 5 { // another process can take the port between the look and the bind
		port := freePort()
		p = &Process{Addr: "127.0.0.1:" + port, program: program, dir: dir}
		p.args = slices.Concat(first, []string{"--bind", "127.0.0.1", "--port", port, "--dir", dir, "--save", "", "--cluster-port", freePort()}, args)
		if err = p.Start(); err == nil {
			return p, nil
		}
	}
	return nil, err
}

func freePort() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// Start starts the process again after Kill, on the same port and files.
func (p *Process) Start() error {
	cmd, gone := exec.Command(string(p.program), p.args...), make(chan struct{})
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd, p.gone = cmd, gone
	go func() {
		_ = cmd.Wait() // it ends by a signal
		close(gone)
	}()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		select {
		case <-gone:
			return fmt.Errorf("redis-server %q exited at once", p.args)
		case <-time.After(5 * time.Millisecond):
		}
		if p.answers() {
			return nil
		}
	}
	p.Kill()
	return fmt.Errorf("redis-server %q does not answer", p.args)
}

// answers reports whether this process, and no other, serves the port.
func (p *Process) answers() bool {
	conn, err := net.Dial("tcp", p.Addr)
	if err != nil {
		return false
	}
	conn.Close()
	client := redis.NewClient(&redis.Options{Addr: p.Addr, MaxRetries: -1})
	defer client.Close()
	info := client.InfoMap(context.Background())
	return info.Item("Server", "process_id") == strconv.Itoa(p.Pid()) && info.Item("Persistence", "loading") != "1"
}

// Wipe removes the files of a process that was killed, so that it starts empty.
func (p *Process) Wipe() error {
	if err := os.RemoveAll(p.dir); err != nil {
		return err
	}
	return os.Mkdir(p.dir, 0o700)
}

// Pid returns the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Kill ends the process with SIGKILL.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may be gone already
	<-p.gone
}
