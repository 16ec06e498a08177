package annotations

import (
	"maps"
	"slices"
	"strings"
)

// A Definition is all there is to know about one directive.
type Definition struct {
	Name     string
	Summary  string   // one sentence
	Doc      string   // further paragraphs for help
	Examples []string // whole comment lines
	On       Place

	// Usage shows the words that the directive takes, such as "TARGET...".
	// A directive with no Usage takes no words but its flags.
	Usage   string
	Options []Option

	// Repeatable lets several lines stand in one place, and lets a method's
	// lines add to its interface's. Otherwise the method's line replaces it.
	Repeatable bool
	// Refuses says that the directive can fail a call, so that a method
	// needs an error result.
	Refuses bool

	// Check reads one line, reports its mistakes and returns what the
	// emitter needs. An interface's lines are checked before its methods'.
	Check func(d *Directive) Spec
	// CheckPackage, if set, runs once after every Check, with those of the
	// directive's lines that had no mistake.
	CheckPackage func(p *Package, lines []*Directive)
}

// A Spec is the checked meaning of one directive line.
type Spec interface {
	// Layer is the directive's place in a call.
	Layer() Layer
	// Explain describes the line with its defaults filled in, as a phrase
	// such as "limited to 100/s by id". It may add lines of detail.
	Explain() string
}

// A Layer is a place in the fixed order of a call, outermost first.
type Layer int

// The layers of a call.
const (
	LayerNone Layer = iota // the directive is no part of a call
	LayerTransaction
	LayerRateLimit
	LayerIdempotent
	LayerBloom
	LayerFallback
	LayerDirect // waits for a write-behind queue
	LayerEvict
	LayerCache
	LayerQueue // a write-behind queue, which lies between the cache and the source
	LayerRateLimitMiss
	LayerAfter // effects of a successful inner call
	LayerBreaker
	LayerPick // chooses the inner value
	LayerBody // stands in for the inner call
)

// A Place is a set of declarations on which a directive may stand.
type Place int

// The places of a directive.
const (
	OnMethod Place = 1 << iota
	OnInterface
	OnStruct
)

// String lists the places, as in "a method or an interface".
func (p Place) String() string {
	var names []string
	for i, name := range []string{"an interface's method", "an interface", "a struct"} {
		if p&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return oneOf(names)
}

// An Option is one name=value of a directive, or a bare word if its Kind is
// [KindFlag].
type Option struct {
	Name     string
	Kind     Kind
	Default  string   // as a user would write it; readers parse it when the option is absent
	Values   []string // of a KindEnum
	Required bool
	Help     string
}

// A Kind is the form of an option's value, as help shows it.
type Kind string

// The kinds of value. Each has a reader on [Directive].
const (
	KindFlag      Kind = "flag"
	KindText      Kind = "text"
	KindList      Kind = "list"
	KindEnum      Kind = "enum"
	KindDuration  Kind = "duration"
	KindRate      Kind = "rate"
	KindInt       Kind = "integer"
	KindPercent   Kind = "percent"
	KindSize      Kind = "size"
	KindExpr      Kind = "expression"
	KindTemplate  Kind = "template"
	KindTemplates Kind = "templates"
	KindErrors    Kind = "errors"
	KindTarget    Kind = "call"
	KindMethod    Kind = "method"
	KindFile      Kind = "file"
)

var registry = map[string]*Definition{}

// register adds a directive. Each directive's file calls it from init.
func register(def *Definition) {
	registry[def.Name] = def
}

// Definitions returns every directive, sorted by name.
func Definitions() []*Definition {
	var defs []*Definition
	for _, name := range directiveNames() {
		defs = append(defs, registry[name])
	}
	return defs
}

func directiveNames() []string {
	return slices.Sorted(maps.Keys(registry))
}

func (def *Definition) option(name string) *Option {
	for i := range def.Options {
		if strings.EqualFold(def.Options[i].Name, name) {
			return &def.Options[i]
		}
	}
	return nil
}

func (def *Definition) optionNames() []string {
	var names []string
	for _, o := range def.Options {
		names = append(names, o.Name)
	}
	return names
}

// form is how an option is written, such as "ttl=DURATION".
func (o *Option) form() string {
	switch o.Kind {
	case KindFlag:
		return o.Name
	case KindEnum:
		return o.Name + "=" + strings.Join(o.Values, "|")
	}
	return o.Name + "=" + strings.ToUpper(string(o.Kind))
}
