package route

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

func adopt(t testing.TB, f *fabric.Fabric, live *fabric.Routes) *Plan {
	t.Helper()
	p, err := Adopt(f.Clone(), Options{}, live)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestRestartMovesNothing(t *testing.T) {
	for _, spec := range []string{"fattree3:12,shuffle", "fattree3:12,cut=0.1", "torus:5,4,3,2", "random:60,5,2"} {
		f := load(t, spec, 0)
		before := compute(t, f)
		after := heal(t, f, adopt(t, f, before.Routes()))
		if n := writes(f, before, after); n != 0 {
			t.Errorf("%s: wrote %d blocks", spec, n)
		}
		for k := range 3 {
			if !slices.Equal(before.Tree(k), after.Tree(k)) {
				t.Errorf("%s: multicast tree %d changed", spec, k)
			}
		}
	}
}

// shortestPaths routes without regard to credit loops.
func shortestPaths(f *fabric.Fabric, like *fabric.Routes, rng *rand.Rand) *fabric.Routes {
	r := copyRoutes(f, &fabric.Routes{}, like)
	for ref, port := range f.EndPorts() {
		if ref.Num != 0 {
			ref = port.Peer
		}
		r.LFT[ref.Node][port.LID] = ref.Num
		for queue := []fabric.NodeIndex{ref.Node}; len(queue) > 0; queue = queue[1:] {
			ports := f.Nodes[queue[0]].Ports
			for _, num := range rng.Perm(len(ports)) {
				if peer := ports[num].Peer; f.Nodes[peer.Node].IsSwitch() && r.LFT[peer.Node][port.LID] == fabric.NoRoute {
					r.LFT[peer.Node][port.LID], queue = peer.Num, append(queue, peer.Node)
				}
			}
		}
	}
	return r
}

func TestAdoptKeepsTheHostRoutesOfAnotherManager(t *testing.T) {
	f := load(t, "fattree3:8,shuffle", 0)
	live := shortestPaths(f, compute(t, f).Routes(), rand.New(rand.NewPCG(1, 1)))
	p := adopt(t, f, live)
	check(t, f, p)
	for _, from := range f.Hosts() {
		for _, to := range f.Hosts() {
			was, _, _ := follow(f, live, from.Peer.Node, to.LID)
			if now, _, _ := follow(f, p.Routes(), from.Peer.Node, to.LID); !slices.Equal(was, now) {
				t.Fatalf("the route from LID %d to %d moved", from.LID, to.LID)
			}
		}
	}
	f.Remove(find(t, f, "spine2-1").Node)
	heal(t, f, p)
}

func TestAdoptMendsWhateverItIsGiven(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 1))
		f := load(t, []string{"fattree3:6,cut=0.1", "torus:4,4,1,2", "random:20,4,1"}[seed%3], 0)
		good := compute(t, f).Routes()
		live := copyRoutes(f, good, good)
		if seed%2 == 0 {
			live = shortestPaths(f, good, rng)
		}
		for sw := range f.Switches() {
			for range rng.IntN(1 + int(seed)) {
				live.LFT[sw][rng.IntN(len(live.LFT[sw]))] = []uint8{uint8(rng.IntN(7)), 200, fabric.NoRoute}[rng.IntN(3)]
			}
			if rng.IntN(10) == 0 {
				live.LFT[sw] = nil
			}
		}
		live.Top -= iba.LID(rng.IntN(3))
		p := adopt(t, f, live)
		check(t, f, p)
		replay(t, f, live, p.Routes(), false, rng)
		heal(t, f, p)
	}
}

func TestAdoptFillsAWipedSwitch(t *testing.T) {
	f := load(t, "fattree3:8", 0)
	p := compute(t, f)
	live := copyRoutes(f, p.Routes(), p.Routes())
	live.LFT[find(t, f, "spine2-1").Node], live.LFT[find(t, f, "leaf4-0").Node] = nil, nil
	if n := writes(f, p, adopt(t, f, live)); n != 0 {
		t.Errorf("%d blocks are not as they were", n)
	}
}
