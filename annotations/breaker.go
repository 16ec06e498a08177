package annotations

func init() {
	register(&Definition{
		Name:     "breaker",
		Summary:  "Refuses calls on every instance while the inner value keeps failing.",
		Doc:      "On an interface it is one breaker for all methods. A method's own line replaces it.",
		Examples: []string{"//redis:breaker"},
		On:       OnMethod | OnInterface,
		Refuses:  true,
		Options: []Option{
			{Name: "by", Kind: KindExpr, Help: "gives each value its own breaker"},
		},
		Check: checkBreaker,
	})
}

// Breaker is a checked breaker line.
type Breaker struct {
	By map[*Method]*KeyExpr

	byText string
}

func checkBreaker(d *Directive) Spec {
	return &Breaker{By: d.KeyPerMethod("by"), byText: d.Value("by").Text}
}

// Layer implements [Spec].
func (*Breaker) Layer() Layer { return LayerBreaker }

// Explain implements [Spec].
func (b *Breaker) Explain() string {
	if b.byText != "" {
		return "guarded by one breaker for each " + b.byText
	}
	return "guarded by a breaker"
}
