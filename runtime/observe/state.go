package observe

import "time"

// State is a Kit's parts at one moment. Each list is sorted by name. In JSON a
// duration is a number of nanoseconds.
type State struct {
	Nodes    []Node    `json:"nodes,omitempty"`
	Pool     Pool      `json:"pool"`
	Breakers []Breaker `json:"breakers,omitempty"`
	Limiters []Limiter `json:"limiters,omitempty"`
	Queues   []Queue   `json:"queues,omitempty"`
	Feeds    []Feed    `json:"feeds,omitempty"`
	Services []Service `json:"services,omitempty"`
	// Evictions counts those that this instance keeps for a replay.
	Evictions int `json:"evictions"`
	// Effects counts the after-effects, such as messages, that this instance has yet to retry.
	Effects int `json:"effects"`
}

// Node is one Redis master.
type Node struct {
	// Name is its address, or "redis" where there is only one.
	Name string `json:"name"`
	// Up says that the Kit sends it calls, and that it has just answered a probe.
	Up bool `json:"up"`
	// ReadOnly says that it refused that probe's write, so that the cache is bypassed.
	ReadOnly bool `json:"readOnly,omitempty"`
	// RoundTrip is how long that probe took.
	RoundTrip time.Duration `json:"roundTrip"`
	// Outages counts the times that the Kit found it down.
	Outages uint64 `json:"outages"`
}

// Pool is the connections of the Kit's client, whoever uses them.
type Pool struct {
	Used int `json:"used"`
	Idle int `json:"idle"`
	// Waits counts the commands that had to wait for a connection.
	Waits uint64 `json:"waits"`
	// Timeouts counts those that got none.
	Timeouts uint64 `json:"timeouts"`
}

// Breaker is the state of a breaker as this instance knows it.
type Breaker struct {
	Name string `json:"name"`
	// State is "closed", "open" or "half-open". It is that of calls without a by.
	State string `json:"state"`
	// Parts counts the values of by that are remembered.
	Parts int `json:"parts"`
	// OpenParts counts those whose state is not closed.
	OpenParts int `json:"openParts"`
}

// Limiter is a limiter's share of the fleet.
type Limiter struct {
	Name string `json:"name"`
	// Instances is the number by which the rate is divided while Redis is down.
	Instances int `json:"instances"`
}

// Queue is a write-behind queue, across all instances.
type Queue struct {
	Name string `json:"name"`
	// Unknown says that it could not be read, so that the other fields are zero.
	Unknown bool `json:"unknown,omitempty"`
	Queued  int  `json:"queued"`
	// Age is how long the oldest queued call has waited.
	Age  time.Duration `json:"age"`
	Dead int           `json:"dead"`
	// Letters holds the newest few dead letters, newest first.
	Letters []DeadLetter `json:"letters,omitempty"`
}

// DeadLetter is a queued call that failed for good, without its key and arguments.
type DeadLetter struct {
	Method string    `json:"method"`
	Time   time.Time `json:"time"`
	// Error is the start of the sink's last error.
	Error string `json:"error"`
}

// Feed is the feed of a read model, whichever instance runs it.
type Feed struct {
	Name string `json:"name"`
	// Unknown says that it could not be read, so that the other fields are zero.
	Unknown bool `json:"unknown,omitempty"`
	Running bool `json:"running"`
	Ready   bool `json:"ready"`
	// Lag is how long the last transaction or sync took to become readable.
	Lag time.Duration `json:"lag"`
	// Updated is when Lag was measured.
	Updated time.Time `json:"updated,omitzero"`
	// Problem is the feed's last error, unless it has made progress since.
	Problem string `json:"problem,omitempty"`
}

// Service is the last known instances of a service that this instance follows.
type Service struct {
	Name      string     `json:"name"`
	Instances []Instance `json:"instances"`
}

// Instance is one running copy of a service, without its metadata.
type Instance struct {
	ID     string `json:"id"`
	Addr   string `json:"addr"`
	Weight int    `json:"weight"`
}
