package route

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/verify"
)

var sequences = flag.Int("sequences", 1000, "seeded sequences of failures and returns to run")

func repaired(t testing.TB, f *fabric.Fabric, p *Plan) *Plan {
	t.Helper()
	next, err := p.Repair(f.Clone())
	if err != nil {
		t.Fatal(err)
	}
	return next
}

// heal repairs, checks, rebalances and checks again.
func heal(t testing.TB, f *fabric.Fabric, p *Plan) *Plan {
	t.Helper()
	p = repaired(t, f, p)
	check(t, f, p)
	p, _ = p.Rebalance()
	check(t, f, p)
	return p
}

func writes(f *fabric.Fabric, old, new *Plan) int {
	return len(slices.Concat(Order(f, old.Routes(), new.Routes())...))
}

// needlessMove names an entry that changed although its route still arrived.
func needlessMove(f *fabric.Fabric, old, new *fabric.Routes) string {
	for sw := range f.Switches() {
		for lid := range old.Top + 1 {
			if old.Exit(sw, lid) == new.Exit(sw, lid) {
				continue
			}
			if _, end, _ := follow(f, old, sw, lid); end.Valid() && end == f.ByLID(lid) {
				return fmt.Sprintf("LID %d at %s", lid, f.Name(sw))
			}
		}
	}
	return ""
}

func TestRepairOfALargeTree(t *testing.T) {
	whole := load(t, "fattree3:36,12,shuffle", 0)
	p := compute(t, whole)
	for _, c := range []struct {
		from, to string // a link, or a switch alone
		blocks   int
	}{{"leaf3-4", "spine3-7", 600}, {"spine5-2", "core2-1", 600}, {"core9-3", "", 3000}, {"spine7-11", "", 6000}} {
		t.Run(c.from+" "+c.to, func(t *testing.T) {
			f := whole.Clone()
			if c.to == "" {
				f.Remove(find(t, f, c.from).Node)
			} else {
				f.Unlink(between(t, f, c.from, c.to))
			}
			mended := repaired(t, f, p)
			if move := needlessMove(f, p.Routes(), mended.Routes()); move != "" {
				t.Errorf("moved the working route to %s", move)
			}
			even, _ := mended.Rebalance()
			if got := writes(f, p, mended) + writes(f, mended, even); got > c.blocks {
				t.Errorf("wrote %d blocks, want at most %d", got, c.blocks)
			}
			if got := maxLoad(f, even); got > 4600 {
				t.Errorf("the busiest link went from 3870 host pairs to %d", got)
			}
			if back, _ := repaired(t, whole, even).Rebalance(); writes(whole, p, back) != 0 {
				t.Error("the first routes did not come back")
			}
		})
	}
}

func TestLargeRepairsAreEvenOnAnyNumberOfCores(t *testing.T) {
	for _, lmc := range []uint8{0, 1} {
		whole := load(t, "fattree3:36,24,shuffle", lmc)
		p, f := compute(t, whole), whole.Clone()
		for _, name := range []string{"spine3-7", "spine9-2", "spine20-11"} {
			f.Remove(find(t, f, name).Node)
		}
		cores := runtime.GOMAXPROCS(1)
		first := repaired(t, f, p)
		runtime.GOMAXPROCS(5)
		second := repaired(t, f, p)
		runtime.GOMAXPROCS(cores)
		if !reflect.DeepEqual(first.Routes(), second.Routes()) {
			t.Errorf("LMC %d: one core and five give different tables", lmc)
		}
		recount := *second
		recount.countLoad()
		if err := verify.Routes(f, second.Routes()).Err(); err != nil || !slices.Equal(recount.load, second.load) {
			t.Errorf("LMC %d: the routes are faulty (%v), or the plan has lost count of its load", lmc, err)
		}
		if peak, least := second.score().peak, second.lowerBound(); peak > 1.08*least {
			t.Errorf("LMC %d: the busiest link has %.0f, and could have %.0f", lmc, peak, least)
		}
	}
}

// The leaf that joins the planes, and the switches above it, are the hard cases.
func TestAnySingleFailureKeepsATreeBalanced(t *testing.T) {
	whole := load(t, "fattree3:12,4,shuffle", 0)
	p := compute(t, whole)
	limit := maxLoad(whole, p) * 14 / 10
	try := func(name string, fail func(f *fabric.Fabric)) {
		f := whole.Clone()
		fail(f)
		if even, _ := repaired(t, f, p).Rebalance(); maxLoad(f, even) > limit {
			t.Errorf("without %s the busiest link has %d host pairs, want at most %d", name, maxLoad(f, even), limit)
		}
	}
	for sw, node := range whole.Switches() {
		try(whole.Name(sw), func(f *fabric.Fabric) { f.Remove(sw) })
		for num, port := range node.Ports {
			if ref := (fabric.PortRef{Node: sw, Num: uint8(num)}); port.Peer.Node > sw && whole.Nodes[port.Peer.Node].IsSwitch() {
				try(whole.PortName(ref), func(f *fabric.Fabric) { f.Unlink(ref) })
			}
		}
	}
}

