package idempotent_test

import (
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
)

func TestMain(m *testing.M) {
	redistest.Overlap()
	m.Run()
}
