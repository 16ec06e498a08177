package readmodel

import (
	"cmp"
	"strings"
	"testing"
	"time"
)

func TestParseTime(t *testing.T) {
	zone := time.FixedZone("", 2*3600)
	for text, want := range map[string]string{
		"2026-03-04":                   "2026-03-03T22:00:00Z",
		"2026-03-04 05:06:07.5":        "2026-03-04T03:06:07.5Z",
		"2026-03-04 05:06:07+00":       "2026-03-04T05:06:07Z",
		"2026-03-04 05:06:07.25-03:30": "2026-03-04T08:36:07.25Z",
		"1890-03-04 05:06:07+00:53:28": "1890-03-04T04:12:39Z",
		"2026-03-04T05:06:07Z":         "2026-03-04T05:06:07Z",
		"0000-00-00 00:00:00.000":      "0001-01-01T00:00:00Z",
		"infinity":                     "",
		"2026-02-30":                   "",
		"0044-03-15 00:00:00+00 BC":    "",
	} {
		got, err := parseTime(Value{Text: text, Zone: zone})
		if (err != nil) != (want == "") || err == nil && got.Format(time.RFC3339Nano) != want {
			t.Errorf("%s gave %v, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzParseTime(f *testing.F) {
	f.Add("2026-03-04 05:06:07.25-03:30")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseTime(Value{Text: text})
		if err != nil {
			return
		}
		if stored, err := Time().format(nil, &parsed); err == nil {
			if again, err := parseTime(Value{Text: string(stored)}); err != nil || !again.Equal(parsed) {
				t.Errorf("%q was stored as %s and came back as %v, %v", text, stored, again, err)
			}
		}
	})
}

func FuzzVersionsAndRanksKeepTheirOrder(f *testing.F) {
	f.Add(int64(-1), int64(0))
	f.Add(int64(9), int64(10))
	f.Add(int64(1<<53), int64(1<<53+1))
	f.Add(int64(-1<<63), int64(1<<63-1))
	f.Fuzz(func(t *testing.T, a, b int64) {
		number := func(n int64) []byte { return Int[int64]().digits(nil, n) }
		moment := func(n int64) []byte { return Time().digits(nil, time.Unix(n/1e8, n%1e8)) }
		for _, digits := range []func(int64) []byte{number, moment} {
			versions := strings.Compare(string(digits(a)), string(digits(b)))
			ranks := strings.Compare(string(shortenDigits(digits(a), 0)), string(shortenDigits(digits(b), 0)))
			if want := cmp.Compare(a, b); versions != want || ranks != want || len(digits(a)) != versionLen {
				t.Errorf("%d and %d gave %s and %s", a, b, digits(a), digits(b))
			}
		}
	})
}

func TestEncodingARowAllocatesLittle(t *testing.T) {
	s := &Store[int64, [8]int64]{layout: newLayout("p:", false)}
	s.mapping = mapping[[8]int64]{key: []int{0}, version: 1, indexes: []int{2, 3}}
	for i, name := range strings.Fields("a b c d e f g h") {
		s.names, s.columns = append(s.names, name), append(s.columns, Field(name, Int, func(row *[8]int64) *int64 { return &row[i] }))
	}
	row := &[8]int64{1e9, 2e9, 3e9, 4e9, 5e9, 6e9, 7e9, 8e9}
	// Two, and room for the race detector, under which the pool drops encoders.
	if n := testing.AllocsPerRun(200, func() { _, _ = s.encode(statePut, row) }); n > 4 {
		t.Errorf("%v allocations", n)
	}
}
