package main

func Example() {
	main()
	// Output:
	// 200 writes are queued, and a read sees {ada 100}
	// a direct write waits for the queue:
	//   UPSERT {ada 100} {bob 200}
	//   DELETE bob
	// closing the Kit flushes the rest:
	//   UPSERT {ada 101}
}
