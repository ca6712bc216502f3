package route

import (
	"fmt"
	"slices"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// load returns a fabric whose ports have 1<<lmc LIDs each, in GUID order.
func load(t testing.TB, spec string, lmc uint8) *fabric.Fabric {
	t.Helper()
	f, err := topo.Load(spec)
	if err != nil {
		t.Fatal(err)
	}
	var guids []iba.GUID
	for _, port := range f.EndPorts() {
		guids = append(guids, port.GUID)
	}
	slices.Sort(guids)
	for i, guid := range guids {
		ref := f.ByPortGUID(guid)
		f.SetLID(ref, iba.LID((i+1)<<lmc), lmc*uint8(count(ref.Num != 0)))
	}
	return f.Clone()
}

func compute(t testing.TB, f *fabric.Fabric) *Plan {
	t.Helper()
	p, err := Compute(f, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// waits is the channel dependency graph, built from the fabric and the tables alone.
type waits map[fabric.PortRef][]fabric.PortRef

func (w waits) add(from, to fabric.PortRef) {
	if !slices.Contains(w[from], to) {
		w[from] = append(w[from], to)
	}
}

// switchExit returns the port by which sw forwards lid to another switch, and that switch.
func switchExit(f *fabric.Fabric, r *fabric.Routes, sw fabric.NodeIndex, lid iba.LID) (fabric.PortRef, fabric.NodeIndex) {
	if port, ports := r.Exit(sw, lid), f.Nodes[sw].Ports; int(port) < len(ports) && f.Nodes[ports[port].Peer.Node].IsSwitch() {
		return fabric.PortRef{Node: sw, Num: port}, ports[port].Peer.Node
	}
	return fabric.PortRef{}, 0
}

// addRoutes adds every entry, whether or not its LID is in use.
func (w waits) addRoutes(f *fabric.Fabric, r *fabric.Routes) waits {
	for sw := range f.Switches() {
		for lid := range r.Top + 1 {
			if out, next := switchExit(f, r, sw, lid); next != 0 {
				if onward, after := switchExit(f, r, next, lid); after != 0 {
					w.add(out, onward)
				}
			}
		}
	}
	return w
}

// addTree adds every way through a multicast tree.
func (w waits) addTree(f *fabric.Fabric, parents []uint8) {
	ports := map[fabric.NodeIndex][]fabric.PortRef{}
	for sw, node := range f.Switches() {
		if up := parents[sw]; up != 0 {
			peer := node.Ports[up].Peer
			ports[sw], ports[peer.Node] = append(ports[sw], fabric.PortRef{Node: sw, Num: up}), append(ports[peer.Node], peer)
		}
	}
	for _, members := range ports {
		for _, in := range members {
			for _, out := range members {
				if in != out {
					w.add(f.Port(in).Peer, out)
				}
			}
		}
	}
}

func (w waits) cyclic() bool {
	const open, closed = 1, 2
	state := map[fabric.PortRef]int{}
	var loops func(fabric.PortRef) bool
	loops = func(c fabric.PortRef) bool {
		if state[c] != 0 {
			return state[c] == open
		}
		state[c] = open
		found := slices.ContainsFunc(w[c], loops)
		state[c] = closed
		return found
	}
	for c := range w {
		if loops(c) {
			return true
		}
	}
	return false
}

// follow returns the exits on the route from sw to lid, and the end port that it reaches, if any.
func follow(f *fabric.Fabric, r *fabric.Routes, sw fabric.NodeIndex, lid iba.LID) (exits []fabric.PortRef, end fabric.PortRef, loops bool) {
	for {
		out, next := switchExit(f, r, sw, lid)
		if next == 0 {
			break
		}
		if slices.Contains(exits, out) {
			return exits, end, true
		}
		exits, sw = append(exits, out), next
	}
	if port, ports := r.Exit(sw, lid), f.Nodes[sw].Ports; port == 0 {
		end = fabric.PortRef{Node: sw}
	} else if int(port) < len(ports) {
		end = ports[port].Peer
	}
	return exits, end, false
}

// islands labels the switches that are connected with each other.
func islands(f *fabric.Fabric) []fabric.NodeIndex {
	label := make([]fabric.NodeIndex, len(f.Nodes))
	var flood func(sw, with fabric.NodeIndex)
	flood = func(sw, with fabric.NodeIndex) {
		if label[sw] == 0 && f.Nodes[sw].IsSwitch() {
			label[sw] = with
			for _, port := range f.Nodes[sw].Ports {
				flood(port.Peer.Node, with)
			}
		}
	}
	for sw := range f.Switches() {
		flood(sw, sw)
	}
	return label
}

// judge checks that every switch reaches every LID that it is connected to, and
// that routes and multicast trees together have no credit loop.
func judge(f *fabric.Fabric, p *Plan) error {
	r, island := p.Routes(), islands(f)
	for ref, port := range f.EndPorts() {
		home := max(island[ref.Node], island[port.Peer.Node])
		for lid := range port.LIDs() {
			for sw := range f.Switches() {
				if _, end, _ := follow(f, r, sw, lid); island[sw] == home && end != ref {
					return fmt.Errorf("%s does not reach LID %d of %s", f.Name(sw), lid, f.PortName(ref))
				}
			}
		}
	}
	if err := verify.Routes(f, r).Err(); err != nil {
		return err
	}
	w := waits{}.addRoutes(f, r)
	for k := range 3 {
		tree, roots := p.Tree(k), map[fabric.NodeIndex]int{}
		w.addTree(f, tree)
		for sw, node := range f.Switches() {
			if tree[sw] != 0 && island[node.Ports[tree[sw]].Peer.Node] == 0 {
				return fmt.Errorf("tree %d leaves %s by port %d, where no switch is", k, f.Name(sw), tree[sw])
			}
			roots[island[sw]] += count(tree[sw] == 0)
			if roots[island[sw]] > 1 {
				return fmt.Errorf("tree %d has a second root, %s", k, f.Name(sw))
			}
		}
	}
	if w.cyclic() {
		return fmt.Errorf("there is a credit loop")
	}
	recount := *p
	recount.countLoad()
	if !slices.Equal(recount.load, p.load) {
		return fmt.Errorf("the plan has lost count of its load")
	}
	return nil
}

func check(t testing.TB, f *fabric.Fabric, p *Plan) {
	t.Helper()
	if err := judge(f, p); err != nil {
		t.Fatal(err)
	}
}
