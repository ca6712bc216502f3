package verify

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func addressed(spec string, lmc uint8) *fabric.Fabric {
	f := must(topo.Load(spec))
	must(lid.Assign(f, nil, lid.Options{LMC: lmc}))
	return f
}

// clockwise routes a ring of n switches, each with a host on port 1, all one way round.
func clockwise(f *fabric.Fabric) *fabric.Routes {
	routes := fabric.NewRoutes(f)
	var ring []fabric.NodeIndex
	for i := range f.Switches() {
		ring = append(ring, i)
	}
	for at, sw := range ring {
		ports := f.Nodes[sw].Ports
		onward := slices.IndexFunc(ports, func(p fabric.Port) bool { return p.Peer.Node == ring[(at+1)%len(ring)] })
		for lid := range routes.Top + 1 {
			routes.LFT[sw][lid] = uint8(onward)
		}
		routes.LFT[sw][ports[0].LID], routes.LFT[sw][f.Port(ports[1].Peer).LID] = 0, 1
	}
	return routes
}

func loopNames(f *fabric.Fabric, r Report) (names []string) {
	for _, c := range r.CreditLoop {
		names = append(names, f.PortName(c.Port))
	}
	return names
}

func TestRingHasACreditLoop(t *testing.T) {
	f := addressed("torus:4,1,1,1", 0)
	routes := clockwise(f)
	report := Routes(f, routes)
	want := []string{"t0-0-0 port 2", "t1-0-0 port 3", "t2-0-0 port 3", "t3-0-0 port 3"}
	if got := loopNames(f, report); !slices.Equal(got, want) || report.UnreachablePairs != 0 {
		t.Errorf("got the loop %q in %v, want %q", got, report.Err(), want)
	}
	// Each link carries 1+2+3 pairs, and routes pass 2, 3 or 4 switches.
	if q := Quality(f, routes); q.MaxLoad != 6 || q.MaxLoadPerGbps != 0.06 || q.MeanHops != 3 || q.MaxHops != 4 {
		t.Errorf("got %+v", q)
	}
}

// bySource gives each path the lane of its first switch, up to a number of lanes.
type bySource struct {
	f     *fabric.Fabric
	lanes int
}

func (l bySource) PathSL(from fabric.PortRef, _ iba.LID, _ iba.SL) iba.SL {
	if from.Num != 0 {
		from = l.f.Port(from).Peer
	}
	return iba.SL(from.Node % 4)
}

func (l bySource) SLtoVL(fabric.NodeIndex, uint8, uint8) (table iba.SLtoVL) {
	for sl := range table.VL {
		table.VL[sl] = iba.VL(sl%l.lanes + 1)
	}
	return table
}

func TestLanesBreakALoop(t *testing.T) {
	f := addressed("torus:4,1,1,1", 0)
	routes := clockwise(f)
	routes.Lanes = bySource{f, 4}
	if err := Routes(f, routes).Err(); err != nil {
		t.Errorf("on four lanes: %v", err)
	}
	routes.Lanes = bySource{f, 2} // opposite switches share a lane, and their paths overlap
	if loop := Routes(f, routes).CreditLoop; len(loop) != 4 || loop[0].VL == 0 {
		t.Errorf("on two lanes the loop is %v", loop)
	}
}

func TestMulticastTreeCanCloseALoop(t *testing.T) {
	f := addressed("torus:5,1,1,1", 0)
	plan := must(route.Compute(f, route.Options{}))
	if err := WithTree(f, plan.Routes(), plan.Tree(0)).Err(); err != nil {
		t.Errorf("with the plan's own tree: %v", err)
	}
	loops := 0
	for root := range f.Switches() {
		tree := make([]uint8, len(f.Nodes))
		for sw := range f.Switches() {
			tree[sw] = clockwise(f).Exit(sw, f.Nodes[root].Ports[0].LID)
		}
		loops += min(len(WithTree(f, plan.Routes(), tree).CreditLoop), 1)
	}
	if loops == 0 {
		t.Error("no tree through the forbidden turn closed a loop")
	}
}

func TestRepeatedLID(t *testing.T) {
	f := addressed("fattree:8", 0)
	routes := must(route.Compute(f, route.Options{})).Routes()
	var checker Checker
	checker.Check(f, routes)
	twice := f.Clone()
	twice.SetLID(fabric.PortRef{Node: 2, Num: 1}, f.Port(f.Origin).LID, 0)
	if err := checker.Check(twice, routes).Err(); err == nil || !strings.HasPrefix(err.Error(), "1 repeated LIDs") {
		t.Errorf("got %v", err)
	}
	if err := checker.Check(f, routes).Err(); err != nil {
		t.Errorf("once it is gone: %v", err)
	}
}

// verdict is what the plainest possible walk of every route finds.
type verdict struct {
	hostPairs, maxLoad int
	switchFault, loop  bool
}

