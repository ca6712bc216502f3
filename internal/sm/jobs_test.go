package sm_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// scatteredJobs deals the hosts out at random, so that the routes for all pairs suit no job's ring.
func scatteredJobs(s *smtest.Subnet, size int) (jobs []plan.Job) {
	var ranks [][]iba.GUID
	for _, p := range s.Plan.Hosts() {
		ranks = append(ranks, []iba.GUID{p.GUID})
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(ranks), func(i, j int) { ranks[i], ranks[j] = ranks[j], ranks[i] })
	for part := range slices.Chunk(ranks, size) {
		jobs = append(jobs, plan.Job{ID: fmt.Sprint(len(jobs)), Ranks: part})
	}
	return jobs
}

// ringShare judges the tables that the switches hold.
func ringShare(s *smtest.Subnet, jobs ...plan.Job) float64 {
	f, routes := s.ReadBack()
	var flows [][2]fabric.PortRef
	for _, job := range jobs {
		for rank, ports := range job.Ranks {
			flows = append(flows, [2]fabric.PortRef{f.ByPortGUID(ports[0]), f.ByPortGUID(job.Ranks[(rank+1)%len(job.Ranks)][0])})
		}
	}
	return verify.FlowShare(f, routes, flows)
}

// entriesFor returns every switch's exits toward a job's hosts.
func entriesFor(s *smtest.Subnet, job plan.Job) (exits []uint8) {
	f, routes := s.ReadBack()
	for sw := range f.Switches() {
		for _, ports := range job.Ranks {
			exits = append(exits, routes.Exit(sw, f.Port(f.ByPortGUID(ports[0])).Info.LID))
		}
	}
	return exits
}

func startJobs(t *testing.T, m *smtest.Manager, jobs ...plan.Job) {
	t.Helper()
	for _, job := range jobs {
		if err := m.StartJob(t.Context(), job); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAJobsRoutesOutlastItsManagerAndEndWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, state := smtest.New(t, "fattree3:8", sim.Options{}), keepStateIn(t.TempDir())
		m := s.Up("H-0", state)
		jobs := scatteredJobs(s, 30)[:2]
		plain := entriesFor(s, jobs[0])
		if share := ringShare(s, jobs...); share == 1 {
			t.Fatal("the rings need no help")
		}
		startJobs(t, m, jobs[0])
		fitted := entriesFor(s, jobs[0])
		startJobs(t, m, jobs[1])
		expect := func(when string) {
			t.Helper()
			if share := ringShare(s, jobs...); share != 1 || !slices.Equal(entriesFor(s, jobs[0]), fitted) || len(m.Changes().Jobs()) != 2 {
				t.Fatalf("%s, the rings get %.2f, or the first job's routes have moved, or a job is not listed", when, share)
			}
			s.Check(m)
		}
		expect("as the calls return")
		m.Resweep(true)
		time.Sleep(time.Minute)
		expect("after a reload")
		m.Kill()
		m = s.Up("H-0", state)
		time.Sleep(time.Minute)
		expect("after a restart")
		standby := warmStandby(s, m, "H-99")
		m.Kill()
		m = standby
		m.Await("the takeover", func() bool { return m.Status().Up })
		time.Sleep(time.Minute)
		expect("after a failover")

		if err := m.EndJob(t.Context(), "0"); err != nil || !slices.Equal(entriesFor(s, jobs[0]), plain) {
			t.Errorf("the ended job's hosts lack their earlier routes: %v", err)
		}
		if err := m.EndJob(t.Context(), "0"); !errors.As(err, new(subnet.Refusal)) {
			t.Errorf("ending it again gives %v", err)
		}
	})
}

func TestJobsKeepTheirBalanceThroughRepairsAndNewRoutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smtest.New(t, "fattree3:8", sim.Options{})
		m := s.Up("")
		jobs := scatteredJobs(s, 30)[:2]
		startJobs(t, m, jobs...)
		for _, step := range []struct {
			name string
			do   func()
		}{
			{"a lost core", func() { s.PowerOff(s.Port("core0-0").Node) }},
			{"its return", func() { s.PowerOn(s.Port("core0-0").Node) }},
			{"new routes", m.Reroute},
		} {
			step.do()
			time.Sleep(time.Minute)
			s.Check(m)
			if share := ringShare(s, jobs...); share != 1 {
				t.Errorf("after %s, the rings get %.2f", step.name, share)
			}
		}
	})
}

func TestARepairGoesAheadOfAJobsWrites(t *testing.T) {
	var repair, rest time.Duration
	inWard(t, nil, func(w ward) {
		started := make(chan error, 1)
		go func() { started <- w.m.StartJob(w.t.Context(), scatteredJobs(w.Subnet, 500)[0]) }()
		time.Sleep(300 * time.Microsecond)
		repair = w.repair()
		began := time.Now()
		if err := <-started; err != nil {
			w.t.Error(err)
		}
		rest = time.Since(began)
	})
	t.Logf("the repair takes %v, and the job %v more", repair, rest)
	if repair > rest/5 {
		t.Error("the repair waited for the job")
	}
}

func TestAJobThatASwitchRefusesIsUnconfirmed(t *testing.T) {
	inSlowTree(t, func(t *testing.T, w ward) {
		job, leaf := scatteredJobs(w.Subnet, 100)[0], w.Port("leaf2-1").Node
		w.Defects.SetConduct(leaf, iba.AttrLFT, sim.Refuses)
		expectUnconfirmed(t, w.m.StartJob(t.Context(), job), "leaf2-1")
		w.Defects.SetConduct(leaf, iba.AttrLFT, sim.Obeys)
		time.Sleep(5 * time.Minute)
		w.Check(w.m)
		if err := w.m.EndJob(t.Context(), job.ID); err != nil {
			t.Error(err)
		}
	})
}
