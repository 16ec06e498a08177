package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"time"
)

// customer is a browser that talks to the gateway.
type customer struct {
	client  http.Client
	gateway string
}

func newCustomer(addr string) (*customer, error) {
	jar, err := cookiejar.New(nil)
	return &customer{http.Client{Jar: jar, Timeout: time.Minute}, "http://" + addr}, err
}

// ask returns the response's status, and decodes the body of a 200 into result.
func (c *customer) ask(method, path string, result any) (status int, err error) {
	req, err := http.NewRequest(method, c.gateway+path, nil)
	if err != nil {
		return 0, err
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		err = json.NewDecoder(resp.Body).Decode(result)
	}
	return resp.StatusCode, err
}

// need is ask for a request that must succeed.
func (c *customer) need(method, path string, result any) error {
	status, err := c.ask(method, path, result)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("%s %s: status %d", method, path, status)
	}
	return err
}

// browse loads the kettle's page until the latest ten came from exactly the
// given sources and show the given stock. One failed request fails the tour.
func (c *customer) browse(stock int, sources ...string) error {
	const run = 10
	var seen map[string]bool
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		seen = map[string]bool{}
		settled := true
		for range run {
			var page Page
			if err := c.need(http.MethodGet, "/items/kettle", &page); err != nil {
				return err
			}
			seen[page.From] = true
			settled = settled && page.Stock == stock && (page.Local || page.From == "fallback")
		}
		if settled && slices.Equal(slices.Sorted(maps.Keys(seen)), sources) {
			return nil
		}
	}
	return fmt.Errorf("waited for a stock of %d from the memory of %v; the last pages came from %v", stock, sources, seen)
}
