package script

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/rediskitgen/rediskit/runtime/wire"
)

var (
	//go:embed arguments.lua
	argumentsSource string
	//go:embed fractions.lua
	fractionsSource string

	luaName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// Kind says what a parameter is in Lua.
type Kind int

// The kinds of parameter. Lua's numbers are floats, so a whole number that one
// would round is an error, and the script does not run.
const (
	String   Kind = iota // the argument's text
	Integer              // a number of at most 2^53
	Printing             // a number below 1e14, from which ".." and tostring round
	Float                // any number
	Bool                 // of wire.Bool
	Table                // what cjson.decode makes of wire.JSON; nil for null
)

// Param is a parameter of a script.
type Param struct {
	// Name is that of its local. Without one it is only in ARGV.
	Name string
	Kind Kind
	// List makes it a table with an element of that Kind for each word of a
	// wire.List. In ARGV their count comes first, unless it is the last parameter.
	List bool
}

func (p Param) label(i int) string { return cmp.Or(p.Name, "argument "+strconv.Itoa(i+1)) }

func (p Param) appendArg(words []string, arg wire.Arg, last bool) ([]string, error) {
	if !p.List {
		word, err := arg.Word()
		if err != nil {
			return nil, err
		}
		return append(words, word), p.Kind.check(word)
	}
	if !last {
		words = append(words, "")
	}
	first := len(words)
	words, err := arg.AppendTo(words)
	if !last {
		words[first-1] = strconv.Itoa(len(words) - first)
	}
	for i := first; i < len(words) && err == nil; i++ {
		err = p.Kind.check(words[i])
	}
	return words, err
}

const (
	maxInteger  = 1 << 53
	maxPrinting = 1e14 - 1
)

func (k Kind) check(word string) error {
	switch k {
	case Integer:
		return checkInteger(word, maxInteger)
	case Printing:
		return checkInteger(word, maxPrinting)
	case Table:
		return checkJSON(word)
	}
	return nil
}

func checkInteger(word string, limit int64) error {
	if n, err := strconv.ParseInt(word, 10, 64); err != nil || n > limit || n < -limit {
		return fmt.Errorf("%.40s is not a whole number within ±%d, so Lua would round it; pass it as a string", word, limit)
	}
	return nil
}

// checkJSON checks the whole numbers in a JSON text.
func checkJSON(s string) error {
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '"':
			for i++; i < len(s) && s[i] != '"'; i++ {
				if s[i] == '\\' {
					i++
				}
			}
		case c >= '0' && c <= '9':
			number := s[i : len(s)-len(strings.TrimLeft(s[i:], "0123456789.eE+-"))]
			if len(number) > 15 && !strings.ContainsAny(number, ".eE") {
				if err := checkInteger(number, maxInteger); err != nil {
					return err
				}
			}
			i += len(number) - 1
		}
	}
	return nil
}

// converters name the Lua function that makes each kind of a word.
var converters = [...]string{String: "", Integer: "tonumber", Printing: "tonumber", Float: "to_float", Bool: "to_bool", Table: "to_table"}

// bindings returns the parameters' names, the Lua for their values, and the functions which that calls.
func bindings(params []Param) (names, values []string, helpers string, err error) {
	sequential := false
	for _, p := range params {
		if p.Name != "" && !luaName.MatchString(p.Name) || p.Kind < 0 || p.Kind > Table {
			return nil, nil, "", fmt.Errorf("the parameter %q needs a Lua name and a known Kind", p.Name)
		}
		sequential = sequential || p.List
		if p.List || p.Kind >= Float {
			helpers = argumentsSource
		}
	}
	for i, p := range params {
		convert, value := converters[p.Kind], "ARGV["+strconv.Itoa(i+1)+"]"
		if sequential {
			value = "next_word()"
		}
		switch {
		case p.List && i == len(params)-1:
			value = "next_list(#ARGV - taken, " + cmp.Or(convert, "tostring") + ")"
		case p.List:
			value = "next_list(tonumber(next_word()), " + cmp.Or(convert, "tostring") + ")"
		case convert != "":
			value = convert + "(" + value + ")"
		}
		names, values = append(names, cmp.Or(p.Name, "_")), append(values, value)
	}
	return names, values, helpers, nil
}
