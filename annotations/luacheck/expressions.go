package luacheck

import (
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/gopher-lua/ast"
)

// A role is what happens to the value of an expression.
type role int

const (
	computed role = 1 << iota
	printed
	indexed
	called
	seconds

	sent role = 0 // to Redis, as it is
)

func (w *walker) values(exprs ...ast.Expr) {
	for _, e := range exprs {
		w.expr(e, computed)
	}
}

func (w *walker) expr(expr ast.Expr, r role) {
	switch e := expr.(type) {
	case *ast.IdentExpr:
		w.name(e, r)
	case *ast.AttrGetExpr:
		w.member(e)
		w.expr(e.Object, r|indexed)
		w.values(e.Key)
	case *ast.FuncCallExpr:
		w.call(e, r)
	case *ast.StringConcatOpExpr:
		w.expr(e.Lhs, printed)
		w.expr(e.Rhs, printed)
	case *ast.TableExpr:
		for _, field := range e.Fields {
			w.values(field.Key)
			w.expr(field.Value, computed|r&printed)
		}
	case *ast.FunctionExpr:
		w.block(e.Stmts, e.ParList.Names...)
	case *ast.ArithmeticOpExpr:
		w.expr(e.Lhs, computed|r&printed)
		w.expr(e.Rhs, computed|r&printed)
	case *ast.LogicalOpExpr:
		w.values(e.Lhs, e.Rhs)
	case *ast.RelationalOpExpr:
		w.values(e.Lhs, e.Rhs)
	case *ast.UnaryMinusOpExpr:
		w.expr(e.Expr, computed|r&printed)
	case *ast.UnaryNotOpExpr:
		w.values(e.Expr)
	case *ast.UnaryLenOpExpr:
		w.expr(e.Expr, indexed)
	}
}

func (w *walker) name(e *ast.IdentExpr, r role) {
	switch {
	case w.isLocal(e.Value):
	case slices.Contains(w.params, e.Value):
		w.use(e, r)
	case !isGlobal(e.Value):
		w.UnknownGlobals = append(w.UnknownGlobals, w.place(e.Line(), e.Value))
	case e.Value == "ARGV":
		w.UsesARGV = true
	}
}

func (w *walker) use(e *ast.IdentExpr, r role) {
	use := w.Uses[e.Value]
	if use == nil {
		use = new(Use)
		w.Uses[e.Value] = use
	}
	use.Computed = use.Computed || r&computed != 0
	use.Printed = use.Printed || r&printed != 0
	use.Indexed = use.Indexed || r&indexed != 0
	if r&called != 0 {
		use.AsLibrary = new(w.place(e.Line(), e.Value))
	}
	if r&(seconds|indexed) == seconds {
		use.AsSeconds = new(w.place(e.Line(), e.Value))
	}
}

// global returns the name, such as "unpack" or "redis.call", of one of Redis's own globals.
func (w *walker) global(expr ast.Expr) string {
	switch e := expr.(type) {
	case *ast.IdentExpr:
		if !w.isLocal(e.Value) && !slices.Contains(w.params, e.Value) {
			return e.Value
		}
	case *ast.AttrGetExpr:
		if object, ok := e.Object.(*ast.IdentExpr); ok {
			return w.global(object) + "." + literal(e.Key)
		}
	}
	return ""
}

func literal(expr ast.Expr) string {
	if s, ok := expr.(*ast.StringExpr); ok {
		return s.Value
	}
	return ""
}

// member notes the fields that are taken of redis, KEYS and ARGV.
func (w *walker) member(e *ast.AttrGetExpr) {
	object := w.global(e.Object)
	if name := literal(e.Key); object == "redis" && name != "" && !slices.Contains(RedisMembers, name) {
		w.UnknownMembers = append(w.UnknownMembers, w.place(e.Line(), name))
	}
	indexes := map[string]map[int]Place{"KEYS": w.Keys, "ARGV": w.Args}[object]
	if number, ok := e.Key.(*ast.NumberExpr); ok && indexes != nil {
		index, err := strconv.Atoi(number.Value)
		if _, seen := indexes[index]; err == nil && !seen {
			indexes[index] = w.place(e.Line(), object)
		}
	}
}

func (w *walker) call(e *ast.FuncCallExpr, r role) {
	w.expr(e.Func, computed|called)
	w.values(e.Receiver)
	function := w.global(e.Func)
	for i, arg := range e.Args {
		switch {
		case function == "redis.call" || function == "redis.pcall":
			w.expr(arg, commandRole(e.Args, i))
		case function == "tostring":
			w.expr(arg, printed)
		case function == "cjson.encode":
			w.expr(arg, computed|printed)
		case i == 0 && function == "unpack":
			w.expr(arg, r|indexed)
		case i == 0 && function == "table.concat":
			w.expr(arg, printed|indexed)
		default:
			w.values(arg)
		}
	}
}

// commandRole returns the role of the word with index i in a Redis command.
func commandRole(words []ast.Expr, i int) role {
	is := func(word ast.Expr, names ...string) bool {
		return slices.Contains(names, strings.ToUpper(literal(word)))
	}
	if i == 2 && is(words[0], "EXPIRE", "EXPIREAT", "SETEX") || i > 2 && is(words[0], "SET", "GETEX") && is(words[i-1], "EX", "EXAT") {
		return seconds
	}
	return sent
}
