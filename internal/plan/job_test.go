package plan

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/verify"
)

var machines = flag.Int("machines", 1, "seeded fillings of each fabric with jobs")

func hostsOf(f *fabric.Fabric) (guids []iba.GUID) {
	for _, p := range f.Hosts() {
		guids = append(guids, p.GUID)
	}
	slices.Sort(guids)
	return guids
}

func jobOn(id string, ports []iba.GUID) Job {
	return Job{ID: id, Ranks: slices.Collect(slices.Chunk(ports, 1))}
}

// firstFit returns the jobs on a machine that is nine tenths full, after many
// have come and gone. They have 8 to 1,023 hosts, and at most a quarter of all.
func firstFit(hosts []iba.GUID, seed int) (jobs []Job) {
	rng, free := rand.New(rand.NewPCG(uint64(seed), 0)), slices.Clone(hosts)
	for n := 0; n < 2000 || 10*len(free) > len(hosts); n++ {
		least := 8 << rng.IntN(7)
		size := min(least+rng.IntN(least), len(hosts)/4)
		for len(free) < size {
			i := rng.IntN(len(jobs))
			free, jobs = append(free, slices.Concat(jobs[i].Ranks...)...), slices.Delete(jobs, i, i+1)
		}
		slices.Sort(free)
		jobs, free = append(jobs, jobOn(fmt.Sprint(n), slices.Clone(free[:size]))), free[size:]
	}
	return jobs
}

func sharesOf(f *fabric.Fabric, routing *Routing, jobs []Job) verify.Shares {
	var all []verify.Job
	for _, job := range jobs {
		var rail []fabric.PortRef
		for _, ports := range job.Ranks {
			rail = append(rail, f.ByPortGUID(ports[0]))
		}
		all = append(all, verify.Job{rail})
	}
	return verify.JobShares(f, routing.Routes, all)
}

// strayMove names an entry that differs for a LID that is not the first of one of some ports.
func strayMove(f *fabric.Fabric, before, after *Routing, ports []iba.GUID) string {
	for lid := range f.TopLID() + 1 {
		if owner := f.ByLID(lid); owner.Valid() && f.Port(owner).LID == lid && slices.Contains(ports, f.Port(owner).GUID) {
			continue
		}
		for sw := range f.Switches() {
			if before.Routes.Exit(sw, lid) != after.Routes.Exit(sw, lid) {
				return fmt.Sprintf("LID %d at %s", lid, f.Name(sw))
			}
		}
	}
	return ""
}

func startAll(router *Router, jobs []Job) (routing *Routing) {
	for _, job := range jobs {
		routing = must(router.StartJob(job))
	}
	return routing
}

func TestJobsOnAFullMachine(t *testing.T) {
	for spec, least := range map[string]verify.Shares{ // Shift is a multiple of what it was
		"fattree3:36,12":      {Ring: 0.98, Shift: 0.9, AllToAll: 0.9},
		"fattree3:20,shuffle": {Ring: 0.5, Shift: 1.1, AllToAll: 0.8},
	} {
		f := addressed(spec)
		for seed := range *machines {
			router, jobs := NewRouter(route.Options{}), firstFit(hostsOf(f), seed)
			plain := must(router.Route(f))
			fitted := startAll(router, jobs)
			was, is := sharesOf(f, plain, jobs), sharesOf(f, fitted, jobs)
			before, after := verify.Quality(f, plain.Routes), verify.Quality(f, fitted.Routes)
			t.Logf("%s, seed %d: %.3f to %.3f, busiest link %d to %d", spec, seed, was, is, before.MaxLoad, after.MaxLoad)
			if is.Ring < least.Ring || is.Shift < least.Shift*was.Shift || is.AllToAll < least.AllToAll {
				t.Errorf("%s, seed %d: the shares are below %v", spec, seed, least)
			}
			if after.MaxLoad > 5*before.MaxLoad/2 || after.MeanHops != before.MeanHops {
				t.Errorf("%s, seed %d: other traffic is unbalanced, or routes are longer", spec, seed)
			}
		}
	}
}

func TestABlockOfHostsLosesNothingByBeingAnnounced(t *testing.T) {
	f := addressed("fattree3:36,12")
	router, hosts := NewRouter(route.Options{}), hostsOf(f)
	jobs := []Job{jobOn("a", slices.Concat(hosts[100:701], hosts[900:1291])), jobOn("b", hosts[701:900])}
	was := sharesOf(f, must(router.Route(f)), jobs)
	if is := sharesOf(f, startAll(router, jobs), jobs); is.Ring != 1 || was.Ring == 1 || is.Shift < 0.99*was.Shift || is.AllToAll < 0.98*was.AllToAll {
		t.Errorf("the shares went from %.3f to %.3f", was, is)
	}
}

