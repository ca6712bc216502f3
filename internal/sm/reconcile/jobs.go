package reconcile

import (
	"errors"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// A jobList is the scheduler's jobs, as far as the engine has yet to hear of them.
type jobList struct {
	wanted changes.List
	// inherited are those whose routes were found on the switches.
	inherited changes.List
	due       bool
	failures  map[string]error // of the latest fitting, by ID
}

func (j *jobList) want(jobs changes.List) {
	j.due = j.due || !slices.Equal(jobs, j.wanted)
	j.wanted = jobs
}

// restart is for an engine whose routes are new, or have been read from the switches.
func (j *jobList) restart(adopted bool) {
	j.due, j.inherited = len(j.wanted) > 0, nil
	if adopted {
		j.inherited = j.wanted
	}
}

// fit runs beside the loop.
func (j jobList) fit(engine *plan.Router) (*plan.Routing, map[string]error) {
	if len(j.inherited) > 0 {
		_ = engine.ResumeJobs(j.inherited.Jobs()) // they are then routed as new ones
	}
	return engine.SetJobs(j.wanted.Jobs())
}

// AwaitJob calls done once the switches hold the routes toward a job's ports, or a stubborn one is in the way.
func (g Goals) AwaitJob(job plan.Job, done func(error)) {
	var lids route.LIDSet
	var failure error
	g.await(done, func(m *master) (bool, error) {
		if m.router.owesJobs() || m.router.long != nil && m.router.long.ended {
			return false, nil
		}
		if lids == nil {
			lids, failure = route.LIDSet{false}, m.router.jobs.failures[job.ID]
			for _, port := range owners(m.f, slices.Concat(job.Ranks...)) {
				lids = lids.With(m.f.Port(port).LID)
			}
		}
		if failure != nil || !m.router.behind() && !m.moves(lids) {
			return true, failure
		}
		if m.router.behind() || m.s.Awaited(smp.Rebalance.Priority) > 0 || m.troubles.Hopeful() {
			return false, nil
		}
		return true, m.stuckRoutes()
	})
}

// moves reports whether some entry for one of those LIDs has yet to be confirmed.
func (m *master) moves(lids route.LIDSet) (pending bool) {
	m.unicast.Held().EachPending(func(_ fabric.NodeIndex, lid iba.LID) bool {
		pending = lids.Has(lid)
		return !pending
	})
	return pending
}

// stuckRoutes says why entries are not being written.
func (m *master) stuckRoutes() error {
	stuck := slices.DeleteFunc(m.troubles.Places(), func(at program.Place) bool { return at.Attribute != iba.AttrLFT && at.Attribute != iba.AttrMFT })
	if len(stuck) == 0 {
		return errors.New("the new routes wait for a link to come up")
	}
	return m.stuck(stuck)
}