func TestRebootMovesNothing(t *testing.T) {
	whole := load(t, "fattree3:8,cut=0.05", 1)
	p := compute(t, whole)
	f := whole.Clone()
	for ref := range whole.Hosts() {
		if ref.Node%2 == 0 || whole.ByLID(whole.TopLID()) == ref {
			f.Remove(ref.Node)
		}
	}
	down := heal(t, f, p)
	up := heal(t, whole, down)
	if n := writes(f, p, down) + writes(whole, down, up); n != 0 || down.Routes().Top != p.Routes().Top {
		t.Errorf("wrote %d blocks, and the top LID went from %d to %d", n, p.Routes().Top, down.Routes().Top)
	}
}

func TestNewHostMovesNobody(t *testing.T) {
	f := load(t, "fattree3:8", 0)
	p := compute(t, f)
	old := find(t, f, "H-9").Node
	at := f.Nodes[old].Ports[1].Peer
	f = f.Clone()
	f.Remove(old)
	addHost(f, at)
	next := heal(t, f, p)
	if move := needlessMove(f, p.Routes(), next.Routes()); move != "" {
		t.Errorf("moved the working route to %s", move)
	}
	if before, after := 124, maxLoad(f, next); after > before {
		t.Errorf("the busiest link went from %d host pairs to %d", before, after)
	}
}

func TestReplacedSpineIsPutToWork(t *testing.T) {
	f := load(t, "fattree2:16", 0)
	p := compute(t, f)
	spine := find(t, f, "spine3").Node
	was := f.Nodes[spine]
	f = f.Clone()
	f.Remove(spine)
	p = heal(t, f, p)
	f.Replace(spine, iba.NodeInfo{NodeType: iba.NodeSwitch, NumPorts: 16, NodeGUID: 7, PortGUID: 7})
	f.SetLID(fabric.PortRef{Node: spine}, f.TopLID()+1, 0)
	for num, port := range was.Ports[1:] { // its links come up one by one
		ref := fabric.PortRef{Node: spine, Num: uint8(num + 1)}
		f.Link(ref, port.Peer)
		f.EditPort(ref).Width, f.EditPort(ref).Speed = port.Width, port.Speed
		p = heal(t, f, p)
	}
	if got := maxLoad(f, p); got != 120 {
		t.Errorf("the busiest link carries %d host pairs, want 120", got)
	}
}

func TestSplitAndRejoin(t *testing.T) {
	for _, spec := range []string{"fattree3:12,6", "torus:6,4,3,2"} {
		whole := load(t, spec, 0)
		first := compute(t, whole)
		f := whole.Clone()
		for ref, port := range whole.Hosts() {
			if int(ref.Node)*5 > len(whole.Nodes)*2 {
				f.Remove(ref.Node)
				f.Remove(port.Peer.Node)
			}
		}
		split := heal(t, f, first)
		if back := heal(t, whole, split); writes(whole, first, back) > 0 {
			t.Errorf("%s: the first routes did not come back", spec)
		}
		// A manager that started meanwhile has never seen the rest.
		if back := heal(t, whole, compute(t, f)); maxLoad(whole, back)*97 > maxLoad(whole, first)*100 {
			t.Errorf("%s: the busiest link has %d host pairs, and could have %d", spec, maxLoad(whole, back), maxLoad(whole, first))
		}
	}
}

func avoid(f *fabric.Fabric, ref fabric.PortRef, on bool) {
	if peer := f.Port(ref).Peer; peer.Valid() {
		f.EditPort(ref).Avoid, f.EditPort(peer).Avoid = on, on
	}
}

func avoidSwitch(f *fabric.Fabric, sw fabric.NodeIndex) {
	for num := range f.Nodes[sw].Ports {
		avoid(f, fabric.PortRef{Node: sw, Num: uint8(num)}, true)
	}
}

func TestAvoidedLinksAreALastResort(t *testing.T) {
	f := load(t, "fattree2:8", 0)
	p := compute(t, f)
	f = f.Clone()
	link, spine := between(t, f, "leaf2", "spine1"), find(t, f, "spine0").Node
	avoid(f, link, true)
	avoidSwitch(f, spine)
	for _, p := range []*Plan{heal(t, f, p), compute(t, f)} {
		check(t, f, p)
		for ref, pairs := range loads(f, p.Routes()) {
			if f.Port(ref).Avoid {
				t.Errorf("%s carries %d host pairs", f.PortName(ref), pairs)
			}
		}
	}
	f.Unlink(between(t, f, "leaf2", "spine2"))
	f.Unlink(between(t, f, "leaf2", "spine3"))
	if pairs := loads(f, heal(t, f, p).Routes())[link]; pairs != 4*28 {
		t.Errorf("the leaf's last link to a spine in service carries %d host pairs, want all 112", pairs)
	}
}

// A storm breaks and mends a fabric at random.
type storm struct {
	*rand.Rand
	whole, f *fabric.Fabric
}

func (s *storm) node(isSwitch bool) fabric.NodeIndex {
	for {
		if i := 1 + s.IntN(len(s.whole.Nodes)-1); s.whole.Nodes[i].IsSwitch() == isSwitch {
			return fabric.NodeIndex(i)
		}
	}
}