func TestAJobInTheGapsKeepsMostOfItsRoutes(t *testing.T) {
	f := addressed("fattree3:36,12")
	router, jobs := NewRouter(route.Options{}), inTheGaps(hostsOf(f), 1)
	was := sharesOf(f, must(router.Route(f)), jobs)
	before := startAll(router, jobs[:len(jobs)-1])
	after, moved := startAll(router, jobs[len(jobs)-1:]), 0
	for sw := range f.Switches() {
		for lid, port := range after.Routes.LFT[sw] {
			if port != before.Routes.LFT[sw][lid] {
				moved++
			}
		}
	}
	if is := sharesOf(f, after, jobs); moved > 2000 || is.Ring != 1 || is.Shift < 0.97*was.Shift || is.AllToAll < 0.98 {
		t.Errorf("%d entries moved, and the shares went from %.3f to %.3f", moved, was, is)
	}
}

func TestStridesFlowsAndRails(t *testing.T) {
	f := addressed("rail:32,2,16,shuffle")
	job := Job{ID: "j", Ranks: make([][]iba.GUID, 32)}
	for rank, server := range rand.New(rand.NewPCG(1, 1)).Perm(32) {
		for rail := range 2 {
			adapter := must(topo.Find(f, fmt.Sprintf("gpu%d mlx5_%d", server, rail))).Node
			job.Ranks[rank] = append(job.Ranks[rank], f.Nodes[adapter].Ports[1].GUID)
		}
	}
	strided, paired := job, job
	strided.Strides = []int{-5}
	for rank := range 16 {
		paired.Flows = append(paired.Flows, Flow{From: rank, To: 31 - rank})
	}
	for _, job := range []Job{job, strided, paired} {
		var flows [][2]fabric.PortRef
		for _, flow := range job.Phases()[0] {
			for rail := range 2 {
				flows = append(flows, [2]fabric.PortRef{f.ByPortGUID(job.Ranks[flow.From][rail]), f.ByPortGUID(job.Ranks[flow.To][rail])})
			}
		}
		router := NewRouter(route.Options{})
		was := verify.FlowShare(f, must(router.Route(f)).Routes, flows)
		if is := verify.FlowShare(f, must(router.StartJob(job)).Routes, flows); is <= was {
			t.Errorf("strides %v and %d flows: the share went from %.2f to %.2f", job.Strides, len(job.Flows), was, is)
		}
	}
}

func TestJobsLeaveNoTrace(t *testing.T) {
	f := addressed("fattree3:6,shuffle")
	router, hosts, rng := NewRouter(route.Options{}), hostsOf(f), rand.New(rand.NewPCG(3, 3))
	first := must(router.Route(f))
	last := first
	for n := range 10000 { // most are never ended, and lose their hosts to later ones
		at := rng.IntN(len(hosts) - 12)
		ports := hosts[at : at+1+rng.IntN(12)]
		next := must(router.StartJob(jobOn(fmt.Sprint(n), ports)))
		if move := strayMove(f, last, next, ports); move != "" {
			t.Fatalf("job %d moved %s", n, move)
		}
		last = next
		if n%3 == 0 {
			last = must(router.EndJob(router.Jobs()[0].ID))
		}
	}
	if len(router.Jobs()) > len(hosts) {
		t.Errorf("%d jobs run on %d hosts", len(router.Jobs()), len(hosts))
	}
	for _, job := range router.Jobs() {
		last = must(router.EndJob(job.ID))
	}
	if move := strayMove(f, first, last, nil); move != "" {
		t.Errorf("with every job ended, %s is not as it was", move)
	}
}

func TestJobsOutlastARepairAndARestart(t *testing.T) {
	whole := addressed("fattree3:16,8")
	router, jobs := NewRouter(route.Options{}), firstFit(hostsOf(whole), 4)
	plain := must(router.Route(whole))
	fitted := startAll(router, jobs)

	standby := NewRouter(route.Options{})
	must(standby.Adopt(whole, &fabric.Routes{LFT: fitted.Routes.LFT, Top: fitted.Routes.Top}))
	if err := standby.ResumeJobs(router.Jobs()); err != nil {
		t.Fatal(err)
	}
	resumed, moved := standby.Rebalance()
	if moved || strayMove(whole, fitted, resumed, nil) != "" {
		t.Error("a restart moves routes")
	}
	for _, job := range jobs {
		resumed = must(standby.EndJob(job.ID))
	}
	if move := strayMove(whole, plain, resumed, nil); move != "" {
		t.Errorf("with the resumed jobs ended, %s is not as it was", move)
	}

	f := without(whole, must(topo.Find(whole, "spine2-3")), must(topo.Find(whole, "core5-1")))
	repaired := must(router.Repair(f))
	even, _ := router.Rebalance()
	if was, is := sharesOf(f, repaired, jobs), sharesOf(f, even, jobs); is.Ring < 0.98 || is.AllToAll < was.AllToAll {
		t.Errorf("rebalancing took the shares from %.3f to %.3f", was, is)
	}
	if _, moved := router.Rebalance(); moved {
		t.Error("rebalancing again moves routes")
	}
	must(router.Repair(whole))
	if back, _ := router.Rebalance(); strayMove(whole, fitted, back, nil) != "" {
		t.Error("with everything back, the jobs have other routes than at first")
	}
}

