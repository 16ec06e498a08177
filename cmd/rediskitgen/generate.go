package main

import (
	"errors"
	"fmt"
	"go/token"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rediskitgen/rediskit/annotations"
	"github.com/rediskitgen/rediskit/templates"
)

// generate loads, checks and renders every package before it touches a file.
func (c *command) generate() error {
	units, err := c.build()
	if err != nil {
		return err
	}
	var problems []string
	for _, u := range units {
		problems = append(problems, u.problems...)
	}
	if len(problems) > 0 {
		return errors.New(strings.Join(problems, "\n"))
	}
	var changes []change
	for _, u := range units {
		for _, note := range u.notes {
			fmt.Fprintln(c.stderr, note)
		}
		if c.explain && u.plan != nil {
			fmt.Fprint(c.stdout, u.plan.Explain())
		}
		changes = append(changes, u.changes()...)
	}
	switch {
	case c.explain:
		return nil
	case c.check:
		return c.printDiffs(changes)
	}
	return apply(changes)
}

// build returns each package with its outputs or its problems.
func (c *command) build() ([]*unit, error) {
	units, err := c.list()
	if err != nil {
		return nil, err
	}
	if err := forEach(units, (*unit).read); err != nil {
		return nil, err
	}
	imports, err := c.loadImports(units)
	if err != nil {
		return nil, err
	}
	return units, forEach(units, func(u *unit) error { return u.render(imports) })
}

func forEach(units []*unit, do func(*unit) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, u := range units {
		group.Go(func() error { return do(u) })
	}
	return group.Wait()
}

func (u *unit) render(imports importer) (err error) {
	if !u.annotated || len(u.problems) > 0 {
		return nil
	}
	source, typeErrors := u.typeCheck(imports)
	plan, diagnostics := annotations.Check(source)
	for _, d := range diagnostics {
		u.problem(u.fset.Position(d.Pos), d.Message)
	}
	if len(diagnostics) > 0 {
		// These may be the cause. Without a diagnostic they are the compiler's business.
		for _, e := range typeErrors {
			if name, ok := strings.CutPrefix(e.Msg, "undefined: "); !e.Soft && (!ok || !isGenerated(name)) {
				u.problem(u.fset.Position(e.Pos), e.Msg)
			}
		}
		return nil
	}
	u.plan = plan
	if u.outputs, err = templates.Render(plan); err != nil {
		return err
	}
	for _, out := range u.outputs {
		if path := filepath.Join(u.Dir, out.Name); u.foreign[path] {
			u.problem(token.Position{Filename: path, Line: 1, Column: 1}, "rediskitgen did not write this file and will not replace it; rename or delete it")
		}
	}
	return nil
}

// isGenerated reports whether name, which may be qualified, looks like one of the output's.
func isGenerated(name string) bool {
	name = strings.ToLower(name[strings.IndexByte(name, '.')+1:])
	return strings.HasPrefix(strings.TrimPrefix(name, "new"), "redis")
}

// relative shortens a path below the directory that the command runs in.
func (c *command) relative(path string) string {
	dir, _ := filepath.Abs(c.dir)
	if short, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}
