package session

import (
	"encoding/json"
	"strings"
)

// maxMergeDepth keeps the work linear in a session's size, as each level is parsed anew.
const maxMergeDepth = 32

// merge returns the stored JSON with one service's change applied. before is
// what that service saw of it, and after what it made of that, so whatever is
// stored and not in before belongs to other services and stays.
func merge(stored, before, after string) string { return mergeAt(0, stored, before, after) }

func mergeAt(depth int, stored, before, after string) string {
	switch {
	case before == after:
		return stored
	case stored == before || depth == maxMergeDepth:
		return after
	case strings.HasPrefix(stored, "{") && strings.HasPrefix(after, "{"):
		return mergeObjects(depth+1, parseObject(stored), parseObject(before), parseObject(after))
	case strings.HasPrefix(stored, "[") && strings.HasPrefix(after, "["):
		return mergeArrays(depth+1, parseArray(stored), parseArray(before), parseArray(after))
	}
	return after
}

func mergeObjects(depth int, stored, before, after object) string {
	// encoding/json matches names in any letter case, so "userId" may be this service's UserID.
	respelled := map[string]string{}
	for _, known := range []object{before, after} {
		for _, name := range known.names {
			if stored.values[name] == "" {
				respelled[strings.ToLower(name)] = name
			}
		}
	}
	var members []string
	placed := map[string]bool{}
	for _, name := range stored.names {
		ours := name
		if other, ok := respelled[strings.ToLower(name)]; ok && before.values[name] == "" && after.values[name] == "" {
			ours = other
		}
		placed[ours] = true
		if value := mergeAt(depth, stored.values[name], before.values[ours], after.values[ours]); value != "" {
			members = append(members, member(name, value))
		}
	}
	for _, name := range after.names {
		if !placed[name] {
			members = append(members, member(name, after.values[name]))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// mergeArrays finds each element's stored form: first among those that did not
// change, wherever they moved, and then by identity.
func mergeArrays(depth int, stored, before, after []string) string {
	before = before[:min(len(before), len(stored))]
	taken, merged := make([]bool, len(before)), make([]string, len(after))
	for _, keyOf := range []func(string) string{func(element string) string { return element }, identity} {
		candidates := map[string][]int{}
		for i, element := range before {
			if !taken[i] {
				key := keyOf(element)
				candidates[key] = append(candidates[key], i)
			}
		}
		for j, element := range after {
			if merged[j] != "" {
				continue
			}
			if key := keyOf(element); len(candidates[key]) > 0 {
				i := candidates[key][0]
				candidates[key], taken[i] = candidates[key][1:], true
				merged[j] = mergeAt(depth, stored[i], before[i], element)
			}
		}
	}
	for j, element := range after {
		if merged[j] == "" {
			merged[j] = element
		}
	}
	return "[" + strings.Join(merged, ",") + "]"
}

// identity returns what tells an edited element from a replaced one: its first
// field whose name ends in ID, or else its first string. Elements with neither pair up in order.
func identity(element string) string {
	o := parseObject(element)
	for _, name := range o.names {
		if name == "id" || strings.HasSuffix(name, "ID") || strings.HasSuffix(name, "Id") || strings.HasSuffix(name, "_id") {
			return o.values[name]
		}
	}
	for _, name := range o.names {
		if value := o.values[name]; value[0] == '"' {
			return value
		}
	}
	return ""
}

// object is a JSON object with its values still as text. A missing one is "".
type object struct {
	names  []string
	values map[string]string
}

// parseObject takes any other JSON for an empty object.
func parseObject(text string) object {
	if !strings.HasPrefix(text, "{") {
		return object{}
	}
	o := object{values: map[string]string{}}
	decoder := json.NewDecoder(strings.NewReader(text))
	_, _ = decoder.Token() // the brace
	for decoder.More() {
		token, _ := decoder.Token()
		name, isName := token.(string)
		var value json.RawMessage
		if !isName || decoder.Decode(&value) != nil {
			break
		}
		if o.values[name] == "" {
			o.names = append(o.names, name)
		}
		o.values[name] = string(value)
	}
	return o
}

// parseArray takes any other JSON for an empty array.
func parseArray(text string) []string {
	var raw []json.RawMessage
	_ = json.Unmarshal([]byte(text), &raw)
	elements := make([]string, len(raw))
	for i := range raw {
		elements[i] = string(raw[i])
	}
	return elements
}

func member(name, value string) string {
	quoted, _ := json.Marshal(name) // a string always marshals
	return string(quoted) + ":" + value
}
