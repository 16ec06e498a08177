// Package cookie holds the rules for a session's cookie, which the generator and the runtime both check.
package cookie

import (
	"fmt"
	"net/http"
	"strings"
)

// Check returns an error if browsers would drop a cookie with these settings.
func Check(name, domain string, insecure bool) error {
	if (&http.Cookie{Name: name}).Valid() != nil {
		return fmt.Errorf("session: %q cannot name a cookie; use letters, digits, - and _", name)
	}
	if (&http.Cookie{Name: name, Domain: domain}).Valid() != nil {
		return fmt.Errorf("session: %q is not a cookie domain; write it like example.com, with no scheme or port", domain)
	}
	lower := strings.ToLower(name)
	hostOnly := strings.HasPrefix(lower, "__host-")
	if hostOnly && domain != "" {
		return fmt.Errorf("session: browsers refuse a domain on the cookie %s; drop the domain or the prefix", name)
	}
	if insecure && (hostOnly || strings.HasPrefix(lower, "__secure-")) {
		return fmt.Errorf("session: browsers refuse the cookie %s unless it is Secure; drop Insecure or the prefix", name)
	}
	return nil
}
