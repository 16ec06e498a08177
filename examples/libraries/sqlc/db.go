package main

// This file has the form of sqlc's models and Querier for pgx. It stands for
// code that you do not own and cannot annotate.

import (
	"context"

	"github.com/jackc/pgx/v5/pgtype"
)

// Account is a row of the accounts table.
type Account struct {
	ID       pgtype.UUID
	Owner    string
	Balance  pgtype.Numeric
	Note     pgtype.Text
	Labels   pgtype.Hstore
	Limits   pgtype.Range[pgtype.Int8]
	OpenedAt pgtype.Timestamptz
}

// ListAccountsParams selects a page of one owner's accounts.
type ListAccountsParams struct {
	Owner         string
	Limit, Offset int32
}

// SetBalanceParams changes one account.
type SetBalanceParams struct {
	ID      pgtype.UUID
	Balance pgtype.Numeric
}

// Querier has a method for each query.
type Querier interface {
	GetAccount(ctx context.Context, id pgtype.UUID) (Account, error)
	ListAccounts(ctx context.Context, arg ListAccountsParams) ([]Account, error)
	SetBalance(ctx context.Context, arg SetBalanceParams) (Account, error)
}
