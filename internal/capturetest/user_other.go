//go:build !linux

package capturetest

import "os/exec"

func handOver(string) error { return nil }

func confine(*exec.Cmd) {}
