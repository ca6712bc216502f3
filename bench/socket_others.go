//go:build !linux

package main

func (t *trial) socketRate(string, int) float64 {
	t.Skipf("ibsim's protocol needs Linux's abstract sockets")
	return 0
}
