// Package hostlist reads and writes lists of names in Slurm's syntax, such as
// "cn[01-40],gpu7". Order and repetitions are kept, since order is rank. It
// knows nothing of what the names mean.
package hostlist

import (
	"fmt"
	"strconv"
	"strings"
)

// The limits of a list.
const (
	MaxText  = 4 << 20 // bytes
	MaxNames = 1 << 16
	MaxName  = 255 // bytes

	maxDigits = 18 // so that a number fits in 64 bits
	digits    = "0123456789"
)

// An Error is a fault in a list.
type Error struct {
	Column int // from 1, in bytes
	Cause  string
}

func (e *Error) Error() string { return fmt.Sprintf("host list, column %d: %s", e.Column, e.Cause) }

func errorAt(offset int, format string, args ...any) error {
	return &Error{offset + 1, fmt.Sprintf(format, args...)}
}

// Parse expands a list. Commas and white space separate its items. An item may
// have several pairs of brackets, and the last counts fastest.
func Parse(text string) (names []string, err error) {
	if len(text) > MaxText {
		return nil, errorAt(MaxText, "past the limit of %d MiB", MaxText>>20)
	}
	for at := 0; at < len(text); at++ {
		var item []string
		item, at, err = parseItem(text, at, MaxNames-len(names))
		if err != nil {
			return nil, err
		}
		names = append(names, item...)
	}
	return names, nil
}

// parseItem expands the item at start into at most room names, and returns where it ends.
func parseItem(text string, start, room int) (names []string, end int, err error) {
	var parts [][]string // the choices for each piece of the name
	count, length := 1, 0
	for end = start; end < len(text) && !isSeparator(rune(text[end])); {
		var choices []string
		choices, end, err = parsePart(text, end)
		if err != nil {
			return nil, 0, err
		}
		longest := 0
		for _, choice := range choices {
			longest = max(longest, len(choice))
		}
		parts, length = append(parts, choices), length+longest
		if len(choices) > room/count {
			return nil, 0, tooMany(start)
		} else if length > MaxName {
			return nil, 0, errorAt(start, "a name is longer than the limit of %d bytes", MaxName)
		}
		count *= len(choices)
	}
	if parts == nil {
		return nil, end, nil
	}
	for i := range count {
		name, step := make([]byte, 0, length), count
		for _, choices := range parts {
			step /= len(choices)
			name = append(name, choices[i/step%len(choices)]...)
		}
		names = append(names, string(name))
	}
	return names, end, nil
}

func tooMany(offset int) error { return errorAt(offset, "past the limit of %d names", MaxNames) }

func isSeparator(r rune) bool { return strings.ContainsRune(", \t\r\n", r) }

// parsePart reads plain text, or the numbers in one pair of brackets.
func parsePart(text string, start int) (choices []string, end int, err error) {
	rest := text[start:]
	if rest[0] == ']' {
		return nil, 0, errorAt(start, `"]" closes nothing`)
	}
	if rest[0] != '[' {
		if n := strings.IndexFunc(rest, func(r rune) bool { return isSeparator(r) || r == '[' || r == ']' }); n >= 0 {
			rest = rest[:n]
		}
		return []string{rest}, start + len(rest), nil
	}
	inside, _, closed := strings.Cut(rest[1:], "]")
	if !closed {
		return nil, 0, errorAt(start, `"[" is not closed`)
	}
	end = start + 1
	for span := range strings.SplitSeq(inside, ",") {
		choices, err = appendSpan(choices, strings.TrimSpace(span), end)
		if err != nil {
			return nil, 0, err
		}
		end += len(span) + 1
	}
	return choices, end, nil
}

// appendSpan expands "7" or "08-12". The first number sets the width.
func appendSpan(numbers []string, span string, offset int) ([]string, error) {
	low, high, isRange := strings.Cut(span, "-")
	if !isRange {
		high = low
	}
	first, firstOK := number(low)
	last, lastOK := number(high)
	switch {
	case !firstOK || !lastOK:
		return nil, errorAt(offset, "%.40q is not a number of up to %d digits, or a range of them", span, maxDigits)
	case last < first:
		return nil, errorAt(offset, "the range %s counts down", span)
	case last-first >= uint64(MaxNames-len(numbers)):
		return nil, tooMany(offset)
	}
	for n := first; n <= last; n++ {
		numbers = append(numbers, padded(n, len(low)))
	}
	return numbers, nil
}

func number(text string) (n uint64, ok bool) {
	n, err := strconv.ParseUint(text, 10, 64)
	return n, err == nil && len(text) <= maxDigits
}

func padded(n uint64, width int) string { return fmt.Sprintf("%0*d", width, n) }

// Compress writes names so that Parse returns them, in the same order. It
// gathers neighbours that differ only in the number that they end with, so sort
// them first for a short list. No name may hold a comma, a bracket or white space.
func Compress(names []string) string {
	var items []string
	for len(names) > 0 {
		prefix, first := split(names[0])
		numbers := []string{first}
		for _, name := range names[1:] {
			other, next := split(name)
			if first == "" || next == "" || other != prefix {
				break
			}
			numbers = append(numbers, next)
		}
		if len(numbers) == 1 {
			items = append(items, names[0])
		} else {
			items = append(items, prefix+"["+spans(numbers)+"]")
		}
		names = names[len(numbers):]
	}
	return strings.Join(items, ",")
}

// split cuts off the number that a name ends with, if there is one.
func split(name string) (prefix, number string) {
	prefix = strings.TrimRight(name, digits)
	if len(name)-len(prefix) > maxDigits {
		return name, ""
	}
	return prefix, name[len(prefix):]
}

func spans(numbers []string) string {
	var all []string
	for len(numbers) > 0 {
		span, run := numbers[0], 1
		first, _ := number(span)
		for run < len(numbers) && numbers[run] == padded(first+uint64(run), len(span)) {
			run++
		}
		if run > 1 {
			span += "-" + numbers[run-1]
		}
		all, numbers = append(all, span), numbers[run:]
	}
	return strings.Join(all, ",")
}
