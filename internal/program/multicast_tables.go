package program

import (
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/mcast"
)

// mftTables are the blocks that are confirmed, and those that are planned. A block is replaced, never edited.
type mftTables struct {
	confirmed, planned fabric.Multicast
	version            int
	private            map[fabric.NodeIndex]bool // the confirmed rows that no copy shares
}

func (t *mftTables) grow(sw fabric.NodeIndex) {
	more := max(int(sw)+1-len(t.confirmed), 0)
	t.confirmed, t.planned = append(t.confirmed, make(fabric.Multicast, more)...), append(t.planned, make(fabric.Multicast, more)...)
}

func (t *mftTables) reset(sw fabric.NodeIndex, held fabric.MFT) {
	t.grow(sw)
	t.confirmed[sw] = held
	t.version++
	delete(t.private, sw)
}

func (t *mftTables) share() fabric.Multicast {
	clear(t.private)
	return slices.Clone(t.confirmed)
}

// held is nil for a block that is unknown.
func (t *mftTables) held(b mcast.Block) *mftBlock { return t.confirmed[b.Switch].At(b.Index) }

func (t *mftTables) confirm(b mcast.Block, table *mftBlock) {
	row := t.confirmed[b.Switch]
	if !t.private[b.Switch] {
		row, t.private[b.Switch] = append(make(fabric.MFT, 0, max(len(row), len(t.planned[b.Switch]))), row...), true
	}
	if table != nil && *table == *noExits {
		table = noExits
	}
	t.confirmed[b.Switch] = put(row, b.Index, table)
	t.version++
}

func put(row fabric.MFT, index int, table *mftBlock) fabric.MFT {
	if index >= cap(row) {
		row = slices.Grow(row, 2*index+1-len(row))
	}
	row = row[:max(len(row), index+1)]
	row[index] = table
	return row
}

func (t *mftTables) want(c mcast.Change) {
	t.grow(c.Switch)
	t.planned[c.Switch] = put(t.planned[c.Switch], c.Index, c.Table)
}

func (t *mftTables) wanted(b mcast.Block) *mftBlock {
	if table := t.planned[b.Switch].At(b.Index); table != nil {
		return table
	}
	return noExits
}

// extent is how many blocks of MLIDs, from the first, a switch has had entries in.
func (t *mftTables) extent(sw fabric.NodeIndex, positions int) int {
	return (len(t.planned[sw]) + positions - 1) / positions
}

// surplus returns the exits that a block may have in effect, and should not.
func (t *mftTables) surplus(f *fabric.Fabric, b mcast.Block, c *mftChange, wanted *mftBlock) (extra mftBlock) {
	n, held := f.Nodes[b.Switch], t.held(b)
	if b.Index/n.Positions() >= blocksTo(n.MulticastTop()) {
		return extra
	}
	for e := range extra.Masks {
		may := uint16(0xffff)
		if held != nil {
			may = held.Masks[e]
		}
		if c.sent != nil {
			may |= c.sent.Masks[e]
		}
		extra.Masks[e] = may &^ wanted.Masks[e]
	}
	return extra
}
