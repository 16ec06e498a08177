// Rediskitvet reports mistakes in //redis: directives without generating code.
//
// Run it on packages, with -fix to correct misspelled names, or through go vet:
//
//	go tool rediskitvet -fix ./...
//	go vet -vettool="$(go tool -n rediskitvet)" ./...
package main

import (
	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/rediskitgen/rediskit/analyzer"
)

func main() { singlechecker.Main(analyzer.Analyzer) }
