package httplimit

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// nat64 holds IPv4 clients as a translator presents them. As one /64 they would all share a budget.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// proxies are the peers whose word on the client's address counts.
type proxies struct {
	ranges []netip.Prefix
	unix   bool
	header string
}

func parseProxies(entries []string, header string) (proxies, error) {
	p := proxies{header: http.CanonicalHeaderKey(cmp.Or(strings.TrimSpace(header), "X-Forwarded-For"))}
	// An entry may be a whole list, as it comes from a flag or the environment.
	for entry := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(entries, " "), ",", " ")) {
		prefix, err := netip.ParsePrefix(entry)
		if addr, addrErr := netip.ParseAddr(entry); addrErr == nil {
			prefix, err = addr.Prefix(addr.BitLen())
		}
		switch {
		case strings.EqualFold(entry, "unix"):
			p.unix = true
		case err != nil:
			return p, fmt.Errorf("httplimit: the trusted proxy %q is no address or range; write one such as 10.0.0.7 or 10.0.0.0/8", entry)
		case prefix.Addr().Is4In6() && prefix.Bits() >= 96:
			p.ranges = append(p.ranges, netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96))
		default:
			p.ranges = append(p.ranges, prefix)
		}
	}
	if header != "" && len(p.ranges) == 0 && !p.unix {
		return p, errors.New("httplimit: ProxyHeader counts only from a trusted proxy; list yours in TrustedProxies")
	}
	return p, nil
}

func (p *proxies) trusts(addr netip.Addr) bool {
	return slices.ContainsFunc(p.ranges, func(r netip.Prefix) bool { return r.Contains(addr) })
}

// ClientAddress returns the address that a request is charged to: an IPv4
// address, or the /64 of an IPv6 one, since one subscriber holds all of that.
// It is the socket's peer, unless that is a trusted proxy.
func (m *Middleware) ClientAddress(r *http.Request) string {
	p := &m.proxies
	client, ok := parseAddress(r.RemoteAddr)
	if ok && p.trusts(client) || !ok && p.unix && overUnixSocket(r) {
		client = p.forwardedFor(r.Header[p.header], client)
	}
	switch {
	case !client.IsValid():
		return "unknown"
	case client.Is4():
		return client.String()
	case nat64.Contains(client):
		return netip.AddrFrom4([4]byte(client.AsSlice()[12:])).String()
	}
	return netip.PrefixFrom(client, 64).Masked().String()
}

func overUnixSocket(r *http.Request) bool {
	_, unix := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr)
	return unix
}

// forwardedFor reads the hops from the right, up to the first that is no trusted proxy.
// Whatever stands to the left of that one was written by the client.
func (p *proxies) forwardedFor(lines []string, peer netip.Addr) netip.Addr {
	for _, line := range slices.Backward(lines) {
		for line != "" {
			comma := strings.LastIndexByte(line, ',')
			hop := strings.TrimSpace(line[comma+1:])
			if line = line[:max(comma, 0)]; hop == "" {
				continue
			}
			if p.header == "Forwarded" {
				hop = forParameter(hop)
			}
			addr, ok := parseAddress(hop)
			if !ok {
				return peer
			}
			if peer = addr; !p.trusts(addr) {
				return addr
			}
		}
	}
	return peer
}

// forParameter returns the address in one element of a Forwarded header.
func forParameter(element string) string {
	for pair := range strings.SplitSeq(element, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.EqualFold(name, "for") {
			return strings.Trim(value, `"`)
		}
	}
	return ""
}

// parseAddress reads an address with or without a port or brackets.
func parseAddress(text string) (netip.Addr, bool) {
	if bracketed, ok := strings.CutPrefix(text, "["); ok {
		text, _, _ = strings.Cut(bracketed, "]")
	} else if strings.Count(text, ":") == 1 {
		text, _, _ = strings.Cut(text, ":")
	}
	addr, err := netip.ParseAddr(text)
	return addr.Unmap().WithZone(""), err == nil
}
