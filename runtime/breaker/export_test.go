package breaker

import "time"

const MaxCircuits = maxCircuits

// Listening reports whether the subscription stands.
func (b *Breaker) Listening() bool { return b.group.listening() }

// SetPollWait gives the other instances of a busy test machine longer to report.
func (b *Breaker) SetPollWait(d time.Duration) { b.group.pollWait = d }

// SetPatience shortens how long a probe may hang.
func (b *Breaker) SetPatience(d time.Duration) { b.group.longestCall.Store(int64(d)) }

// Circuits returns how many values of by have a state in memory.
func (b *Breaker) Circuits() int {
	b.group.parts().CleanUp()
	return b.group.parts().EstimatedSize()
}

// Forget drops by's state from memory, as happens when there are too many.
func (b *Breaker) Forget(by string) (healing func() bool) {
	c := b.group.part(by)
	b.group.parts().Invalidate(by)
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.trial.healing
	}
}
