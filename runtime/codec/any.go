package codec

import (
	"encoding/json"
	"fmt"
	"time"
)

// The tags of the types that an empty interface may hold.
const (
	anyNil = iota
	anyBool
	anyString
	anyFloat64
	anyFloat32
	anyInt
	anyInt8
	anyInt16
	anyInt32
	anyInt64
	anyUint
	anyUint8
	anyUint16
	anyUint32
	anyUint64
	anyNumber
	anyTime
	anyBytes
	anyRawMessage
	anyList
	anyObject
	anyStrings
	anyStringMap
	anyObjects
)

// Any writes an empty interface. It carries nil, bools, strings, Go's integers
// and floats, json.Number, time.Time, []byte, json.RawMessage, []any,
// map[string]any, []string, map[string]string and []map[string]any, and fails
// on the rest.
func (e *Encoder) Any(v any) {
	switch v := v.(type) {
	case nil:
		e.tag(anyNil)
	case bool:
		e.tag(anyBool).Bool(v)
	case string:
		e.tag(anyString).String(v)
	case float64:
		e.tag(anyFloat64).Float64(v)
	case float32:
		e.tag(anyFloat32).Float32(v)
	case int:
		e.tag(anyInt).Int(int64(v))
	case int8:
		e.tag(anyInt8).Int(int64(v))
	case int16:
		e.tag(anyInt16).Int(int64(v))
	case int32:
		e.tag(anyInt32).Int(int64(v))
	case int64:
		e.tag(anyInt64).Int(v)
	case uint:
		e.tag(anyUint).Uint(uint64(v))
	case uint8:
		e.tag(anyUint8).Uint(uint64(v))
	case uint16:
		e.tag(anyUint16).Uint(uint64(v))
	case uint32:
		e.tag(anyUint32).Uint(uint64(v))
	case uint64:
		e.tag(anyUint64).Uint(v)
	case json.Number:
		e.tag(anyNumber).String(string(v))
	case time.Time:
		e.tag(anyTime).Time(v)
	case []byte:
		e.tag(anyBytes).Bytes(v)
	case json.RawMessage:
		e.tag(anyRawMessage).Bytes(v)
	default:
		if e.Enter() {
			e.collection(v)
			e.Leave()
		}
	}
}

func (e *Encoder) tag(tag byte) *Encoder {
	e.buf = append(e.buf, tag)
	return e
}

func (e *Encoder) collection(v any) {
	switch v := v.(type) {
	case []any:
		encodeList(e.tag(anyList), v, e.Any)
	case []string:
		encodeList(e.tag(anyStrings), v, e.String)
	case []map[string]any:
		encodeList(e.tag(anyObjects), v, func(m map[string]any) { encodeObject(e, m, e.Any) })
	case map[string]any:
		encodeObject(e.tag(anyObject), v, e.Any)
	case map[string]string:
		encodeObject(e.tag(anyStringMap), v, e.String)
	default:
		e.fail(fmt.Errorf("codec: an interface holds a %T, which is not a JSON-like type", v))
	}
}

func encodeList[T any](e *Encoder, list []T, element func(T)) {
	if e.Len(len(list), list == nil) {
		for _, v := range list {
			element(v)
		}
	}
}

func encodeObject[T any](e *Encoder, object map[string]T, element func(T)) {
	if e.Len(len(object), object == nil) {
		for name, v := range object {
			e.String(name)
			element(v)
		}
	}
}

// Any reads an empty interface.
func (d *Decoder) Any() any {
	switch tag := d.Uint(); tag {
	case anyNil:
		return nil
	case anyBool:
		return d.Bool()
	case anyString:
		return d.String()
	case anyFloat64:
		return d.Float64()
	case anyFloat32:
		return d.Float32()
	case anyInt:
		return int(d.Int())
	case anyInt8:
		return int8(d.Int())
	case anyInt16:
		return int16(d.Int())
	case anyInt32:
		return int32(d.Int())
	case anyInt64:
		return d.Int()
	case anyUint:
		return uint(d.Uint())
	case anyUint8:
		return uint8(d.Uint())
	case anyUint16:
		return uint16(d.Uint())
	case anyUint32:
		return uint32(d.Uint())
	case anyUint64:
		return d.Uint()
	case anyNumber:
		return json.Number(d.String())
	case anyTime:
		return d.Time()
	case anyBytes:
		return d.Bytes()
	case anyRawMessage:
		return json.RawMessage(d.Bytes())
	default:
		if !d.Enter() {
			return nil
		}
		defer d.Leave()
		return d.collection(tag)
	}
}

func (d *Decoder) collection(tag uint64) any {
	switch tag {
	case anyList:
		return decodeList(d, d.Any)
	case anyStrings:
		return decodeList(d, d.String)
	case anyObjects:
		return decodeList(d, func() map[string]any { return decodeObject(d, d.Any) })
	case anyObject:
		return decodeObject(d, d.Any)
	case anyStringMap:
		return decodeObject(d, d.String)
	}
	d.fail(ErrCorrupt)
	return nil
}

func decodeList[T any](d *Decoder, element func() T) (list []T) {
	for i := range MakeSlice(d, &list, 1) {
		list[i] = element()
	}
	return list
}

func decodeObject[T any](d *Decoder, element func() T) (object map[string]T) {
	for range MakeMap(d, &object, 2) {
		name := d.String()
		object[name] = element()
	}
	return object
}

// Any returns a deep copy of what Decoder.Any returned.
func (c *Cloner) Any(v any) any {
	if v != nil {
		c.heap.count(sizeOf[time.Time]()) // the largest thing that an interface points to
	}
	switch v := v.(type) {
	case []byte:
		return CloneSlice(c, v)
	case json.RawMessage:
		return CloneSlice(c, v)
	case []string:
		return CloneSlice(c, v)
	case map[string]string:
		c.heap.unordered = c.heap.unordered || v != nil // as in decodeObject
		return CloneMap(c, v)
	case []any:
		return cloneList(c, v, c.Any)
	case []map[string]any:
		return cloneList(c, v, c.object)
	case map[string]any:
		return c.object(v)
	}
	return v
}

func cloneList[T any](c *Cloner, list []T, element func(T) T) []T {
	list = CloneSlice(c, list)
	for i, v := range list {
		list[i] = element(v)
	}
	return list
}

func (c *Cloner) object(object map[string]any) map[string]any {
	for name, v := range ReplaceMap(c, &object) {
		object[name] = c.Any(v)
	}
	return object
}
