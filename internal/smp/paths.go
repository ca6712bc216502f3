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
// are reached through the cable of the port in question, as they demand. The
// zero value knows of no switch.
type Paths struct {
	to []route // by node
	// transit says how far each switch is trusted to pass directed SMPs on, and shunned which links are not.
	transit map[fabric.NodeIndex]Trust
	shunned map[fabric.PortRef]bool
	stale   bool
	// touched are the switches, as port 0, and the exits whose trust has changed since the last Refresh.
	touched []fabric.PortRef
	version uint64 // changes whenever a path that was given out may have become a bad one
}

type route struct {
	path          Path
	via           fabric.PortRef // the last exit
	known, cabled bool
	wary          bool // something on it is not trusted
	relays        bool // another path may lead through this switch
}

// Trust orders the ways to a switch. A worse one is taken only where no better one leads.
type Trust uint8

// The degrees of trust.
const (
	Trusted  Trust = iota
	avoided        // drained or flapping, but working
	Doubtful       // late with its answers
	Dead           // silent: what lies only behind it is still cabled, but has no path
)

// Extend records the path to a new switch, by the port that leads to it. No port means our own switch.
func (ps *Paths) Extend(f *fabric.Fabric, sw fabric.NodeIndex, via fabric.PortRef) {
	ps.to = append(ps.to, make([]route, max(int(sw)+1-len(ps.to), 0))...)
	path, ok := ps.To(f, via)
	if via.Valid() {
		path, ps.stale = path.Then(via.Num), ps.stale || !ok
	}
	ps.set(f, sw, route{path: path, via: via, known: true, cabled: true})
}

func (ps *Paths) set(f *fabric.Fabric, sw fabric.NodeIndex, r route) {
	if r.via.Valid() && int(r.via.Node) < len(ps.to) {
		r.wary = ps.to[r.via.Node].wary || ps.trust(f, r.via) != Trusted
		ps.to[r.via.Node].relays = true
	}
	ps.to[sw] = r
}

func (ps *Paths) at(sw fabric.NodeIndex) route {
	if int(sw) < len(ps.to) {
		return ps.to[sw]
	}
	return route{}
}

// Has reports whether a switch has a path.
func (ps *Paths) Has(sw fabric.NodeIndex) bool { return ps.at(sw).known }

// Cabled reports whether any links lead to a switch, through silent ones too.
func (ps *Paths) Cabled(sw fabric.NodeIndex) bool { return ps.at(sw).cabled }

// Via is the port by which the path to a switch enters it from its neighbour.
func (ps *Paths) Via(sw fabric.NodeIndex) fabric.PortRef { return ps.at(sw).via }

// Cut notes that a link has gone.
func (ps *Paths) Cut(link fabric.Link) {
	delete(ps.shunned, link.A)
	delete(ps.shunned, link.B)
	ps.stale = ps.stale || ps.Via(link.B.Node) == link.A || ps.Via(link.A.Node) == link.B
	ps.version++
}

// Reconsider has the next Refresh find all paths again.
func (ps *Paths) Reconsider() { ps.stale = true }

// Transit says how far a switch is trusted to pass directed SMPs on.
func (ps *Paths) Transit(sw fabric.NodeIndex) Trust { return ps.transit[sw] }

// SetTransit changes that.
func (ps *Paths) SetTransit(sw fabric.NodeIndex, trust Trust) {
	if ps.transit == nil {
		ps.transit = map[fabric.NodeIndex]Trust{}
	}
	if ps.transit[sw] != trust {
		ps.touched = append(ps.touched, fabric.PortRef{Node: sw})
	}
	ps.transit[sw] = trust
	if trust == Trusted {
		delete(ps.transit, sw)
	}
}

// Shuns reports whether the link that leaves by a port is under suspicion of losing SMPs.
func (ps *Paths) Shuns(exit fabric.PortRef) bool { return ps.shunned[exit] }

// SetShunned changes that.
func (ps *Paths) SetShunned(exit fabric.PortRef, on bool) {
	if ps.shunned == nil {
		ps.shunned = map[fabric.PortRef]bool{}
	}
	if ps.shunned[exit] != on {
		ps.touched = append(ps.touched, exit)
	}
	ps.shunned[exit] = on
	if !on {
		delete(ps.shunned, exit)
	}
}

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

