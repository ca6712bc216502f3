// Package order takes switches from the forwarding tables that they hold to
// those that are wanted, block by block. It does no I/O.
//
// Each write carries its prerequisites. An entry changes only after those on its
// new path, and once that path's links are Active, so no write makes a forwarding
// loop. If the routes have a Depth, an entry also turns upward only after the
// switches above have stopped sending to it, so where the old tables obey the same
// order no write makes a credit loop either. A block whose entries cannot all
// change at once is written more than once.
package order

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/parallel"
)

const blockSize = iba.LFTBlockSize

// Ports are the entries of one block.
type Ports = [blockSize]uint8

// A Block is one write to a switch's forwarding table.
type Block struct {
	Switch fabric.NodeIndex
	Index  int
	Ports  Ports
}

// A Class says how soon a write is needed.
type Class uint8

// The classes.
const (
	Traffic   Class = iota // it mends a route between hosts
	Spare                  // it is part of a repair, but no host's traffic waits for it
	Leisurely              // it only evens out the load
	classes
)

// A Transition knows what each switch is confirmed to hold, and what it has yet
// to take. The zero value knows nothing. It is for one goroutine.
type Transition struct {
	target  *fabric.Routes
	tables  []table  // by node
	columns []column // by block index
	review  []int    // the columns that are stale or dirty
	stalled map[fabric.NodeIndex]bool
	woken   []fabric.NodeIndex // have writes that Wake has yet to announce
	changes int
}

// A table is what a switch holds: its row, except in the blocks that are unknown or have a change.
type table struct {
	row     []uint8
	aimed   bool // row is the target's, and shared
	known   [int(iba.MaxUnicastLID)/blockSize/64 + 1]uint64
	changes map[int]*change
	queues  [classes][]*change
}

func (tb *table) knows(index int) bool { return tb.known[index/64]>>(index%64)&1 != 0 }

func (tb *table) block(index int) *Ports { return (*Ports)(tb.row[index*blockSize:]) }

// A column is one block index on all switches. Prerequisites never leave it.
type column struct {
	changes      []*change // some may be done
	out          int       // that are released or being sent
	urgent       bool
	blocked      bool // some entry waits for a link or an unknown block
	stale, dirty bool // its prerequisites have to be worked out again; it may be stuck
}

// A change is one switch's block on its way to the target. Sets of entries are bit masks.
type change struct {
	sw    fabric.NodeIndex
	index int
	state state
	held  Ports
	sent  *Ports // unless nil, the block may hold this instead

	pending uint64 // not confirmed to be as the target has them
	unsure  uint64 // sent, and not confirmed
	blocked uint64 // their new paths are not yet fit for use
	cut     uint64 // to drop their packets first; see Untangle
	urgent  uint64 // they mend a route, or one that does waits for them
	counted uint64 // in traffic
	traffic int
	waits   []wait
	waiters []*change
}

type state uint8

const (
	waiting state = iota
	released
	sending
	done
)

func (t *Transition) table(sw fabric.NodeIndex) *table {
	t.tables = append(t.tables, make([]table, max(int(sw)+1-len(t.tables), 0))...)
	return &t.tables[sw]
}

// differing compares eight entries at a time.
func differing(a, b *Ports) (entries uint64) {
	const low7, gather = 0x7f7f7f7f7f7f7f7f, 0x0102040810204080
	for at := 0; at < blockSize; at += 8 {
		x := binary.LittleEndian.Uint64(a[at:]) ^ binary.LittleEndian.Uint64(b[at:])
		tops := (x&low7 + low7 | x) &^ low7 // the top bit of each byte that is not 0
		entries |= tops >> 7 * gather >> 56 << at
	}
	return entries
}

// Aim makes routes the target. The writes that this adds are Leisurely unless it is urgent.
func (t *Transition) Aim(f *fabric.Fabric, routes *fabric.Routes, urgent bool) {
	t.target = routes
	width := int(routes.Top)/blockSize + 1
	t.columns = append(t.columns, make([]column, max(width-len(t.columns), 0))...)
	for _, row := range t.compare(f, routes) {
		tb := t.table(row.sw)
		was := tb.row
		tb.row, tb.aimed = routes.LFT[row.sw], true
		for index := len(tb.row) / blockSize; index*blockSize < len(was); index++ {
			t.forgetBlock(tb, index)
		}
		for _, b := range row.blocks {
			if b.isNew {
				t.enlist(b.change)
			} else {
				b.change.counted &^= b.moved
				t.revise(b.change)
			}
			if urgent {
				t.hasten(b.change, b.moved)
			}
		}
	}
	for index := range t.columns {
		if len(t.columns[index].changes) > 0 {
			t.touch(index, true)
		}
	}
}

