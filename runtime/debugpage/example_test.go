package debugpage_test

import (
	"context"
	"fmt"
	"log"
	"net/http"

	"github.com/rediskitgen/rediskit/runtime/breaker"
	"github.com/rediskitgen/rediskit/runtime/debugpage"
	"github.com/rediskitgen/rediskit/runtime/embedded"
)

func Example() {
	kit, closeAll, err := embedded.Open("", "shop")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = closeAll() }()

	page := debugpage.New(kit)
	admin := http.NewServeMux() // to be served on a private port
	admin.Handle("/debug/rediskit", page)

	bank, err := breaker.New(kit, "bank", breaker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	_ = bank.Do(ctx, "", func(context.Context) error { return nil })
	report := page.Report(ctx)
	fmt.Println(report.Operations[0].Name, report.Operations[0].Outcomes, report.Breakers[0].State)
	// Output: bank map[ok:1] closed
}
