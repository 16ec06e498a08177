package main

func Example() {
	main()
	// Output:
	// laptop /add?item=kettle: (new id) added
	// laptop /cart: a guest has [kettle]
	// laptop /login?user=ann: (new id) welcome, ann
	// laptop /cart: ann has [kettle]
	// phone /login?user=ann: (new id) welcome, ann
	// phone /logout-everywhere: goodbye
	// laptop /cart: signed out
}
