package templates

import (
	"bytes"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
)

// IsOutput reports whether a file is rediskitgen's own, to be ignored as source
// and replaced. A rediskit_gen.go that is empty or broken is; one that somebody
// wrote by hand is not.
func IsOutput(path string, content []byte) bool {
	name := filepath.Base(path)
	if !strings.HasPrefix(name, "rediskit_") || !strings.HasSuffix(name, "_gen.go") {
		return false
	}
	if bytes.Contains(content, []byte(Header)) || len(bytes.TrimSpace(content)) == 0 {
		return true
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, content, parser.SkipObjectResolution)
	return name == FileName("") && (err != nil || len(file.Decls) == 0)
}
