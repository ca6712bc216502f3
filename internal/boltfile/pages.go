package boltfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"

	bolt "go.etcd.io/bbolt"
)

// The layout of bbolt's pages, in version 2 of its format.
const (
	headerSize, elementSize, bucketHeaderSize = 16, 16, 16
	leafPage, freelistPage                    = 0x02, 0x10
	bucketElement                             = 0x01
	freelistInMeta                            = headerSize + 32
)

var order = binary.NativeEndian

// A pageCheck finds damage on which bbolt does not panic, but uses up all memory or overwrites
// sound records. Tx.Check is no help: it follows a circle too, in a goroutine whose faults are fatal.
type pageCheck struct {
	file     *os.File
	pageSize uint64
	taken    []bool
	branches map[uint64]bool // those met so far, true while we are below them

	endless bool // a cursor might never return
	damaged bool
}

// viewChecked calls use even on a damaged file, for its sound records, unless reading is unsafe.
func viewChecked(file *os.File, tx *bolt.Tx, use func(*bolt.Tx) error) error {
	pageSize := uint64(tx.DB().Info().PageSize)
	c := pageCheck{file: file, pageSize: pageSize, taken: make([]bool, uint64(tx.Size())/pageSize), branches: map[uint64]bool{}}
	c.take(0, 2)
	c.tree(uint64(tx.Cursor().Bucket().Root()), true)
	c.freelist(order.Uint64(c.read(uint64(tx.ID()%2), freelistInMeta, 8)))
	if c.endless {
		return fmt.Errorf("%w: its pages lead round in a circle", ErrDamaged)
	}
	if err := use(tx); err != nil || !c.damaged {
		return err
	}
	return fmt.Errorf("%w: its pages do not fit together", ErrDamaged)
}

// read gives zeros for what the file lacks.
func (c *pageCheck) read(page, offset, size uint64) []byte {
	b := make([]byte, size)
	if _, err := c.file.ReadAt(b, int64(page*c.pageSize+offset)); err != nil {
		c.damaged = true
	}
	return b
}

// take notes that pages have a use, which must be their only one.
func (c *pageCheck) take(first, count uint64) {
	if pages := uint64(len(c.taken)); first >= pages || count > pages-first {
		c.damaged = true
		return
	}
	for page := first; page < first+count; page++ {
		c.damaged = c.damaged || c.taken[page]
		c.taken[page] = true
	}
}

// open takes a page and its overflow. bbolt panics on one that is not found.
func (c *pageCheck) open(page uint64) (kind uint16, count uint64, found bool) {
	header := c.read(page, 0, headerSize)
	kind, count = order.Uint16(header[8:]), uint64(order.Uint16(header[10:]))
	if order.Uint64(header) != page || kind == 0 {
		c.damaged = true
		return 0, 0, false
	}
	c.take(page, 1+uint64(order.Uint32(header[12:])))
	return kind, count, true
}

// tree goes where a cursor would, which takes all but a leaf for a branch with at least one child.
func (c *pageCheck) tree(page uint64, ofBuckets bool) {
	kind, count, found := c.open(page)
	below, met := c.branches[page]
	switch {
	case !found:
	case kind == leafPage && ofBuckets:
		for i := range count {
			c.bucket(page, headerSize+i*elementSize)
		}
	case kind == leafPage:
	case met:
		c.endless = c.endless || below
	default:
		c.branches[page] = true
		for i := uint64(0); i < max(count, 1) && !c.endless; i++ {
			c.tree(order.Uint64(c.read(page, headerSize+i*elementSize+8, 8)), ofBuckets)
		}
		c.branches[page] = false
	}
}

// bucket follows an element of the top level. We have no buckets within buckets.
func (c *pageCheck) bucket(page, offset uint64) {
	element := c.read(page, offset, elementSize)
	if order.Uint32(element)&bucketElement == 0 {
		c.damaged = true
		return
	}
	value := offset + uint64(order.Uint32(element[4:])) + uint64(order.Uint32(element[8:]))
	if root := order.Uint64(c.read(page, value, 8)); root != 0 {
		c.tree(root, false)
	} else if order.Uint16(c.read(page, value+bucketHeaderSize+8, 2)) != leafPage {
		c.endless = true // the page of an inline bucket can have no child but itself
	}
}

func (c *pageCheck) freelist(page uint64) {
	const notStored, countIsFirstEntry = math.MaxUint64, math.MaxUint16
	if page == notStored {
		return
	}
	kind, count, _ := c.open(page)
	offset := uint64(headerSize)
	if count == countIsFirstEntry {
		count, offset = order.Uint64(c.read(page, offset, 8)), offset+8
	}
	if kind != freelistPage || count > uint64(len(c.taken)) {
		c.damaged = true
		return
	}
	for list := c.read(page, offset, 8*count); len(list) > 0; list = list[8:] {
		c.take(order.Uint64(list), 1)
	}
}
