package debugpage

import (
	"math"
	"math/bits"
	"sync/atomic"
	"time"
)

const (
	// Each doubling of time has 2^stepBits buckets, so a bucket's middle is within 1/16 of all that it holds.
	stepBits = 3
	steps    = 1 << stepBits
	longest  = 1<<42 - 1 // nanoseconds, over an hour
)

// histogram counts durations in fixed memory and without a lock.
type histogram [(42 - stepBits + 1) * steps]atomic.Uint64

func (h *histogram) add(d time.Duration) {
	ns := uint64(min(max(d, 0), longest))
	shift := max(bits.Len64(ns)-stepBits-1, 0)
	h[shift*steps+int(ns>>shift)].Add(1)
}

func middleOf(bucket int) time.Duration {
	shift := max(bucket/steps-1, 0)
	return time.Duration(bucket-shift*steps)<<shift + time.Duration(1)<<shift/2
}

// quantile returns the duration that the share q of all do not exceed, or zero if there are none.
func (h *histogram) quantile(q float64) time.Duration {
	var total, seen uint64
	for i := range h {
		total += h[i].Load()
	}
	rank := uint64(math.Ceil(q * float64(total)))
	for i := range h {
		if seen += h[i].Load(); seen >= rank {
			return middleOf(i)
		}
	}
	return 0
}
