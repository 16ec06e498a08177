package annotations

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Rate is a number of events per period, written as 100/s or 17/30s.
type Rate struct {
	Count int64
	Per   time.Duration
}

// String spells the rate as a directive would.
func (r Rate) String() string {
	per := FormatDuration(r.Per)
	if len(per) == 2 {
		per = strings.TrimPrefix(per, "1")
	}
	return strconv.FormatInt(r.Count, 10) + "/" + per
}

const day = 24 * time.Hour

// FormatDuration spells d as a directive would: 5m, 1h30m, 7d.
func FormatDuration(d time.Duration) string {
	switch text := d.String(); {
	case d > day && d%day == 0:
		return strconv.FormatInt(int64(d/day), 10) + "d"
	case strings.HasSuffix(text, "h0m0s"):
		return strings.TrimSuffix(text, "0m0s")
	case strings.HasSuffix(text, "m0s"):
		return strings.TrimSuffix(text, "0s")
	default:
		return text
	}
}

var (
	numberForm   = regexp.MustCompile(`^(\d[\d_]*\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
	durationPart = regexp.MustCompile(`^([\d.]+)([a-zA-Zµμ]+)`)
	sizeForm     = regexp.MustCompile(`^(?i)(.*?)(?:([kmgt])(?:i?b)?|b)?$`)
)

// durationUnits has no "M", which some read as minutes and some as months.
var durationUnits = func() map[string]time.Duration {
	units := map[string]time.Duration{}
	for unit, names := range map[time.Duration]string{
		time.Nanosecond: "ns", time.Microsecond: "us µs μs", time.Millisecond: "ms",
		time.Second: "s sec secs second seconds", time.Minute: "m min mins minute minutes",
		time.Hour: "h hr hrs hour hours", day: "d day days", 7 * day: "w week weeks",
	} {
		for name := range strings.FieldsSeq(names) {
			units[name], units[strings.ToUpper(name)] = unit, unit
		}
	}
	delete(units, "M")
	return units
}()

// ParseDuration reads 300 (seconds), 1.5s, 5m, 1h30m or 7d.
func ParseDuration(text string) (time.Duration, bool) {
	total, ok := parseNumber(text)
	total *= float64(time.Second)
	for rest := text; !ok; ok = rest == "" {
		m := durationPart.FindStringSubmatch(rest)
		if m == nil {
			return 0, false
		}
		count, isNumber := parseNumber(m[1])
		if !isNumber || durationUnits[m[2]] == 0 {
			return 0, false
		}
		total, rest = total+count*float64(durationUnits[m[2]]), rest[len(m[0]):]
	}
	return time.Duration(math.Round(total)), total < math.MaxInt64
}

// parseNumber reads a finite number that is not negative: 20, 0.01, 1e6, 10_000.
func parseNumber(text string) (float64, bool) {
	n, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil || !numberForm.MatchString(text) {
		return 0, false
	}
	return n, true
}

func parseInt(text string) (int64, bool) {
	n, ok := parseNumber(text)
	return int64(n), ok && n == math.Trunc(n) && n < 1<<53
}

// parsePercent reads 50% or 0.5 as 0.5. A bare 50 is refused, since a bare 1
// could not be told from 1%.
func parsePercent(text string) (float64, bool) {
	number, isPercent := strings.CutSuffix(text, "%")
	n, ok := parseNumber(number)
	if isPercent {
		n /= 100
	}
	return n, ok && n <= 1
}

func parseRate(text string) (Rate, bool) {
	count, per, _ := strings.Cut(text, "/")
	if durationUnits[per] != 0 {
		per = "1" + per
	}
	n, countOK := parseInt(count)
	period, periodOK := ParseDuration(per)
	return Rate{n, period}, countOK && periodOK && n > 0 && period > 0
}

// parseSize reads bytes. As in redis.conf, kb and mb are powers of 1024.
func parseSize(text string) (int64, bool) {
	m := sizeForm.FindStringSubmatch(text)
	if m == nil {
		return 0, false
	}
	n, ok := parseNumber(m[1])
	if m[2] != "" {
		n = math.Ldexp(n, 10*(1+strings.Index("kmgt", strings.ToLower(m[2]))))
	}
	return int64(n), ok && n < 1<<53
}
