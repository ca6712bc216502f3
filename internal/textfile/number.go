package textfile

import (
	"fmt"
	"strconv"
	"strings"
)

// Number reads an integer from low to high as OpenSM's files write it: in
// decimal, in hex after 0x, or in octal after 0.
func Number(word string, low, high uint64) (uint64, error) {
	digits, base := word, 10
	if len(word) > 1 && word[0] == '0' {
		digits, base = word[1:], 8
		if strings.EqualFold(word[:2], "0x") {
			digits, base = word[2:], 16
		}
	}
	n, err := strconv.ParseUint(digits, base, 64)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%.40q is not a number of at most 64 bits, in decimal or in hex after 0x", word)
	case n < low || n > high:
		if base == 16 {
			return 0, fmt.Errorf("%s is not between %#x and %#x", word, low, high)
		}
		return 0, fmt.Errorf("%s is not between %d and %d", word, low, high)
	}
	return n, nil
}
