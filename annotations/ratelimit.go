package annotations

import (
	"go/constant"
	"go/types"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The runtime's bounds, which package ratelimit checks again for values from a config.
const (
	maxPermits     = 1e12
	minLimitPeriod = time.Millisecond
	maxLimitPeriod = 366 * day
)

func init() {
	register(&Definition{
		Name:    "ratelimit",
		Summary: "Refuses calls beyond a rate, counted across all instances.",
		Doc: "On an interface it is one budget for all methods. Several lines on one method all apply, " +
			"and a refused call's permits are given back. A refusal matches ratelimit.ErrLimited.",
		Examples: []string{
			"//redis:ratelimit rate=100/s by=id",
			"//redis:ratelimit rate=1000/m algo=token burst=50 cost=len(items) wait=2s",
			"//redis:ratelimit rate=500/s group=database on=miss",
		},
		On:         OnMethod | OnInterface,
		Repeatable: true,
		Refuses:    true,
		Options: []Option{
			{Name: "rate", Kind: KindRate, Default: "100/s", Help: "permits per period"},
			{Name: "algo", Kind: KindEnum, Default: "sliding", Values: []string{"sliding", "log", "fixed", "token", "leaky"}, Help: "how permits are counted"},
			{Name: "by", Kind: KindExpr, Help: "gives each value its own budget; may be a list"},
			{Name: "cost", Kind: KindExpr, Help: "the permits that a call takes, if not one"},
			{Name: "burst", Kind: KindInt, Help: "the size of a token bucket or the depth of a leaky queue, if not the rate's count"},
			{Name: "wait", Kind: KindDuration, Help: "how long a call may block for a permit"},
			{Name: "group", Kind: KindText, Help: "shares the budget with every line of this name in the namespace"},
			{Name: "on", Kind: KindEnum, Default: "call", Values: []string{"call", "miss"}, Help: "with miss, cache hits are free"},
			{Name: "lease", Kind: KindInt, Help: "takes short-lived blocks of this many permits and spends them locally"},
			{Name: "outage", Kind: KindEnum, Default: "local", Values: []string{"local", "allow", "deny"}, Help: "what happens while Redis is down"},
		},
		Check:        checkRateLimit,
		CheckPackage: checkRateLimits,
	})
}

// A Budget is what all lines of a ratelimit group have in common.
type Budget struct {
	Rate      Rate
	Algorithm string
	Burst     int64 // zero unless it is written
	Lease     int64
}

// RateLimit is a checked ratelimit line.
type RateLimit struct {
	Budget
	Wait   time.Duration
	Group  string
	Outage string
	By     map[*Method][]*KeyExpr
	Cost   map[*Method]*Expr // of an integer type, or a whole constant

	onMiss           bool
	byText, costText string
}

func checkRateLimit(d *Directive) Spec {
	d.Positive("burst", "lease")
	r := &RateLimit{
		Budget:   Budget{Rate: d.Rate("rate"), Algorithm: d.Enum("algo"), Burst: d.Int("burst"), Lease: d.Int("lease")},
		Wait:     d.Duration("wait"),
		Group:    d.String("group"),
		Outage:   d.Enum("outage"),
		By:       limitKeys(d),
		Cost:     d.ExprPerMethod("cost", BeforeCall),
		onMiss:   d.Enum("on") == "miss",
		byText:   d.Value("by").Text,
		costText: d.Value("cost").Text,
	}
	if d.Has("group") && r.Group == "" {
		d.OptionErrorf("group", "the group has no name; write one, such as group=api")
	}
	cached := func(m *Method) bool { return Named(m.Directives, "cache") != nil }
	if r.onMiss && !slices.ContainsFunc(d.Methods, cached) {
		d.OptionErrorf("on", "on=miss needs a cached method, or every call is a miss; add //redis:cache or remove on=")
	}
	if !d.Failed() {
		r.checkBudget(d)
	}
	return r
}

// limitKeys reads by= in the scope of each method, up to the first mistake.
func limitKeys(d *Directive) map[*Method][]*KeyExpr {
	keys, items := map[*Method][]*KeyExpr{}, d.List("by")
	for _, m := range d.Methods {
		for _, item := range items {
			k := d.CheckKey(d.In(m).CheckExpr(item, BeforeCall))
			if k == nil {
				return nil
			}
			keys[m] = append(keys[m], k)
		}
	}
	return keys
}

func (b Budget) isBucket() bool { return b.Algorithm == "token" || b.Algorithm == "leaky" }

// capacity returns the greatest cost that can be admitted, and the option that sets it.
func (b Budget) capacity() (int64, string) {
	if b.Burst > b.Rate.Count || b.Burst > 0 && b.Algorithm == "token" {
		return b.Burst, "burst"
	}
	return b.Rate.Count, "rate"
}

func (b Budget) checkBudget(d *Directive) {
	switch most, option := b.capacity(); {
	case most > maxPermits || b.Rate.Count > maxPermits:
		d.OptionErrorf(option, "the limit is more than 1e12 permits; count in larger units")
	case b.Rate.Per < minLimitPeriod || b.Rate.Per > maxLimitPeriod:
		d.OptionErrorf("rate", "the period %s is out of range; write one from 1ms to 366d", FormatDuration(b.Rate.Per))
	case b.Burst > 0 && !b.isBucket():
		d.OptionErrorf("burst", "algo=%s has no burst; add algo=token or algo=leaky, or remove burst=", b.Algorithm)
	case float64(b.Burst)*float64(b.Rate.Per)/float64(b.Rate.Count) > float64(maxLimitPeriod):
		d.OptionErrorf("burst", "burst=%d takes more than 366d at %s; lower it", b.Burst, b.Rate)
	case b.Lease > 0 && b.Algorithm == "leaky":
		d.OptionErrorf("lease", "algo=leaky cannot pace leased permits; write algo=token, or remove lease=")
	case b.Lease > most:
		d.OptionErrorf("lease", "lease=%d is more than the %d permits that are ever free; lower it or raise %s=", b.Lease, most, option)
	}
}

// checkCost runs once the line's budget is known, which may be its group's.
func (r *RateLimit) checkCost(d *Directive) {
	most, option := r.capacity()
	for _, e := range r.Cost {
		if e.Const == nil {
			if !IsBasic(e.Type, types.IsInteger) {
				d.ErrorAt(e.Pos, "%s has type %s, but cost= needs an integer; convert it, as in int(x)", e.Text, d.Package.TypeString(e.Type))
			}
		} else if cost, whole := constant.Int64Val(constant.ToInt(e.Const)); !whole || cost < 1 {
			d.ErrorAt(e.Pos, "cost=%s is no number of permits; write a whole number from 1 to %d", e.Text, most)
		} else if cost > most {
			d.ErrorAt(e.Pos, "cost=%s is more than the %d permits that are ever free, so no call could pass; lower it or raise %s=", e.Text, most, option)
		}
	}
}

// Layer implements [Spec].
func (r *RateLimit) Layer() Layer {
	if r.onMiss {
		return LayerRateLimitMiss
	}
	return LayerRateLimit
}

// Explain implements [Spec].
func (r *RateLimit) Explain() string {
	var text strings.Builder
	add := func(holds bool, phrase string) {
		if holds {
			text.WriteString(phrase)
		}
	}
	add(true, "limited to "+r.Rate.String()+" ("+r.Algorithm+")")
	add(r.byText != "", " by "+r.byText)
	add(r.Group != "", " in the group "+r.Group)
	add(r.onMiss, " on a miss")
	add(r.Burst > 0, ", with a burst of "+strconv.FormatInt(r.Burst, 10))
	add(r.costText != "", ", at a cost of "+r.costText)
	add(r.Wait > 0, ", waiting up to "+FormatDuration(r.Wait))
	add(r.Lease > 0, ", leased in blocks of "+strconv.FormatInt(r.Lease, 10))
	add(r.Outage == "allow", ", and open while Redis is down")
	add(r.Outage == "deny", ", and closed while Redis is down")
	return text.String()
}
