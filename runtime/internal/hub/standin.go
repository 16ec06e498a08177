package hub

// StandsIn reports whether n is no one server, but stands for all of a sharded
// client's until its topology is known.
func (n *Node) StandsIn() bool { return n.hub.routes.sharded() && n == n.hub.routes.unplaced }