func TestJobsAmidFailures(t *testing.T) {
	shapes := []string{"fattree3:4", "fattree2:8,annex=2", "director:2,4,radix=4", "twotrees:3,2,radix=6", "dragonfly+:3,4", "random:14,4,2"}
	for seed := range 300 {
		whole := must(topo.Load(fmt.Sprintf("%s,shuffle,seed=%d", shapes[seed%len(shapes)], seed)))
		must(lid.Assign(whole, nil, lid.Options{LMC: uint8(seed % 7 / 6)}))
		router, hosts, rng := NewRouter(route.Options{}), hostsOf(whole), rand.New(rand.NewPCG(uint64(seed), 2))
		f, routing := whole, must(router.Route(whole))
		for step := range 30 {
			before, id := routing, fmt.Sprint(rng.IntN(4))
			kept := slices.Concat(before.Routes.LFT...)
			switch rng.IntN(7) {
			case 0, 1:
				rng.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
				routing = must(router.StartJob(jobOn(id, hosts[:1+rng.IntN(len(hosts))])))
			case 2:
				if ended, err := router.EndJob(id); !errors.Is(err, ErrNoSuchJob) {
					routing = must(ended, err)
				}
			case 3, 4:
				node := fabric.NodeIndex(2 + rng.IntN(len(whole.Nodes)-2))
				lost := fabric.PortRef{Node: node, Num: uint8(rng.IntN(len(whole.Nodes[node].Ports)))}
				f, _ = Without([]*fabric.Fabric{whole, f}[rng.IntN(2)], lost)
				routing = must(router.Repair(f))
			case 5:
				routing, _ = router.Rebalance()
			case 6:
				routing = must(router.Adopt(f, routing.Routes))
			}
			if err := verify.WithTree(f, routing.Routes, routing.Tree(step)).Err(); err != nil {
				t.Fatalf("seed %d, step %d: %v", seed, step, err)
			}
			if !slices.Equal(kept, slices.Concat(before.Routes.LFT...)) {
				t.Fatalf("seed %d, step %d: an earlier routing has changed", seed, step)
			}
		}
	}
}

func TestJobsAreRoutedAlikeOnAnyNumberOfCores(t *testing.T) {
	f := addressed("fattree3:12,shuffle")
	var tables [][][]uint8
	for _, cores := range []int{1, 5} {
		before := runtime.GOMAXPROCS(cores)
		router := NewRouter(route.Options{})
		must(router.Route(f))
		tables = append(tables, startAll(router, firstFit(hostsOf(f), 1)).Routes.LFT)
		runtime.GOMAXPROCS(before)
	}
	if !reflect.DeepEqual(tables[0], tables[1]) {
		t.Error("the tables differ")
	}
}

func TestOtherEnginesOnlyListJobs(t *testing.T) {
	f := addressed("fattree2:8,shuffle")
	router := NewRouter(route.Options{Engines: []string{"minhop"}})
	before := must(router.Route(f))
	if after := must(router.StartJob(jobOn("j", hostsOf(f)))); after != before || after.FitsJobs() || len(router.Jobs()) != 1 {
		t.Errorf("minhop's routes moved, or the job is not listed: %v", router.Jobs())
	}
}

func TestBadJobs(t *testing.T) {
	f, router, two := addressed("fattree:8"), NewRouter(route.Options{}), [][]iba.GUID{{1}, {2}}
	if _, err := router.StartJob(Job{ID: "j", Ranks: two}); !errors.Is(err, ErrNoRoutes) {
		t.Errorf("before any routes: %v", err)
	}
	must(router.Route(f))
	for want, job := range map[string]Job{
		"ID has 1 to 255":    {Ranks: two},
		"needs a port":       {ID: "j", Ranks: [][]iba.GUID{{0}, {}}},
		"rank 1 repeats":     {ID: "j", Ranks: [][]iba.GUID{{1}, {1}}},
		"ranks are 0 to 1":   {ID: "j", Ranks: two, Flows: []Flow{{From: 0, To: 2}}},
		"at most 8 strides":  {ID: "j", Ranks: two, Strides: make([]int, 9)},
		"at most 49151 port": {ID: "j", Ranks: make([][]iba.GUID, 50000)},
	} {
		if _, err := router.StartJob(job); err == nil || !strings.Contains(err.Error(), want) || router.Jobs() != nil {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
