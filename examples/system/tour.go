package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// tour uses the shop through its gateway, and says what it finds.
func tour(f *fleet) error {
	ada, err := newCustomer(f.running["gateway"].addr)
	if err != nil {
		return err
	}
	defer ada.client.CloseIdleConnections()
	for _, step := range []func() error{
		func() error { return ada.expectPages(10, "catalog-1", "catalog-2") },
		func() error { return ada.order(1) },
		ada.signIn,
		ada.shop,
		ada.listOrders,
		func() error { return ada.expectPages(7, "catalog-1", "catalog-2") },

		func() error { return f.kill("catalog-1") },
		func() error { return ada.expectPages(7, "catalog-2") },
		func() error { return f.kill("catalog-2") },
		func() error { return ada.expectBreaker("open") },
		func() error { return ada.expectPages(0, "fallback") },
		ada.listOrders,

		func() error { return f.start("catalog-3") },
		func() error { return ada.expectPages(7, "catalog-3") },
		func() error { return ada.expectBreaker("closed") },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (c *customer) signIn() error {
	var user string
	if err := c.need(http.MethodPost, "/login?user=ada", &user); err != nil {
		return err
	}
	fmt.Println("signed in at the gateway as", user)
	return nil
}

// shop places two orders, one that is rolled back and one too many. Only the two are announced.
func (c *customer) shop() error {
	stream, err := c.client.Get(c.gateway + "/notices")
	if err != nil {
		return err
	}
	defer stream.Body.Close()
	for _, quantity := range []int{2, 99, 1, 1} {
		if err := c.order(quantity); err != nil {
			return err
		}
	}
	notices := json.NewDecoder(stream.Body)
	for range 2 {
		var order Order
		if err := notices.Decode(&order); err != nil {
			return fmt.Errorf("reading a notice: %w", err)
		}
		fmt.Printf("notice: %s ordered %d\n", order.User, order.Quantity)
	}
	return nil
}

func (c *customer) order(quantity int) error {
	status, err := c.ask(http.MethodPost, fmt.Sprint("/orders?item=kettle&quantity=", quantity), new(Order))
	if err == nil {
		fmt.Printf("ordering %d: %s\n", quantity, http.StatusText(status))
	}
	return err
}

func (c *customer) listOrders() error {
	var orders []Order
	if err := c.need(http.MethodGet, "/orders", &orders); err != nil {
		return err
	}
	fmt.Println("orders in the read model:", orders)
	return nil
}

func (c *customer) expectPages(stock int, sources ...string) error {
	if err := c.browse(stock, sources...); err != nil {
		return err
	}
	fmt.Printf("pages come from %v and show a stock of %d\n", sources, stock)
	return nil
}

// expectBreaker keeps the traffic going until the catalog's breaker is in the wanted state.
func (c *customer) expectBreaker(want string) error {
	var state string
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if err := c.need(http.MethodGet, "/items/kettle", new(Page)); err != nil {
			return err
		}
		if err := c.need(http.MethodGet, "/breaker", &state); err != nil {
			return err
		}
		if state == want {
			fmt.Println("the breaker is", state)
			return nil
		}
	}
	return fmt.Errorf("the breaker is %s, not %s", state, want)
}
