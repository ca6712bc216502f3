package partition

import (
	"fmt"
	"strings"

	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A token is a word and its offset in the file.
type token struct {
	text string
	at   int
}

// is compares without regard to case.
func (t token) is(word string) bool { return strings.EqualFold(t.text, word) }

// String quotes the word for a message.
func (t token) String() string { return fmt.Sprintf("%.40q", t.text) }

// A scanner walks a file whose line ends matter, and which has "#" comments.
type scanner struct {
	file textfile.File
	at   int
}

const endOfFile = -1

// peek skips blanks and a comment, and returns the next byte of the line.
func (s *scanner) peek() int {
	text := s.file.Text
	for ; s.at < len(text); s.at++ {
		switch text[s.at] {
		case ' ', '\t':
		case '#':
			for s.at+1 < len(text) && text[s.at+1] != '\n' {
				s.at++
			}
		default:
			return int(text[s.at])
		}
	}
	return endOfFile
}

// accept takes the next byte if it is c.
func (s *scanner) accept(c byte) bool {
	if s.peek() != int(c) {
		return false
	}
	s.at++
	return true
}

// skipLines moves to the next byte that is neither blank nor a comment, and returns it.
func (s *scanner) skipLines() int {
	for s.accept('\n') {
	}
	return s.peek()
}

// word takes the text before the next blank or punctuation. It may be empty.
func (s *scanner) word() token {
	s.peek()
	start, text := s.at, s.file.Text
	for ; s.at < len(text); s.at++ {
		switch text[s.at] {
		case ' ', '\t', '\n', '#', ',', ':', ';', '=':
			return token{text[start:s.at], start}
		}
	}
	return token{text[start:], start}
}

// until takes the text before any of stops, without the blanks around it.
func (s *scanner) until(stops string) token {
	s.peek()
	start, rest := s.at, s.file.Text[s.at:]
	if end := strings.IndexAny(rest, stops); end >= 0 {
		rest = rest[:end]
	}
	s.at += len(rest)
	return token{strings.TrimRight(rest, " \t"), start}
}

// next describes what comes next, for a message.
func (s *scanner) next() string {
	switch c := s.peek(); c {
	case endOfFile:
		return "the end of the file"
	case '\n':
		return "the end of the line"
	case ',', ':', ';', '=':
		return fmt.Sprintf("%q", string(rune(c)))
	}
	ahead := *s
	return ahead.word().String()
}

func (s *scanner) expected(what string) error {
	found := s.next()
	return s.errorAt(s.at, "expected %s, found %s", what, found)
}

func (s *scanner) errorAt(offset int, format string, args ...any) error {
	before := s.file.Text[:offset]
	return &textfile.Error{
		File:   s.file.Name,
		Line:   strings.Count(before, "\n") + 1,
		Column: offset - strings.LastIndexByte(before, '\n'),
		Err:    fmt.Errorf(format, args...),
	}
}
