package ratelimit

import (
	"embed"
	"fmt"

	"github.com/rediskitgen/rediskit/runtime/internal/hub"
)

//go:embed *.lua
var luaFiles embed.FS

func lua(name string) string {
	source, err := luaFiles.ReadFile(name + ".lua")
	if err != nil {
		panic(err)
	}
	return string(source)
}

// scripts are the two operations of one algorithm.
type scripts struct{ take, giveBack *hub.Script }

// newScripts takes the clock's source so that tests can stop time.
func newScripts(algorithm Algorithm, clock string) scripts {
	rules := lua(algorithm.String())
	if algorithm.isBucket() {
		rules = lua("bucket") + rules
	}
	return scripts{
		take:     hub.NewScript(clock, lua("limit"), rules, lua("take")),
		giveBack: hub.NewScript(clock, lua("limit"), rules, lua("giveback")),
	}
}

// integers reads a reply that is an array of them.
func integers(reply hub.Reply) ([]int64, error) {
	values, ok := reply.Value.([]any)
	numbers := make([]int64, len(values))
	for i := 0; ok && i < len(values); i++ {
		numbers[i], ok = values[i].(int64)
	}
	if !ok {
		return nil, fmt.Errorf("ratelimit: the reply %v is no array of integers", reply.Value)
	}
	return numbers, nil
}
