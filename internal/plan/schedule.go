package plan

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

// A schedule is the running jobs and the routes that were made for them. Its
// methods replace what they change, so a copy of it is a snapshot.
type schedule struct {
	running []runningJob // the oldest first
	// plan is what the rails were measured by. It is nil with an engine whose routes stay as they are.
	plan *route.Plan
}

type runningJob struct {
	Job
	rails []rail
}

type rail struct {
	route.Traffic
	change    route.Change
	usage     route.Usage
	disturbed []iba.LID // whose routes something else has moved since
}

// follow catches up with repairs, which take no notice of jobs so that those delay none.
func (s *schedule) follow(f *fabric.Fabric, p *route.Plan) {
	old := s.plan
	s.plan = p
	if p == old || p == nil || len(s.running) == 0 {
		return
	}
	moved, related := route.MovedSince(old, p)
	s.running = slices.Clone(s.running)
	for i, job := range s.running {
		rails := slices.Clone(job.rails)
		for n, lids := range job.lids(f) {
			r := &rails[n]
			var disturbed []iba.LID
			for rank, lid := range lids {
				if moved.Has(lid) || lid != r.Ranks[rank] {
					disturbed = append(disturbed, lid)
				}
			}
			if !related || disturbed != nil {
				r.Ranks = lids
				r.usage = r.Measure(p)
				r.disturbed = slices.Compact(slices.Sorted(slices.Values(append(disturbed, r.disturbed...))))
			}
		}
		s.running[i].rails = rails
	}
}

// add lists a job without routing it. It takes its ports from other jobs, and replaces one with its ID.
func (s *schedule) add(f *fabric.Fabric, job Job) {
	s.end(job.ID)
	job = job.Without(nil)
	added, phases := runningJob{Job: job}, job.Phases()
	var lids route.LIDSet
	for _, ranks := range job.lids(f) {
		added.rails, lids = append(added.rails, rail{Traffic: route.Traffic{Ranks: ranks, Phases: phases}}), lids.With(ranks...)
	}
	taken := job.Ports()
	var kept []runningJob
	for _, other := range s.running {
		if other.HasAny(taken) {
			other = s.release(other, taken, lids)
			if other.IsEmpty() {
				continue
			}
		}
		kept = append(kept, other)
	}
	s.running = append(kept, added)
}

// release takes some ports, which have those LIDs, out of a job.
func (s *schedule) release(job runningJob, ports map[iba.GUID]bool, lids route.LIDSet) runningJob {
	job.Job, job.rails = job.Without(ports), slices.Clone(job.rails)
	for n := range job.rails {
		r := &job.rails[n]
		r.Ranks = slices.Clone(r.Ranks)
		for rank, lid := range r.Ranks {
			if lids.Has(lid) {
				r.Ranks[rank] = 0
			}
		}
		if s.plan != nil {
			var released route.Change
			released, r.change = r.change.Split(lids)
			s.plan = route.Undo(s.plan, released)
			r.usage = r.Measure(s.plan)
		}
	}
	return job
}

// end reports whether the job was running.
func (s *schedule) end(id string) bool {
	at := slices.IndexFunc(s.running, func(job runningJob) bool { return job.ID == id })
	if at < 0 {
		return false
	}
	if s.plan != nil {
		s.plan = route.Undo(s.plan, changesOf(s.running[at:at+1])...)
	}
	s.running = slices.Concat(s.running[:at], s.running[at+1:])
	return true
}

// route routes the jobs from the given one on, each knowing those before it.
// Where a job's routes are in the plan, it mends only what was disturbed, knowing all.
func (s *schedule) route(first int) {
	if s.plan == nil {
		return
	}
	s.running = slices.Clone(s.running)
	for i := first; i < len(s.running); i++ {
		s.running[i].rails = slices.Clone(s.running[i].rails)
		for n := range s.running[i].rails {
			r := &s.running[i].rails[n]
			var later route.Change
			switch {
			case !r.change.Holds(s.plan):
				s.plan, r.change = r.Route(s.plan, s.usagesBeside(r))
			case len(r.disturbed) > 0:
				s.plan, later = r.Mend(s.plan, s.usagesBeside(r), route.LIDSet{}.With(r.disturbed...))
				r.change = r.change.Then(later)
			default:
				continue
			}
			r.usage, r.disturbed = r.Measure(s.plan), nil
		}
	}
}

// usagesBeside returns the usage of the other rails that have their routes.
func (s *schedule) usagesBeside(own *rail) (usages []route.Usage) {
	for _, job := range s.running {
		for n := range job.rails {
			if r := &job.rails[n]; r != own && r.change.Holds(s.plan) {
				usages = append(usages, r.usage)
			}
		}
	}
	return usages
}

// resume takes the routes of the plan to be those that were made for the jobs.
func (s *schedule) resume() {
	if s.plan == nil || len(s.running) == 0 {
		return
	}
	var traffic []route.Traffic
	for _, job := range s.running {
		for _, r := range job.rails {
			traffic = append(traffic, r.Traffic)
		}
	}
	var changes []route.Change
	s.plan, changes = route.Recover(s.plan, traffic)
	s.running = slices.Clone(s.running)
	for i, job := range s.running {
		s.running[i].rails = nil
		for _, r := range job.rails {
			s.running[i].rails, changes = append(s.running[i].rails, rail{r.Traffic, changes[0], r.Measure(s.plan), nil}), changes[1:]
		}
	}
}

// rebalance evens out the routes to hosts outside any job.
func (s *schedule) rebalance() {
	var fixed route.LIDSet
	for _, job := range s.running {
		for _, r := range job.rails {
			fixed = fixed.With(r.Ranks...)
		}
	}
	s.plan = route.RebalanceAround(s.plan, changesOf(s.running), fixed)
}

func changesOf(jobs []runningJob) (changes []route.Change) {
	for _, job := range jobs {
		for _, r := range job.rails {
			changes = append(changes, r.change)
		}
	}
	return changes
}
