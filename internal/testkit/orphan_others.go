//go:build !linux

package testkit

import "os/exec"

// endWithTests needs Linux's signal on the death of a parent.
func endWithTests(*exec.Cmd) {}
