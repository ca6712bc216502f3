package route

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/order"
)

// copyRoutes returns tables that may be edited, as wide as those of like.
func copyRoutes(f *fabric.Fabric, r, like *fabric.Routes) *fabric.Routes {
	c := &fabric.Routes{LFT: make([][]uint8, len(f.Nodes)), Top: like.Top}
	for sw := range f.Switches() {
		for lid := range like.LFT[sw] {
			c.LFT[sw] = append(c.LFT[sw], r.Exit(sw, iba.LID(lid)))
		}
	}
	return c
}

// Order returns the writes that lead from old to new, in waves of those that are offered together.
func Order(f *fabric.Fabric, old, new *fabric.Routes) (waves [][]order.Block) {
	f = f.Clone()
	var transition order.Transition
	held := copyRoutes(f, old, new)
	for sw := range f.Switches() {
		transition.Hold(sw, held.LFT[sw])
		for r := range f.PortsOf(sw) {
			f.SetInfo(r, &iba.PortInfo{PortState: iba.PortActive})
		}
	}
	transition.Aim(f, new, true)
	for {
		var wave []order.Block
		for _, sw := range transition.Wake(f) {
			for _, class := range []order.Class{order.Traffic, order.Spare, order.Leisurely} {
				for b, ok := transition.Next(sw, class); ok; b, ok = transition.Next(sw, class) {
					wave = append(wave, b)
				}
			}
		}
		if wave == nil {
			return waves
		}
		for _, b := range wave {
			transition.Confirm(b.Switch, b.Index, &b.Ports)
		}
		waves = append(waves, wave)
	}
}

// obeys reports whether no route of r climbs after descending.
func obeys(f *fabric.Fabric, r *fabric.Routes, depth []int32) bool {
	for out, onward := range (waits{}).addRoutes(f, r) {
		for _, next := range onward {
			if depth[next.Node] > depth[out.Node] && depth[next.Node] > depth[f.Port(next).Peer.Node] {
				return false
			}
		}
	}
	return true
}

// replay writes the blocks of each wave in a random order. After every write no
// LID may loop that did not before; if thorough, and old obeys the new order,
// there may be no credit loop either.
func replay(t testing.TB, f *fabric.Fabric, old, new *fabric.Routes, thorough bool, rng *rand.Rand) {
	t.Helper()
	held := copyRoutes(f, old, new)
	thorough = thorough && obeys(f, old, new.Depth) && !(waits{}).addRoutes(f, old).cyclic()
	for _, wave := range Order(f, old, new) {
		for _, i := range rng.Perm(len(wave)) {
			b, base := wave[i], wave[i].Index*iba.LFTBlockSize
			was := [iba.LFTBlockSize]uint8(held.LFT[b.Switch][base:])
			copy(held.LFT[b.Switch][base:], b.Ports[:])
			for e, port := range b.Ports {
				if port == was[e] {
					continue
				}
				if _, _, loops := follow(f, held, b.Switch, iba.LID(base+e)); loops {
					t.Fatalf("LID %d loops after a write to %s", base+e, f.Name(b.Switch))
				}
			}
			if thorough && (waits{}).addRoutes(f, held).cyclic() {
				t.Fatalf("there is a credit loop after writing block %d of %s", b.Index, f.Name(b.Switch))
			}
		}
	}
	for sw := range f.Switches() {
		if !slices.Equal(held.LFT[sw], new.LFT[sw]) {
			t.Fatalf("%s does not end up with its new table", f.Name(sw))
		}
	}
}

func TestNoWriteMakesALoop(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, spec := range []string{"fattree3:6,3", "torus:4,3,2,1", "random:24,4,1"} {
		whole := load(t, spec, 0)
		p, judged := compute(t, whole), 0
		for sw := range whole.Switches() {
			f := whole.Clone()
			f.Remove(sw)
			next := repaired(t, f, p)
			judged += count(obeys(f, p.Routes(), next.Routes().Depth))
			replay(t, f, p.Routes(), next.Routes(), true, rng)
		}
		if judged < p.Size()*2/3 {
			t.Errorf("%s: the promise on credit loops covers the loss of only %d switches of %d", spec, judged, p.Size())
		}
	}
}

func TestOrderBetweenUnrelatedTables(t *testing.T) {
	f := load(t, "random:40,4,2", 0)
	other, err := Compute(f, Options{Ranking: FromRoots})
	if err != nil {
		t.Fatal(err)
	}
	first, second, rng := compute(t, f).Routes(), *other.Routes(), rand.New(rand.NewPCG(1, 1))
	replay(t, f, &second, first, false, rng)
	second.Depth = nil
	replay(t, f, first, &second, false, rng)
	replay(t, f, &fabric.Routes{}, first, false, rng)
}

func TestMostTrafficFirst(t *testing.T) {
	f := load(t, "fattree2:16", 0)
	p := compute(t, f)
	f = f.Clone()
	f.Unlink(between(t, f, "leaf3", "spine2"))
	waves := Order(f, p.Routes(), repaired(t, f, p).Routes())
	// That leaf lost its routes to 15 hosts; each of the others, to one.
	if len(waves) > 3 || f.Name(waves[0][0].Switch) != "leaf3" {
		t.Errorf("%d waves, the first starting at %s", len(waves), f.Name(waves[0][0].Switch))
	}
}
