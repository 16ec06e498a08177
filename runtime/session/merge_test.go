package session

import (
	"encoding/json"
	"strings"
	"testing"
)

var merges = []struct{ name, stored, before, after, want string }{
	{"unknown field", `{"A":1,"X":9007199254740993}`, `{"A":1}`, `{"A":2}`, `{"A":2,"X":9007199254740993}`},
	{"nested", `{"P":{"A":1,"X":1}}`, `{"P":{"A":1}}`, `{"P":{"A":2}}`, `{"P":{"A":2,"X":1}}`},
	{"emptied", `{"A":1,"X":1}`, `{"A":1}`, `{}`, `{"X":1}`},
	{"set to null", `{"P":{"A":1,"X":1}}`, `{"P":{"A":1}}`, `{"P":null}`, `{"P":null}`},
	{"first set", `{"P":{"X":1}}`, `{}`, `{"P":{"A":1}}`, `{"P":{"X":1,"A":1}}`},
	{"omitted here", `{"A":1,"Token":"t"}`, `{"A":1,"Token":""}`, `{"A":2,"Token":""}`, `{"A":2,"Token":"t"}`},
	{"other letter case", `{"userId":1}`, `{"UserID":1}`, `{"UserID":2}`, `{"userId":2}`},
	{"map keys by case", `{"a":1,"X":1}`, `{"a":1}`, `{"a":1,"A":2}`, `{"a":1,"X":1,"A":2}`},
	{"appended", `[{"S":"a","X":1}]`, `[{"S":"a"}]`, `[{"S":"a"},{"S":"b"}]`, `[{"S":"a","X":1},{"S":"b"}]`},
	{"removed", `[{"S":"a","X":1},{"S":"b","X":2}]`, `[{"S":"a"},{"S":"b"}]`, `[{"S":"b"}]`, `[{"S":"b","X":2}]`},
	{"replaced", `[{"N":1,"S":"a","X":1}]`, `[{"N":1,"S":"a"}]`, `[{"N":1,"S":"b"}]`, `[{"N":1,"S":"b"}]`},
	{"edited and moved", `[{"S":"a","ID":1,"X":1},{"S":"b","ID":2,"X":2}]`, `[{"S":"a","ID":1},{"S":"b","ID":2}]`,
		`[{"S":"c","ID":2},{"S":"a","ID":1}]`, `[{"S":"c","ID":2,"X":2},{"S":"a","ID":1,"X":1}]`},
}

func TestMerge(t *testing.T) {
	for _, c := range merges {
		if got := merge(c.stored, c.before, c.after); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

// FuzzMerge checks that a service reads back what it wrote, whatever else is stored.
func FuzzMerge(f *testing.F) {
	type view struct {
		A int             `json:",omitempty"`
		S string          `json:",omitempty"`
		M map[string]view `json:",omitempty"`
		L []view          `json:",omitempty"`
		P *view           `json:",omitempty"`
	}
	seenAs := func(text string) (string, bool) {
		var v view
		err := json.Unmarshal([]byte(text), &v)
		encoded, _ := json.Marshal(v)
		return string(encoded), err == nil
	}
	f.Add(`{"A":1,"x":2,"L":[{"S":"a","y":1},{"A":2}],"M":{"k":{"A":1,"z":1}}}`, `{"L":[{"S":"a","A":3}],"M":{"K":{}},"P":{"A":1}}`)
	f.Fuzz(func(t *testing.T, stored, changed string) {
		before, storedOK := seenAs(stored)
		after, changedOK := seenAs(changed)
		merge(stored, changed, stored+changed) // must not panic
		if !storedOK || !changedOK || repeatsAName(stored) {
			return
		}
		merged := merge(stored, before, after)
		if got, ok := seenAs(merged); !ok || got != after {
			t.Errorf("merged %s reads as %s, want %s", merged, got, after)
		}
	})
}

// repeatsAName reports whether an object has one name twice in any letter case, which no struct's JSON does.
func repeatsAName(text string) bool {
	type level map[string]bool
	var open []level // nil for an array
	decoder, expectName := json.NewDecoder(strings.NewReader(text)), false
	for {
		token, err := decoder.Token()
		if err != nil {
			return false
		}
		if name, ok := token.(string); ok && expectName {
			name = strings.ToUpper(name)
			if open[len(open)-1][name] {
				return true
			}
			open[len(open)-1][name], expectName = true, false
			continue
		}
		switch token {
		case json.Delim('{'):
			open = append(open, level{})
		case json.Delim('['):
			open = append(open, nil)
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
		}
		expectName = len(open) > 0 && open[len(open)-1] != nil
	}
}

func FuzzRecord(f *testing.F) {
	f.Add("1 revision000 1700000000000 ticket00000 ann\n{}")
	f.Add("1 revision000 1700000000000  \n{}")
	f.Fuzz(func(t *testing.T, stored string) {
		var first, second record
		if first.decode(stored) != nil {
			return
		}
		if err := second.decode(first.encode()); err != nil || first != second || stored[:13] != first.stamp() {
			t.Errorf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
