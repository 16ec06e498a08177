//go:build !linux

package main

func (s *server) pin() (unpin func()) { return func() {} }
