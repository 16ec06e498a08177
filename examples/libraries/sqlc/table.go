package main

import (
	"context"
	"fmt"
	"math/big"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

var sample = Account{
	ID:       pgtype.UUID{Bytes: [16]byte{15: 1}, Valid: true},
	Owner:    "ann",
	Balance:  pgtype.Numeric{Int: big.NewInt(100), Exp: -2, Valid: true},
	Labels:   pgtype.Hstore{"tier": new("gold"), "closed": nil},
	Limits:   pgtype.Range[pgtype.Int8]{Upper: pgtype.Int8{Int64: 500, Valid: true}, UpperType: pgtype.Exclusive, Valid: true},
	OpenedAt: pgtype.Timestamptz{Time: time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC), Valid: true},
}

// table stands in for PostgreSQL, so that the example needs no server. It has
// one row, and prints each query that reaches it.
type table struct{ row Account }

func (t *table) GetAccount(_ context.Context, id pgtype.UUID) (Account, error) {
	fmt.Println("  query: GetAccount", id)
	if id != t.row.ID {
		return Account{}, pgx.ErrNoRows
	}
	return t.row, nil
}

func (t *table) ListAccounts(_ context.Context, arg ListAccountsParams) ([]Account, error) {
	fmt.Println("  query: ListAccounts", arg.Owner)
	if arg.Owner != t.row.Owner {
		return nil, nil
	}
	return []Account{t.row}, nil
}

func (t *table) SetBalance(_ context.Context, arg SetBalanceParams) (Account, error) {
	fmt.Println("  query: SetBalance")
	if arg.ID != t.row.ID {
		return Account{}, pgx.ErrNoRows
	}
	t.row.Balance = arg.Balance
	return t.row, nil
}
