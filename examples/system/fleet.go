package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
)

// fleet runs this program once more for each instance.
type fleet struct {
	env     []string
	running map[string]*process
}

type process struct {
	cmd   *exec.Cmd
	stdin io.Closer
	addr  string
}

func newFleet(env ...string) *fleet { return &fleet{env: env, running: map[string]*process{}} }

// start returns once the instance listens.
func (f *fleet) start(id string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	p := &process{cmd: exec.Command(self)}
	p.cmd.Env = slices.Concat(os.Environ(), f.env, []string{instanceVar + "=" + id})
	p.cmd.Stderr = os.Stderr
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := p.cmd.Start(); err != nil {
		return err
	}
	f.running[id] = p
	if _, err := fmt.Fscanln(stdout, &p.addr); err != nil {
		return fmt.Errorf("%s did not start: %w", id, err)
	}
	fmt.Println("started", id)
	return nil
}

// kill gives the instance no chance to say goodbye.
func (f *fleet) kill(id string) error {
	p := f.running[id]
	if err := p.cmd.Process.Kill(); err != nil {
		return err
	}
	_ = p.cmd.Wait() // it reports the kill
	delete(f.running, id)
	fmt.Println("killed", id)
	return nil
}

// stop asks each instance to shut down, and waits for it.
func (f *fleet) stop() (err error) {
	for id, p := range f.running {
		if failure := errors.Join(p.stdin.Close(), p.cmd.Wait()); failure != nil {
			err = errors.Join(err, fmt.Errorf("stopping %s: %w", id, failure))
		}
	}
	return err
}
