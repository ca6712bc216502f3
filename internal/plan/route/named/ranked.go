package named

import (
	"errors"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

func runUpDown(job Job) (Plan, error) { return rank(job, route.FromRoots) }
func runDownUp(job Job) (Plan, error) { return rank(job, route.FromLeaves) }

// runFatTree takes any damaged or uneven tree, and gives way where the fabric is no tree at all.
func runFatTree(job Job) (Plan, error) {
	if len(job.Options.Roots) == 0 && len(job.Options.ComputeNodes) == 0 && newSteering(job.Fabric, job.Options).isFlat() {
		return nil, errors.New("the fabric is not a tree: most links join two switches that have hosts")
	}
	return rank(job, route.FromRoots)
}

func rank(job Job, ranking route.Ranking) (Plan, error) {
	job.Options.Ranking = ranking
	if job.Live != nil {
		return asRanked(route.Adopt(job.Fabric, job.Options, job.Live))
	}
	return asRanked(route.Compute(job.Fabric, job.Options))
}

// Ranked is a plan of package route, whose routes may be moved.
type Ranked struct{ *route.Plan }

func asRanked(p *route.Plan, err error) (Plan, error) {
	if err != nil {
		return nil, err
	}
	return Ranked{p}, nil
}

func (r Ranked) Repair(f *fabric.Fabric) (Plan, error) { return asRanked(r.Plan.Repair(f)) }

func (r Ranked) Rebalance() (Plan, bool) {
	p, changed := r.Plan.Rebalance()
	return Ranked{p}, changed
}

// borrowed is another engine's tables in the care of package route, which
// repairs them but must not rebalance them into something else.
type borrowed struct{ *route.Plan }

func (b borrowed) Repair(f *fabric.Fabric) (Plan, error) {
	p, err := b.Plan.Repair(f)
	if err != nil {
		return nil, err
	}
	return borrowed{p}, nil
}
