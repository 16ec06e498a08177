package annotations

import (
	"slices"
	"strings"
)

// checkBreakers checks what spans lines: groups, and what other directives say of the interface.
func checkBreakers(_ *Package, lines []*Directive) {
	for _, d := range lines {
		b := breakerOf(d)
		b.OK = addMatches(b.OK, notFoundErrors(d.Interface))
		if b.Health != nil && d.Interface.NoInner {
			d.OptionErrorf("health", "%s has no inner value to call %s on; remove health=, so that calls are the probes", d.Interface.Name, b.Health.Name)
		}
	}
	for _, members := range groupsOf(lines) {
		shareTripRules(members)
	}
}

func breakerOf(d *Directive) *Breaker { return d.Spec.(*Breaker) }

// shareTripRules gives the group's rules to the lines that state none, and reports those that state others.
func shareTripRules(members []*Directive) {
	first := shareSettings(members, func(d *Directive) *TripRules { return &breakerOf(d).TripRules },
		"ratio", "min", "window", "open", "probes", "failures", "scope")
	for _, d := range members {
		if b := breakerOf(d); b.TripRules != breakerOf(first).TripRules {
			d.OptionErrorf("group", "the group %s has other settings at %s; write its ratio, min, failures, window, open, probes and scope on one line only, or alike on all",
				b.Group, shortPlace(first))
		} else if d.Has("by") != first.Has("by") {
			d.OptionErrorf("group", "only one of this line and %s has by=, so they would share no state; give both a by=, or neither", shortPlace(first))
		}
	}
}

// notFoundErrors returns what the interface's cache and bloom lines list in notfound=.
func notFoundErrors(i *Interface) (matches []ErrorMatch) {
	for _, c := range Specs[*Cache](i.AllDirectives()) {
		matches = addMatches(matches, c.NotFound)
	}
	for _, b := range Specs[*Bloom](i.AllDirectives()) {
		matches = addMatches(matches, b.notFound)
	}
	return matches
}

func addMatches(matches, more []ErrorMatch) []ErrorMatch {
	for _, m := range more {
		if !slices.ContainsFunc(matches, func(old ErrorMatch) bool { return old.Text == m.Text }) {
			matches = append(slices.Clip(matches), m)
		}
	}
	return matches
}

func errorNames(matches []ErrorMatch) string {
	return strings.Join(texts(matches, func(m ErrorMatch) string { return m.Text }), ", ")
}
