package annotations

import (
	"fmt"
	"go/token"
	"path/filepath"
	"strings"
)

// A Diagnostic is one mistake in a package's directives.
type Diagnostic struct {
	Pos     token.Pos
	Message string // "what is wrong; what to write instead"
	Fix     *Fix   // nil unless the remedy is one certain edit
}

// A Fix replaces the source text from Pos to End.
type Fix struct {
	Pos, End token.Pos
	Text     string
}

// Errorf reports a mistake at pos. The message has the form
// "what is wrong; what to write instead".
func (p *Package) Errorf(pos token.Pos, format string, args ...any) {
	p.diagnostics = append(p.diagnostics, Diagnostic{Pos: pos, Message: fmt.Sprintf(format, args...)})
}

// Errorf reports a mistake at the directive.
func (d *Directive) Errorf(format string, args ...any) {
	d.ErrorAt(d.Pos, format, args...)
}

// OptionErrorf reports a mistake at an option's value, or at the directive if
// the option is absent.
func (d *Directive) OptionErrorf(option, format string, args ...any) {
	d.ErrorAt(d.Value(option).Pos, format, args...)
}

// ErrorAt reports a mistake of the directive at pos.
func (d *Directive) ErrorAt(pos token.Pos, format string, args ...any) {
	d.line.failed = true
	d.Package.Errorf(pos, format, args...)
}

// Failed reports whether the directive has a mistake so far. A Check uses it
// to skip what would only repeat that mistake.
func (d *Directive) Failed() bool { return d.line.failed }

// Unknown reports that v is none of the known names, and suggests the nearest.
// what is a noun such as "method".
func (d *Directive) Unknown(v Value, what string, known []string) {
	d.line.failed = true
	d.Package.unknown(v, what, known)
}

func (p *Package) unknown(v Value, what string, known []string) {
	switch near := nearest(v.Text, known); {
	case near != "":
		p.Errorf(v.Pos, "unknown %s %q; did you mean %s?", what, v.Text, near)
		p.diagnostics[len(p.diagnostics)-1].Fix = &Fix{Pos: v.Pos, End: v.end(), Text: near}
	case len(known) == 0:
		p.Errorf(v.Pos, "unknown %s %q; remove it", what, v.Text)
	default:
		p.Errorf(v.Pos, "unknown %s %q; write %s", what, v.Text, oneOf(known))
	}
}

// shortPlace spells where a line stands, for a message about another.
func shortPlace(d *Directive) string {
	at := d.Package.Fset.Position(d.Pos)
	return fmt.Sprintf("%s:%d", filepath.Base(at.Filename), at.Line)
}

// nearest returns the known name that word most likely misspells, or "".
func nearest(word string, known []string) string {
	best, limit := "", min(len(word)/3, 2)+1
	for _, name := range known {
		if abs(len(name)-len(word)) >= limit {
			continue
		}
		if n := editDistance(strings.ToLower(word), strings.ToLower(name)); n < limit {
			best, limit = name, n
		}
	}
	return best
}

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b string) int {
	rows := make([][]int, len(a)+1)
	for i := range rows {
		rows[i] = make([]int, len(b)+1)
		for j := range rows[i] {
			switch {
			case i == 0 || j == 0:
				rows[i][j] = i + j
			case a[i-1] == b[j-1]:
				rows[i][j] = rows[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				rows[i][j] = 1 + min(rows[i-1][j], rows[i][j-1], rows[i-2][j-2])
			default:
				rows[i][j] = 1 + min(rows[i-1][j], rows[i][j-1], rows[i-1][j-1])
			}
		}
	}
	return rows[len(a)][len(b)]
}

func abs(n int) int { return max(n, -n) }

// oneOf joins names as "a, b or c".
func oneOf(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}
