package cache

import (
	_ "embed"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/rediskitgen/rediskit/runtime/internal/bus"
	"github.com/rediskitgen/rediskit/runtime/internal/fence"
	"github.com/rediskitgen/rediskit/runtime/internal/hub"
	"github.com/rediskitgen/rediskit/runtime/internal/lease"
)

const (
	// leaseLife is how long others wait for a loader that has died.
	leaseLife    = 3 * time.Second
	leaseRenewal = 750 * time.Millisecond
)

var (
	//go:embed read.lua
	readSource string
	//go:embed claim.lua
	claimSource string
	//go:embed fill.lua
	fillSource string
	//go:embed renew.lua
	renewSource string

	readScript  = hub.NewScript(readSource).Repeatable()
	claimScript = hub.NewScript(fence.Marks, claimSource).Repeatable()
	fillScript  = hub.NewScript(fillSource).Repeatable()
	renewScript = hub.NewScript(renewSource).Repeatable()

	errReply = errors.New("cache: Redis's reply has the wrong length")
)

// store is the commands that all cached methods of a Kit share.
type store struct {
	hub        *hub.Hub
	fences     *fence.Fences
	reads      *hub.Batcher[readRequest, reading]
	largeReads *hub.Batcher[readRequest, reading]
	claims     *hub.Batcher[claimRequest, claimReply]
	fills      *hub.Batcher[fillRequest, bool]

	flights flights
	turns   turns
}

func storeOf(h *hub.Hub) *store {
	return hub.Shared(h, "", func() *store {
		bus.Watch(h)
		s := &store{hub: h, fences: fence.Of(h)}
		reads := hub.Merge[readRequest, reading]{
			Key: func(r *readRequest) string { return r.key }, Build: s.buildReads, Read: parseReads, Max: 1024,
			Size: func(r *readRequest) int { return len(r.key) * (1 + len(r.more)) },
		}
		s.reads = hub.NewBatcher(h, reads)
		reads.Bulk = true
		s.largeReads = hub.NewBatcher(h, reads)
		s.claims = hub.NewBatcher(h, hub.Merge[claimRequest, claimReply]{
			Key: func(r *claimRequest) string { return r.key }, Build: s.buildClaims, Read: parseClaims,
		})
		s.fills = hub.NewBatcher(h, hub.Merge[fillRequest, bool]{
			Key: func(r *fillRequest) string { return r.key }, Build: s.buildFills, Read: parseFills,
			Size: func(r *fillRequest) int { return len(r.entry) },
		})
		return s
	})
}

type readRequest struct {
	key    string
	more   []string // further keys in its slot
	floors *floors  // nil for a tag
}

// reading is what the keys of a readRequest held, and the stamp of its floors.
type reading struct {
	value string
	more  []string
	floor uint64
}

// surveyReads returns the requests' floors, and the number of their other keys.
func surveyReads(list floorList, reqs []readRequest) (_ floorList, keys int) {
	for i := range reqs {
		list, keys = list.with(reqs[i].floors), keys+1+len(reqs[i].more)
	}
	return list, keys
}

func (s *store) buildReads(reqs []readRequest) hub.Command {
	list, keys := surveyReads(make(floorList, 0, 4), reqs)
	keys += list.keys()
	var c hub.Command
	if s.hub.ReadsReplicas() {
		c = readScript.Begin(keys, 0)
	} else {
		c = hub.Command{Args: append(make([]any, 0, 1+keys), "mget"), Repeatable: true}
	}
	c.Flat = true
	for i := range reqs {
		c.Args = append(c.Args, &reqs[i].key)
		for j := range reqs[i].more {
			c.Args = append(c.Args, &reqs[i].more[j])
		}
	}
	c.Args = list.appendKeys(c.Args, s.hub, reqs[0].key)
	return c
}

func parseReads(reply hub.Reply, reqs []readRequest, readings []reading) error {
	list, keys := surveyReads(make(floorList, 0, 4), reqs)
	values := reply.Strings
	if len(values) != keys+list.keys() {
		return errReply
	}
	stamps := list.stamps(make([]uint64, 0, 4), values[keys:])
	for i := range reqs {
		end := 1 + len(reqs[i].more)
		readings[i].value, readings[i].more, values = values[0], values[1:end:end], values[end:]
		if at := slices.Index(list, reqs[i].floors); at >= 0 {
			readings[i].floor = stamps[at]
		}
	}
	return nil
}

type claimRequest struct {
	key, terms string
	floors     *floors
}

type claimReply struct {
	held        string // what stands in the way, unless the lease is taken
	floor       uint64
	taken, junk bool
	micros      int64
}

// claimTerms asks for a lease in place of nothing or of seen, which stays readable if keep is set.
func claimTerms(id, seen string, keep bool) string {
	if keep {
		return id + "k" + seen[:min(len(seen), leaseIDLen)]
	}
	return id + "-" + seen[:min(len(seen), leaseIDLen)]
}

func floorsOfClaims(list floorList, reqs []claimRequest) floorList {
	for i := range reqs {
		list = list.with(reqs[i].floors)
	}
	return list
}

func (s *store) buildClaims(reqs []claimRequest) hub.Command {
	list := floorsOfClaims(make(floorList, 0, 4), reqs)
	c := claimScript.Begin(list.keys()+len(reqs), 3+len(reqs))
	c.Flat = true
	c.Args = list.appendKeys(c.Args, s.hub, reqs[0].key)
	for i := range reqs {
		c.Args = append(c.Args, &reqs[i].key)
	}
	c.Args = append(c.Args, list.keys(), int64(leaseLife/time.Millisecond), lease.Token())
	for i := range reqs {
		c.Args = append(c.Args, &reqs[i].terms)
	}
	return c
}

func parseClaims(reply hub.Reply, reqs []claimRequest, replies []claimReply) error {
	list := floorsOfClaims(make(floorList, 0, 4), reqs)
	if len(reply.Strings) != list.keys()+len(reqs)+1 {
		return errReply
	}
	stamps, answers := list.stamps(make([]uint64, 0, 4), reply.Strings), reply.Strings[list.keys():]
	micros, err := strconv.ParseInt(answers[len(reqs)], 10, 64)
	for i := range reqs {
		r := &replies[i]
		r.floor, r.micros = stamps[slices.Index(list, reqs[i].floors)], micros
		r.junk = answers[i] == "j"
		if r.taken = r.junk || answers[i] == ""; !r.taken {
			r.held = answers[i][1:]
		}
	}
	return err
}

// fillRequest ends a lease. See fill.lua for what ms means without an entry.
type fillRequest struct {
	key, lease, entry string
	ms                int64
	floors            *floors
}

func (s *store) buildFills(reqs []fillRequest) hub.Command {
	list, longest := make(floorList, 0, 4), int64(1)
	for i := range reqs {
		list, longest = list.with(reqs[i].floors), max(longest, reqs[i].ms)
	}
	c := fillScript.Begin(list.keys()+len(reqs), 2+3*len(reqs))
	c.Args = list.appendKeys(c.Args, s.hub, reqs[0].key)
	for i := range reqs {
		c.Args = append(c.Args, &reqs[i].key)
	}
	c.Args = append(c.Args, list.keys(), longest)
	for i := range reqs {
		c.Args = append(c.Args, &reqs[i].lease, &reqs[i].entry, &reqs[i].ms)
	}
	return c
}

func parseFills(reply hub.Reply, _ []fillRequest, stood []bool) error {
	answers, _ := reply.Value.(string)
	if len(answers) != len(stood) {
		return errReply
	}
	for i := range stood {
		stood[i] = answers[i] == '1'
	}
	return nil
}
