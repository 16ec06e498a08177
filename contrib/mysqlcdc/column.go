package mysqlcdc

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

// column gives a value from the log the text that a query gives it.
type column struct {
	name     string
	kind     string // information_schema's data_type
	selected string // its expression in the snapshot's query
	width    int    // the bytes of a fixed binary value, whose final zeros the log drops
	zone     *time.Location
	toUTF8   func(string) (string, error) // nil if the bytes stay as they are
	labels   []string                     // of an ENUM or a SET, from the log
}

var plainKinds = strings.Fields(`tinyint smallint mediumint int bigint decimal float double time timestamp json
	char varchar tinytext text mediumtext longtext varbinary tinyblob blob mediumblob longblob enum set
	geometry point linestring polygon multipoint multilinestring multipolygon geometrycollection geomcollection`)

func newColumn(name, kind, declared, charset, octets string, zone *time.Location) (c column, err error) {
	c = column{name: name, kind: kind, selected: quote(name)}
	switch kind {
	case "date", "datetime":
		c.zone = zone
	case "binary":
		c.width, _ = strconv.Atoi(octets)
	case "uuid", "inet6":
		c.width = 16
	case "inet4":
		c.width = 4
	case "bit", "year":
		c.selected += " + 0"
	default:
		if !slices.Contains(plainKinds, kind) {
			return c, fmt.Errorf("the unsupported type %s", declared)
		}
		if kind == "decimal" && strings.HasSuffix(declared, "zerofill") {
			c.selected += " + 0"
		}
	}
	c.toUTF8, err = decoderOf(charset)
	return c, err
}

// value takes the text of a query's result.
func (c *column) value(text string) readmodel.Value {
	if c.kind == "json" { // the server and the log's decoder space it differently
		var compact bytes.Buffer
		if json.Compact(&compact, []byte(text)) == nil {
			text = compact.String()
		}
	}
	return readmodel.Value{Text: text, Zone: c.zone}
}

// logged takes what go-mysql decoded from the log.
func (c *column) logged(v any) (readmodel.Value, error) {
	var text string
	switch v := v.(type) {
	case nil:
		return readmodel.Value{Null: true}, nil
	case string:
		text = c.loggedText(v)
	case []byte:
		text = c.loggedText(string(v))
	case int64:
		text = c.loggedNumber(v)
	case int32:
		text = strconv.Itoa(int(v))
	case int, int8, int16, uint8, uint16, uint32, uint64, float32, float64:
		text = fmt.Sprint(v)
	default:
		return readmodel.Value{}, fmt.Errorf("column %s is logged as a %T; see binlog_row_value_options", c.name, v)
	}
	if c.toUTF8 != nil {
		var err error
		if text, err = c.toUTF8(text); err != nil {
			return readmodel.Value{}, fmt.Errorf("column %s: %w", c.name, err)
		}
	}
	return c.value(text), nil
}

func (c *column) loggedText(text string) string {
	if len(text) < c.width {
		text += strings.Repeat("\x00", c.width-len(text))
	}
	switch c.kind {
	case "uuid":
		digits := hex.EncodeToString([]byte(text))
		return strings.Join([]string{digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]}, "-")
	case "inet4", "inet6":
		address, _ := netip.AddrFromSlice([]byte(text))
		return address.String()
	case "json":
		if text == "" { // the server reads an empty document so
			return "null"
		}
	}
	return text
}

func (c *column) loggedNumber(n int64) string {
	switch c.kind {
	case "enum":
		if n < 1 || n > int64(len(c.labels)) { // an invalid value, stored outside strict mode
			return ""
		}
		return c.labels[n-1]
	case "set":
		var members []string
		for i, label := range c.labels {
			if n>>i&1 != 0 {
				members = append(members, label)
			}
		}
		return strings.Join(members, ",")
	case "bit":
		return strconv.FormatUint(uint64(n), 10)
	}
	return strconv.FormatInt(n, 10)
}
