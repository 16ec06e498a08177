package bloom

import (
	_ "embed"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

var (
	//go:embed shared.lua
	sharedSource string
	//go:embed check.lua
	checkSource string
	//go:embed write.lua
	writeSource string
	//go:embed begin.lua
	beginSource string
	//go:embed upload.lua
	uploadSource string
	//go:embed finish.lua
	finishSource string

	checkScript  = hub.NewScript(sharedSource, checkSource).Repeatable()
	writeScript  = hub.NewScript(sharedSource, writeSource).Repeatable()
	beginScript  = hub.NewScript(sharedSource, beginSource)
	uploadScript = hub.NewScript(sharedSource, uploadSource).Repeatable()
	finishScript = hub.NewScript(sharedSource, finishSource)
)

// checkKeys is how many of the keys check.lua uses.
const checkKeys = 3

// redisKeys returns the KEYS that shared.lua describes. The 1 is the version of the format.
func redisKeys(prefix, name string) (keys []string) {
	for _, part := range []string{"state", "bitmap", "intents", "recent", "older", "arrivals", "upload"} {
		keys = append(keys, prefix+"~bloom:{1:"+name+"}:"+part)
	}
	return keys
}
