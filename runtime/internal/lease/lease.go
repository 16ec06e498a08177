// Package lease keeps something in Redis alive for as long as this process
// works on it, so that it lapses by itself if the process dies.
package lease

import (
	"math/rand/v2"
	"sync"
	"time"
)

// TokenLen is the length of a token.
const TokenLen = 11

// Token returns 66 random bits as printable text, to tell one holder from every other. It is no secret.
func Token() string {
	var token [TokenLen]byte
	return string(AppendToken(token[:0]))
}

// AppendToken appends a new token.
func AppendToken(b []byte) []byte {
	const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	bits := rand.Uint64()
	for range TokenLen - 1 {
		b = append(b, digits[bits&63])
		bits >>= 6
	}
	return append(b, digits[rand.Uint32()&63])
}

// Hold is a lease that is being renewed.
type Hold struct {
	mu    sync.Mutex
	timer *time.Timer
	// renew is nil once released: a stopped timer lingers, and must not keep the holder's data alive.
	renew func() bool
}

// Keep calls renew in the background, with the given pause before each call,
// until it returns false or the hold is released.
func Keep(every time.Duration, renew func() bool) *Hold {
	h := &Hold{renew: renew}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.timer = time.AfterFunc(every, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.renew != nil && h.renew() {
			h.timer.Reset(every)
		}
	})
	return h
}

// Release stops the renewals. It waits for one that is under way, which could
// otherwise revive what the caller is about to delete.
func (h *Hold) Release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.renew = nil
	h.timer.Stop()
}
