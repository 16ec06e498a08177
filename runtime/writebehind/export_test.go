package writebehind

import "time"

// SetTiming shortens the waits of a queue that has no method yet.
func (q *Queue) SetTiming(lease, firstPause, patience time.Duration) {
	q.timing = timing{lease, firstPause, patience}
}

// Marshal writes a call's JSON.
var Marshal = marshal
