package cache

import (
	"strings"
	"testing"
	"time"
)

func TestTheEntryFormatIsFrozen(t *testing.T) {
	e := entry{record: record{formError, "payload"}, stamp: 0x0807060504030201, expires: 0x060504030201, lead: 258, tagIDs: "0123456789abcdef"}
	const want = "~V\x01\x02\x03\x04\x05\x06\x07\x08\x01\x02\x03\x04\x05\x06\x02\x01\x00\x00\x03\x01\x00" + "0123456789abcdef" + "payload"
	if got := e.encode(); got != want {
		t.Errorf("got %q", got)
	}
	for _, value := range []string{want, newLease(7) + "1800000000000" + want} {
		if got, ok := parseEntry(value); !ok || got != e {
			t.Errorf("%q reads as %+v", value, got)
		}
	}
}

func FuzzParseEntry(f *testing.F) {
	e := entry{record: record{formError, "\x01\x00\x00\x00x"}, tagIDs: "0123456789abcdef"}
	f.Add(e.encode())
	f.Add(newLease(7) + "1800000000000" + e.encode())
	e.record = record{formValue, strings.Repeat("kettle ", minPacked)}
	f.Add(e.encode())
	m := &engine{traits: traits{notFound: []NotFound{Sentinel(errReply)}}}
	f.Fuzz(func(t *testing.T, value string) {
		leaseStands(value, 7, time.Now())
		e, ok := parseEntry(value)
		if !ok || !e.unpack() {
			return
		}
		if e.form != formValue {
			_, _ = m.notFoundOf(e.record)
		}
		if again, _ := parseEntry(e.encode()); !again.unpack() || again != e {
			t.Errorf("%+v reads back as %+v", e, again)
		}
	})
}
