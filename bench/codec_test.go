package main

import (
	"testing"

	"github.com/rediskitgen/rediskit/runtime/codec"
)

func TestCodecAllocations(t *testing.T) {
	checkAllocations(t, redisCodecUserPointer(), small(1), 2)
	checkAllocations(t, redisCodecUserList(), large(1), 16)
}

func checkAllocations[T any](t *testing.T, c codec.Codec[T], v T, most float64) {
	t.Helper()
	buffer := must(c.Append(nil, v))
	data := string(buffer)
	parsed := must(c.Parse(data))
	encode := testing.AllocsPerRun(10, func() { must(c.Append(buffer[:0], v)) })
	decode := testing.AllocsPerRun(10, func() { must(c.Parse(data)) })
	clone := testing.AllocsPerRun(10, func() { c.Clone(parsed) })
	if encode > 0 || decode > most || clone > most {
		t.Errorf("%T: %v allocations to encode, %v to decode and %v to clone; want 0, and at most %v", v, encode, decode, clone, most)
	}
}
