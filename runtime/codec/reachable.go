package codec

import (
	"reflect"
	"strings"
	"time"
)

// countReachable accounts for all that v points to. It serves types that the
// generator cannot see into.
func (h *heap) countReachable(v reflect.Value, seen map[uintptr]bool) {
	switch v.Kind() {
	case reflect.String:
		h.count(v.Len())
	case reflect.Pointer:
		if !v.IsNil() && !isShared(v.Type().Elem()) && firstVisit(v, seen) {
			h.count(int(v.Type().Elem().Size()))
			h.countReachable(v.Elem(), seen)
		}
	case reflect.Interface:
		if !v.IsNil() {
			h.count(int(v.Elem().Type().Size()))
			h.countReachable(v.Elem(), seen)
		}
	case reflect.Slice:
		h.count(v.Cap() * int(v.Type().Elem().Size()))
		h.countElements(v, seen)
	case reflect.Array:
		h.countElements(v, seen)
	case reflect.Map:
		if !v.IsNil() && firstVisit(v, seen) {
			h.countMap(v.Len(), int(v.Type().Key().Size()+v.Type().Elem().Size()))
			for key, value := range v.Seq2() {
				h.countReachable(key, seen)
				h.countReachable(value, seen)
			}
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			h.countReachable(field, seen)
		}
	default:
	}
}

func (h *heap) countElements(v reflect.Value, seen map[uintptr]bool) {
	if v.Type().Elem().Kind() <= reflect.Complex128 {
		return
	}
	for i := range v.Len() {
		h.countReachable(v.Index(i), seen)
	}
}

func firstVisit(v reflect.Value, seen map[uintptr]bool) bool {
	first := !seen[v.Pointer()]
	seen[v.Pointer()] = true
	return first
}

// isShared reports whether values of t belong to the process, like the
// descriptors that every protobuf message points to.
func isShared(t reflect.Type) bool {
	return t == reflect.TypeFor[time.Location]() || strings.HasPrefix(t.PkgPath(), "google.golang.org/protobuf/internal/")
}
