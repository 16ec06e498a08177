package discovery

import "context"

// Beat sends one heartbeat, as a slow network might deliver it at any time.
func (r *Registration) Beat(ctx context.Context) error { return r.renew(ctx) }
