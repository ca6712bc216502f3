package smp

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
)

func TestPathsThatWereMendedAreAsGoodAsNewOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, err := topo.Load(rapid.SampledFrom([]string{"fattree3:4", "fattree2:6", "torus:3,4,1,1", "random:12,3,1"}).Draw(t, "shape"))
		if err != nil {
			t.Fatal(err)
		}
		var switches []fabric.NodeIndex
		for sw := range f.Switches() {
			switches = append(switches, sw)
		}
		ps := Paths{stale: true}
		ps.Refresh(f)
		for range 30 {
			for range rapid.IntRange(1, 3).Draw(t, "changes") {
				sw := rapid.SampledFrom(switches).Draw(t, "switch")
				if rapid.IntRange(0, 2).Draw(t, "late") == 0 {
					ps.SetTransit(sw, rapid.SampledFrom([]Trust{Doubtful, Doubtful, Dead}).Draw(t, "trust"))
					ps.SetShunned(ps.Via(sw), ps.Via(sw) != f.Origin)
					continue
				}
				ps.SetTransit(sw, Trusted)
				for _, p := range f.PortsOf(sw) {
					ps.SetShunned(p.Peer, false)
				}
			}
			ps.Refresh(f)
			fresh := Paths{stale: true, transit: ps.transit, shunned: ps.shunned}
			fresh.Refresh(f)
			for _, sw := range switches {
				got, want := ps.to[sw], fresh.to[sw]
				if got.known != want.known || ps.Sound(f, got.path) != fresh.Sound(f, want.path) || !want.wary && len(got.path) != len(want.path) || endOf(f, got.path) != sw {
					t.Fatalf("the path to %s is %+v, and a new one %+v", f.Name(sw), got, want)
				}
			}
		}
	})
}

func endOf(f *fabric.Fabric, path Path) fabric.NodeIndex {
	at := f.Origin.Node
	for _, port := range []byte(path) {
		at = f.Nodes[at].Ports[port].Peer.Node
	}
	return at
}

func TestALateLeafMovesNoOtherPath(t *testing.T) {
	f, err := topo.Load("fattree3:8")
	if err != nil {
		t.Fatal(err)
	}
	leaf, _ := topo.Find(f, "leaf5-2")
	ps := Paths{stale: true}
	ps.Refresh(f)
	before, via := slices.Clone(ps.to), ps.Via(leaf.Node)
	allocations := testing.AllocsPerRun(10, func() {
		for _, trust := range []Trust{Doubtful, Trusted} {
			ps.SetTransit(leaf.Node, trust)
			ps.SetShunned(via, trust == Doubtful)
			ps.Refresh(f)
		}
	})
	if allocations > 20 || !slices.EqualFunc(before, ps.to, func(a, b route) bool { return a.path == b.path }) {
		t.Errorf("it takes %v allocations, or the paths are not as before", allocations)
	}
}