func (s *storm) port() fabric.PortRef {
	sw := s.node(true)
	return fabric.PortRef{Node: sw, Num: uint8(1 + s.IntN(len(s.f.Nodes[sw].Ports)-1))}
}

func (s *storm) strike() {
	f := s.f
	switch s.IntN(12) {
	case 0, 1, 2:
		f.Unlink(s.port())
	case 3, 4:
		f.Remove(s.node(true))
	case 5:
		f.Remove(s.node(false))
	case 6, 7:
		restore(f, s.whole, s.node(s.IntN(4) > 0))
	case 8:
		avoid(f, s.port(), s.IntN(3) > 0)
	case 9:
		avoidSwitch(f, s.node(true))
	case 10:
		if a, b := s.port(), s.port(); a != b && !f.Nodes[a.Node].Absent && !f.Nodes[b.Node].Absent {
			f.Link(a, b)
		}
	case 11:
		if host := (fabric.PortRef{Node: s.node(false), Num: 1}); f.IsEndPort(host) {
			f.SetLID(host, (max(f.TopLID(), s.whole.TopLID())+iba.LID(2+s.IntN(40)))&^1, f.Port(host).LMC)
		}
	}
	for i, node := range f.Present() { // as discovery would find
		if !node.IsSwitch() && !node.Ports[1].Peer.Valid() {
			f.Remove(i)
		}
	}
}

func TestSequencesOfFailuresAndReturns(t *testing.T) {
	shapes := []string{"fattree2:6", "fattree3:4", "fattree3:6,2", "torus:3,3,2,1", "dragonfly+:3,4", "random:14,4,1", "random:12,3,2",
		"director:2,4,radix=4", "twotrees:3,1,radix=6", "islands:3,2,2,radix=6,annex=1"}
	for seed := range *sequences {
		spec := fmt.Sprintf("%s,shuffle,seed=%d", shapes[seed%len(shapes)], seed)
		t.Run(spec, func(t *testing.T) {
			whole := load(t, spec, uint8(count(seed%5 == 0)))
			first := compute(t, whole)
			s, p := storm{rand.New(rand.NewPCG(uint64(seed), 0)), whole, whole.Clone()}, first
			step := func(f *fabric.Fabric, next *Plan) {
				t.Helper()
				check(t, f, next)
				replay(t, f, p.Routes(), next.Routes(), seed%10 == 0, s.Rand)
				p = next
			}
			for range 4 {
				for range 1 + s.IntN(3) {
					s.strike()
				}
				step(s.f, repaired(t, s.f, p))
				if s.IntN(3) > 0 {
					even, _ := p.Rebalance()
					step(s.f, even)
				}
				if s.IntN(4) == 0 {
					next := adopt(t, s.f, p.Routes())
					if n := writes(s.f, p, next); n > 0 {
						t.Fatalf("a restart wrote %d blocks", n)
					}
					step(s.f, next)
				}
			}
			almost := whole.Clone()
			almost.Remove(s.node(true))
			step(almost, repaired(t, almost, p))
			step(whole, repaired(t, whole, p))
			even, _ := p.Rebalance()
			step(whole, even)
			if again, moved := repaired(t, whole, p).Rebalance(); moved || writes(whole, p, again) > 0 {
				t.Error("a further sweep moves routes")
			}
			if before, after := first.score().peak, p.score().peak; after > before*1.04 {
				t.Errorf("with everything back the busiest link has %.0f, and had %.0f", after, before)
			}
		})
	}
}

func BenchmarkRepair(b *testing.B) {
	for _, spec := range []string{"fattree3:36,12", "fattree3:36"} {
		whole := load(b, spec, 0)
		p := compute(b, whole)
		link, spine, core := whole.Clone(), whole.Clone(), whole.Clone()
		link.Unlink(between(b, whole, "leaf3-4", "spine3-7"))
		spine.Remove(find(b, whole, "spine3-7").Node)
		core.Remove(find(b, whole, "core3-2").Node)
		top := whole.Clone()
		top.Remove(p.Switches[p.topDown[1]].Node)
		for i, f := range []*fabric.Fabric{link, spine, core, top} {
			b.Run(spec+"/"+[]string{"link", "spine", "core", "top"}[i], func(b *testing.B) {
				for b.Loop() {
					Order(f, p.Routes(), repaired(b, f, p).Routes())
				}
			})
		}
	}
}

func TestTreesChangeOnlyAroundAFailure(t *testing.T) {
	whole := load(t, "fattree3:8,shuffle", 0)
	p := compute(t, whole)
	for k := range 4 {
		before, leaf := p.Tree(k), find(t, whole, "leaf5-1").Node
		f := whole.Clone()
		f.Unlink(fabric.PortRef{Node: leaf, Num: before[leaf]})
		for sw, port := range heal(t, f, p).Tree(k) {
			if moved := port != before[sw]; moved != (sw == int(leaf)) && f.Nodes[sw].IsSwitch() {
				t.Errorf("in tree %d, %s went from port %d to %d", k, f.Name(fabric.NodeIndex(sw)), before[sw], port)
			}
		}
	}
}
