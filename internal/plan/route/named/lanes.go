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

// laneCounts returns how many lanes all links between switches have, and how
// many all links have. Both are powers of two. A port read from a topology
// file, which does not say, counts as having eight.
func laneCounts(f *fabric.Fabric, opts route.Options) (trunk, edge int) {
	trunk = min(cmp.Or(opts.Lanes, maxLanes), maxLanes)
	edge = trunk
	for i, n := range f.Present() {
		for num := range n.Ports {
			if p := &n.Ports[num]; p.Peer.Valid() {
				lanes := cmp.Or(p.Info.VLCap.Count(), maxLanes)
				if edge = min(edge, lanes); isTrunk(f, i, uint8(num)) {
					trunk = min(trunk, lanes)
				}
			}
		}
	}
	return 1 << (bits.Len(uint(trunk)) - 1), 1 << (bits.Len(uint(edge)) - 1)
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
