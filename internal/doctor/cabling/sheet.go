package cabling

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/heddle-fabric/heddle/internal/textfile"
)

const (
	maxCables = 1 << 19
	// maxTitleRows may stand above the header.
	maxTitleRows   = 100
	expectedHeader = `name them "From", "From port", "To" and "To port"`
)

var (
	portNumber = textfile.Pattern(`^(?i)(?:p|port|ib|ib ?1/|1/)? ?0*(\d{1,3})(?:[.,]0+)?$`)
	// An adapter's name may stand for its port, as in "mlx5_1" or "HCA-2/1".
	adapterPort = textfile.Pattern(`^(?i)([a-z]+\d*_\d+|HCA-\d+)(?:[/: ]p?(\d))?$`)
)

func isPortNumber(cell string) bool { return portNumber().MatchString(cell) }

func isPort(cell string) bool { return isPortNumber(cell) || adapterPort().MatchString(cell) }

// A sheet is a CSV file that is being read.
type sheet struct {
	file   textfile.File
	rows   *csv.Reader
	text   string   // of the last row, as the file has it
	header []string // it may come again on each printed page
	plan   Plan
	listed map[End]listing // by an end in lower case
}

type listing struct {
	line int
	far  End
}

// parseSheet reads a row for each cable. Spreadsheets separate cells as their locale has it,
// so the separator is the one with which the header, or a first cable, can be read.
func parseSheet(file textfile.File) (Plan, error) {
	for _, headed := range []bool{true, false} {
		var failure error
		for _, separator := range ",;\t" {
			plan, err := newSheet(file, separator).parse(headed)
			if plan != nil {
				return plan, nil
			}
			failure = cmp.Or(failure, err)
		}
		if failure != nil {
			return nil, failure
		}
	}
	return nil, fmt.Errorf("%s: is neither a topology file nor a list of cables, which has a column for each end's node and port: %s", file.Name, expectedHeader)
}

// parse returns neither a plan nor an error if it finds no start.
func (s *sheet) parse(headed bool) (Plan, error) {
	for range maxTitleRows {
		row, line, err := s.next()
		if err != nil {
			break
		}
		c, found := plainColumns(row)
		if headed {
			c, found, err = headerColumns(row)
			s.header = row
		}
		if err != nil {
			return nil, s.file.Errorf(line, "%w", err)
		} else if found {
			return s.read(c, row, line)
		}
	}
	return nil, nil
}

func newSheet(file textfile.File, separator rune) *sheet {
	rows := csv.NewReader(strings.NewReader(file.Text))
	rows.Comma, rows.FieldsPerRecord, rows.LazyQuotes, rows.TrimLeadingSpace = separator, -1, true, separator != '\t'
	return &sheet{file: file, rows: rows, listed: map[End]listing{}}
}

func (s *sheet) next() (row []string, line int, err error) {
	start := s.rows.InputOffset()
	row, err = s.rows.Read()
	if err != nil {
		return nil, 0, err
	}
	s.text = s.file.Text[start:s.rows.InputOffset()]
	for i := range row {
		row[i] = strings.Join(strings.FieldsFunc(row[i], func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	}
	line, _ = s.rows.FieldPos(0)
	return row, line, nil
}

// ranOn reports whether the last row has swallowed later ones, as LazyQuotes lets a stray quote do.
func (s *sheet) ranOn() bool {
	if !strings.Contains(strings.TrimSpace(s.text), "\n") {
		return false
	}
	strict := csv.NewReader(strings.NewReader(s.text))
	strict.Comma, strict.TrimLeadingSpace = s.rows.Comma, s.rows.TrimLeadingSpace
	_, err := strict.Read()
	return errors.Is(err, csv.ErrQuote)
}

// read goes on from a row that has been read already.
func (s *sheet) read(c columns, row []string, line int) (Plan, error) {
	for {
		if err := s.add(c, row, line); err != nil {
			return nil, s.file.Errorf(line, "%w", err)
		}
		var err error
		row, line, err = s.next()
		switch {
		case errors.Is(err, io.EOF) && len(s.plan) == 0:
			return nil, fmt.Errorf("%s: lists no cables", s.file.Name)
		case errors.Is(err, io.EOF):
			return s.plan, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", s.file.Name, err)
		}
	}
}

func (s *sheet) add(c columns, row []string, line int) error {
	if s.ranOn() {
		return errors.New("a quote is not closed at the end of its cell")
	} else if slices.Equal(row, s.header) {
		return nil
	}
	cable, err := c.cable(row)
	if err != nil || cable == (Cable{}) {
		return err
	} else if len(s.plan) == maxCables {
		return fmt.Errorf("past the limit of %d cables", maxCables)
	}
	a, b := cable[0].folded(), cable[1].folded()
	if a == b {
		return fmt.Errorf("%v is cabled to itself", cable[0])
	} else if s.listed[a].far == b {
		return nil // listed from both ends
	}
	for _, end := range cable {
		if other, taken := s.listed[end.folded()]; taken {
			return fmt.Errorf("%v already has the cable of line %d", end, other.line)
		}
	}
	s.listed[a], s.listed[b], s.plan = listing{line, b}, listing{line, a}, append(s.plan, cable)
	return nil
}

func (e End) folded() End { return End{Node: strings.ToLower(e.Node), Port: e.Port} }

// cable reads a row. It is the zero Cable for a spare port, a note and an empty row, which name at most one node.
func (c columns) cable(row []string) (cable Cable, err error) {
	from, fromPort := c[0].cells(row)
	to, toPort := c[1].cells(row)
	if (from == "") != (to == "") && isPort(fromPort) && isPort(toPort) {
		return cable, errors.New("a port has no node: write it in every row, and merge no cells")
	} else if from == "" || to == "" {
		return cable, nil
	}
	a, errA := endOf(from, fromPort)
	b, errB := endOf(to, toPort)
	return Cable{a, b}, cmp.Or(errA, errB)
}

func endOf(node, port string) (End, error) {
	number := "0"
	if parts := portNumber().FindStringSubmatch(port); parts != nil {
		number = parts[1]
	} else if parts := adapterPort().FindStringSubmatch(port); parts != nil {
		node, number = node+" "+parts[1], max(parts[2], "1")
	} else if port == "" {
		return End{}, fmt.Errorf("%.64q has no port", node)
	}
	num, _ := strconv.Atoi(number) // the patterns admit only digits
	if num < 1 || num > 254 {
		return End{}, fmt.Errorf("%.40q is no port of %.64q: write its number as heddle ports shows it, or an adapter's name such as mlx5_0", port, node)
	}
	return End{Node: node, Port: uint8(num)}, nil
}
