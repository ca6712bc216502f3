package route

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/testkit"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// loads counts the host pairs on each link, from the tables alone.
func loads(f *fabric.Fabric, r *fabric.Routes) map[fabric.PortRef]int {
	senders, pairs := map[fabric.NodeIndex]int{}, map[fabric.PortRef]int{}
	for _, port := range f.Hosts() {
		senders[port.Peer.Node]++
	}
	for _, port := range f.Hosts() {
		for sw, hosts := range senders {
			for out, next := switchExit(f, r, sw, port.LID); next != 0; out, next = switchExit(f, r, next, port.LID) {
				pairs[out] += hosts
			}
		}
	}
	return pairs
}

func maxLoad(f *fabric.Fabric, p *Plan) int { return verify.Quality(f, p.Routes()).MaxLoad }

func find(t testing.TB, f *fabric.Fabric, name string) fabric.PortRef {
	t.Helper()
	ref, err := topo.Find(f, name)
	if err != nil {
		t.Fatal(err)
	}
	return ref
}

// between returns a port of the switch named a that leads to the one named b.
func between(t testing.TB, f *fabric.Fabric, a, b string) fabric.PortRef {
	t.Helper()
	from, to := find(t, f, a).Node, find(t, f, b).Node
	num := slices.IndexFunc(f.Nodes[from].Ports, func(p fabric.Port) bool { return p.Peer.Node == to })
	if num < 0 {
		t.Fatalf("no link from %s to %s", a, b)
	}
	return fabric.PortRef{Node: from, Num: uint8(num)}
}

func addHost(f *fabric.Fabric, at fabric.PortRef) fabric.PortRef {
	lid := f.TopLID() + 1
	guid := iba.GUID(0xadd<<32 + len(f.Nodes))
	host := fabric.PortRef{Node: f.Add(iba.NodeInfo{NodeType: iba.NodeCA, NumPorts: 1, NodeGUID: guid}), Num: 1}
	f.SetGUID(host, guid)
	f.Link(host, at)
	f.SetLID(host, lid, 0)
	return host
}

func TestBusiestLink(t *testing.T) {
	for spec, limit := range map[string]int{
		"fattree:8":                       4 * 4,
		"fattree2:36":                     630, // no routing has less on these whole trees
		"fattree3:16,2,shuffle":           120,
		"fattree3:12,shuffle":             426,
		"dragonfly+:9,16,shuffle":         568,
		"rail:128":                        992,
		"fattree3:36,12,shuffle":          3870,
		"fattree3:36,12,cut=0.02,shuffle": 4800,
		"fattree3:24,12,cut=0.05,seed=3":  2400,
		"random:128,6,4":                  2000,
		"torus:6,6,6,4,shuffle":           4500,
		"mesh:6,6,1,2":                    300,
	} {
		t.Run(spec, func(t *testing.T) {
			f := load(t, spec, 0)
			p := compute(t, f)
			if got := maxLoad(f, p); got > limit {
				t.Errorf("the busiest link carries %d host pairs, want at most %d", got, limit)
			}
			if len(f.Nodes) < 2000 {
				check(t, f, p)
			}
		})
	}
}

func TestBisection(t *testing.T) {
	// The limits are 1% below the best of OpenSM's engines that have no credit loop on one lane.
	for spec, limit := range map[string]float64{
		"fattree2:36": 0.803, "fattree3:36,12": 0.687, "dragonfly+:9,16": 0.715,
		"fattree3:36,12,cut=0.02,shuffle": 0.592, "random:128,6,4": 0.368, "torus:6,6,6,4": 0.197,
	} {
		f := load(t, spec, 0)
		if got := verify.Quality(f, compute(t, f).Routes()).Bisection; got < limit {
			t.Errorf("%s: a flow gets %.3f of a link, want %.3f", spec, got, limit)
		}
	}
}

