package named

import (
	"maps"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

// The bits of a lane between the switches of a torus, and the bit of an SL that picks the QoS level.
const (
	crossingLane  = 1 // the path crosses this dimension's dateline
	detourLane    = 2 // the hop after a turn against dimension order
	lanesPerLevel = 4
	levelSL       = 8
)

// datelines are the lanes of a torus. An SL has a bit for each dimension in which
// the path would pass between the last cell and the first, were the torus whole.
type datelines struct {
	f      *fabric.Fabric
	conf   *route.Torus
	cells  map[iba.GUID]cell // of absent switches too
	cellOf []cell            // by node
	count  int               // of lanes
}

// with returns the lanes for a grid.
func (d *datelines) with(t *grid) Lanes {
	next := *d
	next.cells = maps.Clone(d.cells)
	maps.DeleteFunc(next.cells, func(_ iba.GUID, at cell) bool { return *t.slot(at) != none })
	for s, v := range t.Switches {
		put(&next.cells, v.GUID, t.cellOf[s])
	}
	return next.For(t.f)
}

func (d *datelines) For(f *fabric.Fabric) Lanes {
	next := *d
	next.f, next.cellOf = f, make([]cell, len(f.Nodes))
	for i, n := range f.Switches() {
		next.cellOf[i] = d.cells[n.Info.NodeGUID]
	}
	return &next
}

// crosses reports whether the shorter way between two coordinates passes the dateline.
func crosses(conf *route.Torus, dim, from, to int) bool {
	return !conf.Open[dim] && 2*max(from-to, to-from) > conf.Radix[dim]
}

// shortStep is the direction of the shorter way.
func shortStep(conf *route.Torus, dim, from, to int) int {
	if from < to != crosses(conf, dim, from, to) {
		return +1
	}
	return -1
}

func (d *datelines) PathSL(from fabric.PortRef, dlid iba.LID, wanted iba.SL) iba.SL {
	sl := wanted & levelSL
	if dlid.IsMulticast() {
		return sl
	}
	a, b := d.cellOf[switchAt(d.f, from)], d.cellOf[switchAt(d.f, d.f.ByLID(dlid))]
	for dim := range a {
		if crosses(d.conf, dim, a[dim], b[dim]) {
			sl |= 1 << dim
		}
	}
	return sl
}

func (d *datelines) SLtoVL(node fabric.NodeIndex, in, out uint8) (table iba.SLtoVL) {
	dim, lanes := d.dimensionOf(node, out), lanesAt(d.f, node, out, d.count)
	detour := 0
	if d.dimensionOf(node, in) > dim {
		detour = detourLane
	}
	for sl := range table.VL {
		vl := sl / levelSL // toward a host, only the QoS level counts
		if dim != none {
			vl = vl*lanesPerLevel | detour | sl>>dim&crossingLane
		}
		table.VL[sl] = iba.VL(vl & (lanes - 1))
	}
	return table
}

// dimensionOf returns the dimension along which a port points, or none.
func (d *datelines) dimensionOf(node fabric.NodeIndex, port uint8) int {
	if isTrunk(d.f, node, port) {
		here, there := d.cellOf[node], d.cellOf[d.f.Nodes[node].Ports[port].Peer.Node]
		for dim := range here {
			if here[dim] != there[dim] {
				return dim
			}
		}
	}
	return none
}

// Coordinates returns a switch's place in the torus.
func (d *datelines) Coordinates(sw fabric.NodeIndex) [3]int { return d.cellOf[sw] }
