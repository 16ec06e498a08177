package main

func Example() {
	main()
	// Output:
	// order 2: out of stock
	// notices:ann: order 1 shipped
	// notices:cy: order 3 shipped
}
