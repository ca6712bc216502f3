package selftest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
)

const (
	patternWord = 0xeeb0eeb1eeb2eeb3
	poisonWord  = 0xbeefbeefbeefbeef
	wordSize    = 8
	pageSize    = 4096
)

// Direction is the way that bulk data moves, in the client's view.
type Direction uint32

// The directions.
const (
	Read Direction = iota + 1
	Write
)

func (d Direction) String() string { return nameOf(uint32(d), "read", "write") }

// Check is how much of the bulk data is verified.
type Check uint32

// The checks.
const (
	CheckNone   Check = iota + 1
	CheckSimple       // the first and last word of each 4 KiB page
	CheckFull
)

func (c Check) String() string { return nameOf(uint32(c), "none", "simple", "full") }

// ParseCheck reads a check's name.
func ParseCheck(name string) (Check, error) {
	for c := CheckNone; c <= CheckFull; c++ {
		if c.String() == name {
			return c, nil
		}
	}
	return 0, fmt.Errorf("unknown check %q: want none, simple or full", name)
}

func nameOf(v uint32, namesFromOne ...string) string {
	if v == 0 || int(v) > len(namesFromOne) {
		return fmt.Sprint(v)
	}
	return namesFromOne[v-1]
}

// fill writes a word wherever the check looks. Data is whole words.
func (c Check) fill(data []byte, word uint64) {
	switch c {
	case CheckSimple:
		for page := range slices.Chunk(data, pageSize) {
			binary.LittleEndian.PutUint64(page, word)
			binary.LittleEndian.PutUint64(page[len(page)-wordSize:], word)
		}
	case CheckFull:
		binary.LittleEndian.PutUint64(data, word)
		for n := wordSize; n < len(data); n *= 2 {
			copy(data[n:], data[:n])
		}
	}
}

// Passes reports whether data has the pattern that a sender of the given byte
// order would have written.
func (c Check) Passes(data []byte, bigEndian bool) bool {
	if c == CheckNone {
		return true
	}
	if len(data) == 0 || len(data)%wordSize != 0 {
		return false
	}
	word := binary.LittleEndian.AppendUint64(make([]byte, 0, wordSize), patternWord)
	if bigEndian {
		slices.Reverse(word)
	}
	if c == CheckFull { // each word equals the one before it
		return bytes.HasPrefix(data, word) && bytes.Equal(data[wordSize:], data[:len(data)-wordSize])
	}
	for page := range slices.Chunk(data, pageSize) {
		if !bytes.HasPrefix(page, word) || !bytes.HasSuffix(page, word) {
			return false
		}
	}
	return true
}
