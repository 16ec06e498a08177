package main

import (
	"slices"
	"strings"
	"testing"
)

func TestACacheOnlyServiceLinksOnlyWhatTheCacheNeeds(t *testing.T) {
	s := newService(t, `-- repo.go --
package svc

import "context"

type Repo interface {
	//redis:cache local=1m
	Get(ctx context.Context, id int64) (*string, error)
	//redis:evict Get(id)
	Delete(ctx context.Context, id int64) error
}
`)
	dependOnRuntime(t)
	s.useCheckout()
	s.run(exitOK, "")
	// What go-redis brings along is its own affair.
	needed := linked(s, modulePath+"/internal/keytext", "github.com/redis/go-redis/v9", "github.com/maypok86/otter/v2",
		"github.com/klauspost/compress/s2", "github.com/cespare/xxhash/v2")
	own := strings.Fields("cache codec key observe rediskit internal")
	got := linked(s, ".")
	for _, pkg := range got {
		inRuntime, _, _ := strings.Cut(strings.TrimPrefix(pkg, modulePath+"/runtime/"), "/")
		if pkg != "example.com/svc" && !slices.Contains(needed, pkg) && !slices.Contains(own, inRuntime) {
			t.Errorf("the service links %s", pkg)
		}
	}
	if !slices.Contains(got, modulePath+"/runtime/cache") {
		t.Errorf("the service lacks the cache: %v", got)
	}
}

// linked lists the packages and all that they import, without the standard library.
func linked(s *service, packages ...string) []string {
	out, err := s.exec(nil, "go", append([]string{"list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}"}, packages...)...)
	if err != nil {
		s.t.Fatalf("%v: %s", err, out)
	}
	return strings.Fields(out)
}
