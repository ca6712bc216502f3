package mcast

import (
	"cmp"
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
)

// bySwitch holds ports of a few switches, in order of switch. Most groups are
// small, and a map would take several times the memory.
type bySwitch []switchPorts

type switchPorts struct {
	sw      fabric.NodeIndex
	members int32 // see count
	ports   fabric.PortSet
}

func pack(exits fabric.Exits) bySwitch {
	packed := make(bySwitch, 0, len(exits))
	for sw, ports := range exits {
		packed = append(packed, switchPorts{sw: sw, ports: ports})
	}
	slices.SortFunc(packed, func(a, b switchPorts) int { return cmp.Compare(a.sw, b.sw) })
	return packed
}

func (b bySwitch) find(sw fabric.NodeIndex) (i int, ok bool) {
	return slices.BinarySearchFunc(b, sw, func(e switchPorts, sw fabric.NodeIndex) int { return cmp.Compare(e.sw, sw) })
}

func (b bySwitch) ports(sw fabric.NodeIndex) fabric.PortSet {
	if i, ok := b.find(sw); ok {
		return b[i].ports
	}
	return fabric.PortSet{}
}

// count counts a member in or out of its switch, whose ports are those that receive.
func (b *bySwitch) count(m member, sign int32) {
	if !m.at.Valid() {
		return
	}
	i, ok := b.find(m.at.Node)
	if !ok {
		*b = slices.Insert(*b, i, switchPorts{sw: m.at.Node})
	}
	leaf := &(*b)[i]
	leaf.members += sign
	// It is toggled, not set: two hosts that swap ports are moved one after the other.
	if m.role == Receiver {
		leaf.ports.Toggle(m.at.Num)
	}
	if leaf.members == 0 {
		*b = slices.Delete(*b, i, i+1)
	}
}
