package named

import (
	"slices"
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

func dimensionOrder(t *testing.T, spec string) *loom {
	t.Helper()
	f, err := topo.Load(spec)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := lid.Assign(f, nil, lid.Options{}); err != nil {
		t.Fatal(err)
	}
	w := newLoom(newSteering(f, route.Options{}))
	w.inOrder = true
	return w
}

func TestDimensionOrderIsGivenUpAtItsFirstLoop(t *testing.T) {
	w := dimensionOrder(t, "random:64,6,2")
	if w.weaveUntilLoop() {
		t.Fatal("no credit loop was found")
	}
	all := w.destinations()
	routed := slices.IndexFunc(all, func(d destination) bool { return w.tables.Exit(w.Switches[0].Node, d.lid) == fabric.NoRoute })
	if routed < 0 || routed > len(all)/4 {
		t.Errorf("the first LID without a route is number %d of %d", routed, len(all))
	}
}

func TestDimensionOrderWithoutALoopIsFinished(t *testing.T) {
	watched, plain := dimensionOrder(t, "mesh:4,3,2,2"), dimensionOrder(t, "mesh:4,3,2,2")
	plain.weave(1)
	if !watched.weaveUntilLoop() || !slices.EqualFunc(watched.tables.LFT, plain.tables.LFT, slices.Equal) {
		t.Error("looking for a credit loop changed the routes of a mesh")
	}
}
