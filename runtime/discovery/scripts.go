package discovery

import (
	_ "embed"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

var (
	//go:embed list.lua
	listSource string
	//go:embed beat.lua
	beatSource string
	//go:embed leave.lua
	leaveSource string
	//go:embed read.lua
	readSource string

	beatScript  = hub.NewScript(listSource, beatSource).Repeatable()
	leaveScript = hub.NewScript(listSource, leaveSource).Repeatable()
	readScript  = hub.NewScript(listSource, readSource).Repeatable()
)
