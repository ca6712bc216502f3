package topo

import (
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
)

// A cursor is the unread rest of a line. Each method skips leading blanks, and
// consumes nothing more unless it succeeds.
type cursor string

func (c *cursor) skipBlanks() {
	for len(*c) > 0 && ((*c)[0] == ' ' || (*c)[0] == '\t') {
		*c = (*c)[1:]
	}
}

func (c *cursor) span(in func(byte) bool) string {
	c.skipBlanks()
	n := 0
	for n < len(*c) && in((*c)[n]) {
		n++
	}
	text := string((*c)[:n])
	*c = (*c)[n:]
	return text
}

// letters reads a keyword, in lower case.
func (c *cursor) letters() string {
	return strings.ToLower(c.span(func(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }))
}

func (c *cursor) word() string {
	return c.span(func(b byte) bool { return b != ' ' && b != '\t' })
}

func (c *cursor) number() (int, bool) {
	digits := c.span(func(b byte) bool { return b >= '0' && b <= '9' })
	if digits == "" {
		return 0, false
	}
	n, err := strconv.ParseInt(digits, 10, 32)
	return int(n), err == nil
}

func (c *cursor) take(mark byte) bool {
	c.skipBlanks()
	if len(*c) == 0 || (*c)[0] != mark {
		return false
	}
	*c = (*c)[1:]
	return true
}

// enclosed reads the text between two marks.
func (c *cursor) enclosed(opening, closing byte) (string, bool) {
	rest := *c
	if !rest.take(opening) {
		return "", false
	}
	n := strings.IndexByte(string(rest), closing)
	if n < 0 {
		return "", false
	}
	*c = rest[n+1:]
	return string(rest[:n]), true
}

// portNumber reads "[7]", and the "[ext 3]" that ibnetdiscover -g may add.
func (c *cursor) portNumber() (int, bool) {
	rest := *c
	if !rest.take('[') {
		return 0, false
	}
	num, ok := rest.number()
	if !ok || !rest.take(']') {
		return 0, false
	}
	rest.enclosed('[', ']')
	*c = rest
	return num, true
}

// portGUID reads "(2c903004e26b1)" if it is there, and fails only if it is malformed.
func (c *cursor) portGUID() (iba.GUID, bool) {
	if text, ok := c.enclosed('(', ')'); ok {
		return parseHex(text)
	}
	return 0, true
}

func parseHex(text string) (iba.GUID, bool) {
	guid, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "0x"), 16, 64)
	return iba.GUID(guid), err == nil
}

// address finds the first "lid N" and "lmc N" among the words.
func (c cursor) address() (lid, lmc int) {
	for word := c.word(); word != ""; word = c.word() {
		if strings.EqualFold(word, "lid") {
			lid, _ = c.number()
			if c.letters() == "lmc" {
				lmc, _ = c.number()
			}
			break
		}
	}
	return lid, lmc
}

// splitQuoted splits around a description. It takes the outermost quotes,
// because ibnetdiscover does not escape those within.
func splitQuoted(text string, quote byte) (before, inside, after string, ok bool) {
	first, last := strings.IndexByte(text, quote), strings.LastIndexByte(text, quote)
	if first == last {
		return text, "", "", false
	}
	return text[:first], text[first+1 : last], text[last+1:], true
}
