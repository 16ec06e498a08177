package main

import "context"

// memory stands in for a database.
type memory map[int64]Order

func (m memory) Save(_ context.Context, o *Order) error {
	o.Version++
	m[o.ID] = *o
	return nil
}

func (m memory) Cancel(_ context.Context, o Order) error {
	delete(m, o.ID)
	return nil
}

func (m memory) Spent(_ context.Context, userID int64) (cents int64, err error) {
	for _, o := range m {
		if o.UserID == userID {
			cents += o.Cents
		}
	}
	return cents, nil
}
