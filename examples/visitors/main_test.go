package main

func Example() {
	main()
	// Output:
	// day -0: 2
	// day -1: 3
	// day -2: 1
	// the week, each visitor once: 4
}
