//go:build !linux

package main

import "github.com/heddle-fabric/heddle/internal/testkit"

func socketRate(t testkit.T, _ string, _ int) float64 {
	t.Skipf("ibsim's protocol needs Linux's abstract sockets")
	return 0
}
