package main

func Example() {
	main()
	// Output:
	// queries for 1000 unknown ids: 0
	// a new product is found: strainer
}
