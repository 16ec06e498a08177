package unique

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

// These names are stored data: other releases and services read them.
func TestPeriodKeys(t *testing.T) {
	for _, c := range []struct {
		per                  Period
		zone, from, to, want string
	}{
		{Day, "UTC", "2024-02-28T23:59:59Z", "2024-03-01T00:00:00Z", "k:2024-02-28 k:2024-02-29 k:2024-03-01"},
		{Day, "Asia/Tokyo", "2024-01-01T15:00:00Z", "2024-01-01T15:00:00Z", "k:2024-01-02"},
		{Day, "America/Sao_Paulo", "2018-11-03T12:00:00Z", "2018-11-05T12:00:00Z", "k:2018-11-03 k:2018-11-04 k:2018-11-05"}, // no midnight on the 4th
		{Hour, "Asia/Kolkata", "2024-01-01T00:29:00Z", "2024-01-01T00:30:00Z", "k:2024-01-01T05 k:2024-01-01T06"},
		{Hour, "Europe/Berlin", "2024-10-27T00:30:00Z", "2024-10-27T02:30:00Z", "k:2024-10-27T02 k:2024-10-27T03"}, // 02:00 comes twice
		{Week, "UTC", "2021-01-03T10:00:00Z", "2021-01-04T00:00:00Z", "k:2020-W53 k:2021-W01"},
		{Month, "UTC", "2024-01-31T00:00:00Z", "2024-03-01T00:00:00Z", "k:2024-01 k:2024-02 k:2024-03"},
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		from, _ := time.Parse(time.RFC3339, c.from)
		to, _ := time.Parse(time.RFC3339, c.to)
		if keys, err := (calendar{c.per, zone}).keys("k", from, to); strings.Join(keys, " ") != c.want {
			t.Errorf("%s in %s: %v, %v", c.per, c.zone, keys, err)
		}
	}
}
