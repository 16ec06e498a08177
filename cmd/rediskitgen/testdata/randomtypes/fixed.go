// Package random holds the fixed half of TestRandomTypes, which adds types.go
// and types_test.go to a copy of it.
package random

import "time"

type (
	Level          uint8
	Blob           []byte
	Stamp          time.Time
	Tree           map[string]Tree
	Ref            *[]string
	Pair[A, B any] struct {
		First  A
		second B
	}
)
