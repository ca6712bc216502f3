package verify

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

// plainShare walks every flow of one pattern, where each rank sends to those at some distances.
func plainShare(f *fabric.Fabric, routes *fabric.Routes, jobs []Job, distances func(n int) int) float64 {
	load, paths := map[fabric.PortRef]float64{}, make([][]fabric.PortRef, len(jobs))
	for i, job := range jobs {
		rail := job[0]
		for rank, from := range rail {
			for by := 1; by <= distances(len(rail)); by++ {
				path, _ := walk(f, routes, f.Port(from).Peer.Node, f.Port(rail[(rank+by)%len(rail)]).LID)
				for _, out := range path {
					load[out] += float64(f.Port(from).Mbps()) / float64(f.Port(out).Mbps()*distances(len(rail)))
				}
				paths[i] = append(paths[i], path...)
			}
		}
	}
	sum, hosts := 0.0, 0
	for i, job := range jobs {
		worst := 1.0
		for _, out := range paths[i] {
			worst = max(worst, load[out])
		}
		sum, hosts = sum+float64(len(job[0]))/worst, hosts+len(job[0])
	}
	return sum / float64(hosts)
}

func TestJobSharesAgreeWithAPlainWalk(t *testing.T) {
	for seed := range 20 {
		f := addressed(fmt.Sprintf("fattree3:6,oversub=2,slow=FDR,shuffle,seed=%d", seed), 0)
		routes, jobs := must(route.Compute(f, route.Options{})).Routes(), []Job{{nil}, {nil}, {nil}}
		rng := rand.New(rand.NewPCG(uint64(seed), 0))
		for host := range f.Hosts() {
			job := jobs[rng.IntN(len(jobs))]
			job[0] = append(job[0], host)
		}
		got := JobShares(f, routes, jobs)
		ring, all := plainShare(f, routes, jobs, func(int) int { return 1 }), plainShare(f, routes, jobs, func(n int) int { return n - 1 })
		if math.Abs(got.Ring-ring) > 1e-6 || math.Abs(got.AllToAll-all) > 1e-6 || got.Shift <= 0 || got.Shift > all {
			t.Errorf("seed %d: got %+v, want a ring of %v and all-to-all of %v", seed, got, ring, all)
		}
		if got := JobShares(f, fabric.NewRoutes(f), jobs); got != (Shares{}) {
			t.Errorf("without routes, got %+v", got)
		}
	}
}

func TestRisksCountTheHostsThatAreCutOff(t *testing.T) {
	for seed := range 30 {
		whole := addressed(fmt.Sprintf("random:12,3,2,cut=0.25,seed=%d", seed), 0)
		places := 0
		for _, risk := range Risks(whole, must(route.Compute(whole, route.Options{})).Routes()) {
			f, largest := whole.Clone(), 0
			if risk.Place.Num == 0 {
				f.Remove(risk.Place.Node)
			} else {
				f.Unlink(risk.Place)
			}
			for sw := range f.Switches() {
				largest = max(largest, len(reachable(f, sw))*2/3) // two hosts for each switch
			}
			if risk.CutOff != 24-largest {
				t.Errorf("seed %d: %s cuts off %d hosts, not %d", seed, whole.PortName(risk.Place), 24-largest, risk.CutOff)
			}
			places += 1 + risk.Alike
		}
		if cables := len(Quality(whole, fabric.NewRoutes(whole)).Idle); places != 12+cables {
			t.Errorf("seed %d: %d places are listed, of 12 switches and %d cables", seed, places, cables)
		}
	}
}
