package hub

// caught is an error reply that a script passed on as text.
type caught string

func (e caught) Error() string { return string(e) }
func (caught) RedisError()     {}

// ScriptError returns the error for a reply that a script caught with
// redis.pcall. Like a command's own, it matches ErrUnavailable if the server
// is out of memory, read-only or the like.
func ScriptError(reply string) error { return classify(caught(reply)) }
