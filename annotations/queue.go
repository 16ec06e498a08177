package annotations

import "slices"

// A Queue orders the calls of the write-behind methods that set one read's
// entries, or those of an interface's by= methods.
type Queue struct {
	Interface *Interface
	// Read is nil for the by= methods.
	Read *Method
	// Direct lists the writes that must wait for the queue.
	Direct []*DirectWrite
}

// A DirectWrite is a method that changes entries of a queue's read without passing through the queue.
type DirectWrite struct {
	Method *Method
	// Targets each name whole keys.
	Targets []*Target
	// Unknown says that it has keys which are not known before the call.
	Unknown bool
	// Wildcard says that some of those are not known afterwards either.
	Wildcard bool
}

func (w *DirectWrite) explain() string {
	if w.Unknown {
		return w.Method.String() + " waits for the whole queue"
	}
	return w.Method.String() + " waits for its key"
}

func (w *WriteBehind) read() *Method {
	if w.Set == nil {
		return nil
	}
	return w.Set.Entry.Method
}

// writesBehind returns the interface's write-behind lines that set read's entries.
func writesBehind(iface *Interface, read *Method) []*WriteBehind {
	return slices.DeleteFunc(Specs[*WriteBehind](iface.AllDirectives()), func(w *WriteBehind) bool { return w.read() != read })
}

func isSetBehind(read *Method) bool { return len(writesBehind(read.Interface, read)) > 0 }

// queueOf returns the queue of a line, which it shares with those linked before it.
func queueOf(iface *Interface, line *WriteBehind) *Queue {
	q := &Queue{Interface: iface, Read: line.read()}
	peers := writesBehind(iface, q.Read)
	for _, peer := range peers {
		if peer.Queue != nil {
			return peer.Queue
		}
	}
	if q.Read == nil || CacheOf(q.Read) == nil {
		return q
	}
	for _, other := range iface.Package.Interfaces {
		for _, m := range other.Methods {
			isBulk := slices.ContainsFunc(peers, func(w *WriteBehind) bool { return w.Bulk == m })
			if Find[*WriteBehind](m.Directives) == nil {
				q.addDirect(m, isBulk)
			}
		}
	}
	return q
}

// addDirect adds m if its lines name entries of the queue's read.
func (q *Queue) addDirect(m *Method, isBulk bool) {
	c, w := CacheOf(q.Read), &DirectWrite{Method: m}
	var named []*Eviction
	if through := StoredBy(m); through != nil {
		named = append(named, through.Entry)
	}
	for _, evict := range EvictsOf(m) {
		named = append(named, evict.Targets...)
		w.Wildcard = w.Wildcard || slices.ContainsFunc(evict.Tags, c.mayHaveTag)
	}
	for _, e := range named {
		if !e.reaches(q.Read, m.Interface) {
			continue
		}
		exact := e.isExactIn(CacheOf(e.Method))
		w.Unknown = w.Unknown || e.UsesResults()
		if w.Wildcard = w.Wildcard || !exact; exact {
			w.Targets = append(w.Targets, e.Target)
		}
	}
	w.Wildcard = w.Wildcard || isBulk && len(w.Targets) == 0
	if w.Unknown = w.Unknown || w.Wildcard; !w.Unknown && len(w.Targets) == 0 {
		return
	}
	if !m.HasError {
		m.Interface.Package.Errorf(m.Pos, "%s must wait for the write-behind queue of %s, which can fail; add error as its last result", m.Name, q.Read.Name)
	}
	if other := q.Interface; m.Interface != other && other.Constraint != "" && other.Constraint != m.Interface.Constraint {
		return // it shares only a tag, and cannot refer to that build's code
	}
	q.Direct = append(q.Direct, w)
}

// reaches reports whether t, on a method of from, names read or the method that from inherits as read.
func (t *Target) reaches(read *Method, from *Interface) bool {
	return t.Method == read || from == read.Interface && t.Method.Name == read.Name && t.Method.origin == read.origin
}

// isExactIn reports whether t gives the whole of c's key.
func (t *Target) isExactIn(c *Cache) bool {
	if c == nil {
		return false
	}
	_, exact := (&Eviction{Target: t, Cache: c}).givenParts()
	return exact
}

// mayHaveTag reports whether one of the entries' tags can come out as the same
// text as tag: neither starts with something that the other cannot.
func (c *Cache) mayHaveTag(tag *Template) bool {
	start := func(t *Template) string {
		if len(t.Parts) == 0 {
			return ""
		}
		return t.Parts[0].Literal
	}
	return slices.ContainsFunc(c.Tags, func(own *Template) bool {
		a, b := start(own), start(tag)
		n := min(len(a), len(b))
		return a[:n] == b[:n]
	})
}
