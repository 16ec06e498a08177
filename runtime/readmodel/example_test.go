package readmodel_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

func Example() {
	type Order struct {
		ID, Version int64
		Status      string
	}
	kit, closeAll, err := embedded.Open("", "shop")
	if err != nil {
		log.Fatal(err)
	}
	defer closeAll() //nolint:errcheck // nothing is queued

	orders, err := readmodel.NewVersioned[int64](kit, "orders", readmodel.Config{}, readmodel.Schema[int64, Order]{
		Columns: []readmodel.Column[Order]{
			readmodel.Field("id", readmodel.Int, func(o *Order) *int64 { return &o.ID }),
			readmodel.Field("version", readmodel.Int, func(o *Order) *int64 { return &o.Version }),
			readmodel.Field("status", readmodel.String, func(o *Order) *string { return &o.Status }),
		},
		Key:     []string{"id"},
		SetKey:  func(o *Order, id int64) { o.ID = id },
		Version: "version",
		Indexes: []string{"status"},
	})
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	_ = orders.Apply(ctx, Order{ID: 1, Version: 2, Status: "shipped"})
	_ = orders.Apply(ctx, Order{ID: 1, Version: 1, Status: "paid"}) // it comes late, and loses
	shipped, _, _ := readmodel.List(ctx, orders.Store, "status", "shipped", readmodel.Page{})
	fmt.Println(shipped)
	// Output: [{1 2 shipped}]
}
