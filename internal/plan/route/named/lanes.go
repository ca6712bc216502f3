package named

import (
	"cmp"
	"errors"
	"math/bits"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

const maxLanes = 8

var errNeedsQoS = errors.New("it needs several lanes, and so qos (-Q)")

// trunkLanes returns how many lanes all links between switches have.
func trunkLanes(f *fabric.Fabric, opts route.Options) int {
	lanes := 1 << (bits.Len(uint(min(cmp.Or(opts.Lanes, maxLanes), maxLanes))) - 1)
	for i, n := range f.Switches() {
		for num := range n.Ports {
			if isTrunk(f, i, uint8(num)) {
				lanes = lanesAt(f, i, uint8(num), lanes)
			}
		}
	}
	return lanes
}

// lanesAt returns how many lanes, up to a power of two, both ends of a link
// have. A port from a topology file does not say, and counts as having enough.
func lanesAt(f *fabric.Fabric, node fabric.NodeIndex, num uint8, most int) int {
	p := &f.Nodes[node].Ports[num]
	most = min(most, cmp.Or(p.Info.VLCap.Count(), most))
	if p.Peer.Valid() {
		most = min(most, cmp.Or(f.Port(p.Peer).Info.VLCap.Count(), most))
	}
	return most
}

// isTrunk reports whether a port joins two switches.
func isTrunk(f *fabric.Fabric, node fabric.NodeIndex, num uint8) bool {
	n := f.Nodes[node]
	return n.IsSwitch() && int(num) < len(n.Ports) && f.Nodes[n.Ports[num].Peer.Node].IsSwitch()
}

// switchAt returns the switch that an end port is, or is cabled to.
func switchAt(f *fabric.Fabric, port fabric.PortRef) fabric.NodeIndex {
	if port.Num == 0 {
		return port.Node
	}
	return f.Port(port).Peer.Node
}
