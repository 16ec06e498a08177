package debugpage

import (
	"math"
	"testing"
	"time"
)

func TestAQuantileIsWithinSevenPercent(t *testing.T) {
	for d := time.Duration(1); d < time.Hour; d += d/37 + 1 {
		var h histogram
		h.add(d)
		if got := h.quantile(0.5); math.Abs(float64(got-d)) > 0.07*float64(d) {
			t.Fatalf("%v reads as %v", d, got)
		}
	}
}

func TestQuantilesGoByRank(t *testing.T) {
	var h histogram
	if got := h.quantile(0.99); got != 0 {
		t.Errorf("an empty histogram gives %v", got)
	}
	h.add(-1)
	for range 97 {
		h.add(5)
	}
	h.add(9)
	h.add(math.MaxInt64)
	if p50, p99, most := h.quantile(0.5), h.quantile(0.99), h.quantile(1); p50 != 5 || p99 != 9 || most < time.Hour {
		t.Errorf("p50 %v, p99 %v, most %v", p50, p99, most)
	}
}
