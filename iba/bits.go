package iba

import (
	"encoding/binary"
	"slices"
)

var be = binary.BigEndian

// extend appends n zero bytes to b, and returns them too.
func extend(b []byte, n int) (whole, tail []byte) {
	whole = slices.Grow(b, n)[:len(b)+n]
	tail = whole[len(b):]
	clear(tail)
	return whole, tail
}

func bit(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}
