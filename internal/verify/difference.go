package verify

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/parallel"
)

// A difference finds every entry that counts differently in two views.
type difference struct {
	before, after *view
	retargeted    []batch   // LIDs that have come, gone or moved
	moved         [][]batch // by switch: the entries that changed
	// inBefore and inAfter are the sets of LIDs in use.
	inBefore, inAfter []uint64
}

// A batch is a set of LIDs, from index*batchSize on.
type batch struct {
	index int
	lids  uint64
}

func newDifference(before, after *view, changed []fabric.NodeIndex) *difference {
	d := &difference{before: before, after: after, moved: make([][]batch, len(after.switches))}
	d.inBefore, d.inAfter = before.inUse(len(after.targets)), after.inUse(len(after.targets))
	retargeted := make([]uint64, len(d.inAfter))
	for _, i := range changed {
		for _, lid := range append(before.lidsOf(i), after.lidsOf(i)...) {
			if int(lid) >= len(before.targets) || before.targets[lid] != after.targets[lid] {
				retargeted[lid/batchSize] |= 1 << (lid % batchSize)
			}
		}
	}
	for index, lids := range retargeted {
		if lids != 0 {
			d.retargeted = append(d.retargeted, batch{index, lids})
		}
	}
	parallel.Jobs(len(after.switches), func() func(int) {
		return func(s int) { d.moved[s] = movedEntries(&before.switches[s], &after.switches[s], len(retargeted)) }
	})
	return d
}

// inUse returns the set of LIDs that a switch delivers, with room for n.
func (v *view) inUse(n int) []uint64 {
	set := make([]uint64, (n+batchSize-1)/batchSize)
	for lid, t := range v.targets {
		if t.sw != 0 {
			set[lid/batchSize] |= 1 << (lid % batchSize)
		}
	}
	return set
}

func movedEntries(before, after *switchView, batches int) (moved []batch) {
	was, now := before.table, after.table
	if len(was) == len(now) && (len(now) == 0 || &was[0] == &now[0]) {
		return nil
	}
	whole := min(len(was), len(now)) / batchSize
	for index := range batches {
		base, lids := index*batchSize, uint64(0)
		if index < whole {
			lids = differingBytes((*[batchSize]uint8)(was[base:]), (*[batchSize]uint8)(now[base:]))
		} else {
			for i := range batchSize {
				if lid := iba.LID(base + i); before.exit(lid) != after.exit(lid) {
					lids |= 1 << i
				}
			}
		}
		if lids != 0 {
			moved = append(moved, batch{index, lids})
		}
	}
	return moved
}

func differingBytes(a, b *[batchSize]uint8) (set uint64) {
	if *a == *b {
		return 0
	}
	for at := 0; at < batchSize; at += 8 {
		word := binary.LittleEndian.Uint64(a[at:]) ^ binary.LittleEndian.Uint64(b[at:])
		for ; word != 0; word &= word - 1 {
			set |= 1 << (at + bits.TrailingZeros64(word)/8)
		}
	}
	return set
}

// size is the number of entries that changed, or whose LID did.
func (d *difference) size() (entries int) {
	count := func(batches []batch) (n int) {
		for _, b := range batches {
			n += bits.OnesCount64(b.lids)
		}
		return n
	}
	for _, moved := range d.moved {
		entries += count(moved)
	}
	return entries + count(d.retargeted)*len(d.moved)
}

// recount brings a ledger from one view to the other, and returns the channels that may have gained a turn.
func (d *difference) recount(l *ledger) []int32 {
	touched := make([][]int32, len(d.moved))
	parallel.Jobs(len(d.moved), func() func(int) {
		stale := make([]uint64, len(d.inAfter))
		var lids []iba.LID
		return func(job int) {
			s, gained := int32(job), fabric.PortSet{}
			if !d.markStale(s, stale, &gained) {
				return
			}
			// Adding comes first, so that only a turn that is really new starts from zero.
			lids = appendLIDs(lids[:0], stale, d.inAfter)
			l.countEntries(d.after, s, lids, +1, &gained)
			lids = appendLIDs(lids[:0], stale, d.inBefore)
			l.countEntries(d.before, s, lids, -1, &gained)
			clear(stale)
			for port := range gained.All() {
				touched[s] = append(touched[s], d.after.switches[s].base+int32(port))
			}
		}
	})
	return slices.Concat(touched...)
}

// markStale marks the entries of s to count again, and reports whether there are
// any. They are those that changed, here or at a neighbour, and those that use a
// port whose far end changed. It marks such ports too.
func (d *difference) markStale(s int32, stale []uint64, recabled *fabric.PortSet) (found bool) {
	mark := func(batches []batch) {
		for _, b := range batches {
			stale[b.index] |= b.lids
			found = true
		}
	}
	mark(d.retargeted)
	mark(d.moved[s])
	sw := &d.after.switches[s]
	was, now := d.before.leadsTo[sw.base:][:sw.ports], d.after.leadsTo[sw.base:][:sw.ports]
	for port, neighbour := range now {
		mark(d.moved[neighbour])
		if was[port] != neighbour {
			recabled.Add(uint8(port))
		}
	}
	cameOrWent := d.before.present(s) != d.after.present(s)
	if !cameOrWent && slices.Equal(was, now) {
		return found
	}
	for lid := range d.after.targets {
		if cameOrWent || recabled.Has(sw.exit(iba.LID(lid))) {
			stale[lid/batchSize] |= 1 << (lid % batchSize)
		}
	}
	return true
}

// appendLIDs appends the LIDs that are in both sets.
func appendLIDs(lids []iba.LID, a, b []uint64) []iba.LID {
	for index, set := range a {
		for set &= b[index]; set != 0; set &= set - 1 {
			lids = append(lids, iba.LID(index*batchSize+bits.TrailingZeros64(set)))
		}
	}
	return lids
}
