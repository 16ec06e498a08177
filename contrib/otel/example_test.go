package otel_test

import (
	"context"
	"fmt"
	"log"

	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/rediskitgen/rediskit/contrib/otel"
	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/ratelimit"
)

// Without options, spans and metrics go to the global providers.
func Example() {
	kit, closeAll, err := embedded.Open("", "shop")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = closeAll() }()

	stop, err := otel.Instrument(kit)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = stop() }()
}

func ExampleInstrument() {
	kit, closeAll, err := embedded.Open("", "shop")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = closeAll() }()

	spans := tracetest.NewSpanRecorder()
	stop, err := otel.Instrument(kit, otel.WithTracerProvider(trace.NewTracerProvider(trace.WithSpanProcessor(spans))))
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = stop() }()

	logins, err := ratelimit.New(kit, "login", ratelimit.Config{})
	if err != nil {
		log.Fatal(err)
	}
	_ = logins.Take(context.Background(), "ada")
	fmt.Println(spans.Ended()[0].Name())
	// Output: ratelimit take login
}
