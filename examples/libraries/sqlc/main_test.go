package main

import (
	"context"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

var patient = rediskit.WithTimeout(time.Minute)

func Example() {
	fmt.Println(run(context.Background(), "", patient))
	// Output:
	//   query: GetAccount 00000000-0000-0000-0000-000000000001
	//   query: ListAccounts ann
	//   query: GetAccount 00000000-0000-0000-0000-000000000000
	// 100 100 <nil> true
	// 100 100 <nil> true
	//   query: SetBalance
	//   query: ListAccounts ann
	// 250 250 <nil> true
	// <nil>
}

func TestHitEqualsTheRow(t *testing.T) {
	source := &table{row: sample}
	accounts, err := NewRedisAccounts(embedded.Kit(t, patient), source)
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if got, err := accounts.GetAccount(t.Context(), sample.ID); err != nil || !reflect.DeepEqual(got, sample) {
			t.Errorf("got %+v, %v", got, err)
		}
		source.row = Account{}
	}
}
