package httplimit_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/ratelimit"
	"github.com/rediskitgen/rediskit/runtime/ratelimit/httplimit"
)

func Example() {
	kit, closeKit, err := embedded.Open("", "shop")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = closeKit() }()

	perAddress, err := ratelimit.New(kit, "address", ratelimit.Config{Rate: ratelimit.Rate{Count: 2, Per: time.Minute}})
	if err != nil {
		log.Fatal(err)
	}
	limits, err := httplimit.New(httplimit.Config{
		Rules:  []httplimit.Rule{{Limiter: perAddress}},
		Refuse: func(w http.ResponseWriter, _ *http.Request, status int, _ error) { http.Error(w, "slow down", status) },
	})
	if err != nil {
		log.Fatal(err)
	}
	handler := limits.Wrap(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") }))

	for range 3 {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		fmt.Print(w.Code, " ", w.Header().Get("RateLimit-Remaining"), " ", w.Body)
	}
	// Output:
	// 200 1 hello
	// 200 0 hello
	// 429 0 slow down
}
