package mysqlcdc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

func TestURLs(t *testing.T) {
	for url, want := range map[string]string{
		"mysql://u:p%40@db/shop":                "u p@ tcp db:3306 shop",
		"mariadb://u@[::1]:3307/shop?tls=false": "u  tcp [::1]:3307 shop",
		"u:a://b@unix(/run/s)/shop":             "u a://b unix /run/s shop",
		"":                                      "empty",
		"postgres://u:hunter2@db/shop":          "not for MySQL",
		"mysql://u:hunter2@db:port/shop":        "malformed",
	} {
		source, err := New(Config{URL: url})
		got := fmt.Sprint(err)
		if err == nil {
			c := source.connect
			got = strings.Join([]string{c.User, c.Passwd, c.Net, c.Addr, c.DBName}, " ")
		}
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q gave %q, want %q", url, got, want)
		}
	}
}

func TestWhichStatementsMayChangeRows(t *testing.T) {
	c := &capture{table: readmodel.Table{Schema: "shop", Name: "orders"}}
	for statement, want := range map[string]bool{
		"shop|truncate ORDERS":                                             true,
		"other|ALTER TABLE `shop`.`orders` DROP PARTITION p":               true,
		"shop|/* analyze */ ALTER TABLE x RENAME TO orders":                true,
		"shop|/* a */ ALTER TABLE orders DROP x /* b */ , ANALYZE":         true,
		"shop|DELETE FROM orders /* a */":                                  true,
		"shop|/* a */ UPDATE orders SET a = '/* b */ flush'":               true,
		"shop|CREATE OR REPLACE TABLE orders (id INT)":                     true,
		"other|DROP DATABASE shop":                                         true,
		"other|ALTER TABLE orders ADD x INT":                               false,
		"shop|ALTER TABLE old_orders ADD orders2 INT":                      false,
		"shop|ALTER TABLE lines ADD FOREIGN KEY (o) REFERENCES orders(id)": false,
		"shop|/* app */ ANALYZE TABLE orders":                              false,
		"shop|CREATE TABLE copy LIKE orders":                               false,
	} {
		schema, text, _ := strings.Cut(statement, "|")
		if got := c.mayChangeRows(text, schema); got != want {
			t.Errorf("%s gave %v", statement, got)
		}
	}
}
