package route

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// shortestMean is the mean number of switches on the shortest paths between hosts.
func shortestMean(f *fabric.Fabric) float64 {
	on, hosts := map[fabric.NodeIndex]int{}, 0
	for _, p := range f.Hosts() {
		on[p.Peer.Node]++
		hosts++
	}
	sum := -hosts
	for first, senders := range on {
		passed := map[fabric.NodeIndex]int{first: 1}
		for queue := []fabric.NodeIndex{first}; len(queue) > 0; queue = queue[1:] {
			sum += senders * on[queue[0]] * passed[queue[0]]
			for _, p := range f.Nodes[queue[0]].Ports {
				if next := p.Peer.Node; passed[next] == 0 && f.Nodes[next].IsSwitch() {
					passed[next], queue = passed[queue[0]]+1, append(queue, next)
				}
			}
		}
	}
	return float64(sum) / float64(hosts*(hosts-1))
}

func TestSites(t *testing.T) {
	// The figures are the best of OpenSM 3.3.23's ftree, sssp, minhop and nue, with load for each Gb/s.
	for spec, best := range map[string]struct{ load, bisection float64 }{
		"director:2,72":                  {12.78, 0.751},
		"director:1,36":                  {6.30, 0.811},
		"director:3,50,shuffle":          {15.30, 0.724},
		"director:2,40,shuffle,seed=3":   {7.02, 0.756},
		"twotrees:30,4":                  {729, 0.428},
		"twotrees:12,1,shuffle":          {466.56, 0.455},
		"islands:4,12,3,shuffle":         {77.76, 0.339},
		"fattree2:24,annex=8,shuffle":    {12.24, 0.600},
		"fattree3:12,annex=4,shuffle":    {9.12, 0.619},
		"fattree3:12,storage=1,shuffle":  {7.50, 0.640},
		"fattree3:16,oversub=3,shuffle":  {45.72, 0.356},
		"fattree2:36,speed=HDR,slow=FDR": {11.25, 0}, // a share of a link says nothing where links differ
	} {
		t.Run(spec, func(t *testing.T) {
			f := load(t, spec, 0)
			p := compute(t, f)
			got := verify.Quality(f, p.Routes())
			if got.MaxLoadPerGbps > 1.01*best.load || got.Bisection < 0.99*best.bisection {
				t.Errorf("load %.2f and bisection %.3f, want %v", got.MaxLoadPerGbps, got.Bisection, best)
			}
			if shortest := shortestMean(f); math.Abs(got.MeanHops-shortest) > 1e-9 || len(got.Idle) > 0 {
				t.Errorf("routes pass %.4f switches where %.4f suffice, and %d links are idle", got.MeanHops, shortest, len(got.Idle))
			}
			again := adopt(t, f, p.Routes())
			if writes(f, p, again) > 0 || !slices.Equal(p.Tree(3), again.Tree(3)) {
				t.Error("a restart moves routes or trees")
			}
		})
	}
}

func TestDirectorsOfAnySizeUseTheirEdgesEvenly(t *testing.T) {
	for seed, size := range [][3]int{{1, 4, 8}, {2, 8, 12}, {2, 16, 16}, {4, 32, 16}, {2, 48, 24}, {3, 24, 24}} {
		f := load(t, fmt.Sprintf("director:%d,%d,radix=%d,shuffle,seed=%d", size[0], size[1], size[2], seed), 0)
		p := compute(t, f)
		check(t, f, p)
		if got, least := maxLoad(f, p), (size[1]-1)*size[2]/2; got != least {
			t.Errorf("%v: the busiest link carries %d host pairs, and could carry %d", size, got, least)
		}
	}
}
