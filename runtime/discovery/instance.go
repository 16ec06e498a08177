package discovery

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

const (
	maxWeight     = 65535
	formatVersion = 1
	maxEntryBytes = 16 << 10
)

// Instance is one running copy of a service.
type Instance struct {
	// Service is the name under which clients look for it.
	Service string `json:"-"`
	// ID tells it from the service's other instances, and places it in
	// consistent hashing. The default is Addr.
	ID string `json:"id"`
	// Addr is where clients reach it, such as "10.0.0.7:8080".
	Addr string `json:"addr"`
	// Weight is its share of calls, relative to the others, up to 65,535. The default is 1.
	Weight int `json:"weight"`
	// Metadata is passed on to clients.
	Metadata map[string]string `json:"metadata,omitempty"`
}

func (i Instance) check() error {
	if i.Addr == "" {
		return errors.New("the instance's Addr is empty")
	}
	if i.Weight < 1 || i.Weight > maxWeight {
		return fmt.Errorf("the instance's Weight is %d; it must be from 1 to %d", i.Weight, maxWeight)
	}
	return nil
}

// entry is one registration, as a member of its service's sorted set. Two
// registrations of one ID are two entries, so neither can undo the other.
type entry struct {
	Version int `json:"v"`
	Instance
	Token   string `json:"token"`
	Since   int64  `json:"since"` // Unix microseconds
	LeaseMS int64  `json:"lease"`

	left bool // it said goodbye
}

func (e *entry) lease() time.Duration { return time.Duration(e.LeaseMS) * time.Millisecond }

func parseEntry(service, member string) (*entry, error) {
	e := &entry{Instance: Instance{Service: service}}
	if err := json.Unmarshal([]byte(member), e); err != nil {
		return nil, err
	}
	if e.Version != formatVersion {
		return nil, fmt.Errorf("the entry is in format %d, not %d", e.Version, formatVersion)
	}
	return e, e.check()
}
