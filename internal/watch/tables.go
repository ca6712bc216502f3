package watch

import (
	"bytes"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// tables reads the forwarding tables of every switch, a pass at a time. A row is
// copied before it is changed, so that each pass shares with the last what is the same.
type tables struct {
	walk
	s        *smp.Session
	explorer *discover.Explorer

	routes    *fabric.Routes
	multicast fabric.Multicast
	switches  []fabric.NodeIndex
	copied    map[fabric.NodeIndex]bool
	// unread are the switches that have not shown all of their tables in this pass.
	unread map[fabric.NodeIndex]bool
	// changed says that this pass has found an entry to differ from the last.
	changed bool
}

// pass reads the multicast tables at least as far as lastMLID.
func (t *tables) pass(lastMLID iba.LID, finished func()) {
	f := t.s.Fabric
	t.switches, t.copied, t.unread, t.changed = nil, map[fabric.NodeIndex]bool{}, map[fabric.NodeIndex]bool{}, false
	for sw, n := range f.Switches() {
		if n.CarriesTraffic() {
			t.switches = append(t.switches, sw)
		}
	}
	t.carryOver()
	t.start(len(t.switches), t.readTop, func() {
		t.readUnicast(func() { t.readMulticast(lastMLID, finished) })
	})
}

func (t *tables) carryOver() {
	f, last, lastMulticast := t.s.Fabric, t.routes, t.multicast
	t.routes = &fabric.Routes{LFT: make([][]uint8, len(f.Nodes)), Top: f.TopLID()}
	for lid := range virtualLIDs(f) {
		t.routes.Top = max(t.routes.Top, lid)
	}
	t.multicast = make(fabric.Multicast, len(f.Nodes))
	size := (int(t.routes.Top)/iba.LFTBlockSize + 1) * iba.LFTBlockSize
	for sw := range f.Switches() {
		var row []uint8
		if last != nil && int(sw) < len(last.LFT) {
			row, t.multicast[sw] = last.LFT[sw], slices.Clone(lastMulticast[sw])
		}
		if len(row) < size {
			longer := bytes.Repeat([]byte{fabric.NoRoute}, size)
			copy(longer, row)
			row, t.copied[sw] = longer, true
		}
		t.routes.LFT[sw] = row[:size]
	}
}

// ask reads one attribute of a switch, unless that has stopped answering.
func (t *tables) ask(sw fabric.NodeIndex, attribute iba.AttributeID, modifier uint32, done func(), take func(data []byte)) (mads int) {
	op := smp.Op{Port: fabric.PortRef{Node: sw}, Attribute: attribute, Modifier: modifier, Urgency: smp.Routine}
	if t.unread[sw] || !t.s.Fabric.Has(op.Port) || t.explorer.Silent(sw) {
		t.unread[sw] = true
		done()
		return 0
	}
	t.s.Do(iba.MethodGet, op, nil, func(data []byte, err error) {
		switch {
		case err == nil:
			take(data)
		case !t.unread[sw]:
			t.unread[sw] = true
			t.explorer.Check(sw, smp.Routine)
		}
		done()
	})
	return 1
}

func (t *tables) readTop(i int, done func()) int {
	sw := t.switches[i]
	return t.ask(sw, iba.AttrSwitchInfo, 0, done, func(data []byte) {
		var info iba.SwitchInfo
		_ = info.Decode(data) // it fits in an SMP
		if held := t.s.Fabric.Nodes[sw].Switch; info.LinearFDBTop != held.LinearFDBTop || info.MulticastFDBTop != held.MulticastFDBTop {
			edited := &t.s.Fabric.Edit(sw).Switch
			edited.LinearFDBTop, edited.MulticastFDBTop, t.changed = info.LinearFDBTop, info.MulticastFDBTop, true
		}
	})
}

// readUnicast takes one block of every switch and then the next, so that no switch gets a run of requests.
func (t *tables) readUnicast(finished func()) {
	f := t.s.Fabric
	var blocks []int
	virtual := maps.Collect(virtualLIDs(f))
	for lid := range t.routes.Top + 1 {
		if block := int(lid) / iba.LFTBlockSize; (f.ByLID(lid).Valid() || virtual[lid].Valid()) && (blocks == nil || blocks[len(blocks)-1] != block) {
			blocks = append(blocks, block)
		}
	}
	t.start(len(blocks)*len(t.switches), func(i int, done func()) int {
		sw, block := t.switches[i%len(t.switches)], blocks[i/len(t.switches)]
		used := min(int(f.Nodes[sw].Switch.LinearFDBTop)+1-block*iba.LFTBlockSize, iba.LFTBlockSize)
		if used <= 0 {
			t.record(sw, block, nil)
			done()
			return 0
		}
		return t.ask(sw, iba.AttrLFT, uint32(block), done, func(data []byte) { t.record(sw, block, data[:used]) })
	}, finished)
}

// record takes the entries of a block that lie at or below the switch's top.
func (t *tables) record(sw fabric.NodeIndex, block int, entries []byte) {
	var exits [iba.LFTBlockSize]uint8
	for i := copy(exits[:], entries); i < len(exits); i++ {
		exits[i] = fabric.NoRoute
	}
	if [iba.LFTBlockSize]uint8(t.routes.LFT[sw][block*iba.LFTBlockSize:]) == exits {
		return
	}
	if !t.copied[sw] {
		t.routes.LFT[sw], t.copied[sw] = slices.Clone(t.routes.LFT[sw]), true
	}
	copy(t.routes.LFT[sw][block*iba.LFTBlockSize:], exits[:])
	t.changed = true
}

func (t *tables) readMulticast(lastMLID iba.LID, finished func()) {
	f, most := t.s.Fabric, 0
	for _, sw := range t.switches {
		n := f.Nodes[sw]
		if !f.Has(fabric.PortRef{Node: sw}) {
			continue
		}
		top := n.MulticastTop()
		if top == n.LastMLID() { // no manager has set it, so it does not say how far to look
			top = min(top, max(lastMLID, iba.MinMulticastLID))
		}
		elements := (int(top-iba.MaxUnicastLID) + iba.MFTBlockSize - 1) / iba.MFTBlockSize * n.Positions()
		t.multicast[sw] = append(t.multicast[sw], make(fabric.MFT, max(elements-len(t.multicast[sw]), 0))...)[:elements]
		most = max(most, elements)
	}
	t.start(most*len(t.switches), func(i int, done func()) int {
		sw, element := t.switches[i%len(t.switches)], i/len(t.switches)
		if element >= len(t.multicast[sw]) {
			done()
			return 0
		}
		positions := f.Nodes[sw].Positions()
		return t.ask(sw, iba.AttrMFT, uint32(element%positions<<28|element/positions), done, func(data []byte) {
			var block iba.MulticastForwardingTable
			_ = block.Decode(data) // it fits in an SMP
			t.recordMulticast(&t.multicast[sw][element], block)
		})
	}, finished)
}

// noExits is shared by the blocks that are empty, as most are.
var noExits = new(iba.MulticastForwardingTable)

func (t *tables) recordMulticast(held **iba.MulticastForwardingTable, block iba.MulticastForwardingTable) {
	if *held != nil && **held == block {
		return
	}
	*held, t.changed = noExits, true
	if block != *noExits {
		*held = new(block)
	}
}
