package order

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// cables are a compact copy of the switches' links, by node.
type cables []struct {
	exits []exit // by port number
	hosts int
}

type exit struct {
	peer   fabric.NodeIndex // if it is a switch
	num    uint8            // there
	usable bool
	toLeaf bool // the peer has hosts
}

// readCables looks at each port once, and learns about its far end from the copy.
func readCables(f *fabric.Fabric) cables {
	all := make(cables, len(f.Nodes))
	var switches []fabric.NodeIndex
	for sw, n := range f.Switches() {
		all[sw].exits, switches = make([]exit, len(n.Ports)), append(switches, sw)
	}
	for _, sw := range switches {
		exits, ports := all[sw].exits, f.Nodes[sw].Ports
		exits[0].usable = true
		for num := 1; num < len(exits); num++ {
			switch peer := ports[num].Peer; {
			case all[peer.Node].exits != nil:
				exits[num] = exit{peer: peer.Node, num: peer.Num, usable: ports[num].Info.PortState == iba.PortActive}
			case peer.Valid():
				exits[num].usable = true
				all[sw].hosts++
			}
		}
	}
	for _, sw := range switches {
		for num, out := range all[sw].exits {
			if far := &all[out.peer]; out.peer != 0 {
				all[sw].exits[num].usable, all[sw].exits[num].toLeaf = out.usable && far.exits[out.num].usable, far.hosts > 0
			}
		}
	}
	return all
}

func (cs cables) exit(sw fabric.NodeIndex, port uint8) exit {
	if exits := cs[sw].exits; int(port) < len(exits) {
		return exits[port]
	}
	return exit{usable: true}
}
