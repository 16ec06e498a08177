package main

func Example() {
	main()
	// Output:
	// bakery: 0.6 km
	// bookshop: 1.9 km
}
