package annotations

import (
	"errors"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The readers in this file return an option's value, or else its default, or
// else zero. They report a malformed value and return zero for it. An option
// that is given but that no reader asked for is reported as having no effect.

// Has reports whether the option is written on the line. It does not count as
// reading it.
func (d *Directive) Has(option string) bool {
	_, ok := d.line.settings[option]
	return ok
}

// Value returns an option's text as written, or its default at the position of
// the directive.
func (d *Directive) Value(option string) Value {
	o := d.Def.option(option)
	if o == nil {
		panic("annotations: " + d.Def.Name + " defines no option " + option)
	}
	d.line.read[option] = true
	if s, ok := d.line.settings[option]; ok {
		return s.value
	}
	return Value{o.Default, d.Pos}
}

// Require reports each of the options that is absent, and whether all are there.
func (d *Directive) Require(options ...string) bool {
	ok := true
	for _, name := range options {
		if !d.Has(name) {
			ok = false
			d.Errorf("%s needs %s=; add %s", d.Def.Name, name, d.Def.option(name).form())
		}
	}
	return ok
}

// Forbid reports each of the options that is present. why ends the sentence
// "x cannot be used ...", as in "with mode=aside".
func (d *Directive) Forbid(why string, options ...string) {
	for _, name := range options {
		if s, ok := d.line.settings[name]; ok {
			d.ErrorAt(s.name.Pos, "%s cannot be used %s; remove it", name, why)
		}
	}
}

// Flag reports whether a bare word is on the line.
func (d *Directive) Flag(option string) bool { return d.Value(option).Text != "" }

// String reads plain text, without the quotes round it.
func (d *Directive) String(option string) string { return d.Value(option).Unquoted().Text }

// List reads items that commas separate.
func (d *Directive) List(option string) []Value { return d.Value(option).Split() }

// Enum reads one of the option's Values, in any letter case.
func (d *Directive) Enum(option string) string {
	v := d.Value(option).Unquoted()
	if v.Text == "" && !d.Has(option) {
		return ""
	}
	return d.OneOf(v, option, d.Def.option(option).Values...)
}

// OneOf returns the choice that v spells in any letter case, or "". what is a
// noun for the message.
func (d *Directive) OneOf(v Value, what string, choices ...string) string {
	i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, v.Text) })
	if i < 0 {
		d.Unknown(v, what, choices)
		return ""
	}
	return choices[i]
}

// Duration reads 300 (seconds), 1.5s, 5m or 7d. It may be zero, but not negative.
func (d *Directive) Duration(option string) time.Duration {
	return read(d, option, ParseDuration, "a duration; write seconds or a number with a unit, such as 300, 1.5s, 5m or 7d")
}

// Rate reads 100/s or 17/30s. Both parts are positive.
func (d *Directive) Rate(option string) Rate {
	return read(d, option, parseRate, "a rate; write a positive whole count and a period, such as 100/s, 100/m or 17/30s")
}

// Int reads a whole number that is not negative, such as 20 or 1e6.
func (d *Directive) Int(option string) int64 {
	return read(d, option, parseInt, "a whole number; write one that is not negative, such as 20 or 1e6")
}

// Percent reads 50% or 0.5, and returns a fraction from 0 to 1.
func (d *Directive) Percent(option string) float64 {
	return read(d, option, parsePercent, "a share; write 0% to 100%, or a fraction such as 0.5")
}

// Size reads a number of bytes, such as 4096, 512KB or 64MiB.
func (d *Directive) Size(option string) int64 {
	return read(d, option, parseSize, "a size; write bytes or a number with a unit, such as 512KB or 64MB")
}

func read[T any](d *Directive, option string, parse func(string) (T, bool), want string) T {
	v := d.Value(option)
	value, ok := parse(v.Unquoted().Text)
	if ok {
		return value
	}
	if v.Text != "" || d.Has(option) {
		d.ErrorAt(v.Pos, "%s=%s is not %s", option, v.Text, want)
	}
	var zero T
	return zero
}

// Positive reports each of the numeric options that is written as zero.
func (d *Directive) Positive(options ...string) {
	for _, name := range options {
		s, ok := d.line.settings[name]
		number := strings.TrimRightFunc(s.value.Unquoted().Text, func(r rune) bool { return r < '0' || r > '9' })
		if n, isNumber := parseNumber(number); ok && isNumber && n == 0 {
			d.ErrorAt(s.value.Pos, "%s cannot be zero; write a positive value or leave it out", name)
		}
	}
}

// MethodOption reads the name of a method of the directive's interface. It
// returns nil if the option is absent or wrong.
func (d *Directive) MethodOption(option string) *Method {
	v := d.Value(option).Unquoted()
	if v.Text == "" {
		return nil
	}
	return d.lookupMethod(d.Interface, v)
}

func (d *Directive) lookupMethod(iface *Interface, name Value) *Method {
	m := iface.Method(name.Text)
	if m == nil {
		var names []string
		for _, m := range iface.Methods {
			names = append(names, m.Name)
		}
		d.Unknown(name, iface.Name+" method", names)
	}
	return m
}

// Params reads a list of the method's parameters, other than its context.
func (d *Directive) Params(option string) []*Var {
	names := d.Method.argNames()
	var params []*Var
	for _, item := range d.List(option) {
		if i := slices.Index(names, item.Text); i >= 0 {
			params = append(params, d.Method.Args[i])
		} else {
			d.Unknown(item, "parameter", names)
		}
	}
	return params
}

// A File is a file beside the source that a directive names.
type File struct {
	Name string // as written: relative to the package's directory, with slashes
	Text string // without a byte order mark, and with LF line ends

	lines *token.File
}

// Pos returns a position in the file for [Directive.ErrorAt]. Lines and columns
// count from 1, and are clamped to the file.
func (f *File) Pos(line, column int) token.Pos {
	start := f.lines.LineStart(min(max(line, 1), f.lines.LineCount()))
	return f.lines.Pos(f.lines.Offset(start) + max(column, 1) - 1)
}

// File reads the file that an option names. It returns nil if the option is
// absent or the file cannot be read.
func (d *Directive) File(option string) *File {
	v := d.Value(option).Unquoted()
	if v.Text == "" {
		return nil
	}
	path := filepath.Join(filepath.Dir(d.Package.Fset.Position(d.Pos).Filename), filepath.FromSlash(v.Text))
	data, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		d.ErrorAt(v.Pos, "cannot read %s: %v; write its path relative to this file", v.Text, pathErr.Err)
		return nil
	}
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	lines := d.Package.Fset.AddFile(path, -1, len(text)+1)
	lines.SetLinesForContent([]byte(text + "\n"))
	return &File{Name: v.Text, Text: text, lines: lines}
}
