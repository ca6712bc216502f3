package inspect

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
)

// A Graph is the whole fabric in one compact document, for drawing.
type Graph struct {
	Nodes []GraphNode `json:"nodes"`
	Links [][6]int32  `json:"links" doc:"Node index and port of each end; state (0 up, 1 drained, 2 flapping, 3 down); load of the busier direction in percent"`
}

// A GraphNode is a node of a Graph.
type GraphNode struct {
	Name       string   `json:"name"`
	GUID       iba.GUID `json:"guid"`
	Level      int      `json:"level" doc:"0 for a host, 1 for a leaf switch, and so on upward"`
	Switch     bool     `json:"switch,omitempty"`
	Absent     bool     `json:"absent,omitempty"`
	Drained    bool     `json:"drained,omitempty"`
	Short      string   `json:"short,omitempty" doc:"The NAME in a name of the form MF0;NAME:MODEL/U1"`
	Aggregator bool     `json:"aggregator,omitempty"`
}

const (
	linkUp = iota
	linkDrained
	linkFlapping
	linkDown
)

// Graph includes the links and nodes that were lost lately, so that a fault
// shows where it is and the drawing does not shift.
func (v View) Graph() Graph {
	f, neighbour := v.Fabric, v.Links().neighbour
	levels := LevelsBy(f, neighbour)
	graph := Graph{Nodes: []GraphNode{}, Links: [][6]int32{}}
	index := make([]int32, len(f.Nodes))
	for i, n := range f.Nodes {
		node := fabric.NodeIndex(i)
		if i > 0 && (!n.Absent || len(neighbours(f, node, neighbour)) > 0) {
			index[i] = int32(len(graph.Nodes))
			graph.Nodes = append(graph.Nodes, v.graphNode(node, levels[i]))
		}
	}
	for a := range PortsAt(v.Fabric, fabric.PortRef{}) {
		if b := neighbour(a); b.Node > a.Node {
			graph.Links = append(graph.Links, [6]int32{index[a.Node], int32(a.Num), index[b.Node], int32(b.Num), v.Links().linkState(a), v.Meter().loadPercent(a, b)})
		}
	}
	return graph
}

func (v View) graphNode(i fabric.NodeIndex, level int) GraphNode {
	n := v.Fabric.Nodes[i]
	node := GraphNode{
		Name: v.Fabric.Name(i), GUID: n.Info.NodeGUID, Level: level,
		Switch: n.IsSwitch(), Absent: n.Absent, Drained: v.Links().isDrainedWhole(n), Aggregator: n.IsAggregator(),
	}
	if short := resolve.ShortName(node.Name); short != node.Name {
		node.Short = short
	}
	return node
}

func (l Links) linkState(r fabric.PortRef) int32 {
	switch p := l.Fabric.Port(r); {
	case !p.Peer.Valid():
		return linkDown
	case !p.Avoid:
		return linkUp
	case l.isDrained(r):
		return linkDrained
	}
	return linkFlapping
}

func neighbours(f *fabric.Fabric, i fabric.NodeIndex, neighbour func(fabric.PortRef) fabric.PortRef) []fabric.NodeIndex {
	var found []fabric.NodeIndex
	for num := 1; num < len(f.Nodes[i].Ports); num++ {
		if peer := neighbour(fabric.PortRef{Node: i, Num: uint8(num)}); peer.Valid() {
			found = append(found, peer.Node)
		}
	}
	return found
}

// LevelsBy numbers each switch by its distance from the leaves, which are level 1.
// A switch with a few hosts, such as a spine that has the manager, is no leaf if it touches a fuller one.
func LevelsBy(f *fabric.Fabric, neighbour func(fabric.PortRef) fabric.PortRef) []int {
	adjacent, hosts := make([][]fabric.NodeIndex, len(f.Nodes)), make([]int, len(f.Nodes))
	for i, n := range f.Nodes {
		if !n.IsSwitch() {
			continue
		}
		for _, other := range neighbours(f, fabric.NodeIndex(i), neighbour) {
			if f.Nodes[other].IsSwitch() {
				adjacent[i] = append(adjacent[i], other)
			} else if !f.Nodes[other].IsAggregator() {
				hosts[i]++
			}
		}
	}
	levels := make([]int, len(f.Nodes))
	var queue []fabric.NodeIndex
	for i := range f.Nodes {
		if hosts[i] > 0 && !slices.ContainsFunc(adjacent[i], func(other fabric.NodeIndex) bool { return hosts[other] > 2*hosts[i] }) {
			levels[i], queue = 1, append(queue, fabric.NodeIndex(i))
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, other := range adjacent[queue[0]] {
			if levels[other] == 0 {
				levels[other], queue = levels[queue[0]]+1, append(queue, other)
			}
		}
	}
	return levels
}

// Levels gives each switch its height in the fabric as it is cabled now.
func Levels(f *fabric.Fabric) []int {
	return LevelsBy(f, func(r fabric.PortRef) fabric.PortRef { return f.Port(r).Peer })
}
