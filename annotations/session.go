package annotations

import (
	"cmp"
	"fmt"
	"go/types"
	"time"

	"github.com/rediskitgen/rediskit/internal/cookie"
)

func init() {
	register(&Definition{
		Name:    "session",
		Summary: "Keeps values of a struct as sessions, with net/http middleware.",
		Doc: "Services of one namespace share the sessions of structs that have one name. " +
			"A field named like a password or a secret is an error until omit= or allow= names it.",
		Examples: []string{"//redis:session idle=30m max=24h user=UserID", "//redis:session user=User.ID omit=User.Password allow=CSRFToken"},
		On:       OnStruct,
		Options: []Option{
			{Name: "idle", Kind: KindDuration, Default: "30m", Help: "how long a session lasts without use"},
			{Name: "max", Kind: KindDuration, Default: "24h", Help: "how long a session lasts however much it is used"},
			{Name: "user", Kind: KindText, Help: "the field that says whose session it is; its zero value is nobody"},
			{Name: "omit", Kind: KindList, Help: "fields that are never stored"},
			{Name: "allow", Kind: KindList, Help: "fields that are stored although they are named like secrets"},
			{Name: "name", Kind: KindText, Help: "the name under which services share the sessions, if not the struct's"},
			{Name: "cookie", Kind: KindText, Help: "the cookie's name, if not namespace_name"},
			{Name: "domain", Kind: KindText, Help: "a domain whose subdomains all get the cookie"},
		},
		Check:        checkSession,
		CheckPackage: checkSessionNames,
	})
}

// Session is a checked session line.
type Session struct {
	Name           string
	Idle, Max      time.Duration
	Cookie, Domain string

	// User leads to the user's id; it is nil without user=.
	User FieldPath
	// UserType is the id's type, without a pointer to it.
	UserType types.Type
	// Omit holds the fields that must be cleared before a value is stored.
	Omit []FieldPath
	// Structs are the named struct types that a stored value can hold.
	Structs []types.Type
}

func checkSession(d *Directive) Spec {
	s := &Session{Name: cmp.Or(d.String("name"), d.Decl.Name), Cookie: d.String("cookie"), Domain: d.String("domain")}
	s.readLifetimes(d)
	if err := cookie.Check(cmp.Or(s.Cookie, "default"), s.Domain, false); err != nil {
		d.Errorf("%v", err)
	}
	if d.Decl.TypeParams != nil {
		d.Errorf("session cannot check the fields of the generic type %s; put it on a struct without type parameters", d.Decl.Name)
		return nil
	}
	fields := readSessionFields(d)
	s.readUser(d, fields)
	s.Omit, s.Structs = fields.cleared, fields.structs(d.Decl.Type)
	return s
}

// readLifetimes lets the default of one lifetime give way to the other, if that is written.
func (s *Session) readLifetimes(d *Directive) {
	s.Idle, s.Max = d.Duration("idle"), d.Duration("max")
	d.Positive("idle", "max")
	switch {
	case d.Failed():
	case min(s.Idle, s.Max) < time.Millisecond:
		d.Errorf("idle and max must be at least 1ms; write longer ones")
	case !d.Has("max"):
		s.Max = max(s.Max, s.Idle)
	case !d.Has("idle"):
		s.Idle = min(s.Idle, s.Max)
	case s.Idle > s.Max:
		d.OptionErrorf("idle", "idle=%s is longer than max=%s; raise max or lower idle", d.String("idle"), d.String("max"))
	}
}

func (s *Session) readUser(d *Directive, fields *sessionFields) {
	v := d.Value("user").Unquoted()
	if v.Text == "" {
		return
	}
	if s.User = d.fieldPath(v); s.User == nil {
		return
	}
	s.UserType = pointee(s.User.last().Type())
	switch {
	case !s.User.direct(d.Package):
		d.ErrorAt(v.Pos, "user=%s is not one field that this package can read; name an exported field outside any slice or map", v.Text)
	case s.User.within(fields.omit):
		d.ErrorAt(v.Pos, "user=%s is omitted, so no stored session would have a user; take it out of omit=", v.Text)
	case !IsBasic(s.UserType, types.IsString|types.IsInteger) && !isTextID(s.UserType) || isUintptr(s.UserType):
		d.ErrorAt(v.Pos, "user=%s has type %s; name a string, an integer, or a comparable id with a String method, such as a UUID",
			v.Text, d.Package.TypeString(s.UserType))
	}
}

func isTextID(t types.Type) bool {
	method := types.NewMethodSet(t).Lookup(nil, "String")
	if method == nil || !types.Comparable(t) {
		return false
	}
	signature := method.Type().(*types.Signature)
	return signature.Params().Len() == 0 && signature.Results().Len() == 1 && types.Identical(signature.Results().At(0).Type(), types.Typ[types.String])
}

func isUintptr(t types.Type) bool { return t.Underlying() == types.Typ[types.Uintptr] }

// checkSessionNames refuses two kinds of session that would fight over one cookie.
func checkSessionNames(p *Package, lines []*Directive) {
	owners := map[string]*Directive{}
	for _, d := range lines {
		s := d.Spec.(*Session)
		if other := owners[s.Cookie]; other != nil && s.Cookie != "" && other.Spec.(*Session).Name != s.Name {
			p.Errorf(d.Pos, "%s has the cookie %s too, so each would overwrite the other's; choose another cookie=", other.Decl.Name, s.Cookie)
		}
		owners[s.Cookie] = d
	}
}

// Layer implements [Spec].
func (*Session) Layer() Layer { return LayerNone }

// Explain implements [Spec].
func (s *Session) Explain() string {
	text := fmt.Sprintf("kept as sessions named %s, for %v without use and %v at most", s.Name, s.Idle, s.Max)
	if s.User != nil {
		text += ", each of the user " + s.User.String()
	}
	return text
}
