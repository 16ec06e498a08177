package annotations

import (
	"slices"
	"strings"
)

// checkBreakers checks what spans lines: groups, and what other directives say of the interface.
func checkBreakers(_ *Package, lines []*Directive) {
	groups := map[string][]*Directive{}
	for _, d := range lines {
		b := breakerOf(d)
		b.OK = addMatches(b.OK, notFoundErrors(d.Interface))
		if b.Health != nil && d.Interface.NoInner {
			d.OptionErrorf("health", "%s has no inner value to call %s on; remove health=, so that calls are the probes", d.Interface.Name, b.Health.Name)
		}
		if b.Group != "" {
			groups[b.Group] = append(groups[b.Group], d)
		}
	}
	for _, members := range groups {
		shareTripRules(members)
	}
}

func breakerOf(d *Directive) *Breaker { return d.Spec.(*Breaker) }

func statesTripRules(d *Directive) bool {
	return slices.ContainsFunc([]string{"ratio", "min", "window", "open", "probes", "failures", "scope"}, d.Has)
}

// shareTripRules gives the group's rules to the lines that state none, and reports those that state others.
func shareTripRules(members []*Directive) {
	first := members[max(slices.IndexFunc(members, statesTripRules), 0)]
	want := breakerOf(first).TripRules
	for _, d := range members {
		b := breakerOf(d)
		if !statesTripRules(d) {
			b.TripRules = want
		}
		if b.TripRules != want {
			d.OptionErrorf("group", "the group %s has other settings at %s; write its ratio, min, failures, window, open, probes and scope on one line only, or alike on all",
				b.Group, shortPlace(first))
		} else if d.Has("by") != first.Has("by") {
			d.OptionErrorf("group", "only one of this line and %s has by=, so they would share no state; give both a by=, or neither", shortPlace(first))
		}
	}
}

// notFoundErrors returns what the interface's cache lines list in notfound=.
func notFoundErrors(i *Interface) (matches []ErrorMatch) {
	for _, c := range Specs[*Cache](i.AllDirectives()) {
		matches = addMatches(matches, c.NotFound)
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
	var names []string
	for _, m := range matches {
		names = append(names, m.Text)
	}
	return strings.Join(names, ", ")
}
