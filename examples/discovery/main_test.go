package main

func Example() {
	main()
	// Output:
	// at first: discovery: no live instance of greeter
	// small joined: map[small:8]
	// large joined with weight 3: map[large:6 small:2]
	// closed the connection to small
	// small left: map[large:8]
}
