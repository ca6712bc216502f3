package graph_test

import (
	"slices"
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/route/graph"
)

func ring(t *testing.T) *fabric.Fabric {
	t.Helper()
	f, err := topo.Load("torus:5,1,1,1")
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestASwitchKeepsItsNumberWhileItIsGone(t *testing.T) {
	whole := ring(t)
	first := graph.New(whole, nil)
	cut := whole.Clone()
	cut.Remove(first.Switches[2].Node)
	without := first.After(cut)
	if want := []bool{true, true, false, true, true}; !slices.Equal(without.Live, want) || without.Split {
		t.Errorf("live switches are %v, split %v; want %v in one piece", without.Live, without.Split, want)
	}
	if got, want := without.Distances(nil, 1), []int32{1, 0, graph.Far, 3, 2}; !slices.Equal(got, want) {
		t.Errorf("distances are %v, want %v", got, want)
	}
	back := without.After(whole)
	if !slices.Equal(back.Channels, first.Channels) || !back.GainedOver(without) || without.GainedOver(first) {
		t.Error("the links did not come back as they were")
	}
}

func TestAvoidedLinksOnlyConnect(t *testing.T) {
	g := graph.New(ring(t), func(fabric.PortRef) bool { return true })
	ends := 0
	for _, links := range g.Degrees() {
		ends += int(links)
	}
	if ends != 2*4 || g.Split {
		t.Errorf("%d links are used, split %v; want the 4 that join 5 switches", ends/2, g.Split)
	}
}

func TestALengthCountsInOneDirection(t *testing.T) {
	g := graph.New(ring(t), nil)
	lengths := slices.Repeat([]int32{1}, len(g.Channels))
	lengths[int(g.First[1])+slices.IndexFunc(g.Ports(1), func(c graph.Channel) bool { return c.To == 0 })] = 9
	if there, back := g.Distances(lengths, 0)[1], g.Distances(lengths, 1)[0]; there != 4 || back != 1 {
		t.Errorf("distances are %d and %d, want 4 round the ring and 1 back", there, back)
	}
}
