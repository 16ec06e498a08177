// Package luacheck finds the mistakes in a Redis script that show without
// running it, and tells how the script uses its parameters.
package luacheck

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"
)

// Globals are those that Redis gives every script.
var Globals = []string{
	"ARGV", "KEYS", "_G", "_VERSION", "assert", "bit", "cjson", "cmsgpack", "collectgarbage", "coroutine", "error",
	"gcinfo", "getmetatable", "ipairs", "load", "loadstring", "math", "next", "os", "pairs", "pcall", "rawequal", "rawget",
	"rawset", "redis", "select", "setmetatable", "string", "struct", "table", "tonumber", "tostring", "type", "unpack", "xpcall",
}

// RedisMembers are the fields of the global redis.
var RedisMembers = []string{
	"call", "pcall", "error_reply", "status_reply", "sha1hex", "log", "setresp", "set_repl", "replicate_commands",
	"breakpoint", "debug", "acl_check_cmd", "LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING",
	"REPL_ALL", "REPL_AOF", "REPL_REPLICA", "REPL_SLAVE", "REPL_NONE", "REDIS_VERSION", "REDIS_VERSION_NUM",
}

// A Place is a piece of the source. Lines and columns count from 1.
type Place struct {
	Line, Column int
	Text         string
}

// A Problem is a mistake, as "what is wrong; what to write instead".
type Problem struct {
	Place
	Message string
}

// A Use says what a script does with a parameter, or with its elements.
type Use struct {
	// Computed is set unless the value is only passed to Redis or joined into
	// text, for which its text does as well, and is exact.
	Computed bool
	// Printed is set if Lua turns it into text.
	Printed bool
	// Indexed is set if it is taken for a table.
	Indexed bool
	// AsLibrary is where it is called, or a function of it is.
	AsLibrary *Place
	// AsSeconds is where Redis takes it for seconds.
	AsSeconds *Place
}

// A Report is what [Check] found.
type Report struct {
	Problems []Problem
	// UnknownGlobals and UnknownMembers, those of redis, are problems too.
	UnknownGlobals, UnknownMembers []Place
	// Uses has the parameters that the script mentions.
	Uses map[string]*Use
	// UsesARGV says that the script reads its arguments by position.
	UsesARGV bool
	// Keys and Args are the constant indexes into KEYS and ARGV, and where each first stands.
	Keys, Args map[int]Place
}

// Check reads a script that has the parameters as locals.
func Check(source string, params []string) *Report {
	report := &Report{Uses: map[string]*Use{}, Keys: map[int]Place{}, Args: map[int]Place{}}
	w := &walker{Report: report, lines: strings.Split(source, "\n"), params: params}
	if strings.HasPrefix(source, "#!") {
		w.problem(1, "#!", "a script cannot have a #! line, since it runs inside a function; remove the line")
		return report
	}
	chunk, err := parse.Parse(strings.NewReader(source), "script")
	if err != nil {
		w.syntaxError(err)
		return report
	}
	if len(chunk) == 0 {
		w.problem(1, "", "the script is empty; write its Lua")
	}
	w.block(chunk)
	// Some mistakes, such as a break outside a loop, only show in compiling.
	if _, err := lua.Compile(chunk, "script"); err != nil && len(w.Problems) == 0 {
		w.syntaxError(err)
	}
	return report
}

func (w *walker) syntaxError(err error) {
	if compiling, ok := errors.AsType[*lua.CompileError](err); ok {
		w.problem(compiling.Line, "", "Lua syntax error: %s; correct the line", compiling.Message)
		return
	}
	parsing, ok := errors.AsType[*parse.Error](err)
	if !ok {
		w.problem(1, "", "Lua syntax error: %v; correct the script", err)
		return
	}
	detail := ""
	if message := strings.TrimSpace(parsing.Message); message != "syntax error" && message != "parse error" {
		detail = " (" + strings.ToLower(message) + ")"
	}
	if parsing.Pos.Line == parse.EOF {
		last := len(w.lines)
		for last > 1 && strings.TrimSpace(w.lines[last-1]) == "" {
			last--
		}
		w.problem(last, "", "Lua syntax error%s: the script ends too early; add the missing end, bracket or quote", detail)
		return
	}
	place := Place{Line: parsing.Pos.Line, Column: max(parsing.Pos.Column-len(parsing.Token)+1, 1)}
	message := fmt.Sprintf("Lua syntax error near %.40q%s; write Lua 5.1", parsing.Token, detail)
	w.Problems = append(w.Problems, Problem{place, message})
}

func (w *walker) problem(line int, text, format string, args ...any) {
	w.Problems = append(w.Problems, Problem{w.place(line, text), fmt.Sprintf(format, args...)})
}

// place finds text in a line, since the syntax tree has no columns.
func (w *walker) place(line int, text string) Place {
	p := Place{Line: line, Column: 1, Text: text}
	if line >= 1 && line <= len(w.lines) && text != "" {
		if at := regexp.MustCompile(`\b` + regexp.QuoteMeta(text) + `\b`).FindStringIndex(w.lines[line-1]); at != nil {
			p.Column = at[0] + 1
		}
	}
	return p
}

func isGlobal(name string) bool { return slices.Contains(Globals, name) }
