package writebehind

import "github.com/rediskitgen/rediskit/runtime/internal/hub"

func (q *Queue) buildLookup(keys []string) hub.Command {
	command := q.begin(lookupScript, latestKey, len(keys))
	for i := range keys {
		command.Args = append(command.Args, &keys[i])
	}
	return command
}
