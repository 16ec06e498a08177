// Package sessions tests generated session stores in a real browser.
package sessions

//go:generate go tool rediskitgen

// Login is the session as the older of two builds knows it.
//
//redis:session user=User domain=shop.test
type Login struct {
	User string
}

// NewerLogin is the same session after a field was added.
//
//redis:session user=User domain=shop.test name=Login
type NewerLogin struct {
	User   string
	Visits int
}
