package redistest

import "flag"

// Overlap lets many parallel tests run at once, for a package whose tests mostly
// wait for something to lapse. Call it from TestMain; -parallel still overrides it.
func Overlap() {
	if err := flag.Set("test.parallel", "16"); err != nil {
		panic(err)
	}
}
