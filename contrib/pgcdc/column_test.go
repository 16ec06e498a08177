package pgcdc

import (
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"
)

func FuzzArrayToJSON(f *testing.F) {
	f.Add("NULL", `a"\,{`)
	f.Add("", " ")
	f.Fuzz(func(t *testing.T, a, b string) {
		texts := column{Array: true, Type: "text", Category: "S"}
		texts.arrayToJSON([]byte(a)) // any input ends without a panic
		want := []string{a, b}
		array, err := pgtype.NewMap().Encode(pgtype.TextArrayOID, pgtype.TextFormatCode, want, nil)
		if err != nil || !utf8.ValidString(a) || !utf8.ValidString(b) {
			return
		}
		var got []string
		if err := json.Unmarshal(texts.arrayToJSON(array), &got); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gave %q, %v", array, got, err)
		}
	})
}
