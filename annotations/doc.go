// Package annotations reads the //redis: directives of a Go package, checks
// them against its types and returns the plan that package templates turns
// into code.
//
// [Check] is the entry point. Each directive has one file, which registers a
// [Definition]; that definition drives parsing, help and explain. Every decision
// and every error belongs here: a plan without diagnostics always gives output
// that compiles.
package annotations