// A newRow is a switch that is given another row, and the known blocks in which that differs.
type newRow struct {
	sw     fabric.NodeIndex
	blocks []newBlock
}

type newBlock struct {
	change *change
	moved  uint64
	isNew  bool // the change is in its table, but not yet in its column
}

// compare does all of Aim that touches only one switch, on every core.
func (t *Transition) compare(f *fabric.Fabric, routes *fabric.Routes) (rows []newRow) {
	for node, now := range routes.LFT {
		sw := fabric.NodeIndex(node)
		if now == nil || !f.Has(fabric.PortRef{Node: sw}) || !f.Nodes[sw].IsSwitch() {
			continue
		}
		if tb := t.table(sw); !tb.aimed || len(tb.row) != len(now) || &tb.row[0] != &now[0] {
			rows = append(rows, newRow{sw: sw})
		}
	}
	parallel.Jobs(len(rows), func() func(int) {
		var blocks []newBlock
		return func(i int) {
			sw := rows[i].sw
			tb, now := &t.tables[sw], routes.LFT[sw]
			blocks = blocks[:0]
			for index := range min(len(tb.row), len(now)) / blockSize {
				old, wanted := tb.block(index), (*Ports)(now[index*blockSize:])
				if !tb.knows(index) || *old == *wanted {
					continue
				}
				b := newBlock{change: tb.changes[index], moved: differing(old, wanted)}
				if b.change == nil {
					b.change, b.isNew = tb.add(sw, index, old), true
					b.change.pending = b.moved
				}
				blocks = append(blocks, b)
			}
			rows[i].blocks = slices.Clone(blocks)
		}
	})
	return rows
}

func (t *Transition) add(sw fabric.NodeIndex, index int, held *Ports) *change {
	c := t.tables[sw].add(sw, index, held)
	t.enlist(c)
	return c
}

func (tb *table) add(sw fabric.NodeIndex, index int, held *Ports) *change {
	if tb.changes == nil {
		tb.changes = map[int]*change{}
	}
	c := &change{sw: sw, index: index, held: *held}
	tb.changes[index] = c
	return c
}

func (t *Transition) enlist(c *change) {
	t.columns[c.index].changes = append(t.columns[c.index].changes, c)
	t.changes++
}

func (t *Transition) hasten(c *change, entries uint64) {
	c.urgent, t.columns[c.index].urgent = c.urgent|entries, true
}

// revise works out what is left of a change, and ends it if that is nothing.
func (t *Transition) revise(c *change) {
	c.pending = differing(&c.held, t.tables[c.sw].block(c.index)) | c.unsure | c.cut
	if c.pending == 0 && c.state != sending {
		t.end(c)
	}
}

func (t *Transition) end(c *change) {
	t.setState(c, done)
	tb := &t.tables[c.sw]
	delete(tb.changes, c.index)
	if len(tb.changes) == 0 {
		tb.changes, tb.queues = nil, [classes][]*change{}
	}
	c.pending = 0
	t.changes--
}

func (t *Transition) setState(c *change, to state) {
	isOut := func(s state) bool { return s == released || s == sending }
	switch col := &t.columns[c.index]; {
	case isOut(to) && !isOut(c.state):
		col.out++
	case isOut(c.state) && !isOut(to):
		col.out--
	}
	c.state = to
	t.touch(c.index, false)
}

func (t *Transition) touch(index int, stale bool) {
	col := &t.columns[index]
	if !col.dirty {
		t.review = append(t.review, index)
	}
	col.dirty, col.stale = true, col.stale || stale
}

func (t *Transition) forgetBlock(tb *table, index int) {
	tb.known[index/64] &^= 1 << (index % 64)
	if c := tb.changes[index]; c != nil {
		t.end(c)
	}
}

// Forget makes a switch's whole table unknown. Answers to its earlier writes must not be passed on.
func (t *Transition) Forget(sw fabric.NodeIndex, gone bool) {
	tb := t.table(sw)
	for index := range t.columns {
		t.forgetBlock(tb, index)
		if len(t.columns[index].changes) > 0 {
			t.touch(index, true)
		}
	}
	clear(tb.known[:])
	if gone || !tb.aimed {
		*tb = table{}
		delete(t.stalled, sw)
	}
}

