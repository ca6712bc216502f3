package smp

import (
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A Path is a directed route: the exit port at each hop from the manager's own.
type Path string

// Then extends the path by one hop.
func (p Path) Then(port uint8) Path { return p + Path([]byte{port}) }

// String writes the path as the standard diagnostics take it.
func (p Path) String() string {
	hops := []string{"0"}
	for i := range len(p) {
		hops = append(hops, strconv.Itoa(int(p[i])))
	}
	return strings.Join(hops, ",")
}

// Paths holds a directed route to each switch that can be reached. Other nodes
// are reached through the cable of the port in question, as they demand.
type Paths struct {
	to []route // by node
}

type route struct {
	path  Path
	known bool
}

// Set records the path to a switch.
func (ps *Paths) Set(sw fabric.NodeIndex, path Path) {
	for int(sw) >= len(ps.to) {
		ps.to = append(ps.to, route{})
	}
	ps.to[sw] = route{path, true}
}

// Has reports whether a switch has a path.
func (ps *Paths) Has(sw fabric.NodeIndex) bool { return int(sw) < len(ps.to) && ps.to[sw].known }

// Clone returns a copy for another goroutine.
func (ps *Paths) Clone() *Paths { return &Paths{slices.Clone(ps.to)} }

// To returns the path by which a port is managed.
func (ps *Paths) To(f *fabric.Fabric, r fabric.PortRef) (Path, bool) {
	switch {
	case !r.Valid():
		return "", false
	case f.Nodes[r.Node].IsSwitch():
		if !ps.Has(r.Node) {
			return "", false
		}
		return ps.to[r.Node].path, true
	case r == f.Origin:
		return "", true
	}
	peer := f.Port(r).Peer
	if !peer.Valid() || peer != f.Origin && !f.Nodes[peer.Node].IsSwitch() {
		return "", false
	}
	path, ok := ps.To(f, peer)
	return path.Then(peer.Num), ok && len(path) < iba.MaxHops
}

// Rebuild finds a shortest path to every switch over the cables in f, without
// entering those in shun. Links to be avoided come last.
func (ps *Paths) Rebuild(f *fabric.Fabric, shun map[fabric.NodeIndex]bool) {
	ps.to = slices.Grow(ps.to[:0], len(f.Nodes))[:len(f.Nodes)]
	clear(ps.to)
	var queue []fabric.NodeIndex
	var avoided []fabric.PortRef
	cross := func(from fabric.PortRef) {
		to, path := f.Port(from).Peer, ps.to[from.Node].path
		if !ps.to[to.Node].known && f.Nodes[to.Node].IsSwitch() && len(path) < iba.MaxHops && !shun[to.Node] {
			ps.to[to.Node], queue = route{path.Then(from.Num), true}, append(queue, to.Node)
		}
	}
	if origin := f.Origin; f.Nodes[origin.Node].IsSwitch() {
		ps.to[origin.Node], queue = route{known: true}, append(queue, origin.Node)
	} else if origin.Valid() {
		cross(origin)
	}
	for len(queue) > 0 || len(avoided) > 0 {
		if len(queue) == 0 {
			cross(avoided[0])
			avoided = avoided[1:]
			continue
		}
		sw := queue[0]
		queue = queue[1:]
		for num, ports := 1, f.Nodes[sw].Ports; num < len(ports); num++ {
			switch p, r := &ports[num], (fabric.PortRef{Node: sw, Num: uint8(num)}); {
			case !p.Peer.Valid() || ps.to[p.Peer.Node].known:
			case p.Avoid:
				avoided = append(avoided, r)
			default:
				cross(r)
			}
		}
	}
}
