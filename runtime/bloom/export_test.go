package bloom

import "time"

// SetTiming shortens the waits of a filter that is not in use yet.
func (f *Filter[K]) SetTiming(patience, lapse, keep time.Duration) {
	f.timing = timing{patience, lapse, keep}
}
