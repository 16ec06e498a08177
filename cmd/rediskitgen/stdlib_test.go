package main

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

func TestEveryInterfaceOfTheStandardLibrary(t *testing.T) {
	s := newService(t, "")
	s.useCheckout()
	pkgs, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, "std")
	if err != nil {
		t.Fatal(err)
	}
	count := 0
	for i, pkg := range pkgs {
		if strings.Contains(pkg.PkgPath, "internal") || strings.HasPrefix(pkg.PkgPath, "vendor/") {
			continue
		}
		var decls strings.Builder
		for _, name := range pkg.Types.Scope().Names() {
			if obj, ok := pkg.Types.Scope().Lookup(name).(*types.TypeName); ok && obj.Exported() && canImplement(obj.Type()) {
				fmt.Fprintf(&decls, "\n//redis:breaker\ntype P%d%s interface{ std.%s }\n", i, name, name)
				count++
			}
		}
		if decls.Len() > 0 {
			s.write(fmt.Sprintf("p%d_.go", i), fmt.Sprintf("package svc\n\nimport std %q\n%s", pkg.PkgPath, &decls))
		}
	}
	if count < 150 {
		t.Fatalf("found only %d interfaces", count)
	}
	s.run(exitOK, "")
	if out, err := s.exec(nil, "go", "vet", "."); err != nil {
		t.Fatal(out)
	}
	t.Logf("%d interfaces", count)
}

// canImplement reports whether t is an interface that another package can implement.
func canImplement(t types.Type) bool {
	iface, ok := t.Underlying().(*types.Interface)
	return ok && iface.IsMethodSet() && !slices.ContainsFunc(slices.Collect(iface.Methods()), func(m *types.Func) bool { return !m.Exported() })
}
