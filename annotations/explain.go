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

// An impliedLine is what a method does because of a line on another.
type impliedLine struct{ name, text string }

func (m *Method) imply(name, text string) { m.implied = append(m.implied, impliedLine{name, text}) }

func (m *Method) explain(b *strings.Builder) {
	fmt.Fprintf(b, "  %s(%s)\n", m.Name, strings.Join(m.argNames(), ", "))
	for _, line := range m.implied {
		explainAs(b, "    ", line.name, line.text)
	}
	forwarded := len(m.implied) == 0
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
	explainAs(b, indent, d.Def.Name, d.Spec.Explain())
}

func explainAs(b *strings.Builder, indent, name, text string) {
	const width = 12
	text = strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+indent+strings.Repeat(" ", width))
	fmt.Fprintf(b, "%s%-*s%s\n", indent, width, name, text)
}
