// Command login shows one session shared by two services. It runs on an
// embedded Redis, or on the one at REDIS_URL.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"os"

	"github.com/rediskitgen/rediskit/runtime/embedded"
)

func main() {
	if err := run(os.Getenv("REDIS_URL")); err != nil {
		log.Fatal(err)
	}
}

func run(redisURL string) (err error) {
	kit, closeKit, err := embedded.Open(redisURL, "shop")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeKit()) }()

	logins, err := NewRedisLogin(kit)
	if err != nil {
		return err
	}
	shoppers, err := NewRedisShopper(kit)
	if err != nil {
		return err
	}
	accounts, shop := httptest.NewTLSServer(accountsService(logins)), httptest.NewTLSServer(shopService(shoppers))
	defer accounts.Close()
	defer shop.Close()

	laptop, phone := newBrowser("laptop", shop), newBrowser("phone", shop)
	return errors.Join(
		laptop.visit(http.MethodPost, shop, "/add?item=kettle"),
		laptop.visit(http.MethodGet, shop, "/cart"),
		laptop.visit(http.MethodPost, accounts, "/login?user=ann"),
		laptop.visit(http.MethodGet, shop, "/cart"),
		phone.visit(http.MethodPost, accounts, "/login?user=ann"),
		phone.visit(http.MethodPost, accounts, "/logout-everywhere"),
		laptop.visit(http.MethodGet, shop, "/cart"),
	)
}

// browser keeps cookies and prints what it sees.
type browser struct {
	name   string
	client http.Client
}

func newBrowser(name string, trusted *httptest.Server) *browser {
	jar, _ := cookiejar.New(nil) // never fails
	return &browser{name, http.Client{Jar: jar, Transport: trusted.Client().Transport}}
}

func (b *browser) visit(method string, service *httptest.Server, path string) error {
	req, err := http.NewRequest(method, service.URL+path, nil)
	if err != nil {
		return err
	}
	resp, err := b.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	fmt.Printf("%s %s: ", b.name, path)
	if cookies := resp.Cookies(); len(cookies) > 0 && cookies[0].Value != "" {
		fmt.Print("(new id) ")
	}
	_, err = io.Copy(os.Stdout, resp.Body)
	return err
}
