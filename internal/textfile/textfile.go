// Package textfile reads the text files that people give heddle, so that every
// format treats encodings, line ends, size limits and error positions alike.
package textfile

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"strings"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// DefaultLimit is the size limit of a file, unless its format needs more.
const DefaultLimit = 64 << 20

// A File is text in UTF-8 whose lines end in "\n".
type File struct {
	Name string
	Text string

	stream *bufio.Scanner // in place of Text; see Stream
	titled bool           // see Untitled
}

// Read loads the file at path, refusing one of more than limit bytes.
func Read(path string, limit int64) (File, error) {
	in, size, err := open(path, limit)
	if err != nil {
		return File{}, err
	}
	defer in.Close()
	return decode(path, in, limit, int(size))
}

func open(path string, limit int64) (in *os.File, size int64, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil: // opening it fails too, and says so in the usual words
	case info.IsDir():
		return nil, 0, fmt.Errorf("%s: is a folder, not a file", path)
	case info.Size() > limit:
		return nil, 0, tooLarge(path, limit)
	default:
		size = info.Size()
	}
	in, err = os.Open(path)
	return in, size, err
}

// CheckPrivate is for a file that holds a secret. It fails if every user may read it.
func CheckPrivate(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o007 != 0 {
		return fmt.Errorf("%s: every user may read this secret: chmod 600 it", path)
	}
	return nil
}

func tooLarge(name string, limit int64) error {
	return fmt.Errorf("%s: larger than the limit of %d MiB", name, limit>>20)
}

// UTF8 converts a stream, in which a byte-order mark selects the encoding.
func UTF8(in io.Reader) io.Reader {
	// After the mark of UTF-8, BOMOverride passes on bytes that are not UTF-8.
	return transform.NewReader(in, transform.Chain(encoding.BOMOverride(transform.Nop), encoding.UTF8.NewDecoder()))
}

// Decode is Read for a stream.
func Decode(name string, in io.Reader, limit int64) (File, error) { return decode(name, in, limit, 0) }

func decode(name string, in io.Reader, limit int64, expected int) (File, error) {
	bounded := &io.LimitedReader{R: in, N: limit + 1}
	var text strings.Builder
	text.Grow(expected)
	if _, err := io.Copy(&text, UTF8(bounded)); err != nil {
		return File{}, fmt.Errorf("%s: %w", name, err)
	}
	if bounded.N == 0 {
		return File{}, tooLarge(name, limit)
	}
	if err := checkEncoding(name, text.String()); err != nil {
		return File{}, err
	}
	return File{Name: name, Text: plain(text.String())}, nil
}

// Lines yields each line with its number, without the space around it.
func (f File) Lines() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number, title := 0, ""
		for line := range f.rawLines {
			number++
			line = strings.TrimSpace(line)
			if number == 1 && f.titled && isTitle(line) {
				title, line = line, ""
			} else if line != "" {
				title = ""
			}
			if !yield(number, line) {
				return
			}
		}
		if title != "" {
			yield(1, title)
		}
	}
}

// Entries yields the words of each line that has any before a "#".
func (f File) Entries() iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		for number, line := range f.Lines() {
			line, _, _ = strings.Cut(line, "#")
			if words := strings.Fields(line); len(words) > 0 && !yield(number, words) {
				return
			}
		}
	}
}

// maxDropped is more than the lines of a whole subnet's guid2lid.
const maxDropped = 1 << 16

// Salvage passes each entry to use, for a file in which a bad line costs only
// itself. It returns their errors, and gives up on a file that is mostly those.
func (f File) Salvage(use func(words []string) error) (dropped []error) {
	for line, words := range f.Entries() {
		if len(dropped) == maxDropped {
			return append(dropped, f.Errorf(line, "the rest is not read, after the limit of %d bad lines", maxDropped))
		}
		if err := use(words); err != nil {
			dropped = append(dropped, &Error{File: f.Name, Line: line, Err: err})
		}
	}
	return dropped
}

// Errorf reports a fault on one line of the file.
func (f File) Errorf(line int, format string, args ...any) error {
	return &Error{File: f.Name, Line: line, Err: fmt.Errorf(format, args...)}
}

// An Error is a fault at a place in a file. Column is 0 where it is unknown.
type Error struct {
	File         string
	Line, Column int
	Err          error
}

func (e *Error) Error() string {
	if e.Column > 0 {
		return fmt.Sprintf("%s:%d:%d: %v", e.File, e.Line, e.Column, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Printable escapes what a terminal or a log reader would act on.
func Printable(s string) string {
	if isPrintableASCII(s) || !strings.ContainsFunc(s, func(r rune) bool { return r == unicode.ReplacementChar || !unicode.IsPrint(r) }) {
		return s
	}
	quoted := strconv.Quote(s)
	return quoted[1 : len(quoted)-1]
}

func isPrintableASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}
