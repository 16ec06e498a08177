package annotations

import "slices"

// checkRateLimits checks what spans lines: groups, and the lines that stack on one method.
func checkRateLimits(_ *Package, lines []*Directive) {
	for _, members := range groupsOf(lines) {
		shareBudget(members)
		shareSecrecy(members)
	}
	stacks := map[*Method][]*Directive{}
	for _, d := range lines {
		limitOf(d).checkCost(d)
		for _, m := range d.Methods {
			checkStackable(d, stacks[m])
			stacks[m] = append(stacks[m], d)
		}
	}
}

func limitOf(d *Directive) *RateLimit { return d.Spec.(*RateLimit) }

// shareBudget gives the group's budget to the lines that state none, and reports those that state another.
func shareBudget(members []*Directive) {
	first := shareSettings(members, func(d *Directive) *Budget { return &limitOf(d).Budget }, "rate", "algo", "burst", "lease")
	for _, d := range members {
		if r := limitOf(d); r.Budget != limitOf(first).Budget {
			d.OptionErrorf("group", "the group %s has another limit at %s; write its rate, algo, burst and lease on one line only, or alike on all", r.Group, shortPlace(first))
		} else if len(d.List("by")) != len(first.List("by")) {
			d.OptionErrorf("group", "by= has another number of values at %s, so the lines would share no budget; give both a like by=, or neither", shortPlace(first))
		}
	}
}

// shareSecrecy has all lines hash a part of by= that one of them does, so that a value has one key.
func shareSecrecy(members []*Directive) {
	parts := map[int][]*KeyExpr{}
	for _, d := range members {
		for _, keys := range limitOf(d).By {
			for i, k := range keys {
				parts[i] = append(parts[i], k)
			}
		}
	}
	for _, keys := range parts {
		secret := slices.ContainsFunc(keys, func(k *KeyExpr) bool { return k.Secret })
		for _, k := range keys {
			k.Secret = secret
		}
	}
}

// checkStackable reports a line that would charge a call twice for the same thing.
func checkStackable(d *Directive, earlier []*Directive) {
	r := limitOf(d)
	for _, other := range earlier {
		if o := limitOf(other); r.Group != "" && r.Group == o.Group && r.byText == o.byText {
			d.OptionErrorf("group", "%s already charges this call to the group %s; remove one line, or use cost=", shortPlace(other), r.Group)
		}
	}
}
