package call

import "fmt"

// Contain runs a user's function on a goroutine where no caller could recover its panic, and returns that as an error.
func Contain(do func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return do()
}
