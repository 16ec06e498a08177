package annotations

import (
	"strings"
	"time"
)

func init() {
	register(&Definition{
		Name:    "evict",
		Summary: "Removes the cache entries that a write makes stale.",
		Doc: "A target is a call of a cached method, without the context. _ matches any argument, and so do the fields that a struct " +
			"literal leaves out. Get(ids...), and a slice in a tag, apply to each element. Other.Get(id) names another interface of the package.\n\n" +
			"Targets are evaluated before and after the call, and both are evicted. A nil pointer on the way to a field skips that target.",
		Examples: []string{
			"//redis:evict Get(id) List(org, _)",
			"//redis:evict ListAccounts({Owner: result.Owner}) tags=user:{result.ID}",
		},
		On:         OnMethod,
		Usage:      "TARGET...",
		Repeatable: true,
		Options: []Option{
			{Name: "tags", Kind: KindTemplates, Help: "also removes the entries with these tags"},
			{Name: "delay", Kind: KindDuration, Help: "keeps the targets uncached for this long after the write, for replicas that lag"},
			{Name: "outage", Kind: KindEnum, Default: "source", Values: []string{"source", "fail"}, Help: "fail refuses the write while Redis is down"},
		},
		Check:        checkEvict,
		CheckPackage: linkLines,
	})
}

// Evict is a checked evict line.
type Evict struct {
	Targets    []*Eviction
	Tags       []*Template
	Delay      time.Duration
	OutageFail bool
}

func checkEvict(d *Directive) Spec {
	e := &Evict{Tags: d.tags(), Delay: d.Duration("delay"), OutageFail: d.outageFails()}
	for _, word := range d.Words {
		for _, v := range word.Split() {
			if t := d.CheckTarget(v, AfterCall); t != nil {
				e.Targets = append(e.Targets, &Eviction{Target: t})
			}
		}
	}
	if len(e.Targets)+len(e.Tags) == 0 && !d.Failed() {
		d.Errorf("evict names nothing; add a call such as Get(id), or tags=")
	}
	d.declareWith()
	return e
}

func (e *Evict) link(d *Directive) {
	for _, target := range e.Targets {
		target.link(d)
	}
}

// Layer implements [Spec].
func (*Evict) Layer() Layer { return LayerEvict }

// Explain implements [Spec].
func (e *Evict) Explain() string {
	var names []string
	for _, target := range e.Targets {
		names = append(names, target.Text)
	}
	for _, tag := range e.Tags {
		names = append(names, "the tag "+tag.Text)
	}
	text := "removes " + strings.Join(names, ", ")
	if e.Delay > 0 {
		text += ", uncached for " + FormatDuration(e.Delay) + " more"
	}
	return text + explainOutage(e.OutageFail)
}
