package typos

type User struct{ Name string }

type Repo interface {
	//redis:ratelimt // want `unknown directive "ratelimt"; did you mean ratelimit\?`
	A() error
	//redis:ratelimit rat=1/s algo=slidng // want `unknown ratelimit option "rat"` `unknown algo "slidng"`
	B() error
	//redis:ratelimit by=usre.Name // want `did you mean user\?`
	C(user User) error
	//redis:ratelimit by=user.name // want `did you mean Name\?`
	D(user User) error
	//redis:ratelimit // want `add error as its last result`
	E()
}