func walkEverything(f *fabric.Fabric, routes *fabric.Routes) (v verdict) {
	turns, load := map[[2]fabric.PortRef]bool{}, map[fabric.PortRef]int{}
	for from := range f.EndPorts() {
		first := from.Node
		if from.Num != 0 {
			first = f.Port(from).Peer.Node
		}
		reach := reachable(f, first)
		for to, p := range f.EndPorts() {
			if from == to || from.Num == 0 && to.Num == 0 || !reach[to.Node] {
				continue
			}
			lost := false
			for lid := range p.LIDs() {
				path, arrives := walk(f, routes, first, lid)
				lost = lost || !arrives
				for i, out := range path {
					if i > 0 {
						turns[[2]fabric.PortRef{path[i-1], out}] = true
					}
					if arrives && lid == p.LID && from.Num != 0 && to.Num != 0 {
						load[out]++
						v.maxLoad = max(v.maxLoad, load[out])
					}
				}
			}
			if lost && from.Num != 0 && to.Num != 0 {
				v.hostPairs++
			} else if lost {
				v.switchFault = true
			}
		}
	}
	for before := -1; before != len(turns); {
		before = len(turns)
		waits := map[fabric.PortRef]bool{}
		for turn := range turns {
			waits[turn[0]] = true
		}
		for turn := range turns {
			if !waits[turn[1]] {
				delete(turns, turn)
			}
		}
	}
	v.loop = len(turns) > 0
	return v
}

func reachable(f *fabric.Fabric, first fabric.NodeIndex) map[fabric.NodeIndex]bool {
	seen := map[fabric.NodeIndex]bool{first: true}
	for queue := []fabric.NodeIndex{first}; len(queue) > 0; queue = queue[1:] {
		for _, p := range f.Nodes[queue[0]].Ports {
			if p.Peer.Valid() && !seen[p.Peer.Node] {
				seen[p.Peer.Node], queue = true, append(queue, p.Peer.Node)
			}
		}
	}
	return seen
}

// walk returns the ports by which a route goes from switch to switch.
func walk(f *fabric.Fabric, routes *fabric.Routes, sw fabric.NodeIndex, lid iba.LID) (path []fabric.PortRef, arrives bool) {
	for range 64 {
		out := fabric.PortRef{Node: sw, Num: routes.Exit(sw, lid)}
		if int(out.Num) >= len(f.Nodes[sw].Ports) {
			break
		}
		peer := f.Port(out).Peer
		if !f.Nodes[peer.Node].IsSwitch() {
			return path, out == f.ByLID(lid) || peer == f.ByLID(lid)
		}
		path, sw = append(path, out), peer.Node
	}
	return path, false
}

// damage pulls a few cables or switches, but not the manager's.
func damage(whole *fabric.Fabric, rng *rand.Rand) *fabric.Fabric {
	f := whole.Clone()
	for range rng.IntN(4) {
		node := fabric.NodeIndex(1 + rng.IntN(len(f.Nodes)-1))
		port := fabric.PortRef{Node: node, Num: uint8(rng.IntN(len(f.Nodes[node].Ports)))}
		if node == f.Origin.Node || node == f.Port(f.Origin).Peer.Node {
			continue
		} else if port.Num == 0 {
			f.Remove(node)
		} else {
			f.Unlink(port)
		}
	}
	for host := range whole.Hosts() {
		if !f.Port(host).Peer.Valid() {
			f.Remove(host.Node)
		}
	}
	return f
}

func corrupt(f *fabric.Fabric, sound *fabric.Routes, rng *rand.Rand) *fabric.Routes {
	routes := *sound
	routes.LFT = slices.Clone(routes.LFT)
	for sw, n := range f.Switches() {
		if rng.IntN(10) == 0 && len(routes.LFT[sw]) > int(f.TopLID()) {
			routes.LFT[sw] = slices.Clone(routes.LFT[sw])
			routes.LFT[sw][1+rng.IntN(int(f.TopLID()))] = uint8(rng.IntN(len(n.Ports)+1) - 1)
		}
	}
	return &routes
}

