package discover

import "github.com/heddle-fabric/heddle/internal/fabric"

// A search counts the links to each switch that traps have had read, since one was last found down.
// The neighbours of a dead switch all send traps, and mostly have the same neighbours, so they share out the work.
type search map[fabric.NodeIndex]int

// pick returns the index of the port to read next. Those that lead to switches must come first.
func (asked search) pick(f *fabric.Fabric, sw fabric.NodeIndex, ports []uint8) (index int) {
	peer := func(i int) fabric.NodeIndex { return f.Nodes[sw].Ports[ports[i]].Peer.Node }
	for i := 1; i < len(ports) && f.Nodes[peer(i)].IsSwitch(); i++ {
		if asked[peer(i)] < asked[peer(index)] {
			index = i
		}
	}
	asked[peer(index)]++
	return index
}
