package templates

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/rediskitgen/rediskit/annotations"
)

const discoveryPath = runtimePath + "discovery"

func init() { register(emitDiscover) }

// emitDiscover makes the inner value itself: a type that passes each call to an
// instance. So the other directives wrap it as they would any inner value.
func emitDiscover(w *wrapper, d *annotations.Directive, spec *annotations.Discover) {
	if d.Method != nil {
		return // the interface's line reads it
	}
	b := balancer{w: w, name: w.globalName(annotations.Unexported(w.decl.Wrapper) + "Balancer"), pool: w.members.name("pool")}
	poolType := jen.Op("*").Qual(discoveryPath, "Pool").Types(w.typeOf(w.decl.Type))
	w.fields = append(w.fields, jen.Id(b.pool).Add(poolType))
	b.construct(d, spec)

	if spec.AddsClose {
		w.addMethod("Close", "Close stops following the service and closes the instances' clients. So does closing the Kit.").
			Params().Block(w.self(b.pool).Dot("Close").Call())
	}
	w.declare(comment(b.name + " passes each call to a live instance.").Type().Id(b.name).Add(w.typeParams()).Struct(jen.Id(b.pool).Add(poolType)))
	for _, m := range w.iface.Methods {
		b.declare(w.methods[m], m == spec.Closer)
	}
}

// A balancer writes the inner type of a discovered client.
type balancer struct {
	w          *wrapper
	name, pool string
}

// construct puts dial in place of the constructor's inner parameter.
func (b balancer) construct(d *annotations.Directive, spec *annotations.Discover) {
	w := b.w
	w.params, w.checks = w.params[1:], w.checks[1:]
	dial := w.param("dial", jen.Func().Params(jen.Qual(discoveryPath, "Instance")).Params(w.typeOf(w.decl.Type), jen.Error()))
	w.checks = append(w.checks, jen.Id(w.innerName).Op(":=").New(jen.Id(b.name).Add(w.typeArgs())))
	service := w.configure(d, "Service", jen.String(), jen.Lit(spec.Service))

	// First, since other directives may start background work that calls the inner value.
	earlier := w.setup
	w.setup = nil
	w.construct(b.pool, jen.Qual(discoveryPath, "NewPool").Call(w.kit(), service, jen.Id(dial)))
	w.onConstruct(jen.Id(w.innerName).Dot(b.pool).Op("=").Add(w.self(b.pool)))
	built := jen.Id(w.locals.name("built"))
	w.onConstruct(
		jen.Add(built).Op(":=").False(),
		jen.Defer().Func().Params().Block(jen.If(jen.Op("!").Add(built)).Block(w.self(b.pool).Dot("Close").Call())).Call(),
	)
	w.onStart(jen.Add(built).Op("=").True())
	w.setup = slices.Concat(w.setup, earlier)
}

func (b balancer) declare(m *method, closes bool) {
	w := b.w
	c := &call{method: m, locals: m.names.child(), hasCtx: m.Context != nil}
	if closes {
		c.add(w.self(b.pool).Dot("Close").Call())
		c.returnValues(nil, jen.Nil())
	} else {
		conn := c.checked("conn", b.pick(c))
		c.add(jen.Defer().Add(conn).Dot("Release").Call())
		c.inner = jen.Add(conn).Dot("Client")
		values, err := c.run()
		c.returnValues(values, jen.Add(conn).Dot("Check").Call(c.ctx(), err))
	}
	w.declare(jen.Func().Params(jen.Id(w.receiver).Op("*").Id(b.name).Add(w.typeArgs())).Id(m.Name).
		Params(m.declareParams(m.Params)...).Add(w.results(m.Signature)).Block(c.body...))
}

func (b balancer) pick(c *call) *jen.Statement {
	lines := slices.Concat(c.Directives, c.Interface.Directives)
	by := annotations.Find[*annotations.Discover](lines).By[c.Method]
	if by == nil {
		return b.w.self(b.pool).Dot("Next").Call(c.ctx())
	}
	key := b.w.shapes.Part("make([]byte, 0, 128)", by.Shape, c.require(by.Expr, "discover by"), false)
	return b.w.self(b.pool).Dot("For").Call(c.ctx(), key)
}
