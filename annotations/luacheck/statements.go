package luacheck

import (
	"slices"

	"github.com/yuin/gopher-lua/ast"
)

// A walker follows Lua's scopes through a script.
type walker struct {
	*Report
	lines  []string
	params []string
	locals []string // in scope
}

func (w *walker) isLocal(name string) bool { return slices.Contains(w.locals, name) }

// block walks statements in a scope of their own, which starts with the given locals.
func (w *walker) block(statements []ast.Stmt, locals ...string) {
	defer w.leave(len(w.locals))
	w.locals = append(w.locals, locals...)
	for _, s := range statements {
		w.statement(s)
	}
}

func (w *walker) leave(outer int) { w.locals = w.locals[:outer] }

func (w *walker) statement(statement ast.Stmt) {
	switch s := statement.(type) {
	case *ast.LocalAssignStmt:
		w.declare(s)
	case *ast.AssignStmt:
		w.values(s.Rhs...)
		for _, target := range s.Lhs {
			w.assign(target)
		}
	case *ast.FuncDefStmt:
		w.define(s)
	case *ast.FuncCallStmt:
		w.values(s.Expr)
	case *ast.ReturnStmt:
		w.values(s.Exprs...)
	case *ast.DoBlockStmt:
		w.block(s.Stmts)
	case *ast.IfStmt:
		w.values(s.Condition)
		w.block(s.Then)
		w.block(s.Else)
	case *ast.WhileStmt:
		w.values(s.Condition)
		w.block(s.Stmts)
	case *ast.RepeatStmt:
		// The condition sees the body's locals.
		w.block(append(slices.Clip(s.Stmts), &ast.ReturnStmt{Exprs: []ast.Expr{s.Condition}}))
	case *ast.NumberForStmt:
		w.values(s.Init, s.Limit, s.Step)
		w.block(s.Stmts, s.Name)
	case *ast.GenericForStmt:
		w.values(s.Exprs...)
		w.block(s.Stmts, s.Names...)
	case *ast.GotoStmt, *ast.LabelStmt:
		w.problem(s.Line(), "goto", "Redis runs Lua 5.1, which has no goto or labels; use if or break")
	}
}

func (w *walker) declare(s *ast.LocalAssignStmt) {
	// The parser gives "local function f", which sees itself, as "local f = function".
	if len(s.Names) == 1 && len(s.Exprs) == 1 {
		if _, isFunction := s.Exprs[0].(*ast.FunctionExpr); isFunction {
			w.locals = append(w.locals, s.Names[0])
		}
	}
	w.values(s.Exprs...)
	w.locals = append(w.locals, s.Names...)
}

func (w *walker) assign(target ast.Expr) {
	name, isName := target.(*ast.IdentExpr)
	switch {
	case !isName || slices.Contains(w.params, name.Value):
		w.values(target)
	case !w.isLocal(name.Value):
		w.problem(name.Line(), name.Value, "%s is a global, which a Redis script cannot set; declare it with local", name.Value)
		w.locals = append(w.locals, name.Value) // its uses are no further mistakes
	}
}

func (w *walker) define(s *ast.FuncDefStmt) {
	if s.Name.Func != nil {
		w.assign(s.Name.Func)
		w.values(s.Func)
		return
	}
	w.values(s.Name.Receiver)
	w.block(s.Func.Stmts, append([]string{"self"}, s.Func.ParList.Names...)...)
}
