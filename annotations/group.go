package annotations

import "slices"

// groupsOf returns the lines that have group=, by its name.
func groupsOf(lines []*Directive) map[string][]*Directive {
	groups := map[string][]*Directive{}
	for _, d := range lines {
		if name := d.String("group"); name != "" {
			groups[name] = append(groups[name], d)
		}
	}
	return groups
}

// shareSettings copies the settings of the first member that has any of the
// options to the members that have none, and returns that first one.
func shareSettings[S any](members []*Directive, settings func(*Directive) *S, options ...string) *Directive {
	states := func(d *Directive) bool { return slices.ContainsFunc(options, d.Has) }
	first := members[max(slices.IndexFunc(members, states), 0)]
	for _, d := range members {
		if !states(d) {
			*settings(d) = *settings(first)
		}
	}
	return first
}
