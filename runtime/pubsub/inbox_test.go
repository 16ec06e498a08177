package pubsub

import (
	"errors"
	"strings"
	"testing"
)

func TestInboxIsBoundedInBytes(t *testing.T) {
	in, large := newInbox(DefaultBuffer, "~"), strings.Repeat("x", MaxMessage)
	for range 100 {
		in.deliver("a", large)
	}
	for i, want := range []error{nil, nil, ErrGap} {
		if _, err := in.next(t.Context()); !errors.Is(err, want) {
			t.Fatalf("item %d: %v", i, err)
		}
	}
	in.deliver("a", large)
	in.end()
	for i, want := range []error{nil, ErrClosed} {
		if _, err := in.next(t.Context()); !errors.Is(err, want) {
			t.Fatalf("item %d after the gap: %v", i, err)
		}
	}
}
