package observe_test

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

var (
	declaredEvent  = regexp.MustCompile(`"(\w+\.\w+)",\s+(?:Level: +)?slog\.Level(\w+),\s+(?:Message: +)?"(.+?)"`)
	declaredLevel  = regexp.MustCompile(`slog\.Level(Debug|Info|Warn|Error)`)
	listedEvent    = regexp.MustCompile("(?m)^\\| `\\w+\\.\\w+` \\| (Debug|Info|Warn|Error) \\|.*\\|")
	declaredAction = regexp.MustCompile(`\.Meter\("(\w+)", [^"]+, "(\w+)"`)
)

func manual() string { return string(must(os.ReadFile("../../docs/observability.md"))) }

// runtimeSource returns the text of all the runtime's Go files but its tests.
func runtimeSource() string {
	var all []byte
	root := os.DirFS("..")
	must(0, fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			all = append(all, must(fs.ReadFile(root, path))...)
		}
		return err
	}))
	return string(all)
}

func TestTheManualListsExactlyTheEvents(t *testing.T) {
	source, listed := runtimeSource(), map[string]bool{}
	for _, row := range listedEvent.FindAllString(manual(), -1) {
		listed[strings.ToLower(strings.ReplaceAll(row, "`", ""))] = true
	}
	events := declaredEvent.FindAllStringSubmatch(source, -1)
	if levels := len(declaredLevel.FindAllString(source, -1)); levels != len(events) {
		t.Errorf("found %d events and %d uses of a log level; declare each event as the others are", len(events), levels)
	}
	for _, e := range events {
		row := strings.ToLower(fmt.Sprintf("| %s | %s | %s |", e[1], e[2], e[3]))
		if !listed[row] {
			t.Errorf("docs/observability.md lacks the row\n| `%s` | %s | %s%s |", e[1], e[2], strings.ToUpper(e[3][:1]), e[3][1:])
		}
		delete(listed, row)
	}
	for row := range listed {
		t.Errorf("docs/observability.md has a row for no event: %s", row)
	}
}

func TestTheManualListsEveryAction(t *testing.T) {
	actions, text := declaredAction.FindAllStringSubmatch(runtimeSource(), -1), manual()
	if len(actions) == 0 {
		t.Fatal("no action was found")
	}
	for _, a := range actions {
		if !regexp.MustCompile(fmt.Sprintf("(?m)^\\|[^|]*`%s`[^|]*\\|[^|]*`%s`", a[1], a[2])).MatchString(text) {
			t.Errorf("docs/observability.md lacks the action %s of the layer %s", a[2], a[1])
		}
	}
}
