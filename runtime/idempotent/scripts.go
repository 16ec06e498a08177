package idempotent

import (
	_ "embed"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

var (
	//go:embed record.lua
	recordSource string
	//go:embed write.lua
	writeSource string
	//go:embed hold.lua
	holdSource string
	//go:embed resolve.lua
	resolveSource string
	//go:embed read.lua
	readSource string
	//go:embed failures.lua
	failuresSource string

	writeScript    = hub.NewScript(recordSource, writeSource).Repeatable()
	holdScript     = hub.NewScript(recordSource, holdSource).Repeatable()
	resolveScript  = hub.NewScript(recordSource, resolveSource).Repeatable()
	readScript     = hub.NewScript(recordSource, readSource).Repeatable()
	failuresScript = hub.NewScript(failuresSource).Repeatable()
)
