package annotations

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Lookup returns the directive with the given name. Its error suggests the
// nearest one.
func Lookup(name string) (*Definition, error) {
	name = strings.TrimPrefix(strings.TrimLeft(strings.ToLower(name), "/"), "redis:")
	if def := registry[name]; def != nil {
		return def, nil
	}
	var p Package
	p.unknown(Value{Text: name}, "directive", directiveNames())
	return nil, fmt.Errorf("%s", p.diagnostics[0].Message)
}

func (def *Definition) synopsis() string {
	parts := []string{"//redis:" + def.Name}
	if def.Usage != "" {
		parts = append(parts, def.Usage)
	}
	optional := ""
	for _, o := range def.Options {
		if o.Required {
			parts = append(parts, o.form())
		} else {
			optional = " [option...]"
		}
	}
	return strings.Join(parts, " ") + optional
}

func (def *Definition) description() string {
	text := def.Summary + " It stands on " + def.On.String() + "."
	if def.Doc != "" {
		text += "\n\n" + strings.TrimSpace(def.Doc)
	}
	return text
}

// Help describes the directive for a terminal.
func (def *Definition) Help() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\n%s\n", def.synopsis(), def.description())
	if len(def.Options) > 0 {
		b.WriteString("\nOptions:\n")
	}
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, o := range def.Options {
		help := o.Help
		if o.Default != "" {
			help += " (default " + o.Default + ")"
		}
		fmt.Fprintf(table, "  %s\t%s\n", o.form(), help)
	}
	table.Flush()
	if len(def.Examples) > 0 {
		fmt.Fprintf(&b, "\nExamples:\n  %s\n", strings.Join(def.Examples, "\n  "))
	}
	return b.String()
}

// Markdown describes the directive as a section of the manual.
func (def *Definition) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "## %s\n\n`%s`\n\n%s\n", def.Name, def.synopsis(), def.description())
	if len(def.Options) > 0 {
		b.WriteString("\n| Option | Default | Meaning |\n|---|---|---|\n")
	}
	cell := strings.NewReplacer("|", `\|`).Replace
	for _, o := range def.Options {
		fallback := ""
		if o.Required {
			fallback = "required"
		} else if o.Default != "" {
			fallback = "`" + o.Default + "`"
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s |\n", cell(o.form()), cell(fallback), cell(o.Help))
	}
	if len(def.Examples) > 0 {
		fmt.Fprintf(&b, "\n```go\n%s\n```\n", strings.Join(def.Examples, "\n"))
	}
	return b.String()
}
