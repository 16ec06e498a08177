package templates

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

// A configTree is the fields of a RedisXConfig: those of the type's own lines,
// and a struct of them for each method.
type configTree struct {
	names    *scope
	own      []jen.Code
	groups   []*configGroup
	defaults []jen.Code
}

type configGroup struct {
	method *annotations.Method
	name   string
	names  *scope
	fields []jen.Code
}

// configure adds a line's settings to the config, as cfg.Get.Breaker for the
// noun "Breaker" on the method Get and as cfg.Breaker on a type. It returns
// that expression, for use in the constructor. The type must not use type
// parameters. A nil value leaves the zero value.
func (w *wrapper) configure(d *annotations.Directive, noun string, t, value jen.Code) *jen.Statement {
	if d.Ordinal > 1 {
		noun += strconv.Itoa(d.Ordinal)
	}
	path, names, list := w.cfg(), w.config.names, &w.config.own
	if d.Method != nil {
		group := w.config.groupFor(d.Method)
		path, names, list = path.Dot(group.name), group.names, &group.fields
	}
	name := names.name(noun)
	*list = append(*list, jen.Id(name).Add(t))
	path.Dot(name)
	if value != nil {
		w.config.defaults = append(w.config.defaults, jen.Add(path).Op("=").Add(value))
	}
	return jen.Add(path)
}

// setting returns value as it is if e depends on the call. A constant goes through the config.
func (w *wrapper) setting(d *annotations.Directive, noun string, t jen.Code, e *annotations.Expr, value func(env) *jen.Statement) func(env) *jen.Statement {
	if e != nil && (e.Const == nil || len(e.Vars) > 0) {
		return value
	}
	field := w.fieldFor(d, noun, t)
	w.onConstruct(w.self(field).Op("=").Add(w.configure(d, noun, t, value(nil))))
	return func(env) *jen.Statement { return w.self(field) }
}

func (c *configTree) groupFor(m *annotations.Method) *configGroup {
	if i := slices.IndexFunc(c.groups, func(g *configGroup) bool { return g.method == m }); i >= 0 {
		return c.groups[i]
	}
	name := annotations.Exported(m.Name)
	if c.names.has(name) {
		name += "Method"
	}
	group := &configGroup{method: m, name: c.names.name(name), names: newScope(nil)}
	c.groups = append(c.groups, group)
	return group
}

func (w *wrapper) configType() jen.Code {
	name := comment(fmt.Sprintf("Name keeps this value's state in Redis apart from that of another %s.", w.decl.Wrapper)).Id("Name").String().Line()
	list := append([]jen.Code{name}, w.config.own...)
	for _, group := range w.config.groups {
		list = append(list, jen.Id(group.name).Struct(group.fields...))
	}
	doc := fmt.Sprintf("%s configures a %s. It starts with the values of the directives.", w.decl.Config, w.decl.Wrapper)
	return comment(doc).Type().Id(w.decl.Config).Struct(list...)
}
