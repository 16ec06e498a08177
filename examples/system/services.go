package main

import (
	"context"
	"database/sql"
	"errors"
	"net/http"
	"strconv"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

// newCatalog serves items from its own memory, Redis or the database.
func newCatalog(kit *rediskit.Kit, db *sql.DB, id string) (http.Handler, error) {
	store, err := NewRedisStore(kit, sqlStore{db, db})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /items/{name}", endpoint(func(r *http.Request) (Page, error) {
		ctx, trace := rediskit.Trace(r.Context())
		item, err := store.Item(ctx, r.PathValue("name"))
		return Page{Item: item, From: id, Local: trace.Source() == rediskit.SourceLocal}, err
	}))
	return mux, nil
}

// orderService takes orders in the database, and lists them from Redis.
type orderService struct {
	store  Store
	orders *RedisOrder
	logins *RedisLogin
}

func newOrders(kit *rediskit.Kit, db *sql.DB) (http.Handler, error) {
	store, storeErr := NewRedisStore(kit, sqlStore{db, db})
	orders, ordersErr := NewRedisOrder(kit)
	logins, loginsErr := NewRedisLogin(kit, overHTTP)
	if err := errors.Join(storeErr, ordersErr, loginsErr); err != nil {
		return nil, err
	}
	s := orderService{store, orders, logins}
	mux := http.NewServeMux()
	mux.Handle("POST /orders", endpoint(s.place))
	mux.Handle("GET /orders", endpoint(s.list))
	return logins.Middleware(mux), nil
}

// place changes two tables. The read model and the notice wait for the commit.
func (s orderService) place(r *http.Request) (order Order, err error) {
	user, err := userOf(s.logins, r)
	if err != nil {
		return order, err
	}
	quantity, err := strconv.Atoi(r.FormValue("quantity"))
	if err != nil || quantity < 1 {
		return order, errQuantity
	}
	err = s.store.InTx(r.Context(), func(ctx context.Context, tx Store) (err error) {
		if order, err = tx.AddOrder(ctx, user, r.FormValue("item"), quantity); err != nil {
			return err
		}
		return tx.TakeStock(ctx, order.Item, quantity)
	})
	return order, err
}

func (s orderService) list(r *http.Request) ([]Order, error) {
	user, err := userOf(s.logins, r)
	if err != nil {
		return nil, err
	}
	latest, _, err := s.orders.ByUser(r.Context(), user, readmodel.Page{Descending: true})
	return latest, err
}
