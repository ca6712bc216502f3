package order

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Held answers questions about what the switches are confirmed to hold.
type Held struct {
	t *Transition
	f *fabric.Fabric
}

// Held returns the view of the tables in a fabric.
func (t *Transition) Held(f *fabric.Fabric) Held { return Held{t, f} }

// Knows reports whether a block's content has been confirmed.
func (h Held) Knows(sw fabric.NodeIndex, index int) bool { return h.t.table(sw).knows(index) }

// Wanted returns a switch's row in the target, or nil.
func (h Held) Wanted(sw fabric.NodeIndex) []uint8 {
	if tb := h.t.table(sw); tb.aimed {
		return tb.row
	}
	return nil
}

// Pending reports whether a switch has blocks that differ from the target.
func (h Held) Pending(sw fabric.NodeIndex) bool { return len(h.t.table(sw).changes) > 0 }

// InTheWay reports whether another switch's entry for a LID waits for this switch's.
func (h Held) InTheWay(sw fabric.NodeIndex, lid iba.LID) bool {
	c, entry := h.t.table(sw).changes[int(lid)/blockSize], uint64(1)<<(lid%blockSize)
	return c != nil && slices.ContainsFunc(c.waiters, func(waiter *change) bool {
		return slices.ContainsFunc(waiter.waits, func(w wait) bool { return w.on == c && w.entries&waiter.pending&entry != 0 })
	})
}

// Settled returns a block that is known and that no write is under way for, or nil.
func (h Held) Settled(sw fabric.NodeIndex, index int) *Ports {
	if tb := h.t.table(sw); tb.knows(index) && tb.changes[index] == nil {
		return tb.block(index)
	}
	return nil
}

// Moving reports whether a block is being written on some switch that is not stalled.
func (h Held) Moving(index int) bool {
	return index < len(h.t.columns) && h.t.moving(&h.t.columns[index])
}

// Row returns a switch's table, in which unknown blocks drop everything. It must not be edited.
func (h Held) Row(sw fabric.NodeIndex, width int) []uint8 {
	tb, whole := h.t.table(sw), true
	for index := range width / blockSize {
		whole = whole && tb.knows(index)
	}
	if whole && len(tb.changes) == 0 {
		return tb.row[:width:width]
	}
	row := bytes.Repeat([]byte{fabric.NoRoute}, width)
	for index := range width / blockSize {
		if c := tb.changes[index]; c != nil {
			copy(row[index*blockSize:], c.held[:])
		} else if tb.knows(index) {
			copy(row[index*blockSize:], tb.block(index)[:])
		}
	}
	return row
}

// exits returns the ports by which a switch may be forwarding a LID. They are the same unless a write is unconfirmed.
func (h Held) exits(sw fabric.NodeIndex, lid iba.LID) [2]uint8 {
	tb, index, e := h.t.table(sw), int(lid)/blockSize, int(lid)%blockSize
	switch c := tb.changes[index]; {
	case !tb.knows(index):
		return [2]uint8{fabric.NoRoute, fabric.NoRoute}
	case c == nil:
		return [2]uint8{tb.row[lid], tb.row[lid]}
	case c.sent == nil:
		return [2]uint8{c.held[e], c.held[e]}
	default:
		return [2]uint8{c.held[e], c.sent[e]}
	}
}

// Meets reports whether a packet for a LID may leave by a port that meets picks, from a switch on.
func (h Held) Meets(start fabric.NodeIndex, lid iba.LID, meets func(fabric.PortRef) bool) bool {
	seen := append(make([]fabric.NodeIndex, 0, 16), start)
	for i := 0; i < len(seen); i++ {
		for _, num := range h.exits(seen[i], lid) {
			out := fabric.PortRef{Node: seen[i], Num: num}
			if !h.f.Has(out) {
				continue
			}
			if meets(out) {
				return true
			}
			if next := h.f.Port(out).Peer.Node; h.f.Nodes[next].IsSwitch() && !slices.Contains(seen, next) {
				seen = append(seen, next)
			}
		}
	}
	return false
}

// Loops reports whether a packet for a LID may come back to a switch.
func (h Held) Loops(sw fabric.NodeIndex, lid iba.LID) bool {
	index := int(lid) / blockSize
	return index < len(h.t.columns) && len(h.t.columns[index].changes) > 0 &&
		h.Meets(sw, lid, func(out fabric.PortRef) bool { return h.f.Port(out).Peer.Node == sw })
}

// Delivers reports whether packets get from a switch to the port of a LID, by confirmed entries and Active links.
func (h Held) Delivers(sw fabric.NodeIndex, lid iba.LID) bool {
	for range iba.MaxHops {
		exits := h.exits(sw, lid)
		out := fabric.PortRef{Node: sw, Num: exits[0]}
		switch to := h.f.Owner(lid).PortRef; {
		case exits[0] != exits[1] || !h.f.Has(out) || lid > h.f.Nodes[sw].Switch.LinearFDBTop:
			return false
		case out == to || h.f.Port(out).Peer == to && to.Valid():
			return true
		case !h.f.IsTrunk(out) || !h.f.IsActive(out):
			return false
		}
		sw = h.f.Port(out).Peer.Node
	}
	return false
}

// EachPending calls visit for the entries that have yet to be confirmed, until it returns false.
func (h Held) EachPending(visit func(sw fabric.NodeIndex, lid iba.LID) bool) {
	for index := 0; h.t.changes > 0 && index < len(h.t.columns); index++ {
		for _, c := range h.t.columns[index].changes {
			for entries := c.pending; entries != 0; entries &= entries - 1 {
				if !visit(c.sw, iba.LID(index*blockSize+bits.TrailingZeros64(entries))) {
					return
				}
			}
		}
	}
}

// Untangle comes before a link goes Active, and reports whether it may. The tables
// at its two ends may be of different ages, or from different managers, and then
// it can close a forwarding loop. Each entry that would is first made to drop its
// packets, as it does now.
func (t *Transition) Untangle(f *fabric.Fabric, at fabric.PortRef) (safe bool) {
	held, tb := t.Held(f), t.table(at.Node)
	safe = true
	for index := 0; t.changes > 0 && index < len(t.columns); index++ {
		for e := 0; e < blockSize && len(t.columns[index].changes) > 0 && tb.aimed; e++ {
			lid := iba.LID(index*blockSize + e)
			if exits := held.exits(at.Node, lid); exits[0] != at.Num && exits[1] != at.Num || !held.Loops(at.Node, lid) {
				continue
			}
			c := tb.changes[index]
			if c == nil {
				c = t.add(at.Node, index, tb.block(index))
			}
			if c.cut>>e&1 == 0 {
				c.cut, c.pending = c.cut|1<<e, c.pending|1<<e
				t.hasten(c, 1<<e)
				t.touch(index, true)
			}
			safe = false
		}
	}
	return safe
}
