//go:build unix

package redistest

import "syscall"

// Freeze stops the process with SIGSTOP: connections stay open and nothing answers.
func (p *Process) Freeze() { _ = p.cmd.Process.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen process go on.
func (p *Process) Thaw() { _ = p.cmd.Process.Signal(syscall.SIGCONT) }
