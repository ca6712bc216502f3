package program

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/mcast"
)

// mftDetours keep groups away from the switches that do not take a removal.
type mftDetours struct {
	f        *fabric.Fabric
	tables   *mftTables
	switches map[fabric.NodeIndex]*mft
	stalled  map[fabric.NodeIndex]bool
	narrowed map[fabric.NodeIndex][]mcast.Block // by stalled switch: the blocks that do without exits toward it
}

// end returns the neighbours' blocks that get their exits back. Their links to the switch may be down by now.
func (d *mftDetours) end(sw fabric.NodeIndex) []mcast.Block {
	blocks := d.narrowed[sw]
	delete(d.stalled, sw)
	delete(d.narrowed, sw)
	return blocks
}

// wanted is the planned block, without the exits toward a switch that is stuck with part of an older tree.
func (d *mftDetours) wanted(b mcast.Block) *mftBlock {
	wanted := d.tables.wanted(b)
	if len(d.stalled) == 0 {
		return wanted
	}
	n := d.f.Nodes[b.Switch]
	column, first := b.Index/n.Positions(), b.Index%n.Positions()*16
	for num := first; num < min(first+16, len(n.Ports)); num++ {
		if peer := n.Ports[num].Peer.Node; d.stalled[peer] && peer != b.Switch {
			if stale := d.staleTrunks(peer, column); stale != [iba.MFTBlockSize]bool{} {
				wanted = new(*wanted)
				if !slices.Contains(d.narrowed[peer], b) {
					d.narrowed[peer] = append(d.narrowed[peer], b)
				}
				for e := range wanted.Masks {
					if stale[e] {
						wanted.Masks[e] &^= 1 << (num - first)
					}
				}
			}
		}
	}
	return wanted
}

// staleTrunks picks the MLIDs of a block that a switch may still copy onto a link that has left their tree.
func (d *mftDetours) staleTrunks(sw fabric.NodeIndex, column int) (stale [iba.MFTBlockSize]bool) {
	t, positions := d.switches[sw], d.f.Nodes[sw].Positions()
	for r, p := range d.f.PortsOf(sw) {
		b := mcast.Block{Switch: sw, Index: column*positions + int(r.Num)/16}
		leftOut := r.Num != 0 && !p.Peer.Valid() && p.Info.PortState == iba.PortActive // that may be a switch too
		if c := t.pending[b.Index]; c != nil && (leftOut || d.f.IsTrunk(r) && d.f.IsActive(r)) {
			for e, mask := range d.tables.surplus(d.f, b, c, d.tables.wanted(b)).Masks {
				stale[e] = stale[e] || mask>>(r.Num%16)&1 != 0
			}
		}
	}
	return stale
}
