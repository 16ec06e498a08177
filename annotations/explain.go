package annotations

import (
	"fmt"
	"strings"
)

// Explain describes what the package's directives do: for each method, its
// layers from the outermost to the inner call.
func (p *Package) Explain() string {
	var b strings.Builder
	for _, s := range p.Structs {
		fmt.Fprintf(&b, "%s.%s: %s\n", p.Types.Name(), s.Name, s.Constructor)
		for _, d := range s.Directives {
			explainLine(&b, "  ", d)
		}
		b.WriteString("\n")
	}
	for _, i := range p.Interfaces {
		fmt.Fprintf(&b, "%s.%s: %s\n", p.Types.Name(), i.Name, i.Constructor)
		for _, d := range i.Directives {
			if d.layer() == LayerNone {
				explainLine(&b, "  ", d)
			}
		}
		for _, m := range i.Methods {
			m.explain(&b)
		}
		b.WriteString("\n")
	}
	return b.String()
}

func (m *Method) explain(b *strings.Builder) {
	var names []string
	for _, v := range m.Args {
		names = append(names, v.Name)
	}
	fmt.Fprintf(b, "  %s(%s)\n", m.Name, strings.Join(names, ", "))
	forwarded := true
	for _, d := range m.Applied() {
		if d.Method != nil || d.layer() != LayerNone {
			explainLine(b, "    ", d)
			forwarded = false
		}
	}
	if forwarded {
		b.WriteString("    forwarded\n")
	}
}

func explainLine(b *strings.Builder, indent string, d *Directive) {
	const width = 12
	text := strings.ReplaceAll(strings.TrimSpace(d.Spec.Explain()), "\n", "\n"+indent+strings.Repeat(" ", width))
	fmt.Fprintf(b, "%s%-*s%s\n", indent, width, d.Def.Name, text)
}
