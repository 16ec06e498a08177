package readmodel

import (
	"strings"
	"time"
)

// A version is written as 21 digits whose order as text is its own order, since
// Lua's numbers hold only 53 bits.
const versionLen = 21

var noVersion = strings.Repeat("0", versionLen)

func appendVersion(b []byte, positive bool, n uint64) []byte {
	sign := byte('0')
	if positive {
		sign = '1'
	}
	return appendDigits(append(b, sign), n, versionLen-1)
}

func appendTimeVersion(b []byte, t time.Time) []byte {
	const bias = 1e11 // more seconds than lie between the year 0 and 1970
	seconds := min(max(t.Unix(), -bias), 9*bias-1) + bias
	return appendDigits(appendDigits(b, uint64(seconds), versionLen-9), uint64(t.Nanosecond()), 9)
}

// appendDigits appends the last digits of n, padded with zeros.
func appendDigits(b []byte, n uint64, width int) []byte {
	b = append(b, noVersion[:width]...)
	for i := 1; i <= width && n > 0; i++ {
		b[len(b)-i] = '0' + byte(n%10)
		n /= 10
	}
	return b
}