func TestAgreesWithAPlainWalk(t *testing.T) {
	kinds, updates := map[[2]bool]int{}, 0
	for seed, spec := range []string{"fattree:18", "fattree3:4,shuffle", "torus:4,3,1,1", "random:14,3,1,shuffle", "dragonfly+:3,4"} {
		rng := rand.New(rand.NewPCG(uint64(seed), 0))
		whole := addressed(spec, uint8(seed%2))
		plan := must(route.Compute(whole, route.Options{}))
		var checker Checker
		for step := range 150 {
			f := damage(whole, rng)
			if step%5 != 0 { // otherwise the tables are stale
				plan = must(plan.Repair(f))
			}
			routes := plan.Routes()
			if step%2 == 0 {
				routes = corrupt(f, routes, rng)
			}
			before := checker.ledger
			report, want := checker.Check(f, routes), walkEverything(f, routes)
			switchFault := report.UnreachableSwitchPairs > 0
			got := verdict{report.UnreachablePairs, Quality(f, routes).MaxLoad, switchFault, report.CreditLoop != nil}
			if got != want {
				t.Fatalf("%s, step %d: got %+v, want %+v", spec, step, got, want)
			}
			fresh := newLedger(newView(f, routes))
			if !reflect.DeepEqual(fresh.turns, checker.ledger.turns) || fresh.deadEnds.Load() != checker.ledger.deadEnds.Load() {
				t.Fatalf("%s, step %d: the updated counts differ from fresh ones", spec, step)
			}
			kinds[[2]bool{want.switchFault, want.loop}]++
			if checker.ledger == before {
				updates++
			}
		}
	}
	if len(kinds) != 4 || updates < 100 {
		t.Errorf("the cases were too alike: %v by fault and loop, %d incremental", kinds, updates)
	}
}

func BenchmarkCheck(b *testing.B) {
	for _, spec := range []string{"fattree:3888", "fattree:11664"} {
		f := addressed(spec, 0)
		plan := must(route.Compute(f, route.Options{}))
		b.Run(spec+"/full", func(b *testing.B) {
			for b.Loop() {
				Routes(f, plan.Routes())
			}
		})
		b.Run(spec+"/quality", func(b *testing.B) {
			for b.Loop() {
				Quality(f, plan.Routes())
			}
		})
		for _, lost := range []string{"leaf3-2:25", "spine3-2"} {
			cut := f.Clone()
			if port := must(topo.Find(f, lost)); port.Num == 0 {
				cut.Remove(port.Node)
			} else {
				cut.Unlink(port)
			}
			repaired := must(plan.Repair(cut)).Routes()
			b.Run(spec+"/without "+lost, func(b *testing.B) {
				var checker Checker
				for b.Loop() {
					b.StopTimer()
					checker.Check(f, plan.Routes())
					b.StartTimer()
					checker.Check(cut, repaired)
				}
			})
		}
	}
}

func TestIdleLinks(t *testing.T) {
	whole := addressed("fattree2:4", 0)
	f, end := whole.Clone(), must(topo.Find(whole, "spine1:3"))
	if idle := Quality(f, must(route.Compute(whole, route.Options{})).Routes()).Idle; idle != nil {
		t.Errorf("a whole tree has idle links: %v", idle)
	}
	f.Unlink(end)
	routes := must(route.Compute(f, route.Options{})).Routes()
	if idle := Quality(whole, routes).Idle; !slices.Equal(idle, []fabric.PortRef{end}) {
		t.Errorf("got %v, want the link that came after the routes, %v", idle, end)
	}
	drained := whole.Clone()
	drained.EditPort(end).Avoid, drained.EditPort(whole.Port(end).Peer).Avoid = true, true
	if idle := Quality(drained, routes).Idle; idle != nil {
		t.Errorf("a drained link is reported: %v", idle)
	}
}

// byDestination puts the routes to one switch on lane 1, and the rest on lane 0.
type byDestination struct {
	f  *fabric.Fabric
	sw fabric.NodeIndex
}

func (l byDestination) PathSL(_ fabric.PortRef, dlid iba.LID, _ iba.SL) iba.SL {
	if to := l.f.ByLID(dlid); to.Node == l.sw || to.Num != 0 && l.f.Port(to).Peer.Node == l.sw {
		return 1
	}
	return 0
}

func (byDestination) SLtoVL(fabric.NodeIndex, uint8, uint8) (table iba.SLtoVL) {
	table.VL[1] = 1
	return table
}

func TestRepliesCountOnTheLaneOfTheirRequests(t *testing.T) {
	f := addressed("torus:5,1,1,1", 0)
	routes, first := fabric.NewRoutes(f), must(topo.Find(f, "t0-0-0")).Node
	for sw, n := range f.Switches() { // the shorter way round
		for to, p := range f.EndPorts() {
			if to.Num != 0 {
				to = p.Peer
			}
			next := first + (sw-first+[]fabric.NodeIndex{0, 1, 1, 4, 4}[(to.Node-sw+5)%5])%5
			routes.LFT[sw][p.LID] = to.Num
			if next != sw {
				routes.LFT[sw][p.LID] = uint8(slices.IndexFunc(n.Ports, func(p fabric.Port) bool { return p.Peer.Node == next }))
			}
		}
	}
	routes.Lanes = byDestination{f, first}
	if report := Routes(f, routes); report.CreditLoop == nil || report.UnreachablePairs > 0 {
		t.Errorf("requests alone close no loop, but replies do; got %v", report.Err())
	}
}
