package core

import (
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/sm/reconcile"
)

// Scheduled is Changed for the start or the end of a job.
type Scheduled struct {
	Job  plan.Job
	Done func(error)
}

func (e Scheduled) apply(c *Core) {
	c.office.inTerm(func(r *reconcile.Reconciler) { r.SetJobs(c.Changes.List()) })
	c.confirm(func(g reconcile.Goals, done func(error)) { g.AwaitJob(e.Job, done) }, e.Done)
}
