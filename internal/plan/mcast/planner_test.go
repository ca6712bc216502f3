package mcast

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

// planGroups returns a function that plans groups of random hosts, from nothing.
func planGroups(t testing.TB, shape string, groups, members int) func() *Planner {
	f, err := topo.Load(shape)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := lid.Assign(f, nil, lid.Options{}); err != nil {
		t.Fatal(err)
	}
	routes, err := route.Compute(f, route.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var hosts []iba.GUID
	for _, port := range f.Hosts() {
		hosts = append(hosts, port.GUID)
	}
	trees := NewTrees(routes.Tree)
	return func() *Planner {
		p, random := NewPlanner(), rand.New(rand.NewPCG(1, 2))
		p.Follow(f, trees)
		for i := range groups * members {
			p.Set(Member{iba.MinMulticastLID + iba.LID(i/members), hosts[random.IntN(len(hosts))], Receiver})
		}
		if _, err := p.Plan(); err != nil {
			t.Fatal(err)
		}
		return p
	}
}

func TestSmallGroupsTakeLittleMemory(t *testing.T) {
	const groups = 4000
	plan := planGroups(t, "fattree:648", groups, 4)
	plan() // grows the trees
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	p := plan()
	runtime.GC()
	runtime.ReadMemStats(&after)
	if each := int(after.HeapAlloc-before.HeapAlloc) / groups; each > 1100 {
		t.Errorf("each group takes %d bytes", each)
	}
	runtime.KeepAlive([]any{p, plan})
}

func BenchmarkPlan(b *testing.B) {
	for name, size := range map[string][2]int{"ManyGroups": {10_000, 4}, "Broadcast": {1, 20_000}} {
		b.Run(name, func(b *testing.B) {
			plan := planGroups(b, "fattree3:36", size[0], size[1])
			for b.Loop() {
				plan()
			}
		})
	}
}
