package annotations

import (
	"go/token"
	"regexp"
	"strconv"
	"strings"
)

// A Value is a piece of a directive's text: a word, or an option's value.
type Value struct {
	Text string
	Pos  token.Pos
}

// Unquoted returns v without the quotes round it, if it has any.
func (v Value) Unquoted() Value {
	if len(v.Text) < 2 {
		return v
	}
	if text, err := strconv.Unquote(v.Text); err == nil {
		return Value{text, v.Pos + 1}
	}
	if inner := v.slice(1, len(v.Text)-1); v.Text == "'"+inner.Text+"'" && !strings.Contains(inner.Text, "'") {
		return inner
	}
	return v
}

// Split cuts v at the commas outside brackets and quotes. An empty v has no items.
func (v Value) Split() []Value {
	var items []Value
	for v = v.trim(); v.Text != ""; {
		n, _ := scanValue(v, func(c byte) bool { return c == ',' })
		items = append(items, v.slice(0, n).trim())
		v = v.from(min(n+1, len(v.Text))).trim()
	}
	return items
}

func (v Value) slice(i, j int) Value { return Value{v.Text[i:j], v.Pos + token.Pos(i)} }
func (v Value) from(i int) Value     { return v.slice(i, len(v.Text)) }
func (v Value) end() token.Pos       { return v.Pos + token.Pos(len(v.Text)) }

func (v Value) trim() Value {
	v = v.from(len(v.Text) - len(strings.TrimLeft(v.Text, " \t")))
	v.Text = strings.TrimRight(v.Text, " \t")
	return v
}

// A line is one directive comment, cut into its pieces.
type line struct {
	pos      token.Pos
	name     Value
	words    []Value
	settings []setting
	text     string // the clean form, without "//redis:"
}

type setting struct{ name, value Value }

type syntaxError struct {
	pos     token.Pos
	message string
}

var (
	directiveStart = regexp.MustCompile(`^(?i)/[/*]([ \t]*)redis([ \t]*:[ \t]*)([a-z][\w-]*)(?:[ \t]|$)`)
	settingStart   = regexp.MustCompile(`^([A-Za-z][\w-]*)[ \t]*=(?:[^=]|$)`)

	// Editors and web pages put no-break spaces where a space was typed.
	// Two spaces keep the columns.
	plainSpaces = strings.NewReplacer("\u00a0", "  ", "\r", " ")
)

// parseLine reads one line of a comment. It returns nil for prose.
func parseLine(comment Value) (*line, *syntaxError) {
	comment.Text = plainSpaces.Replace(comment.Text)
	m := directiveStart.FindStringSubmatchIndex(comment.Text)
	if m == nil {
		return nil, nil
	}
	l := &line{pos: comment.Pos, name: comment.slice(m[6], m[7])}
	err := l.parseArguments(comment.from(m[7]))
	if indented, spacedColon := m[3] > m[2], m[5]-m[4] > 1; l.isProse(indented, spacedColon) {
		return nil, nil
	}
	return l, err
}

// isProse tells "// Redis: see below" and "// redis:latest is the image" from
// a directive that was typed with stray spaces.
func (l *line) isProse(indented, spacedColon bool) bool {
	def := registry[strings.ToLower(l.name.Text)]
	switch {
	case spacedColon && indented:
		return def == nil || l.readsAsSentence(def)
	case spacedColon:
		return def == nil
	case indented:
		return nearest(l.name.Text, directiveNames()) == "" && len(l.settings) == 0
	}
	return false
}

// readsAsSentence reports whether the line has more plain words than a
// directive would.
func (l *line) readsAsSentence(def *Definition) bool {
	plain := 0
	for _, w := range l.words {
		if def.option(w.Text) == nil && !strings.ContainsAny(w.Text, "({") {
			plain++
		}
	}
	if def.Usage != "" && len(l.settings)+len(l.words) > plain {
		return plain > 2 // as in "geo add key=k" and "command HGET {id} balance"
	}
	return plain > 0
}

