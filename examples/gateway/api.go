package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"time"

	"github.com/rediskitgen/rediskit/runtime/ratelimit"
	"github.com/rediskitgen/rediskit/runtime/ratelimit/httplimit"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// users stands in for real authentication.
var users = map[string]string{"Bearer ann-token": "ann", "Bearer bob-token": "bob"}

// newAPI returns the gateway's handler. The limit for each address stands before
// authentication, so that it also covers requests without a valid token.
func newAPI(ctx context.Context, kit *rediskit.Kit, source Recommender, proxies string) (http.Handler, error) {
	recommender, err := NewRedisRecommender(kit, source)
	if err != nil {
		return nil, err
	}
	if err := recommender.SetRecommendFallback(ctx, []Item{{Name: "our best-selling mug"}}); err != nil {
		slog.Warn("the preset items were not stored; those of an earlier start still serve", "error", err)
	}
	perAddress, err := ratelimit.New(kit, "address", ratelimit.Config{Rate: ratelimit.Rate{Count: 12, Per: time.Minute}})
	if err != nil {
		return nil, err
	}
	limits, err := httplimit.New(httplimit.Config{
		Rules:          []httplimit.Rule{{Limiter: perAddress}},
		TrustedProxies: []string{proxies},
	})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /recommendations", recommendations(recommender))
	return limits.Wrap(mux), nil
}

func recommendations(recommender Recommender) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		user, known := users[r.Header.Get("Authorization")]
		if !known {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
			return
		}
		ctx, trace := rediskit.Trace(r.Context())
		items, err := recommender.Recommend(ctx, user)
		if err != nil {
			status := httplimit.Explain(w.Header(), err)
			http.Error(w, http.StatusText(status), status)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"items": items, "source": trace.Source().String()}) // fails only if the client left
	}
}
