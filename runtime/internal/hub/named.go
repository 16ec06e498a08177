package hub

import "fmt"

// CheckNamed checks what every primitive's constructor takes: the hub of a Kit, and a name. Its error starts with pkg.
func CheckNamed(h *Hub, pkg, name string) error {
	if h == nil {
		return fmt.Errorf("%s: the Kit is nil", pkg)
	}
	if name == "" {
		return fmt.Errorf("%s: the name is empty", pkg)
	}
	return nil
}
