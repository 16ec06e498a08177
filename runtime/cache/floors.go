package cache

import (
	"slices"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

// floors names the tags that all entries of a method depend on. They lie beside
// the entries, so a command carries each once however many entries it has.
type floors struct{ names []string }

// beside appends the keys of the floors beside an entry's key.
func (f *floors) beside(keys []string, h *hub.Hub, entry string) []string {
	for _, name := range f.names {
		keys = append(keys, name+h.TagBeside(entry))
	}
	return keys
}

// floorList is the distinct floors of the requests in one command.
type floorList []*floors

func (l floorList) with(f *floors) floorList {
	if f == nil || slices.Contains(l, f) {
		return l
	}
	return append(l, f)
}

func (l floorList) keys() (n int) {
	for _, f := range l {
		n += len(f.names)
	}
	return n
}

// appendKeys adds the floors' keys beside an entry's.
func (l floorList) appendKeys(args []any, h *hub.Hub, entry string) []any {
	if len(l) == 0 {
		return args
	}
	tag := h.TagBeside(entry)
	for _, f := range l {
		for i := range f.names {
			if tag == "" {
				args = append(args, &f.names[i])
			} else {
				args = append(args, f.names[i]+tag)
			}
		}
	}
	return args
}

// stamps appends each floor's stamp, from the values of the keys that appendKeys added.
func (l floorList) stamps(stamps []uint64, values []string) []uint64 {
	for _, f := range l {
		stamps = append(stamps, floorStamp(values[:len(f.names)]))
		values = values[len(f.names):]
	}
	return stamps
}

// floorStamp is zero if a floor is missing or fenced.
func floorStamp(tokens []string) uint64 {
	stamp, _ := stampWith(1, tokens)
	return stamp
}
