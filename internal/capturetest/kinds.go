package capturetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rediskitgen/rediskit/internal/redistest"
	"github.com/rediskitgen/rediskit/runtime/readmodel"
)

// Case is a value of one type of column, and the text that Redis must have for it.
type Case struct {
	Type, Literal string
	Field         Field
	Want          string
}

// Field makes the column of a struct's nth field.
type Field func(n int) readmodel.Column[wideRow]

// wideRow stands for a struct with one pointer field for each Case.
type wideRow struct {
	id     int64
	fields [128]any
}

// As returns the Field of a kind.
func As[V any](kind func() readmodel.Kind[V]) Field {
	return func(n int) readmodel.Column[wideRow] {
		return readmodel.Optional(fmt.Sprint("c", n), kind, func(row *wideRow) **V {
			if row.fields[n] == nil {
				row.fields[n] = new(*V)
			}
			return row.fields[n].(**V)
		})
	}
}

// Kinds checks that each value, and NULL in its place, arrives right both in a snapshot and through the log.
func Kinds(t *testing.T, server *Server, source readmodel.Source, table string, cases []Case) {
	schema := readmodel.Schema[int64, wideRow]{
		Table:   table,
		Columns: []readmodel.Column[wideRow]{readmodel.Field("id", readmodel.Int, func(row *wideRow) *int64 { return &row.id })},
		Key:     []string{"id"},
		SetKey:  func(row *wideRow, id int64) { row.id = id },
	}
	var columns, literals []string
	for n, c := range cases {
		schema.Columns = append(schema.Columns, c.Field(n))
		columns, literals = append(columns, fmt.Sprintf("c%d %s", n, c.Type)), append(literals, c.Literal)
	}
	insert := func(id int) {
		server.Exec(t, fmt.Sprintf("INSERT INTO %s (id) VALUES (%d)", table, -id), fmt.Sprintf("INSERT INTO %s VALUES (%d, %s)", table, id, strings.Join(literals, ", ")))
	}
	server.Exec(t, fmt.Sprintf("CREATE TABLE %s (id BIGINT PRIMARY KEY, %s)", table, strings.Join(columns, ", ")))
	insert(1)

	redis := redistest.Real(t)
	kit, client := redis.Kit(), redis.Client()
	model, err := readmodel.New(kit, table, config, schema)
	check(t, err)
	startFeed(t, model, readmodel.Capture[wideRow]{Source: source})
	insert(2)
	Await(t, func() string {
		if _, err := model.Get(t.Context(), 2); err != nil {
			return err.Error()
		}
		return ""
	})
	if redistest.Events(kit, "readmodel.rebuild") != 1 {
		t.Error("the second row came by a rebuild, and not through the log")
	}
	for id, way := range map[int]string{1: "the snapshot", 2: "the log"} {
		stored := func(id int) map[string]string {
			return client.HGetAll(t.Context(), fmt.Sprintf("%s:~model:%s:row:%d", redistest.Namespace, table, id)).Val()
		}
		if nulls := stored(-id); len(nulls) != 1 {
			t.Errorf("%s gave NULLs as %q", way, nulls)
		}
		row := stored(id)
		for n, c := range cases {
			if got, ok := row[fmt.Sprint("c", n)]; !ok || got != c.Want {
				t.Errorf("%s gave %s %s as %q, want %q", way, c.Type, c.Literal, got, c.Want)
			}
		}
	}
}
