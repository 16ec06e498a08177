package codec_test

import (
	"runtime"
	"strings"
	"testing"
	"time"
)

// FuzzParse reaches every part of the Decoder through the empty interface.
func FuzzParse(f *testing.F) {
	york, err := time.LoadLocation("America/New_York")
	if err != nil {
		f.Fatal(err)
	}
	for _, v := range append([]any{jsonLike, time.Unix(1, 0), time.Unix(1, 0).In(york)}, jsonLike...) {
		seed, err := anyCodec.Append(nil, v)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(seed))
	}
	// Lists inside lists, each of which claims nearly all the bytes that follow.
	list, _ := anyCodec.Append(nil, make([]any, 9000))
	f.Add(strings.Repeat(string(list[:3]), 900) + string(list))

	f.Fuzz(func(t *testing.T, data string) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		v, err := anyCodec.Parse(data)
		runtime.ReadMemStats(&after)
		// A map of one entry takes 4 bytes here and 336 in memory. The constant allows for loading a zone.
		if used := after.TotalAlloc - before.TotalAlloc; used > uint64(100*len(data)+256<<10) {
			t.Errorf("%d bytes allocate %d", len(data), used)
		}
		if err != nil {
			return
		}
		if _, err := anyCodec.Append(nil, anyCodec.Clone(v)); err != nil {
			t.Errorf("a parsed value cannot be written again: %v", err)
		}
	})
}
