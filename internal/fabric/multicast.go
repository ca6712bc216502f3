package fabric

import (
	"iter"
	"math/bits"

	"github.com/heddle-fabric/heddle/iba"
)

// portsPerPosition is how many ports one block of a multicast table covers.
const portsPerPosition = 16

// A PortSet is a set of a switch's ports, by position as on the wire.
type PortSet [256 / portsPerPosition]uint16

// Add puts a port in the set.
func (s *PortSet) Add(port uint8) { s[port/portsPerPosition] |= 1 << (port % portsPerPosition) }

// Toggle puts a port in the set, or takes it out.
func (s *PortSet) Toggle(port uint8) { s[port/portsPerPosition] ^= 1 << (port % portsPerPosition) }

// Has reports whether a port is in the set.
func (s PortSet) Has(port uint8) bool {
	return s[port/portsPerPosition]>>(port%portsPerPosition)&1 != 0
}

// All yields the ports in order.
func (s PortSet) All() iter.Seq[uint8] {
	return func(yield func(uint8) bool) {
		for position, mask := range s {
			for ; mask != 0; mask &= mask - 1 {
				if !yield(uint8(position*portsPerPosition + bits.TrailingZeros16(mask))) {
					return
				}
			}
		}
	}
}

// Exits are the ports to which each switch copies the packets of one MLID.
type Exits map[NodeIndex]PortSet

// An MFT is a switch's multicast forwarding table. Block b at position p is
// element b*Positions()+p. A nil or missing block is unknown.
type MFT []*iba.MulticastForwardingTable

// Positions is how many blocks it takes to cover a switch's ports.
func (n *Node) Positions() int { return (len(n.Ports) + portsPerPosition - 1) / portsPerPosition }

// At returns one element of the table, or nil.
func (t MFT) At(i int) *iba.MulticastForwardingTable {
	if i >= len(t) {
		return nil
	}
	return t[i]
}

// Multicast holds the tables of a fabric's switches, by node. Once shared, it is never edited.
type Multicast []MFT

// Exits gathers the entries of the tables by MLID, leaving out those above a
// switch's MulticastFDBTop and the ports that it does not have.
func (m Multicast) Exits(f *Fabric) map[iba.LID]Exits {
	all := map[iba.LID]Exits{}
	for sw, n := range f.Switches() {
		if int(sw) >= len(m) {
			break
		}
		for i, block := range m[sw] {
			position, first := i%n.Positions(), iba.MinMulticastLID+iba.LID(i/n.Positions()*iba.MFTBlockSize)
			existing := uint16(1<<min(len(n.Ports)-position*portsPerPosition, portsPerPosition) - 1)
			for entry := 0; block != nil && entry < iba.MFTBlockSize; entry++ {
				mlid, mask := first+iba.LID(entry), block.Masks[entry]&existing
				if mask == 0 || mlid > n.MulticastTop() {
					continue
				}
				if all[mlid] == nil {
					all[mlid] = Exits{}
				}
				ports := all[mlid][sw]
				ports[position] = mask
				all[mlid][sw] = ports
			}
		}
	}
	return all
}

// HasMulticastTop reports whether a switch drops the MLIDs above its MulticastFDBTop.
func (n *Node) HasMulticastTop() bool {
	return n.Ports[0].Info.CapabilityMask.Has(iba.CapMulticastFDBTop)
}

// LastMLID is the highest MLID that a switch has room for.
func (n *Node) LastMLID() iba.LID {
	return iba.LID(min(int(iba.MaxUnicastLID)+int(n.Switch.MulticastFDBCap), int(iba.MaxMulticastLID)))
}

// MulticastTop is the highest MLID that a switch forwards. A MulticastFDBTop of 0 sets no limit.
func (n *Node) MulticastTop() iba.LID {
	if top := n.Switch.MulticastFDBTop; n.HasMulticastTop() && top != 0 {
		return max(min(top, n.LastMLID()), iba.MaxUnicastLID)
	}
	return n.LastMLID()
}