func (l *line) parseArguments(rest Value) *syntaxError {
	clean := []string{strings.ToLower(l.name.Text)}
	for rest = rest.trim(); !atEnd(rest); rest = rest.trim() {
		var name Value
		if m := settingStart.FindStringSubmatchIndex(rest.Text); m != nil {
			name = rest.slice(0, m[3])
			after := rest.from(strings.IndexByte(rest.Text, '=') + 1)
			rest = after.trim()
			if rest.Text == "" || rest.Pos > after.Pos && atNextArgument(rest) {
				return &syntaxError{name.Pos, name.Text + "= has no value; give it one or remove it"}
			}
		}
		value, err := nextValue(rest, name.Text != "")
		if err != nil {
			return err
		}
		rest = rest.from(len(value.Text))
		if value.Text = strings.TrimSuffix(value.Text, ","); name.Text == "" {
			l.words, clean = append(l.words, value), append(clean, value.Text)
		} else {
			l.settings = append(l.settings, setting{name, value})
			clean = append(clean, strings.ToLower(name.Text)+"="+value.Text)
		}
	}
	l.text = strings.Join(clean, " ")
	return nil
}

func atEnd(rest Value) bool {
	return rest.Text == "" || strings.HasPrefix(rest.Text, "//")
}

func atNextArgument(rest Value) bool {
	return atEnd(rest) || settingStart.MatchString(rest.Text)
}

// nextValue returns the start of rest, up to a space outside brackets and
// quotes. A list goes on after a comma and a space.
func nextValue(rest Value, list bool) (Value, *syntaxError) {
	end := 0
	for {
		n, err := scanValue(rest.from(end), func(c byte) bool { return c == ' ' || c == '\t' })
		end += n
		next := rest.from(end).trim()
		if err != nil || !list || !strings.HasSuffix(rest.Text[:end], ",") || atNextArgument(next) {
			return rest.slice(0, end), err
		}
		end = int(next.Pos - rest.Pos)
	}
}

// maxNesting bounds the brackets of one value, and so the work of checking it.
const maxNesting = 32

// scanValue returns the offset of the first byte outside brackets and quotes
// that stop accepts, or the length of v.
func scanValue(v Value, stop func(byte) bool) (int, *syntaxError) {
	const opening, closing = "([{", ")]}"
	s := v.Text
	fail := func(at int, message string) (int, *syntaxError) {
		return len(s), &syntaxError{v.Pos + token.Pos(at), message}
	}
	var open []int
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case len(open) == 0 && stop(c):
			return i, nil
		case len(open) == 0 && (strings.HasPrefix(s[i:], "{{") || strings.HasPrefix(s[i:], "}}")):
			i++
		case c == '"' || c == '`' || c == '\'':
			end := closingQuote(s, i)
			if end < 0 {
				return fail(i, "this quote is never closed; add the closing "+string(c))
			}
			i = end
		case strings.IndexByte(opening, c) >= 0:
			if open = append(open, i); len(open) > maxNesting {
				return fail(i, "brackets nest more than "+strconv.Itoa(maxNesting)+" deep; move the expression into a function")
			}
		case strings.IndexByte(closing, c) >= 0:
			if len(open) == 0 || s[open[len(open)-1]] != opening[strings.IndexByte(closing, c)] {
				return fail(i, "this "+string(c)+" closes nothing; remove it or add the opening bracket")
			}
			open = open[:len(open)-1]
		}
	}
	if len(open) > 0 {
		at := open[len(open)-1]
		return fail(at, "this "+s[at:at+1]+" is never closed; add "+string(closing[strings.IndexByte(opening, s[at])]))
	}
	return len(s), nil
}

func closingQuote(s string, start int) int {
	for i := start + 1; i < len(s); i++ {
		switch {
		case s[i] == s[start]:
			return i
		case s[i] == '\\' && s[start] != '`':
			i++
		}
	}
	return -1
}
