package annotations

import (
	"fmt"
	"slices"
	"strings"
)

// Explain implements [Spec].
func (c *Cache) Explain() string {
	lines := []string{c.explainLifetimes(), "key " + c.explainKey()}
	add := func(label string, items []string) {
		if len(items) > 0 {
			lines = append(lines, label+" "+strings.Join(items, ", "))
		}
	}
	add("varies by", texts(c.Vary, func(k *KeyExpr) string { return k.Text }))
	add("tags", texts(c.Tags, func(t *Template) string { return t.Text }))
	if notFound := c.notFoundForms(); c.NotFoundTTL > 0 {
		add("not found, for "+FormatDuration(min(c.NotFoundTTL, c.TTL))+":", notFound)
	}
	if c.Options != nil {
		lines = append(lines, "bypassed by a call with "+c.Options.Name)
	}
	writes := slices.Concat(c.evictedBy, c.evictionsByTag())
	if len(writes) == 0 {
		writes = []string{"no write of this package"}
	}
	for _, write := range writes {
		lines = append(lines, "evicted by "+write)
	}
	return strings.Join(lines, "\n")
}

func (c *Cache) explainLifetimes() string {
	mode, ttl := "aside", FormatDuration(c.TTL)
	if c.ReadThrough {
		mode = "readthrough"
	}
	if c.TTLExpr != nil {
		ttl = c.TTLExpr.Text
	}
	text := fmt.Sprintf("%s for %s less up to %.4g%%", mode, ttl, 100*c.Jitter)
	if c.If != nil {
		text += " if " + c.If.Text
	}
	if c.Local > 0 {
		text += ", in the process for " + FormatDuration(c.Local)
	}
	if c.Value == nil {
		text += ", as JSON"
	}
	return text + explainOutage(c.OutageFail)
}

func explainOutage(fails bool) string {
	if fails {
		return "; refused while Redis is down"
	}
	return ""
}

func (c *Cache) explainKey() string {
	var text strings.Builder
	parts := c.Parts
	for _, part := range c.Template.Parts {
		switch {
		case part.Expr == nil:
			text.WriteString(part.Literal)
			continue
		case parts[0].Secret:
			text.WriteString("{sha256(" + part.Expr.Text + ")}")
		default:
			text.WriteString("{" + part.Expr.Text + "}")
		}
		parts = parts[1:]
	}
	return text.String()
}

func (c *Cache) notFoundForms() []string {
	forms := texts(c.NotFound, func(m ErrorMatch) string { return m.Text })
	if m := c.line.Method; m.ReturnsPointer() {
		forms = append(forms, "nil")
	} else if m.ReportsFound() {
		forms = append(forms, "false")
	}
	return forms
}

func (c *Cache) noteEviction(write string) { c.evictedBy = append(c.evictedBy, write) }

// evictionsByTag lists the package's writes whose tags look like the entry's.
func (c *Cache) evictionsByTag() []string {
	if len(c.Tags) == 0 {
		return nil
	}
	var writes []string
	for _, d := range c.line.Package.AllDirectives() {
		if e, ok := d.Spec.(*Evict); ok {
			for _, tag := range e.Tags {
				if slices.ContainsFunc(c.Tags, func(own *Template) bool { return own.outline() == tag.outline() }) {
					writes = append(writes, d.Method.String()+": tags="+tag.Text)
				}
			}
		}
	}
	return writes
}

// outline is t without the text of its expressions.
func (t *Template) outline() string {
	return strings.Join(texts(t.Parts, func(part TemplatePart) string { return part.Literal }), "|")
}

func texts[T any](items []T, text func(T) string) []string {
	var all []string
	for _, item := range items {
		all = append(all, text(item))
	}
	return all
}
