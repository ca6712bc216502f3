package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// maxLine is the longest line of a streamed file, in bytes.
const maxLine = 64 << 10

// Stream is Read for a file that may be too large to hold. The File that parse
// gets has no Text, and its lines can be gone through once.
func Stream(path string, limit int64, parse func(File) error) error {
	in, _, err := open(path, limit)
	if err != nil {
		return err
	}
	defer in.Close()
	bounded := &io.LimitedReader{R: in, N: limit + 1}
	lines := bufio.NewScanner(UTF8(bounded))
	lines.Buffer(make([]byte, maxLine), maxLine)
	lines.Split(splitLines)
	err = parse(File{Name: path, stream: lines})
	switch {
	case bounded.N == 0:
		return tooLarge(path, limit)
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return fmt.Errorf("%s: a line is longer than the limit of %d KiB", path, maxLine>>10)
	case lines.Err() != nil:
		return fmt.Errorf("%s: %w", path, lines.Err())
	}
	return err
}

// splitLines ends a line at "\n", "\r\n" or "\r", as Read does.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0 || data[end] == '\r' && end == len(data)-1 && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

// rawLines yields the lines of either kind of File.
func (f File) rawLines(yield func(string) bool) {
	if f.stream == nil {
		strings.Lines(f.Text)(yield)
		return
	}
	for f.stream.Scan() && yield(plain(f.stream.Text())) {
	}
}
