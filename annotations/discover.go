package annotations

import "strings"

func init() {
	register(&Definition{
		Name:    "discover",
		Summary: "Makes a client that spreads calls over the live instances of a service.",
		Doc: "The constructor takes a dial function in place of an inner value. " +
			"A method's own line changes only how that method is balanced.",
		Examples: []string{"//redis:discover service=users", "//redis:discover service=carts balance=hash by=user"},
		On:       OnInterface | OnMethod,
		Options: []Option{
			{Name: "service", Kind: KindText, Help: "the name under which the instances register; required on the interface"},
			{Name: "balance", Kind: KindEnum, Values: []string{"roundrobin", "hash"}, Default: "roundrobin", Help: "weighted round robin, or consistent hashing of by="},
			{Name: "by", Kind: KindExpr, Help: "sends calls with one value to one instance; it implies balance=hash"},
		},
		Check: checkDiscover,
	})
}

// Discover is a checked discover line.
type Discover struct {
	// Service is "" on a method.
	Service string
	// By maps each method to its key, or to nil for round robin.
	By map[*Method]*KeyExpr
	// Closer is the interface's method that closes the client, or nil.
	Closer *Method
	// AddsClose says that the wrapper gets a Close, since the interface has none.
	AddsClose bool

	byText string
}

func checkDiscover(d *Directive) Spec {
	spec := &Discover{byText: d.Value("by").Text}
	if d.Method == nil {
		spec.checkInterface(d)
	} else if Named(d.Interface.Directives, "discover") == nil {
		d.Errorf("discover on a method only changes its balance; add //redis:discover service=NAME to %s", d.Interface.Name)
	} else if isCloser(d.Method) {
		d.Errorf("Close closes the client and goes to no instance; remove this line")
	} else {
		d.Forbid("on a method", "service")
	}
	switch balance := d.Enum("balance"); {
	case balance == "hash":
		d.Require("by")
	case balance == "roundrobin" && d.Has("balance"):
		d.Forbid("with balance=roundrobin", "by")
	}
	spec.By = d.KeyPerMethod("by")
	return spec
}

func (s *Discover) checkInterface(d *Directive) {
	if s.Service = d.String("service"); d.Require("service") && (s.Service == "" || s.Service != strings.TrimSpace(s.Service)) {
		d.OptionErrorf("service", "the service's name is empty, or starts or ends with a space; write one such as service=users")
	}
	if Named(d.Interface.Directives, "store") != nil {
		d.Errorf("discover and store both supply the methods of %s; keep one", d.Interface.Name)
	}
	for _, m := range d.Interface.Methods {
		switch {
		case isCloser(m):
			s.Closer = m
		case !m.HasError:
			d.ErrorAt(m.Pos, "discover can find no instance, but %s cannot return an error; add error as its last result", m.Name)
		case m.Name == "Close" && Named(m.Directives, "discover") == nil:
			d.Methods = append(d.Methods, m) // an ordinary call, such as Close(ctx, account)
		}
	}
	if s.AddsClose = d.Interface.Method("Close") == nil; s.AddsClose {
		d.DeclareMethod("Close")
	}
}

func isCloser(m *Method) bool { return m.Name == "Close" && len(m.Args) == 0 && len(m.Values) == 0 }

// Layer implements [Spec].
func (*Discover) Layer() Layer { return LayerPick }

// Explain implements [Spec].
func (s *Discover) Explain() string {
	target := "an instance"
	if s.Service != "" {
		target += " of " + s.Service
	}
	if s.byText != "" {
		return "sent to " + target + " by consistent hash of " + s.byText
	}
	return "sent to " + target + " by weighted round robin"
}
