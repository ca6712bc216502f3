package route

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route/graph"
)

// A target is where a LID is delivered.
type target struct {
	sw     int32 // none: the LID is not in use
	port   uint8 // 0 for the switch's own LIDs
	offset uint8 // from the port's first LID
	// builtIn is an aggregation node. It is routed like its switch: as a host on
	// every spine and core, it would upset the balance among the real ones.
	builtIn bool
}

func (t target) isHost() bool { return t.port != 0 && !t.builtIn }

// A directory has the target of each LID.
type directory []target

func (d directory) at(lid int) target {
	if lid < len(d) {
		return d[lid]
	}
	return target{sw: none}
}

func (d directory) hostLIDs() (n int) {
	for _, t := range d {
		n += count(t.isHost())
	}
	return n
}

// width is the length of a table.
func (d directory) width() int {
	return (len(d) + iba.LFTBlockSize - 1) / iba.LFTBlockSize * iba.LFTBlockSize
}

// readTargets locates every LID. A host that has gone keeps its place in old
// while nothing else takes its port or its LID, so its routes wait for it.
func readTargets(g *graph.Graph, f *fabric.Fabric, old directory) directory {
	targets := filled(max(int(f.TopLID())+1, len(old)), target{sw: none})
	for lid := range targets {
		ref := f.ByLID(iba.LID(lid))
		if !ref.Valid() {
			if lid < len(old) && vacant(g, f, old[lid]) {
				targets[lid] = old[lid]
			}
			continue
		}
		port, builtIn := f.Port(ref), f.Nodes[ref.Node].IsAggregator()
		if ref.Num != 0 {
			ref = port.Peer
		}
		if s := g.Number[ref.Node]; s != none {
			targets[lid] = target{s, ref.Num, uint8(lid - int(port.LID)), builtIn}
		}
	}
	return targets
}

func vacant(g *graph.Graph, f *fabric.Fabric, t target) bool {
	return t.isHost() && g.Live[t.sw] && !f.Nodes[g.Switches[t.sw].Node].Ports[t.port].Peer.Valid()
}

// countHosts returns the number of hosts on each switch.
func countHosts(g *graph.Graph, targets directory) []int32 {
	hosts := make([]int32, g.Size())
	for _, t := range targets {
		if t.isHost() && t.offset == 0 {
			hosts[t.sw]++
		}
	}
	return hosts
}
