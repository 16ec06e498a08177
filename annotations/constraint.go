package annotations

import (
	"go/ast"
	"go/build"
	"go/build/constraint"
	"io"
	"path/filepath"
	"strings"
)

// BuildConstraint returns the condition under which a file is built, from its
// //go:build line and from its name, or "".
func BuildConstraint(filename string, file *ast.File) string {
	var all constraint.Expr
	require := func(x constraint.Expr) {
		if all == nil {
			all = x
		} else if all.String() != x.String() {
			all = &constraint.AndExpr{X: all, Y: x}
		}
	}
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if comment.Pos() < file.Package && constraint.IsGoBuild(comment.Text) {
				if x, err := constraint.Parse(comment.Text); err == nil {
					require(x)
				}
			}
		}
	}
	for _, tag := range platformSuffixes(filename) {
		require(&constraint.TagExpr{Tag: tag})
	}
	if all == nil {
		return ""
	}
	return all.String()
}

// platformSuffixes returns the GOOS and GOARCH in a name such as
// store_linux_amd64.go. go/build knows which words are platforms.
func platformSuffixes(filename string) []string {
	stem, _, _ := strings.Cut(filepath.Base(filename), ".")
	words := strings.Split(stem, "_")[1:]
	for n := range min(len(words), 2) + 1 {
		ctx := build.Context{
			BuildTags: words[len(words)-n:],
			OpenFile:  func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("package p")), nil },
		}
		if ok, _ := ctx.MatchFile("", stem+".go"); ok {
			return ctx.BuildTags
		}
	}
	return nil
}
