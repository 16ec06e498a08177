package main

import (
	"fmt"
	"time"
)

// User is the small value: ten fields, about 265 bytes as JSON.
type User struct {
	ID        int64     `json:"id"`
	OrgID     int64     `json:"org_id"`
	Name      string    `json:"name"`
	Email     string    `json:"email"`
	Bio       string    `json:"bio"`
	Age       int       `json:"age"`
	Balance   float64   `json:"balance"`
	Active    bool      `json:"active"`
	Roles     []string  `json:"roles"`
	CreatedAt time.Time `json:"created_at"`
}

func small(id int64) *User {
	return &User{
		ID:        id,
		OrgID:     4200 + id%7,
		Name:      fmt.Sprint("Customer number ", id),
		Email:     fmt.Sprint("customer.", id, "@example.com"),
		Bio:       "Orders kettles and teapots by the crate, and pays on time.",
		Age:       20 + int(id%50),
		Balance:   1234.56 + float64(id%1000),
		Active:    true,
		Roles:     []string{"buyer", "reviewer"},
		CreatedAt: time.Unix(1_700_000_000+id%1_000_000, 0).UTC(),
	}
}

// large is the large value: 200 small ones.
func large(first int64) []User {
	users := make([]User, 200)
	for i := range users {
		users[i] = *small(first + int64(i))
	}
	return users
}
