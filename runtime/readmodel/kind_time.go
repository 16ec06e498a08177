package readmodel

import (
	"cmp"
	"errors"
	"strings"
	"time"
)

// Time is the Kind of time.Time. A time is stored, and comes back, in UTC.
func Time() Kind[time.Time] {
	return Kind[time.Time]{
		name:   "time",
		format: func(b []byte, t *time.Time) ([]byte, error) { return t.UTC().AppendText(b) },
		parse: func(text Value, t *time.Time) (err error) {
			*t, err = parseTime(text)
			return err
		},
		digits: appendTimeVersion,
	}
}

var errNotTime = errors.New("it is not a date or time in the years 0 to 9999")

// parseTime reads RFC 3339 and the forms of MySQL and PostgreSQL.
func parseTime(v Value) (time.Time, error) {
	const date, clock = len(time.DateOnly), len(time.DateTime)
	layout := time.DateTime
	switch text := v.Text; {
	case strings.HasPrefix(text, "0000-00-00"): // MySQL's zero date
		return time.Time{}, nil
	case len(text) < clock:
		layout = time.DateOnly
	case text[date] == 'T':
		layout = time.RFC3339
	case strings.ContainsAny(text[clock:], "+-Z"):
		layout = [...]string{time.DateTime + "Z07", time.DateTime + "Z07:00", time.DateTime + "Z07:00:00"}[strings.Count(text[clock:], ":")%3]
	}
	t, err := time.ParseInLocation(layout, v.Text, cmp.Or(v.Zone, time.UTC))
	if err != nil {
		return time.Time{}, errNotTime
	}
	return t.UTC(), nil
}
