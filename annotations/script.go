package annotations

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/rediskitgen/rediskit/annotations/luacheck"
)

func init() {
	register(&Definition{
		Name:    "script",
		Summary: "Runs a Lua script, which is checked at generation.",
		Doc: "Keys arrive as KEYS, and parameters as locals with their Go names. The reply is decoded into the method's results. " +
			"Outside a store it is an after-effect, and also has the results as locals.",
		Examples: []string{"//redis:script file=transfer.lua keys={{bank}}:acct:{from},{{bank}}:acct:{to}"},
		On:       OnMethod,
		Options: []Option{
			{Name: "file", Kind: KindFile, Required: true, Help: "the Lua, beside this source file"},
			{Name: "keys", Kind: KindTemplates, Help: "the script's KEYS; several need one hash tag"},
			{Name: "retry", Kind: KindFlag, Help: "running twice does no harm, so a lost reply may be retried"},
			rawOption, ifOption,
		},
		Repeatable: true,
		Check:      checkScript,
	})
}

// Script is a checked //redis:script.
type Script struct {
	Operation
	File      *File
	Keys      []*WireName
	Params    []ScriptParam
	Retry     bool
	Fractions bool // a result holds a float
}

// A ScriptParam is an argument of a script.
type ScriptParam struct {
	WireArg
	Name string // "" if it is only in ARGV
	Kind string // a constant of script.Kind
}

func checkScript(d *Directive) Spec {
	s := &Script{File: d.File("file"), Retry: d.Flag("retry")}
	l := d.operation(&s.Operation)
	s.Keys = l.names("keys")
	l.checkHashTags(s.Keys)
	if !s.After {
		s.Results = l.scriptResults()
		s.Fractions = slices.ContainsFunc(s.Results.Forms, holdsFloat)
	}
	if s.File == nil {
		return s
	}
	s.text = "runs " + s.File.Name + " at most once"
	if s.Retry || s.After {
		s.text = "runs " + s.File.Name + ", with retries"
	}
	locals := l.scriptLocals()
	var names []string
	for _, e := range locals {
		names = append(names, e.Text)
	}
	report := luacheck.Check(s.File.Text, names)
	for _, e := range locals {
		if use := report.Uses[e.Text]; use != nil || report.UsesARGV && !e.Var().IsResult {
			s.Params = append(s.Params, l.scriptParam(s.File, e, use))
		}
	}
	l.reportLua(s, report, names)
	return s
}

func (l *operationLine) checkHashTags(keys []*WireName) {
	for i := 1; i < len(keys); i++ {
		if tag := keys[0].hashTag(); tag == "" || keys[i].hashTag() != tag {
			l.ErrorAt(keys[i].Pos, "%s and %s have no hash tag in common, so a Cluster could keep them apart; start both with one, as in {{bank}}:acct:{id} or {{{id}}}:cart",
				keys[0].Text, keys[i].Text)
			return
		}
	}
}

// scriptLocals returns all that a script can name, each as an expression.
func (l *operationLine) scriptLocals() []*Expr {
	var locals []*Expr
	add := func(name string, v *Var) {
		if isName(name) && !slices.ContainsFunc(locals, func(e *Expr) bool { return e.Text == name }) {
			locals = append(locals, &Expr{Text: name, Pos: l.Pos, Type: v.Type, Code: Code{{Text: name, Var: v}}, Vars: []*Var{v}})
		}
	}
	for _, v := range l.Method.Args {
		add(v.Name, v)
	}
	if values := l.Method.Values; l.op.After && len(values) > 0 {
		for _, v := range values {
			add(v.Name, v)
		}
		add("result", values[0])
	}
	return locals
}

// scriptParam decides how a value reaches Lua. use is nil if it is only in ARGV.
func (l *operationLine) scriptParam(file *File, e *Expr, use *luacheck.Use) ScriptParam {
	p := ScriptParam{WireArg: WireArg{Expr: e}, Name: e.Text}
	if use == nil {
		p.Name, use = "", &luacheck.Use{}
	}
	if at := use.AsLibrary; at != nil && slices.Contains(luacheck.Globals, e.Text) {
		l.ErrorAt(luaPos(file, *at), "the parameter %s hides Lua's own %s; rename the parameter", e.Text, e.Text)
	}
	if at := use.AsSeconds; at != nil && (isGoDuration(e.Type) || isGoTime(e.Type)) {
		l.ErrorAt(luaPos(file, *at), "%s arrives in milliseconds, but Redis takes seconds here; use PEXPIRE, PEXPIREAT, PX or PXAT", e.Text)
	}
	elem := listElem(e.Type)
	switch {
	case luaScalarForm(e.Type) != nil:
		p.Form = luaScalarForm(e.Type)
		p.Kind = luaKind(p.Form, use)
	case elem != nil && luaScalarForm(elem) != nil:
		p.Form = &WireForm{Kind: WireList, Type: e.Type, Elem: luaScalarForm(elem)}
		p.Kind = luaKind(p.Form.Elem, use)
	default:
		p.Form, p.Kind = l.jsonForm(l.Pos, e.Text, e.Type), "Table"
		if target := pointerElem(e.Type); !use.Computed && !use.Indexed && (target == nil || scalarForm(target) == nil) {
			p.Kind = "String"
		}
	}
	return p
}

