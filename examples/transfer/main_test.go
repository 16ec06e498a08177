package main

func Example() {
	main()
	// Output:
	// ann pays bob 70: true
	// ann pays bob 70: false
	// ann has 30
	// bob has 70
	// cy has no account
}