func (ps *Paths) trust(f *fabric.Fabric, exit fabric.PortRef) Trust {
	trust := Trusted
	if exit.Node != f.Origin.Node && len(ps.transit) > 0 {
		trust = ps.transit[exit.Node]
	}
	switch {
	case len(ps.shunned) > 0 && ps.shunned[exit]:
		return max(trust, Doubtful)
	case f.Port(exit).Avoid:
		return max(trust, avoided)
	}
	return trust
}

// Sound reports whether every link of a path is there, and nothing on it is in doubt.
func (ps *Paths) Sound(f *fabric.Fabric, path Path) bool {
	at := f.Origin.Node
	for i := range len(path) {
		exit := fabric.PortRef{Node: at, Num: path[i]}
		if !f.Has(exit) || !f.Port(exit).Peer.Valid() || ps.trust(f, exit) >= Doubtful {
			return false
		}
		at = f.Port(exit).Peer.Node
	}
	return true
}

// Refresh finds the shortest of the most trusted paths to every switch, if
// anything has changed that could matter.
func (ps *Paths) Refresh(f *fabric.Fabric) {
	if !ps.stale && len(ps.touched) == 0 || !f.Origin.Valid() {
		return
	}
	ps.version++
	for _, r := range ps.touched {
		ps.stale = ps.stale || !ps.mend(f, r)
	}
	if ps.stale {
		ps.search(f)
	}
	ps.stale, ps.touched = false, ps.touched[:0]
}

// mend deals with a change of trust that concerns the path to one switch alone, as most do,
// and otherwise reports false. On a large fabric a search takes long enough to make other switches late.
func (ps *Paths) mend(f *fabric.Fabric, touched fabric.PortRef) bool {
	sw := touched.Node
	if touched.Num != 0 && f.Has(touched) {
		sw = f.Port(touched).Peer.Node
	}
	old := ps.at(sw)
	if !old.known || old.wary || old.relays || !old.via.Valid() {
		return false
	}
	var via fabric.PortRef
	for _, p := range f.Nodes[sw].Ports {
		switch near := ps.at(p.Peer.Node); {
		case !f.Nodes[p.Peer.Node].IsSwitch():
		case !near.known || near.wary || len(near.path) > len(old.path)+1: // it may do better through this switch
			return false
		case len(near.path) >= len(old.path) || ps.trust(f, p.Peer) != Trusted:
		case len(near.path)+1 < len(old.path): // a detour has ended
			return false
		case !via.Valid() || near.path.Then(p.Peer.Num) < ps.to[via.Node].path.Then(via.Num): // the search's choice
			via = p.Peer
		}
	}
	if via.Valid() {
		ps.set(f, sw, route{path: ps.to[via.Node].path.Then(via.Num), via: via, known: true, cabled: true})
	}
	return via.Valid()
}

func (ps *Paths) search(f *fabric.Fabric) {
	ps.to = slices.Grow(ps.to[:0], len(f.Nodes))[:len(f.Nodes)]
	clear(ps.to)
	var exits [Dead + 1][]fabric.PortRef
	enter := func(sw fabric.NodeIndex, r route) {
		ps.set(f, sw, r)
		for num, ports := 1, f.Nodes[sw].Ports; num < len(ports); num++ {
			if to := ports[num].Peer.Node; to != 0 && !ps.to[to].cabled && f.Nodes[to].IsSwitch() {
				exit := fabric.PortRef{Node: sw, Num: uint8(num)}
				trust := ps.trust(f, exit)
				if !r.known || len(r.path) == iba.MaxHops {
					trust = Dead
				}
				exits[trust] = append(exits[trust], exit)
			}
		}
	}
	if origin := f.Origin; f.Nodes[origin.Node].IsSwitch() {
		enter(origin.Node, route{known: true, cabled: true})
	} else if f.Nodes[f.Port(origin).Peer.Node].IsSwitch() {
		exits[Trusted] = append(exits[Trusted], origin)
	}
	for {
		trust := slices.IndexFunc(exits[:], func(waiting []fabric.PortRef) bool { return len(waiting) > 0 })
		if trust < 0 {
			return
		}
		exit := exits[trust][0]
		exits[trust] = exits[trust][1:]
		if to := f.Port(exit).Peer.Node; !ps.to[to].cabled {
			enter(to, route{path: ps.to[exit.Node].path.Then(exit.Num), via: exit, known: Trust(trust) != Dead, cabled: true})
		}
	}
}
