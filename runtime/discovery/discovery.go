// Package discovery lets the services of a namespace find each other.
//
// A server calls [Register]. A client follows the list with [Watch], spreads
// calls over it with a [Pool], which //redis:discover generates, or sends HTTP
// requests through a [Transport].
package discovery

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rediskitgen/rediskit/runtime/internal/call"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

var (
	// ErrNoInstances means that a service has no live instance.
	ErrNoInstances = errors.New("discovery: no live instance")
	// ErrClosed means that the watcher, the pool or their Kit has been closed.
	ErrClosed = call.NewRefusal("discovery: closed")
)

// locate returns the key of a service's list, which also names its channel.
func locate(kit *rediskit.Kit, service string) (*hub.Hub, string, error) {
	if kit == nil {
		return nil, "", errors.New("discovery: the Kit is nil")
	}
	if service == "" || service != strings.TrimSpace(service) {
		return nil, "", fmt.Errorf("discovery: the service's name is %q; it must not be empty, or start or end with a space", service)
	}
	h := (*hub.Hub)(kit)
	return h, h.Prefix() + "~discovery:{service:" + string(key.String(nil, service)) + "}", nil
}
