package key

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"reflect"
	"slices"
)

// Digest returns a SHA-256 of the values, and false if one has no key. It is for
// comparing values across builds: struct fields go by their names and count only
// when not zero, so that adding or moving a field changes nothing.
func Digest(values ...any) (string, bool) {
	w := walker{byName: true}
	b := make([]byte, 0, 128)
	for _, value := range values {
		switch v := value.(type) {
		case nil:
			b = Nil(b)
		case string:
			b = String(b, v)
		case int64:
			b = Int(b, v)
		default:
			b = w.value(b, addressable(reflect.ValueOf(v)))
		}
		b = append(b, ':')
	}
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:]), !w.failed && !Failed(b)
}

// namedFields appends a struct as "(name,value,name,value,)", sorted.
func (w *walker) namedFields(b []byte, v reflect.Value, p *plan) []byte {
	entries := make([][]byte, 0, len(p.fields))
	for _, f := range p.fields {
		if field := exposed(v.Field(f.index)); !field.IsZero() && !f.optional {
			entry := append([]byte(v.Type().Field(f.index).Name), ',')
			entries = append(entries, append(w.value(entry, field), ','))
		}
	}
	slices.SortFunc(entries, bytes.Compare)
	start := len(b)
	b = append(append(b, '('), bytes.Join(entries, nil)...)
	return Shorten(append(b, ')'), start)
}
