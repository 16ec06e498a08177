package unique

import (
	"fmt"
	"time"
)

// Period is how long one counter collects.
type Period string

// The periods. Each starts at its boundary in the Config's zone.
const (
	Always Period = "" // one counter, for all time
	Hour   Period = "hour"
	Day    Period = "day"
	Week   Period = "week" // from Monday
	Month  Period = "month"
)

// maxPeriods is the most periods in one range.
const maxPeriods = 4000

// A period is known by its start on the wall clock, held as a time in UTC. That
// calendar has no daylight saving, so stepping through it never skips or stalls.
type calendar struct {
	per  Period
	zone *time.Location
}

// start returns the period that holds the instant t.
func (c calendar) start(t time.Time) time.Time {
	t = t.In(c.zone)
	year, month, day := t.Date()
	hour := 0
	switch c.per {
	case Hour:
		hour = t.Hour()
	case Week:
		day -= (int(t.Weekday()) + 6) % 7
	case Month:
		day = 1
	}
	return time.Date(year, month, day, hour, 0, 0, 0, time.UTC)
}

func (c calendar) next(start time.Time) time.Time {
	switch c.per {
	case Hour:
		return start.Add(time.Hour)
	case Week:
		return start.AddDate(0, 0, 7)
	case Month:
		return start.AddDate(0, 1, 0)
	}
	return start.AddDate(0, 0, 1)
}

// end returns the instant at which a period ends.
func (c calendar) end(start time.Time) time.Time {
	next := c.next(start)
	return time.Date(next.Year(), next.Month(), next.Day(), next.Hour(), 0, 0, 0, c.zone)
}

// key appends the period's name to base.
func (c calendar) key(base string, start time.Time) string {
	b := append(append(make([]byte, 0, 128), base...), ':')
	switch c.per {
	case Hour:
		return string(start.AppendFormat(b, "2006-01-02T15"))
	case Week:
		year, week := start.ISOWeek()
		return string(fmt.Appendf(b, "%04d-W%02d", year, week))
	case Month:
		return string(start.AppendFormat(b, "2006-01"))
	}
	return string(start.AppendFormat(b, time.DateOnly))
}

// keys returns the keys of the periods from that of from to that of to.
func (c calendar) keys(base string, from, to time.Time) ([]string, error) {
	if to.Before(from) {
		return nil, fmt.Errorf("the range ends at %s, before it starts at %s", to.Format(time.RFC3339), from.Format(time.RFC3339))
	}
	var keys []string
	// When clocks go back, the later instant can be in the earlier period.
	first, last := c.start(from), c.start(to)
	if last.Before(first) {
		first, last = last, first
	}
	for start := first; !start.After(last); start = c.next(start) {
		if len(keys) == maxPeriods {
			return nil, fmt.Errorf("the range from %s to %s spans more than %d %ss", from.Format(time.DateOnly), to.Format(time.DateOnly), maxPeriods, c.per)
		}
		keys = append(keys, c.key(base, start))
	}
	return keys, nil
}
