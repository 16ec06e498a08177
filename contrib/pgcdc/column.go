package pgcdc

import (
	"bytes"
	"encoding/hex"
	"encoding/json"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

// column is a row of sql/columns.sql.
type column struct {
	Name      string
	Generated bool
	Array     bool // and the field wants it as JSON
	Type      string
	Category  string
}

// value converts the server's text, which is the same in a query and in the log.
func (c *column) value(text []byte, null bool) readmodel.Value {
	switch {
	case null:
		return readmodel.Value{Null: true}
	case c.Array:
		text = c.arrayToJSON(text)
	case c.Type == "bytea":
		text = decodeBytes(text)
	}
	return readmodel.Value{Text: string(text)}
}

func decodeBytes(text []byte) []byte {
	if digits, ok := bytes.CutPrefix(text, []byte(`\x`)); ok {
		text, _ = hex.AppendDecode(nil, digits) // the session has bytea_output=hex
	}
	return text
}

// arrayToJSON turns {{1,NULL},{"a b",c}} into nested JSON arrays.
func (c *column) arrayToJSON(text []byte) (out []byte) {
	text = text[max(0, bytes.IndexByte(text, '{')):] // after bounds such as [0:1]=
	for len(text) > 0 {
		if i := bytes.IndexByte([]byte("{},"), text[0]); i >= 0 {
			out, text = append(out, "[],"[i]), text[1:]
			continue
		}
		element, rest := cutElement(text)
		if text[0] != '"' && string(element) == "NULL" {
			out = append(out, "null"...)
		} else {
			out = c.appendElement(out, element)
		}
		text = rest
	}
	return out
}

func cutElement(text []byte) (element, rest []byte) {
	if text[0] != '"' {
		if end := bytes.IndexAny(text, ",}"); end >= 0 {
			return text[:end], text[end:]
		}
		return text, nil
	}
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '"':
			return element, text[i+1:]
		case text[i] == '\\' && i+1 < len(text):
			i++
		}
		element = append(element, text[i])
	}
	return element, nil
}

func (c *column) appendElement(out, element []byte) []byte {
	var value any = string(element)
	switch {
	case c.Category == "N", c.Type == "json", c.Type == "jsonb":
		return append(out, element...)
	case c.Category == "B":
		value = string(element) == "t"
	case c.Type == "bytea":
		value = append([]byte{}, decodeBytes(element)...)
	}
	encoded, _ := json.Marshal(value) // strings, bools and bytes cannot fail
	return append(out, encoded...)
}