func TestRealFabrics(t *testing.T) {
	// The limits are the best that any of OpenSM's engines reaches without a credit loop.
	for name, limit := range map[string]int{"ndr-dgx": 1038, "fdr-145": 472, "plafrim": 2646, "plafrim2": 163, "psmn-x5": 170, "tiny": 8} {
		t.Run(name, func(t *testing.T) {
			f := load(t, testkit.Shared(t, "samples/fabrics/"+name+".topo"), 0)
			p := compute(t, f)
			check(t, f, p)
			if got := maxLoad(f, p); got > limit {
				t.Errorf("the busiest link carries %d host pairs, want at most %d", got, limit)
			}
		})
	}
}

func TestFabricsWithoutLinksToRoute(t *testing.T) {
	f := fabric.New()
	a := fabric.PortRef{Node: f.Add(iba.NodeInfo{NodeType: iba.NodeCA, NumPorts: 1, NodeGUID: 1}), Num: 1}
	f.SetLID(a, 1, 0)
	addHost(f, a)
	p := compute(t, f)
	check(t, f, p)
	p = adopt(t, f, p.Routes())

	f = f.Clone()
	sw := f.Add(iba.NodeInfo{NodeType: iba.NodeSwitch, NumPorts: 4, NodeGUID: 2, PortGUID: 2})
	f.SetLID(fabric.PortRef{Node: sw}, 70, 0)
	f.Link(f.Port(a).Peer, fabric.PortRef{Node: sw, Num: 2})
	f.Link(a, fabric.PortRef{Node: sw, Num: 1})
	f.Link(fabric.PortRef{Node: sw, Num: 3}, fabric.PortRef{Node: sw, Num: 4})
	heal(t, f, p)
}

func TestHostsOnSpinesLeaveThemSpines(t *testing.T) {
	f := load(t, "fattree2:16,12", 0)
	for _, spine := range []string{"spine0", "spine1", "spine2", "spine3", "spine4", "spine5", "spine6", "spine7"} {
		addHost(f, fabric.PortRef{Node: find(t, f, spine).Node, Num: 16})
	}
	p := compute(t, f)
	check(t, f, p)
	// Each leaf's 8 hosts send to 96 others over 8 links. The spines' hosts reach each other through one leaf.
	if got := maxLoad(f, p); got > 96+8 {
		t.Errorf("the busiest link carries %d host pairs, want at most 104", got)
	}
}

func TestLoadFollowsBandwidth(t *testing.T) {
	f := load(t, "fattree2:16", 0)
	slow := between(t, f, "leaf3", "spine2")
	for _, ref := range []fabric.PortRef{slow, f.Port(slow).Peer} {
		f.EditPort(ref).Width = iba.Width1x
	}
	pairs := loads(f, compute(t, f).Routes())
	for ref, n := range pairs {
		// 960 pairs leave the leaf over seven links and a quarter.
		if use := n * 4 / f.Port(ref).Width.Lanes(); use > 960*4/29*11/10 {
			t.Errorf("%s carries %d host pairs on %v", f.PortName(ref), n, f.Port(ref).Width)
		}
	}
}

func TestLIDsOfAPortTakeDifferentPaths(t *testing.T) {
	for spec, wanted := range map[string]float64{"fattree3:8": 1, "fattree2:12,cut=0.05": 0.95, "torus:4,4,3,2": 0.5} {
		f := load(t, spec, 1)
		p := compute(t, f)
		check(t, f, p)
		plain := load(t, spec, 0)
		if got, want := maxLoad(f, p), maxLoad(plain, compute(t, plain)); got*10 > want*11 {
			t.Errorf("%s: the first LIDs put %d host pairs on one link, and %d with no LMC", spec, got, want)
		}
		var disjoint, all float64
		for _, from := range f.Hosts() {
			for _, to := range f.Hosts() {
				first, _, _ := follow(f, p.Routes(), from.Peer.Node, to.LID)
				second, _, _ := follow(f, p.Routes(), from.Peer.Node, to.LID+1)
				disjoint += float64(count(!slices.ContainsFunc(first, func(l fabric.PortRef) bool { return slices.Contains(second, l) })))
				all++
			}
		}
		if disjoint < wanted*all {
			t.Errorf("%s: %.3f of the pairs have two paths with no link in common, want %.2f", spec, disjoint/all, wanted)
		}
	}
}

