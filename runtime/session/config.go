package session

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rediskitgen/rediskit/internal/cookie"
)

// The lifetimes that a zero Config stands for.
const (
	defaultIdle = 30 * time.Minute
	defaultMax  = 24 * time.Hour
)

// Config sets the lifetimes of sessions and their cookie. Its zero value is ready to use.
type Config struct {
	// Idle is how long a session lasts without use.
	Idle time.Duration
	// Max is how long a session lasts however much it is used.
	Max time.Duration
	// Cookie names the cookie. The default joins the namespace and the store's name, as in "shop_login".
	Cookie string
	// Domain shares the cookie with a domain's subdomains. By default only the host that set it gets it back.
	Domain string
	// Insecure lets the cookie travel over plain HTTP, for development.
	Insecure bool
}

// Schema tells a store about the fields of T. Both functions are optional.
type Schema[T any] struct {
	// User returns whom a session belongs to, or "" for an anonymous visitor.
	User func(*T) string
	// Omit clears the fields that must not be stored. It gets a shallow copy,
	// and so must copy what it changes behind a pointer.
	Omit func(*T)
}

// IntUser returns the name of a user with a numeric id. Zero is nobody.
func IntUser[N ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64](id N) string {
	switch {
	case id < 0:
		return strconv.FormatInt(int64(id), 10)
	case id > 0:
		return strconv.FormatUint(uint64(id), 10)
	}
	return ""
}

// TextUser returns the name of a user with an id such as a UUID. The zero id is nobody.
func TextUser[ID interface {
	comparable
	fmt.Stringer
}](id ID) string {
	var nobody ID
	if id == nobody {
		return ""
	}
	return id.String()
}

func (c Config) check() error {
	if c.Idle < time.Millisecond || c.Max < time.Millisecond {
		return fmt.Errorf("both Idle (%v) and Max (%v) must be at least 1ms", c.Idle, c.Max)
	}
	if c.Idle > c.Max {
		return fmt.Errorf("the Idle time (%v) is longer than Max (%v); raise Max", c.Idle, c.Max)
	}
	return cookie.Check(c.Cookie, c.Domain, c.Insecure)
}

func defaultCookie(prefix, name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(prefix+name))
}
