// Rediskitgen turns //redis: directives on Go interfaces and structs into
// type-safe Redis code.
//
// Add this line to a package, and run go generate:
//
//	//go:generate go tool rediskitgen
//
// Run "rediskitgen help" for the flags and the directives.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"text/tabwriter"

	"github.com/rediskitgen/rediskit/annotations"
)

const usage = `rediskitgen turns //redis: directives into type-safe Redis code.

Usage:
  rediskitgen [-check] [-tags list] [packages]   write each package's rediskit_gen.go
  rediskitgen explain [-tags list] [packages]    show each method's layers, keys and evictions
  rediskitgen help [directive]                   describe a directive
  rediskitgen -version

Packages are patterns such as ./... and default to the current directory.

Flags:
  -check       write nothing; print a diff and exit 1 if any output is out of date
  -tags list   build tags, separated by commas
`

// The exit statuses.
const (
	exitOK     = 0
	exitFailed = 1
	exitUsage  = 2
)

func main() {
	os.Exit(run("", os.Args[1:], os.Stdout, os.Stderr))
}

// A command is one run of rediskitgen.
type command struct {
	dir            string // "" for the current directory
	stdout, stderr io.Writer

	check, explain bool
	tags           string
	patterns       []string
}

func run(dir string, args []string, stdout, stderr io.Writer) int {
	c := &command{dir: dir, stdout: stdout, stderr: stderr}
	flags := flag.NewFlagSet("rediskitgen", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&c.check, "check", false, "")
	flags.StringVar(&c.tags, "tags", "", "")
	showVersion := flags.Bool("version", false, "")

	words, err := parseInterleaved(flags, args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return c.help(nil)
	case err != nil:
		fmt.Fprintf(stderr, "rediskitgen: %v; run rediskitgen help\n", err)
		return exitUsage
	case *showVersion:
		fmt.Fprintln(stdout, "rediskitgen", version())
		return exitOK
	case len(words) > 0 && words[0] == "help":
		return c.help(words[1:])
	case len(words) > 0 && words[0] == "explain":
		c.explain, words = true, words[1:]
	}
	c.patterns = words
	if err := c.generate(); err != nil {
		fmt.Fprintln(stderr, err)
		return exitFailed
	}
	return exitOK
}

// parseInterleaved lets flags follow the other arguments. Otherwise
// "rediskitgen ./... -check" would write files.
func parseInterleaved(flags *flag.FlagSet, args []string) (words []string, err error) {
	for {
		if err := flags.Parse(args); err != nil || flags.NArg() == 0 {
			return words, err
		}
		words, args = append(words, flags.Arg(0)), flags.Args()[1:]
	}
}

func (c *command) help(topics []string) int {
	for _, topic := range topics {
		def, err := annotations.Lookup(topic)
		if err != nil {
			fmt.Fprintln(c.stderr, "rediskitgen:", err)
			return exitUsage
		}
		fmt.Fprint(c.stdout, def.Help())
	}
	if len(topics) == 0 {
		table := tabwriter.NewWriter(c.stdout, 0, 0, 2, ' ', 0)
		fmt.Fprint(table, usage, "\nDirectives:\n")
		for _, def := range annotations.Definitions() {
			fmt.Fprintf(table, "  %s\t%s\n", def.Name, def.Summary)
		}
		table.Flush()
	}
	return exitOK
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
