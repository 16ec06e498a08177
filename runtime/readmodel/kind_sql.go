package readmodel

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strconv"
	"time"
)

// SQL is the Kind of types that database/sql can scan and send, such as
// sql.NullString, pgtype.Numeric and uuid.UUID. The zero value stands for NULL.
func SQL[V any, P interface {
	*V
	sql.Scanner
	driver.Valuer
}]() Kind[V] {
	return Kind[V]{
		name:     "sql",
		nullable: true,
		format: func(b []byte, v *V) ([]byte, error) {
			value, err := P(v).Value()
			if err != nil {
				return b, err
			}
			return appendDriverValue(b, value)
		},
		parse: func(text Value, v *V) error { return scan(P(v), text) },
	}
}

func appendDriverValue(b []byte, value driver.Value) ([]byte, error) {
	switch value := value.(type) {
	case nil:
		return b, errNull
	case string:
		return append(b, value...), nil
	case []byte:
		return append(b, value...), nil
	case time.Time:
		return value.UTC().AppendText(b)
	case bool:
		return Bool[bool]().format(b, &value)
	case int64, uint64, float64:
		return fmt.Append(b, value), nil
	}
	return b, fmt.Errorf("its Value method returned a %T", value)
}

// scan offers text in each form that a driver might, as a Scanner accepts only some.
func scan(into sql.Scanner, text Value) error {
	first := into.Scan([]byte(text.Text))
	if first == nil || into.Scan(text.Text) == nil {
		return nil
	}
	if t, err := parseTime(text); err == nil {
		return into.Scan(t)
	}
	if n, err := strconv.ParseInt(text.Text, 10, 64); err == nil && into.Scan(n) == nil {
		return nil
	}
	if f, err := strconv.ParseFloat(text.Text, 64); err == nil && into.Scan(f) == nil {
		return nil
	}
	if truth, err := strconv.ParseBool(text.Text); err == nil && into.Scan(truth) == nil {
		return nil
	}
	return first
}
