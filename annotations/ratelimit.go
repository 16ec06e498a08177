package annotations

import "time"

func init() {
	register(&Definition{
		Name:       "ratelimit",
		Summary:    "Refuses calls beyond a rate, counted across all instances.",
		Doc:        "On an interface it is one budget for all methods. Several lines on one method all apply.",
		Examples:   []string{"//redis:ratelimit rate=100/s by=id"},
		On:         OnMethod | OnInterface,
		Repeatable: true,
		Refuses:    true,
		Options: []Option{
			{Name: "rate", Kind: KindRate, Default: "100/s", Help: "calls admitted per period"},
			{Name: "algo", Kind: KindEnum, Default: "sliding", Values: []string{"sliding", "log", "fixed", "token", "leaky"}, Help: "how calls are counted"},
			{Name: "by", Kind: KindExpr, Help: "gives each value its own budget"},
			{Name: "wait", Kind: KindDuration, Help: "how long a call may block for a permit"},
		},
		Check: checkRateLimit,
	})
}

// RateLimit is a checked ratelimit line.
type RateLimit struct {
	Rate      Rate
	Algorithm string
	Wait      time.Duration
	By        map[*Method]*KeyExpr

	byText string
}

func checkRateLimit(d *Directive) Spec {
	return &RateLimit{
		Rate:      d.Rate("rate"),
		Algorithm: d.Enum("algo"),
		Wait:      d.Duration("wait"),
		By:        d.KeyPerMethod("by"),
		byText:    d.Value("by").Text,
	}
}

// Layer implements [Spec].
func (*RateLimit) Layer() Layer { return LayerRateLimit }

// Explain implements [Spec].
func (r *RateLimit) Explain() string {
	text := "limited to " + r.Rate.String() + " (" + r.Algorithm + ")"
	if r.byText != "" {
		text += " by " + r.byText
	}
	return text
}
