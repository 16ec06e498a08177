package httplimit

import (
	"context"
	"net"
	"net/http"
	"strings"
	"testing"
)

func addressOf(t testing.TB, header, peer string, lines ...string) string {
	trusted, err := parseProxies([]string{"10.0.0.0/8, fd00::/8", " ::ffff:192.0.2.1 ", "", "unix"}, header)
	if err != nil {
		t.Fatal(err)
	}
	r := &http.Request{RemoteAddr: peer, Header: http.Header{trusted.header: lines}}
	if peer == "@" {
		r = r.WithContext(context.WithValue(t.Context(), http.LocalAddrContextKey, &net.UnixAddr{}))
	}
	return (&Middleware{proxies: trusted}).ClientAddress(r)
}

func TestClientAddress(t *testing.T) {
	for _, c := range []struct{ name, header, peer, lines, want string }{
		{"socket", "", "203.0.113.9:4000", "", "203.0.113.9"},
		{"no port", "", "203.0.113.9", "", "203.0.113.9"},
		{"IPv6 by /64", "", "[2001:db8:1:2:a:b:c:d]:4000", "", "2001:db8:1:2::/64"},
		{"zone", "", "[fe80::1%eth0]:4000", "", "fe80::/64"},
		{"mapped IPv4", "", "[::ffff:203.0.113.9]:4000", "", "203.0.113.9"},
		{"translated IPv4", "", "[64:ff9b::203.0.113.9]:4000", "", "203.0.113.9"},
		{"untrusted peer", "", "203.0.113.9:4000", "198.51.100.1", "203.0.113.9"},
		{"unknown peer", "", "pipe", "198.51.100.1", "unknown"},
		{"trusted peer", "", "10.1.1.1:4000", "198.51.100.1", "198.51.100.1"},
		{"single trusted address", "", "192.0.2.1:4000", "198.51.100.1", "198.51.100.1"},
		{"Unix socket", "", "@", "198.51.100.1", "198.51.100.1"},
		{"no header", "", "10.1.1.1:4000", "", "10.1.1.1"},
		{"the client's own entries", "", "10.1.1.1:4000", "198.51.100.7, 10.0.0.3, 198.51.100.1, 10.2.2.2", "198.51.100.1"},
		{"several lines", "", "10.1.1.1:4000", "198.51.100.7\n198.51.100.1:555,\n10.2.2.2", "198.51.100.1"},
		{"forwarded IPv6", "", "[fd00::1]:4000", "2001:DB8::1", "2001:db8::/64"},
		{"junk ends the search", "", "10.1.1.1:4000", "198.51.100.7, junk, 10.2.2.2", "10.2.2.2"},
		{"another header", "x-real-ip", "10.1.1.1:4000", "198.51.100.1", "198.51.100.1"},
		{"Forwarded", "forwarded", "10.1.1.1:4000", `for=198.51.100.7, proto=https; For="[2001:db8::1]:80", for=10.2.2.2`, "2001:db8::/64"},
	} {
		if got := addressOf(t, c.header, c.peer, strings.Split(c.lines, "\n")...); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func FuzzClientCannotChooseItsAddress(f *testing.F) {
	f.Add(`10.0.0.1, for="[::1`)
	f.Add(`,,[]:;for=`)
	f.Fuzz(func(t *testing.T, sent string) {
		for header, appended := range map[string]string{"": "198.51.100.1", "Forwarded": "for=198.51.100.1"} {
			addressOf(t, header, "10.1.1.1:4000", sent)
			if got := addressOf(t, header, "10.1.1.1:4000", sent+", "+appended); got != "198.51.100.1" {
				t.Errorf("%q made the address %s", sent, got)
			}
		}
	})
}
