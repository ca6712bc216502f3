package qos

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A piece is a part of a line, which knows where it is.
type piece struct {
	text         string
	file         string
	line, column int
}

func (p piece) errorf(format string, args ...any) error {
	return &textfile.Error{File: p.file, Line: p.line, Column: p.column, Err: fmt.Errorf(format, args...)}
}

// String quotes the piece for a message.
func (p piece) String() string { return fmt.Sprintf("%.40q", p.text) }

// keyword is the piece as keywords and names are compared.
func (p piece) keyword() string { return strings.ToLower(p.text) }

// slice returns p.text[from:to] without the blanks around it.
func (p piece) slice(from, to int) piece {
	text := strings.TrimLeft(p.text[from:to], " \t")
	p.column += to - len(text)
	p.text = strings.TrimRight(text, " \t")
	return p
}

// cut splits p around the first of the bytes in separators that is not within quotes.
func (p piece) cut(separators string) (before, after piece, found bool) {
	quoted := false
	for i := range len(p.text) {
		if c := p.text[i]; c == '"' {
			quoted = !quoted
		} else if !quoted && strings.IndexByte(separators, c) >= 0 {
			return p.slice(0, i), p.slice(i+1, len(p.text)), true
		}
	}
	return p.slice(0, len(p.text)), p.slice(len(p.text), len(p.text)), false
}

// list splits p at its commas.
func (p piece) list() (items []piece) {
	for more := true; more; {
		var item piece
		item, p, more = p.cut(",")
		items = append(items, item)
	}
	return items
}

func (p piece) unquoted() piece {
	p.text = strings.ReplaceAll(p.text, `"`, "")
	return p
}

func (p piece) number(low, high uint64) (uint64, error) {
	n, err := textfile.Number(p.text, low, high)
	if err != nil {
		return 0, p.errorf("%w", err)
	}
	return n, nil
}

// spans reads a list of numbers and ranges, none above high, onto into.
func (p piece) spans(into *ranges, high uint64) error {
	for _, item := range p.list() {
		first, last, isRange := item.cut("-")
		if !isRange {
			last = first
		}
		a, err := first.number(0, high)
		if err != nil {
			return err
		}
		b, err := last.number(0, high)
		if err != nil {
			return err
		}
		*into = append(*into, span{min(a, b), max(a, b)})
	}
	return nil
}

// keys is spans for P_Keys, whose membership bit does not count.
func (p piece) keys(into *ranges) error {
	var raw ranges
	if err := p.spans(&raw, 0xffff); err != nil {
		return err
	}
	for _, s := range raw {
		if s.low < 0x8000 && s.high >= 0x8000 {
			*into = append(*into, span{s.low, 0x7fff})
			s.low = 0x8000
		}
		*into = append(*into, span{s.low & 0x7fff, s.high & 0x7fff})
	}
	return nil
}

// A block is what lies between a keyword and its "end-" line.
type block struct {
	piece  // the keyword
	fields []field
	blocks []*block
}

// A field is a line of the form "name: value".
type field struct{ name, value piece }

// parentOf says which block each may be in. The empty name is the file.
func parentOf(keyword string) (string, bool) {
	switch keyword {
	case "port-groups", "qos-setup", "qos-levels", "qos-match-rules", "qos-ulps":
		return "", true
	case "port-group", "qos-level", "qos-match-rule":
		return keyword + "s", true
	case "vlarb-tables", "sl2vl-tables":
		return "qos-setup", true
	case "vlarb-scope", "sl2vl-scope":
		return strings.TrimSuffix(keyword, "scope") + "tables", true
	}
	return "", false
}

// outline reads the blocks and fields of a file, without looking at their meaning.
func outline(file textfile.File) (*block, error) {
	open := []*block{{piece: piece{file: file.Name, line: 1, column: 1}}}
	number := 0
	for text := range strings.Lines(file.WithoutTitle()) {
		number++
		line, _, _ := piece{strings.TrimSuffix(text, "\n"), file.Name, number, 1}.cut("#")
		if line.text == "" {
			continue
		}
		current := open[len(open)-1]
		name, value, isField := line.cut(":")
		parent, isBlock := parentOf(line.keyword())
		switch {
		case isField && len(open) > 1:
			current.fields = append(current.fields, field{name, value})
		case isBlock && parent == current.keyword():
			inner := &block{piece: line}
			current.blocks, open = append(current.blocks, inner), append(open, inner)
		case len(open) == 1:
			return nil, line.errorf("expected port-groups, qos-setup, qos-levels, qos-match-rules or qos-ulps, found %v", line)
		case line.keyword() == "end-"+current.keyword():
			open = open[:len(open)-1]
		default:
			return nil, line.errorf("%v cannot be in the %s of line %d, which ends with end-%[2]s", line, current.keyword(), current.line)
		}
	}
	if last := open[len(open)-1]; len(open) > 1 {
		return nil, last.errorf("%s has no end-%[1]s: the file may be cut off", last.keyword())
	}
	return open[0], nil
}

// readers say what to do with the value of each field that a block may have.
type readers map[string]func(value piece) error

// read hands each field to its reader. Those named in once may not be repeated.
func (b *block) read(known readers, once ...string) error {
	seen := map[string]bool{}
	for _, f := range b.fields {
		name := f.name.keyword()
		reader := known[name]
		switch {
		case len(known) == 0:
			return f.name.errorf("%v cannot be directly in %s", f.name, b.keyword())
		case reader == nil:
			return f.name.errorf("unknown field %v in %s: expected one of %s", f.name, b.keyword(), strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		case seen[name] && slices.Contains(once, name):
			return f.name.errorf("%s has a second %s", b.keyword(), name)
		case f.value.text == "" && name != "use":
			return f.value.errorf("%s has no value", name)
		}
		seen[name] = true
		if err := reader(f.value); err != nil {
			return err
		}
	}
	return nil
}
