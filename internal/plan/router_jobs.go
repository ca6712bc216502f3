package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/plan/route/named"
)

var (
	// ErrNoRoutes is the error for a job before the fabric has been routed.
	ErrNoRoutes = errors.New("the fabric has no routes yet")
	// ErrNoSuchJob is the error for ending a job that is not running.
	ErrNoSuchJob = errors.New("no such job is running")
)

// StartJob fits the routes toward a job's ports to its traffic, beside that of
// the running jobs. It replaces a job with the same ID. Its ports leave any
// other job, and one that has none left ends. No entry moves for any other port.
func (r *Router) StartJob(job Job) (*Routing, error) {
	if err := job.Check(); err != nil {
		return nil, err
	}
	return r.reschedule(func(s *schedule) error {
		s.add(r.fabric, job)
		s.route(len(s.running) - 1)
		return nil
	})
}

// EndJob gives a job's ports the routes that they had before it.
func (r *Router) EndJob(id string) (*Routing, error) {
	return r.reschedule(func(s *schedule) error {
		if !s.end(id) {
			return ErrNoSuchJob
		}
		return nil
	})
}

// SetJobs ends the jobs that are not in the list, and starts those that are new in it, the oldest first.
// One that fails is not tried again.
func (r *Router) SetJobs(jobs []Job) (_ *Routing, failures map[string]error) {
	told := r.told
	r.told, failures = starts(jobs), map[string]error{}
	for _, job := range r.Jobs() {
		if _, runs := r.told[job.ID]; !runs {
			_, failures[job.ID] = r.EndJob(job.ID)
		}
	}
	for _, job := range jobs {
		if since, known := told[job.ID]; !known || !since.Equal(job.Since) {
			_, failures[job.ID] = r.StartJob(job)
		}
	}
	return r.current, failures
}

func starts(jobs []Job) map[string]time.Time {
	since := make(map[string]time.Time, len(jobs))
	for _, job := range jobs {
		since[job.ID] = job.Since
	}
	return since
}

// ResumeJobs is for after Adopt. It lists the jobs that an earlier manager
// had routed, the oldest first, in place of any others, and moves nothing.
func (r *Router) ResumeJobs(jobs []Job) error {
	for _, job := range jobs {
		if err := job.Check(); err != nil {
			return fmt.Errorf("job %q: %w", job.ID, err)
		}
	}
	_, err := r.reschedule(func(s *schedule) error {
		var listed schedule
		for _, job := range jobs {
			listed.add(r.fabric, job)
		}
		s.running = listed.running
		s.resume()
		return nil
	})
	if err == nil {
		r.told = starts(jobs)
	}
	return err
}

// Jobs returns the running jobs, the oldest first, with 0 for the ports that have left. Do not edit them.
func (r *Router) Jobs() (jobs []Job) {
	for _, job := range r.jobs.running {
		jobs = append(jobs, job.Job)
	}
	return jobs
}

// FitsJobs reports whether the engine moves routes for jobs. Any other only lists them.
func (r *Routing) FitsJobs() bool { return r.movable() != nil }

func (r *Routing) movable() *route.Plan {
	ranked, _ := r.plan.(named.Ranked)
	return ranked.Plan
}

// reschedule edits a copy of the schedule, and takes it if its routes are sound.
func (r *Router) reschedule(edit func(*schedule) error) (*Routing, error) {
	if r.current == nil {
		return nil, ErrNoRoutes
	}
	if r.wanted != nil && r.wanted.Err() != nil {
		return nil, r.wanted.Err()
	}
	r.jobs.follow(r.fabric, r.current.movable())
	s := r.jobs
	if err := edit(&s); err != nil {
		return nil, err
	}
	if s.plan != r.jobs.plan {
		routing, err := r.verified(r.fabric, *r.current, named.Ranked{Plan: s.plan})
		if err != nil {
			return nil, fmt.Errorf("no sound routes: %w", err)
		}
		r.current = routing
	}
	if len(s.running) == 0 {
		s = schedule{} // so that it holds on to no tables
	}
	r.jobs = s
	return r.current, nil
}

// carryJobs brings the jobs over to routes that have just been verified. Those stay in force if that fails.
func (r *Router) carryJobs(carry func(*schedule)) {
	if len(r.jobs.running) > 0 {
		_, _ = r.reschedule(func(s *schedule) error {
			carry(s)
			return nil
		})
	}
}

func routeAll(s *schedule) { s.route(0) }

// rebalanceJobs is Rebalance while jobs run.
func (r *Router) rebalanceJobs() (*Routing, bool) {
	before := r.current.Routes
	r.carryJobs(func(s *schedule) {
		s.rebalance()
		s.route(0)
	})
	return r.current, !slices.EqualFunc(before.LFT, r.current.Routes.LFT, slices.Equal)
}
