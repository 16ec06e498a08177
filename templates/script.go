package templates

import (
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const scriptPath = runtimePath + "script"

func init() { register(emitScript) }

func emitScript(w *wrapper, d *annotations.Directive, spec *annotations.Script) {
	var params []jen.Code
	for _, p := range spec.Params {
		var param fields
		param.addIf(p.Name != "", "Name", jen.Lit(p.Name))
		param.addIf(p.Kind != "String", "Kind", jen.Qual(scriptPath, p.Kind))
		param.addIf(p.Form.Kind == annotations.WireList, "List", jen.True())
		params = append(params, param.of(jen.Null()))
	}
	var cfg fields
	cfg.add("Source", jen.Id(w.scriptSource(spec.File)))
	cfg.addIf(len(params) > 0, "Params", fields(params).of(jen.Index().Qual(scriptPath, "Param")))
	cfg.addIf(spec.Retry, "Retry", jen.True())
	cfg.addIf(spec.Fractions, "Fractions", jen.True())
	cfg.add("Scope", w.cfg().Dot("Name"))
	script := w.runtimeField(d, "Script", jen.Qual(scriptPath, "Script"), jen.Qual(scriptPath, "New"), cfg.of(jen.Qual(scriptPath, "Config")))

	w.addOperation(d, operation{&spec.Operation, func(c *call, in env, suffix string) *jen.Statement {
		args := []jen.Code{c.ctx(), jen.Nil()}
		if len(spec.Keys) > 0 {
			args[1] = jen.Qual(scriptPath, "Keys").Call(w.wireNames(in, spec.Keys)...)
		}
		for _, p := range spec.Params {
			args = append(args, w.wireArg(in, &p.WireArg))
		}
		return w.self(script).Dot("Run" + suffix).Call(args...)
	}, decoding(spec.Results)})
}

// scriptSource returns the constant that holds a file's Lua. It is copied, not
// embedded, so that what runs is what was checked.
func (w *wrapper) scriptSource(file *annotations.File) string {
	type sourceOf struct{ name string }
	return once(w.file, sourceOf{file.Name}, func() string {
		name := w.globalName("redisScript" + scriptTitle(file.Name))
		source := jen.Lit(file.Text)
		if strconv.CanBackquote(strings.ReplaceAll(file.Text, "\n", "")) {
			source = jen.Id("`" + file.Text + "`")
		}
		w.helper(comment(name + " is " + strconv.Quote(file.Name) + ".").Const().Id(name).Op("=").Add(source))
		return name
	})
}

// scriptTitle turns lua/add_item.lua into AddItem.
func scriptTitle(path string) (title string) {
	base := strings.TrimSuffix(path[strings.LastIndex(path, "/")+1:], ".lua")
	for word := range strings.FieldsFuncSeq(base, func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') }) {
		title += strings.ToUpper(word[:1]) + word[1:]
	}
	return title
}
