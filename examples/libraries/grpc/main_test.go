package main

import (
	"context"
	"fmt"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/key"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

var patient = rediskit.WithTimeout(time.Minute)

func Example() {
	fmt.Println(run(context.Background(), "", patient))
	// Output:
	//   server: /grpc.health.v1.Health/Check
	// SERVING OK
	// SERVING OK
	//   server: /grpc.health.v1.Health/Check
	// SERVING OK
	//   server: /grpc.health.v1.Health/Check
	// UNKNOWN NotFound
	// UNKNOWN NotFound
	// <nil>
}

type echo struct{ calls int }

func (e *echo) Edit(context.Context, string) error { return nil }

func (e *echo) Render(_ context.Context, _ *apipb.Method, data *structpb.Value) ([]*structpb.Value, error) {
	e.calls++
	return []*structpb.Value{proto.CloneOf(data), nil}, nil
}

func TestMessagesAsKeysAndValues(t *testing.T) {
	source := &echo{}
	documents, err := NewRedisDocuments(embedded.Kit(t, patient), source)
	if err != nil {
		t.Fatal(err)
	}
	renderAll := func(name string) int {
		before := source.calls
		for _, v := range []any{nil, "", 0, false, []any{}, map[string]any{"a": 1, "b": []any{"c"}}} {
			data, _ := structpb.NewValue(v)
			got, err := documents.Render(t.Context(), &apipb.Method{Name: name}, data)
			if err != nil || !proto.Equal(got[0], data) || got[1] != nil {
				t.Fatalf("%v gives %v, %v", v, got, err)
			}
			got[0].Kind = nil // the caller's own to change
		}
		return source.calls - before
	}
	if got := fmt.Sprint(renderAll("a"), renderAll("b"), renderAll("a"), renderAll("a")); got != "6 6 0 0" {
		t.Errorf("loads: %s", got)
	}
	if err := documents.Edit(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(renderAll("a"), renderAll("b")); got != "6 0" {
		t.Errorf("loads after the edit: %s", got)
	}
}

func TestKeyFollowsOnlyTheContents(t *testing.T) {
	message := structpb.NewStringValue("x")
	fresh := string(key.Value(nil, message))
	if proto.Size(message); string(key.Value(nil, message)) != fresh || key.Failed([]byte(fresh)) {
		t.Errorf("%s changed when the message cached its size", fresh)
	}
	if message.ProtoReflect().SetUnknown([]byte{0x78, 1}); string(key.Value(nil, message)) == fresh {
		t.Error("a field that this build does not know left the key the same")
	}
}
