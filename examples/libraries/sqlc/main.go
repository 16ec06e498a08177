// Command sqlc caches a Querier of the kind that sqlc generates for pgx.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/big"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/rediskitgen/rediskit/runtime/embedded"
	"github.com/rediskitgen/rediskit/runtime/rediskit"
)

//go:generate go tool rediskitgen

// Accounts embeds the Querier, and declares again the methods to annotate.
type Accounts interface {
	Querier

	//redis:cache notfound=pgx.ErrNoRows
	GetAccount(ctx context.Context, id pgtype.UUID) (Account, error)

	//redis:cache ttl=1m
	ListAccounts(ctx context.Context, arg ListAccountsParams) ([]Account, error)

	//redis:cache mode=writethrough set=GetAccount(arg.ID) value=result
	//redis:evict ListAccounts({Owner: result.Owner})
	SetBalance(ctx context.Context, arg SetBalanceParams) (Account, error)
}

func main() {
	if err := run(context.Background(), os.Getenv("REDIS_URL")); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url string, options ...rediskit.Option) (err error) {
	kit, stop, err := embedded.Open(url, "bank", options...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	// With PostgreSQL, the second argument is sqlc's New(pool).
	accounts, err := NewRedisAccounts(kit, &table{row: sample})
	if err != nil {
		return err
	}

	show := func() {
		account, err := accounts.GetAccount(ctx, sample.ID)
		page, _ := accounts.ListAccounts(ctx, ListAccountsParams{Owner: "ann", Limit: 10})
		_, absent := accounts.GetAccount(ctx, pgtype.UUID{Valid: true})
		fmt.Println(account.Balance.Int, page[0].Balance.Int, err, errors.Is(absent, pgx.ErrNoRows))
	}
	show()
	show()
	balance := pgtype.Numeric{Int: big.NewInt(250), Exp: -2, Valid: true}
	if _, err := accounts.SetBalance(ctx, SetBalanceParams{sample.ID, balance}); err != nil {
		return err
	}
	show()
	return nil
}
