package annotations

import (
	"crypto/sha256"
	"encoding/base32"
	"go/ast"
	"go/token"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// StateName is the type's name in Redis keys, such as "shop-k3xq.UserRepo".
// The four characters come from the import path, so that two packages with one
// name never share state.
func (t *Decl) StateName() string {
	sum := sha256.Sum256([]byte(t.Package.Types.Path()))
	hash := strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:4])
	return t.Package.Types.Name() + "-" + hash + "." + t.Name
}

// StateName is the method's name in Redis keys, such as "shop-k3xq.UserRepo.Get".
func (m *Method) StateName() string { return m.origin.StateName() + "." + m.Name }

// StateName is the name in Redis keys of the type or method that the line
// stands on. A second line of the same name there adds ".2", and so on.
func (d *Directive) StateName() string {
	name := d.Decl.StateName()
	if d.Method != nil {
		name = d.Method.StateName()
	}
	if d.Ordinal > 1 {
		name += "." + strconv.Itoa(d.Ordinal)
	}
	return name
}

// DeclareMethod reserves the name of an extra method of the wrapper, such as
// EvictGet, and returns it. It reports a clash with the interface's own methods
// or with another line's.
func (d *Directive) DeclareMethod(name string) string {
	if d.Interface != nil && d.Interface.Method(name) != nil {
		d.Errorf("%s generates the method %s, which %s already has; rename that method", d.Def.Name, name, d.Decl.Name)
	} else if other := d.Decl.members[name]; other != nil && other.line != d.line {
		d.Errorf("%s generates the method %s, and so does %s at line %d; rename one of the methods they stand on",
			d.Def.Name, name, other.Def.Name, d.Package.Fset.Position(other.Pos).Line)
	}
	d.Decl.members[name] = d
	return name
}

// DeclareSharedMethod is [Directive.DeclareMethod] for a method that the wrapper
// has once, however many lines ask for it.
func (d *Directive) DeclareSharedMethod(name string) string {
	if d.Decl.members[name] != nil {
		return name
	}
	return d.DeclareMethod(name)
}

// DeclareName reserves a package-level name of the output that users will
// refer to, and returns it. It reports a clash with the package's own names.
func (d *Directive) DeclareName(name string) string {
	if !d.Package.declare(name, d.Pos) {
		d.line.failed = true
	}
	return name
}

func (p *Package) declare(name string, pos token.Pos) bool {
	if p.Declares(name) {
		p.Errorf(pos, "the generated name %s is already declared in this package; rename that declaration", name)
		return false
	}
	p.declared[name] = true
	return true
}

// Declares reports whether a package-level name is taken, by the package's
// own files under any build constraint, its tests, or a reserved generated name.
func (p *Package) Declares(name string) bool {
	if p.declared[name] || p.source.OtherNames[name] {
		return true
	}
	// An analyzer's package also holds the names of the existing output.
	obj := p.Types.Scope().Lookup(name)
	return obj != nil && slices.ContainsFunc(p.source.Files, func(file *ast.File) bool {
		return file.FileStart <= obj.Pos() && obj.Pos() < file.FileEnd
	})
}

// HasMember reports whether a line has reserved name as a method of the wrapper.
func (t *Decl) HasMember(name string) bool { return t.members[name] != nil }

func (t *Decl) declareNames() {
	t.Wrapper, t.Constructor = "Redis"+Exported(t.Name), "NewRedis"+Exported(t.Name)
	if !token.IsExported(t.Name) {
		t.Wrapper, t.Constructor = Unexported(t.Wrapper), Unexported(t.Constructor)
	}
	t.Config = t.Wrapper + "Config"
	for _, name := range []string{t.Wrapper, t.Constructor, t.Config} {
		t.Package.declare(name, t.Pos)
	}
}

// Exported returns name with a capital first letter.
func Exported(name string) string {
	first, size := utf8.DecodeRuneInString(name)
	if upper := unicode.ToUpper(first); unicode.IsUpper(upper) {
		return string(upper) + name[size:]
	}
	return "X" + name
}

// Unexported returns name with its first word in lower case: "URLFor" gives "urlFor".
func Unexported(name string) string {
	runes := []rune(name)
	for i := 0; i < len(runes) && unicode.IsUpper(runes[i]); i++ {
		if i > 0 && i+1 < len(runes) && unicode.IsLower(runes[i+1]) {
			break
		}
		runes[i] = unicode.ToLower(runes[i])
	}
	return string(runes)
}

// snakeCase gives user_id for UserID, http_status for HTTPStatus and item_ids for ItemIDs.
func snakeCase(name string) string {
	runes := []rune(name)
	isLower := func(i int) bool { return i < len(runes) && unicode.IsLower(runes[i]) }
	var out []rune
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && runes[i-1] != '_' {
			plural := isLower(i+1) && runes[i+1] == 's' && !isLower(i+2)
			if !unicode.IsUpper(runes[i-1]) || isLower(i+1) && !plural {
				out = append(out, '_')
			}
		}
		out = append(out, unicode.ToLower(r))
	}
	return string(out)
}
