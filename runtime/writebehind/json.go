package writebehind

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/rediskitgen/rediskit/runtime/cache"
)

// maxJSON bounds a call's arguments, and its value, so that a page of calls fits one round trip.
const maxJSON = 2 << 20

// marshal is json.Marshal, but refuses text that would come back changed.
func marshal(v any) ([]byte, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, fmt.Errorf("it cannot be queued as JSON: %w", err)
	}
	if len(text) > maxJSON {
		return nil, fmt.Errorf("the call is %d bytes of JSON, and the limit is %d", len(text), maxJSON)
	}
	// The encoder writes this escape only in place of an invalid byte.
	if replaced := []byte(`\ufffd`); bytes.Contains(text, replaced) && bytes.Contains(bytes.ReplaceAll(text, []byte(`\\`), nil), replaced) {
		return nil, errors.New("a string is not valid UTF-8, which JSON cannot carry; use []byte")
	}
	return text, nil
}

// fieldNames returns the JSON names of a call's arguments.
func fieldNames[A any]() (map[string]bool, error) {
	t, names := reflect.TypeFor[A](), map[string]bool{}
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("its arguments are a %v; put them in a struct", t)
	}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" {
			name = field.Name
		}
		names[strings.ToLower(name)] = true
	}
	return names, nil
}

// calls is some decoded calls of one method.
type calls[A any] struct {
	handler *Handler[A]
	args    []A
}

func (m *Method[A]) decode(texts []string) (decoded, error) {
	c := calls[A]{&m.handler, make([]A, len(texts))}
	for i, text := range texts {
		if err := m.unmarshal([]byte(text), &c.args[i]); err != nil {
			return nil, fmt.Errorf("its arguments cannot be read: %w", err)
		}
	}
	return c, nil
}

// unmarshal refuses an argument that this build lacks: if a parameter was
// renamed, the sink would get a zero in its place.
func (m *Method[A]) unmarshal(text []byte, args *A) error {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(text, &given); err != nil {
		return err
	}
	for name := range given {
		if !m.fields[strings.ToLower(name)] {
			return fmt.Errorf("this build has no parameter %q", name)
		}
	}
	return json.Unmarshal(text, args)
}

func (c calls[A]) apply(ctx context.Context, positions []int, bulk bool) error {
	if !bulk {
		err := c.handler.Apply(ctx, c.args[positions[0]])
		if err != nil && c.handler.Gone != nil && c.handler.Gone(err) {
			return nil
		}
		return err
	}
	chosen := make([]A, len(positions))
	for i, position := range positions {
		chosen[i] = c.args[position]
	}
	return c.handler.Bulk(ctx, chosen)
}

func (c calls[A]) evict(ctx context.Context, change func(context.Context) error) error {
	if c.handler.Targets == nil {
		return change(ctx)
	}
	targets := func(t *cache.Targets, _ *struct{}) {
		for _, args := range c.args {
			c.handler.Targets(t, args)
		}
	}
	_, err := cache.Write(ctx, c.handler.Writer, targets, func(ctx context.Context) (struct{}, error) { return struct{}{}, change(ctx) })
	return err
}