// rediscovered returns f with its nodes found in another order.
func rediscovered(f *fabric.Fabric) *fabric.Fabric {
	g := fabric.New()
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(f.Nodes) - 1) {
		g.Add(f.Nodes[i+1].Info)
	}
	for i := range f.Present() {
		restore(g, f, i)
	}
	return g
}

// restore gives g, which may number its nodes differently, the LIDs and links of a node of f.
func restore(g, f *fabric.Fabric, i fabric.NodeIndex) {
	same := func(r fabric.PortRef) fabric.PortRef {
		return fabric.PortRef{Node: g.ByNodeGUID(f.Nodes[r.Node].Info.NodeGUID), Num: r.Num}
	}
	for num, port := range f.Nodes[i].Ports {
		ref := same(fabric.PortRef{Node: i, Num: uint8(num)})
		g.Edit(ref.Node).Absent = false
		g.SetLID(ref, port.LID, port.LMC)
		g.EditPort(ref).Width, g.EditPort(ref).Speed = port.Width, port.Speed
		if port.Peer.Valid() && !g.Nodes[same(port.Peer).Node].Absent {
			g.Link(ref, same(port.Peer))
		}
	}
}

func TestTablesDependOnGUIDsAlone(t *testing.T) {
	for _, spec := range []string{"fattree3:12,cut=0.05,shuffle", "random:70,5,2"} {
		f := load(t, spec, 0)
		g := rediscovered(f)
		cores := runtime.GOMAXPROCS(1)
		first := compute(t, f)
		runtime.GOMAXPROCS(7)
		second := compute(t, g)
		runtime.GOMAXPROCS(cores)
		for sw, node := range f.Switches() {
			other := g.ByNodeGUID(node.Info.NodeGUID)
			if !slices.Equal(first.Routes().LFT[sw], second.Routes().LFT[other]) || first.Tree(5)[sw] != second.Tree(5)[other] {
				t.Fatalf("%s: %s is routed differently", spec, f.Name(sw))
			}
		}
	}
}

func TestRoots(t *testing.T) {
	f := load(t, "torus:4,4,1,1", 0)
	host := find(t, f, "H-5").Node
	root := f.Nodes[host].Ports[1].Peer.Node
	p, err := Compute(f, Options{Ranking: FromRoots, Roots: []iba.GUID{f.Nodes[host].Info.NodeGUID}})
	if err != nil {
		t.Fatal(err)
	}
	check(t, f, p)
	if depth := p.Routes().Depth[root]; depth != 0 {
		t.Errorf("the root is at depth %d", depth)
	}
	if _, err := Compute(f, Options{Ranking: FromRoots, Roots: []iba.GUID{0xbad}}); !errors.Is(err, ErrNoRoots) {
		t.Errorf("with an unknown root, got %v", err)
	}
}

func TestTreesGatherAtDifferentSpines(t *testing.T) {
	f := load(t, "fattree3:8,shuffle", 0)
	p := compute(t, f)
	spines := map[fabric.NodeIndex]bool{}
	for k := range 4 {
		tree := p.Tree(k)
		leaf, sibling := find(t, f, "leaf5-1").Node, find(t, f, "leaf5-2").Node
		spine := f.Nodes[leaf].Ports[tree[leaf]].Peer.Node
		if other := f.Nodes[sibling].Ports[tree[sibling]].Peer.Node; other != spine {
			t.Errorf("in tree %d two leaves of a pod hang from %s and %s", k, f.Name(spine), f.Name(other))
		}
		spines[spine] = true
	}
	if len(spines) != 4 {
		t.Errorf("four trees use %d of a pod's four spines", len(spines))
	}
}

func BenchmarkCompute(b *testing.B) {
	for _, spec := range []string{"fattree3:36,12", "fattree3:36", "fattree3:56", "fattree3:36,12,cut=0.02,shuffle", "random:128,6,4", "torus:6,6,6,4"} {
		b.Run(spec, func(b *testing.B) {
			f := load(b, spec, 0)
			var p *Plan
			for b.Loop() {
				p = compute(b, f)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*p.Size()*len(p.targets)), "ns/entry")
		})
	}
}
