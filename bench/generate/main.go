// Generate times rediskitgen against mockery on one package of interfaces, and
// against itself on ten times the input.
//
// Run it in the bench module: go run ./generate
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

const mockery = "github.com/vektra/mockery/v3@v3.9.2"

func main() {
	rounds := flag.Int("rounds", 7, "timed runs of each command")
	bin := flag.String("bin", "", "a directory that already holds rediskitgen and mockery")
	flag.Parse()
	if err := run(*rounds, *bin); err != nil {
		log.Fatal(err)
	}
}

// A job is one generator on one input.
type job struct {
	name, program string
	interfaces    int

	dir     string
	times   []time.Duration
	peakMiB float64
}

func run(rounds int, bin string) error {
	scratch, err := os.MkdirTemp("", "rediskit-generate")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if bin == "" {
		bin = scratch
		if err := install(bin); err != nil {
			return err
		}
	}
	peer := &job{name: "mockery", interfaces: 50}
	small, large := &job{name: "rediskitgen", interfaces: 50}, &job{name: "rediskitgen", interfaces: 500}
	jobs := []*job{peer, small, large}
	for i, j := range jobs {
		j.program, j.dir = filepath.Join(bin, j.name), filepath.Join(scratch, fmt.Sprint("input", i))
		if err := writeInput(j.dir, j.interfaces); err != nil {
			return err
		}
	}
	for range rounds + 1 {
		for _, j := range jobs {
			if err := j.time(); err != nil {
				return err
			}
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "generator\tinterfaces × methods\tmedian\tpeak memory")
	for _, j := range jobs {
		fmt.Fprintf(table, "%s\t%d × 10\t%v\t%.0f MiB\n", j.name, j.interfaces, j.median().Round(time.Millisecond), j.peakMiB)
	}
	fmt.Fprintf(table, "\nrediskitgen takes %.2f× mockery's time (target: at most 2)\n", small.median().Seconds()/peer.median().Seconds())
	fmt.Fprintf(table, "ten times the input takes %.1f× the time and %.1f× the memory (target: at most 10)\n",
		large.median().Seconds()/small.median().Seconds(), large.peakMiB/small.peakMiB)
	return table.Flush()
}

func install(bin string) error {
	for _, target := range []string{"github.com/rediskitgen/rediskit/cmd/rediskitgen", mockery} {
		cmd := exec.Command("go", "install", target)
		cmd.Env = append(cmd.Environ(), "GOBIN="+bin)
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("go install %s: %w\n%s", target, err, out)
		}
	}
	return nil
}

func (j *job) time() error {
	// Without this rediskitgen would find its output fresh and write nothing.
	os.Remove(filepath.Join(j.dir, "rediskit_gen.go"))
	cmd := exec.Command(j.program)
	cmd.Dir = j.dir
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", j.name, err, out)
	}
	j.times = append(j.times, time.Since(start))
	j.peakMiB = max(j.peakMiB, peakMiB(cmd.ProcessState))
	return nil
}

// median leaves out the first run, which warms the build cache.
func (j *job) median() time.Duration {
	times := slices.Sorted(slices.Values(j.times[1:]))
	return times[len(times)/2]
}

func writeInput(dir string, interfaces int) error {
	var source strings.Builder
	source.WriteString(preamble)
	for i := range interfaces {
		source.WriteString(strings.ReplaceAll(repository, "#", fmt.Sprint(i)))
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	for name, content := range map[string]string{
		"go.mod":       "module example.com/shop\n\ngo 1.26.0\n",
		"shop.go":      source.String(),
		".mockery.yml": "all: true\nforce-file-write: true\nlog-level: error\npackages:\n  example.com/shop:\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			return err
		}
	}
	return nil
}
