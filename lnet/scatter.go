package lnet

import "fmt"

// Scatter is a run of bytes held in pieces.
type Scatter [][]byte

// Len counts the bytes.
func (s Scatter) Len() int {
	n := 0
	for _, piece := range s {
		n += len(piece)
	}
	return n
}

// AppendRange appends to dst the pieces that hold up to n bytes from offset
// on. They share s's memory, and none is empty.
func (s Scatter) AppendRange(dst Scatter, offset, n int) Scatter {
	for _, piece := range s {
		if n == 0 {
			break
		}
		if offset >= len(piece) {
			offset -= len(piece)
			continue
		}
		size := min(n, len(piece)-offset)
		dst = append(dst, piece[offset:offset+size])
		offset, n = 0, n-size
	}
	return dst
}

// AppendBytes appends a copy of the bytes to dst.
func (s Scatter) AppendBytes(dst []byte) []byte {
	for _, piece := range s {
		dst = append(dst, piece...)
	}
	return dst
}

// Fill copies src to the start of s, and returns how much fitted.
func (s Scatter) Fill(src []byte) int {
	n := 0
	for _, piece := range s {
		if n == len(src) {
			break
		}
		n += copy(piece, src[n:])
	}
	return n
}

func (s Scatter) check() error {
	if len(s) > MaxFragments {
		return fmt.Errorf("%d fragments, over the limit of %d", len(s), MaxFragments)
	}
	return nil
}
