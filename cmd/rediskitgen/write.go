package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/rogpeppe/go-internal/diff"
)

// A change writes a file or, if after is nil, removes it.
type change struct {
	path          string
	before, after []byte
}

// changes lists the outputs that differ from the disk, and the orphans.
func (u *unit) changes() []change {
	var changes []change
	orphans := maps.Clone(u.existing)
	for _, out := range u.outputs {
		path := filepath.Join(u.Dir, out.Name)
		delete(orphans, path)
		// Git may have checked the file out with CRLF line ends.
		if before := bytes.ReplaceAll(u.existing[path], []byte("\r\n"), []byte("\n")); !bytes.Equal(before, out.Content) {
			changes = append(changes, change{path, before, out.Content})
		}
	}
	for _, path := range slices.Sorted(maps.Keys(orphans)) {
		changes = append(changes, change{path, orphans[path], nil})
	}
	return changes
}

func (c *command) printDiffs(changes []change) error {
	for _, ch := range changes {
		name := c.relative(ch.path)
		fmt.Fprintf(c.stdout, "%s", diff.Diff(name, ch.before, name+" (generated)", ch.after))
	}
	if len(changes) > 0 {
		return errors.New("rediskitgen: generated code is out of date; run go generate")
	}
	return nil
}

// apply first writes every new file beside its target, so that a full disk or
// a read-only directory changes nothing, and then renames them all.
func apply(changes []change) error {
	staged := make([]string, len(changes))
	defer func() {
		for _, path := range staged {
			os.Remove(path)
		}
	}()
	for i, ch := range changes {
		// The go command ignores names that start with a dot.
		staged[i] = filepath.Join(filepath.Dir(ch.path), fmt.Sprintf(".%s.%d", filepath.Base(ch.path), os.Getpid()))
		if info, err := os.Stat(ch.path); err == nil && info.IsDir() {
			return fmt.Errorf("rediskitgen: %s is a directory; remove it", ch.path)
		}
		if err := os.WriteFile(staged[i], ch.after, 0o666); err != nil {
			return fmt.Errorf("rediskitgen: %w", err)
		}
	}
	for i, ch := range changes {
		var err error
		if ch.after == nil {
			err = os.Remove(ch.path)
		} else {
			err = os.Rename(staged[i], ch.path)
		}
		if err != nil {
			return fmt.Errorf("rediskitgen: %w", err)
		}
	}
	return nil
}
