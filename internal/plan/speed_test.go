package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

// BenchmarkRepair times what the manager waits for before its first write: the repair and its check.
func BenchmarkRepair(b *testing.B) {
	for _, spec := range []string{"fattree3:36,12", "fattree3:36", "fattree3:56"} {
		b.Run(spec, func(b *testing.B) {
			whole, routed := addressed(spec), NewRouter(route.Options{})
			must(routed.Route(whole))
			for _, lost := range []string{"spine3-7", "core3-2", "leaf3-4:30"} {
				b.Run(lost, func(b *testing.B) {
					f, _ := Without(whole, must(topo.Find(whole, lost)))
					for b.Loop() {
						b.StopTimer()
						router := routed.Fork(b.Context())
						b.StartTimer()
						must(router.Repair(f))
					}
				})
			}
		})
	}
}

// BenchmarkStartJob times the routes of a job and their check, on a block of hosts or on a fragmented machine.
func BenchmarkStartJob(b *testing.B) {
	f := addressed("fattree3:36,12")
	hosts := hostsOf(f)
	full := firstFit(hosts, 1)
	slices.SortStableFunc(full, func(a, b Job) int { return len(a.Ranks) - len(b.Ranks) })
	for _, jobs := range [][]Job{{jobOn("j", hosts[14:22])}, {jobOn("j", hosts[7:1007])}, full, inTheGaps(hosts, 1)} {
		router, timed := NewRouter(route.Options{}), jobs[len(jobs)-1]
		b.Run(fmt.Sprintf("%d hosts beside %d jobs", len(timed.Ranks), len(jobs)-1), func(b *testing.B) {
			must(router.Route(f))
			startAll(router, jobs[:len(jobs)-1])
			for b.Loop() {
				must(router.StartJob(timed))
				b.StopTimer()
				must(router.EndJob(timed.ID))
				b.StartTimer()
			}
		})
	}
}

// inTheGaps returns jobs that fill two thirds of a machine, and last one on a quarter of it, in the gaps between them.
func inTheGaps(hosts []iba.GUID, seed uint64) (jobs []Job) {
	rng, quarter := rand.New(rand.NewPCG(seed, 0)), len(hosts)/4
	var free []iba.GUID
	for len(hosts) > 0 {
		size := min(1+rng.IntN(quarter/2), len(hosts))
		gap := min(size/2+1, len(hosts)-size)
		jobs = append(jobs, jobOn(fmt.Sprint(len(jobs)), hosts[:size]))
		free, hosts = append(free, hosts[size:size+gap]...), hosts[size+gap:]
	}
	return append(jobs, jobOn("last", free[:quarter]))
}