// Hold records a whole table that is never edited, for a switch that has no target yet.
func (t *Transition) Hold(sw fabric.NodeIndex, row []uint8) {
	tb := t.table(sw)
	*tb = table{row: slices.Clip(row)}
	for index := range len(row) / blockSize {
		tb.known[index/64] |= 1 << (index % 64)
	}
}

// Confirm records what a block holds, from an answer to a Get or a Set.
func (t *Transition) Confirm(sw fabric.NodeIndex, index int, ports *Ports) {
	tb := t.table(sw)
	if !tb.aimed {
		tb.row = append(tb.row, bytes.Repeat([]byte{fabric.NoRoute}, max((index+1)*blockSize-len(tb.row), 0))...)
		if *tb.block(index) != *ports && tb.knows(index) {
			tb.row = slices.Clone(tb.row)
		}
		if *tb.block(index) != *ports {
			*tb.block(index) = *ports
		}
	}
	if index*blockSize >= len(tb.row) {
		return
	}
	isNew, c := !tb.knows(index), tb.changes[index]
	tb.known[index/64] |= 1 << (index % 64)
	switch {
	case !tb.aimed:
	case c != nil:
		t.advance(c, ports)
	case *ports != *tb.block(index):
		c = t.add(sw, index, ports)
		t.revise(c)
		t.hasten(c, c.pending)
		t.touch(index, true)
	case isNew && t.columns[index].blocked:
		t.touch(index, true)
	}
}

func (t *Transition) advance(c *change, ports *Ports) {
	before, expected := c.pending, c.ready()
	surprise := c.cut != 0 || c.sent == nil || *c.sent != *ports
	for cut := c.cut; cut != 0; cut &= cut - 1 {
		if e := bits.TrailingZeros64(cut); ports[e] == fabric.NoRoute {
			c.cut &^= 1 << e
		}
	}
	c.held, c.sent, c.unsure = *ports, nil, 0
	t.setState(c, waiting)
	t.revise(c)
	// An entry that was sent for an earlier target may be final before those that it would have waited for.
	if surprise || before&^c.pending&^expected != 0 {
		t.touch(c.index, true)
		return
	}
	t.offer(c)
	for _, waiter := range c.waiters {
		t.offer(waiter)
	}
}

// Fail notes that a write has ended without saying what the block holds. It will be offered again.
func (t *Transition) Fail(sw fabric.NodeIndex, index int) {
	if c := t.table(sw).changes[index]; c != nil && c.state == sending {
		t.release(c)
	}
}

// SetStalled says whether a switch is slow to take its writes, or refuses them.
// Entries that do not depend on it then go ahead without the rest of their blocks.
func (t *Transition) SetStalled(sw fabric.NodeIndex, stalled bool) {
	if t.stalled == nil {
		t.stalled = map[fabric.NodeIndex]bool{}
	}
	if !stalled {
		delete(t.stalled, sw)
		return
	}
	t.stalled[sw] = true
	for index := range t.columns {
		if t.table(sw).changes[index] != nil {
			t.touch(index, false)
		}
	}
}

// LinksChanged says that a link between switches has become Active or has gone. A repair
// goes on over a link that has gone until the next Aim: its routes are broken either way.
func (t *Transition) LinksChanged(gone bool) {
	for index := range t.columns {
		if col := &t.columns[index]; col.blocked || gone && !col.urgent && len(col.changes) > 0 {
			t.touch(index, true)
		}
	}
}

// Next returns a write of that class that a switch may take now. Confirm or Fail must follow.
func (t *Transition) Next(sw fabric.NodeIndex, class Class) (b Block, ok bool) {
	tb := t.table(sw)
	for queue := &tb.queues[class]; len(*queue) > 0; {
		c := (*queue)[0]
		*queue = (*queue)[1:]
		if c.state != released {
			continue
		}
		ready := c.ready()
		if t.columns[c.index].stale || ready == 0 && c.unsure == 0 {
			t.setState(c, waiting)
			continue
		}
		b = Block{sw, c.index, c.held}
		if c.sent != nil {
			b.Ports = *c.sent // what was safe to send once stays so
		}
		for entries := ready; entries != 0; entries &= entries - 1 {
			e := bits.TrailingZeros64(entries)
			b.Ports[e] = tb.block(c.index)[e]
			if c.cut>>e&1 != 0 {
				b.Ports[e] = fabric.NoRoute
			}
		}
		c.sent, c.unsure = new(b.Ports), c.unsure|differing(&c.held, &b.Ports)
		t.setState(c, sending)
		return b, true
	}
	return Block{}, false
}