// luaScalarForm is scalarForm with times and durations in milliseconds, which Lua can compute with.
func luaScalarForm(t types.Type) *WireForm {
	switch {
	case isGoTime(t):
		return &WireForm{Kind: WireUnixMilli, Type: t}
	case isGoDuration(t):
		return &WireForm{Kind: WireMillis, Type: t}
	}
	return scalarForm(t)
}

func luaKind(form *WireForm, use *luacheck.Use) string {
	whole := slices.Contains([]WireKind{WireInt, WireUint, WireMillis, WireUnixMilli}, form.Kind)
	switch {
	case form.Kind == WireBool && (use.Computed || use.Printed):
		return "Bool"
	case !use.Computed:
		return "String"
	case whole && use.Printed:
		return "Printing"
	case whole:
		return "Integer"
	case form.Kind == WireFloat:
		return "Float"
	}
	return "String"
}

func luaPos(file *File, at luacheck.Place) token.Pos { return file.Pos(at.Line, at.Column) }

func (l *operationLine) reportLua(s *Script, report *luacheck.Report, locals []string) {
	for _, problem := range report.Problems {
		l.ErrorAt(luaPos(s.File, problem.Place), "%s", problem.Message)
	}
	for _, at := range report.UnknownGlobals {
		if near := nearest(at.Text, slices.Concat(locals, luacheck.Globals)); near != "" {
			l.ErrorAt(luaPos(s.File, at), "unknown global %q; did you mean %s?", at.Text, near)
		} else {
			l.ErrorAt(luaPos(s.File, at), "unknown global %q; declare it with local, or make it a parameter of %s", at.Text, l.Method.Name)
		}
	}
	for _, at := range report.UnknownMembers {
		l.Unknown(Value{at.Text, luaPos(s.File, at)}, "member of redis", luacheck.RedisMembers)
	}
	keys := len(l.List("keys"))
	for index, at := range report.Keys {
		if index < 1 || index > keys {
			l.ErrorAt(luaPos(s.File, at), "there is no KEYS[%d]: they count from 1, and keys= of %s lists %d; add the key there", index, l.Method.Name, keys)
		}
	}
	hasList := slices.ContainsFunc(s.Params, func(p ScriptParam) bool { return p.Form.Kind == WireList })
	for index, at := range report.Args {
		if index < 1 || index > len(s.Params) && !hasList {
			l.ErrorAt(luaPos(s.File, at), "there is no ARGV[%d]: they count from 1, and %s has %d; use the parameters by name", index, l.Method.Name, len(s.Params))
		}
	}
}

func (l *operationLine) scriptResults() (results WireResults) {
	values := l.Method.Values
	if results.Optional = endsInFlag(values); results.Optional {
		values = values[:1]
		results.Flagged = scalarForm(values[0].Type) != nil
	}
	for _, v := range values {
		results.Forms = append(results.Forms, l.replyForm(v.Type, true))
	}
	return results
}

// replyForm reads what a script can return for t: a composite value as a Lua
// table or as JSON. Below the top, a defined slice or map is only JSON.
func (l *operationLine) replyForm(t types.Type, top bool) *WireForm {
	if form := luaScalarForm(t); form != nil {
		return form
	}
	if elem := pointerElem(t); elem != nil {
		return &WireForm{Kind: WirePointer, Type: t, Elem: l.replyForm(elem, false)}
	}
	_, defined := types.Unalias(t).(*types.Named)
	form := &WireForm{Type: t}
	switch m, isMap := t.Underlying().(*types.Map); {
	case isRecord(t):
		if l.jsonForm(l.Pos, "", t); !l.Failed() {
			form = l.hashForm(l.Pos, t)
		}
	case defined && !top || isMap && types.IsInterface(m.Elem()):
		return l.storedForm(t)
	case listElem(t) != nil:
		form.Kind, form.Elem = WireList, l.replyForm(listElem(t), false)
	case isMap:
		form.Kind, form.Key, form.Elem = WireMap, l.mapKeyForm(l.Pos, m), l.replyForm(m.Elem(), false)
	default:
		return l.storedForm(t)
	}
	return &WireForm{Kind: WireOrJSON, Type: t, Elem: form}
}

func (l *operationLine) mapKeyForm(pos token.Pos, m *types.Map) *WireForm {
	return l.memberForm(pos, "the map's key", m.Key())
}

func holdsFloat(form *WireForm) bool {
	return form != nil && (form.Kind == WireFloat || holdsFloat(form.Elem) ||
		slices.ContainsFunc(form.Fields, func(f WireField) bool { return holdsFloat(f.Form) }))
}
