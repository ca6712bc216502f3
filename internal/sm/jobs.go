package sm

import (
	"context"
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/sm/core"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// StartJob fits the routes toward a job's ports to its traffic.
func (c *Commands) StartJob(ctx context.Context, job plan.Job) error {
	return c.schedule(ctx, &job, func(cs changes.List) ([]changes.Change, error) { return cs.StartJob(job, time.Now()) })
}

// EndJob gives a job's ports the routes that they had before it.
func (c *Commands) EndJob(ctx context.Context, id string) error {
	var job plan.Job
	return c.schedule(ctx, &job, func(cs changes.List) ([]changes.Change, error) {
		job, _ = cs.Job(id)
		if edits := cs.EndJob(id); len(edits) > 0 {
			return edits, nil
		}
		return nil, fmt.Errorf("job %q: %w", id, plan.ErrNoSuchJob)
	})
}

func (c *Commands) schedule(ctx context.Context, job *plan.Job, decide func(changes.List) ([]changes.Change, error)) error {
	err := c.edit(func(cs changes.List) ([]changes.Change, error) {
		edits, err := decide(cs)
		if err != nil {
			return nil, subnet.Refusal{Cause: err}
		}
		return edits, nil
	})
	if err != nil {
		return err
	}
	return unconfirmed(c.loop.call(ctx, func(done func(error)) core.Event { return core.Scheduled{Job: *job, Done: done} }))
}
