package redistest

import (
	"os"
	"path/filepath"
)

// Program is the name or path of a server, such as Redis 8's or Valkey's.
type Program string

// OnPath is the server that tests use unless they name another.
const OnPath Program = "redis-server"

// Programs returns OnPath and those in REDISKIT_SERVERS, which is a list like PATH.
func Programs() []Program {
	programs := []Program{OnPath}
	for _, path := range filepath.SplitList(os.Getenv("REDISKIT_SERVERS")) {
		programs = append(programs, Program(path))
	}
	return programs
}
