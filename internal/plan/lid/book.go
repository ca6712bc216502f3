package lid

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A Range is the LIDs of one port, both ends included.
type Range struct{ First, Last iba.LID }

func rangeOf(base iba.LID, lmc uint8) Range { return Range{base, base + 1<<lmc - 1} }

func (r Range) lids() iter.Seq[int] {
	return func(yield func(int) bool) {
		for lid := int(r.First); lid <= int(r.Last) && yield(lid); lid++ {
		}
	}
}

// A Book reserves LIDs for ports, present or not. No two reservations overlap.
// The zero Book is empty and ready to use.
type Book struct {
	ranges  map[iba.GUID]Range
	owners  []iba.GUID // by LID
	version uint64
}

// All yields the reservations in the order of their GUIDs.
func (b *Book) All() iter.Seq2[iba.GUID, Range] {
	return func(yield func(iba.GUID, Range) bool) {
		for _, guid := range slices.Sorted(maps.Keys(b.ranges)) {
			if !yield(guid, b.ranges[guid]) {
				return
			}
		}
	}
}

// Find returns a port's reservation. The book may be nil.
func (b *Book) Find(guid iba.GUID) (r Range, found bool) {
	if b != nil {
		r, found = b.ranges[guid]
	}
	return r, found
}

// Version changes whenever the reservations do.
func (b *Book) Version() uint64 { return b.version }

// Clone returns an independent copy.
func (b *Book) Clone() *Book { return &Book{maps.Clone(b.ranges), slices.Clone(b.owners), b.version} }

// Reserve gives a port a range of unicast LIDs, cancelling its old reservation
// and any that overlap.
func (b *Book) Reserve(guid iba.GUID, r Range) {
	if b.ranges[guid] == r {
		return
	}
	if b.ranges == nil {
		b.ranges = map[iba.GUID]Range{}
	}
	b.Cancel(guid)
	for len(b.owners) <= int(r.Last) {
		b.owners = append(b.owners, 0)
	}
	for lid := range r.lids() {
		b.Cancel(b.owners[lid])
		b.owners[lid] = guid
	}
	b.ranges[guid] = r
	b.version++
}

// Cancel drops a port's reservation, if it has one.
func (b *Book) Cancel(guid iba.GUID) {
	if r, ok := b.ranges[guid]; ok {
		clear(b.owners[r.First : r.Last+1])
		delete(b.ranges, guid)
		b.version++
	}
}

// rival returns a port other than guid that has reserved part of r, or 0.
func (b *Book) rival(guid iba.GUID, r Range) iba.GUID {
	for lid := range r.lids() {
		if lid < len(b.owners) && b.owners[lid] != 0 && b.owners[lid] != guid {
			return b.owners[lid]
		}
	}
	return 0
}

// Format writes the book as OpenSM's guid2lid file.
func (b *Book) Format() []byte {
	var text []byte
	for guid, r := range b.All() {
		text = fmt.Appendf(text, "0x%016x 0x%04x 0x%04x\n\n", uint64(guid), uint16(r.First), uint16(r.Last))
	}
	return text
}

// Parse reads a guid2lid file. The file is a cache, so a bad entry costs only
// itself: each is dropped, and returned with its line and the reason.
func Parse(file textfile.File, lmc uint8) (book *Book, dropped []error) {
	book = new(Book)
	return book, file.Salvage(func(words []string) error {
		guid, r, err := parseEntry(words, lmc)
		if err != nil {
			return err
		}
		if _, repeated := book.ranges[guid]; repeated {
			return fmt.Errorf("%v has an earlier entry", guid)
		}
		if rival := book.rival(guid, r); rival != 0 {
			return fmt.Errorf("LIDs %d to %d overlap those of %v", r.First, r.Last, rival)
		}
		book.Reserve(guid, r)
		return nil
	})
}

func parseEntry(words []string, lmc uint8) (iba.GUID, Range, error) {
	var numbers [3]uint64
	if len(words) != len(numbers) {
		return 0, Range{}, fmt.Errorf("want a port GUID and two LIDs, found %d words", len(words))
	}
	for i, word := range words {
		var err error
		numbers[i], err = strconv.ParseUint(word, 0, 64)
		if err != nil {
			return 0, Range{}, fmt.Errorf("%.40q is not a number", word)
		}
	}
	var err error
	switch guid, first, last := numbers[0], numbers[1], numbers[2]; {
	case guid == 0 || first == 0:
		err = fmt.Errorf("a GUID or LID of zero")
	case first > last:
		err = fmt.Errorf("LIDs %d to %d are reversed", first, last)
	case last > uint64(iba.MaxUnicastLID) || last-first >= 1<<MaxLMC:
		err = fmt.Errorf("LIDs %d to %d are out of range", first, last)
	case first != last && first%(1<<lmc) != 0: // a single LID may be a switch's
		err = fmt.Errorf("LID %d is not aligned for LMC %d", first, lmc)
	}
	return iba.GUID(numbers[0]), Range{iba.LID(numbers[1]), iba.LID(numbers[2])}, err
}
