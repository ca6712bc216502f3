package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// A Failure is what losing one switch or cable would do, once the routes are repaired and rebalanced.
type Failure struct {
	verify.Risk
	After verify.Figures
}

// Without returns a copy of f without some cables, and without the nodes whose
// Num is 0. It also returns the hosts that are left with no cable, and so no LID.
func Without(whole *fabric.Fabric, lost ...fabric.PortRef) (f *fabric.Fabric, stranded []fabric.PortRef) {
	f = whole.Clone()
	for _, port := range lost {
		if port.Num == 0 {
			f.Remove(port.Node)
		} else {
			f.Unlink(port)
		}
	}
	for host := range whole.Hosts() {
		if !f.Nodes[host.Node].Absent && !f.Port(host).Peer.Valid() {
			f.SetLID(host, 0, 0)
			stranded = append(stranded, host)
		}
	}
	return f, stranded
}

// WorstFailures returns up to n kinds of single failure: first those that cut
// off the most hosts, then those that leave a link busiest. Trying every one
// would take hours on a large fabric, so it tries those that look worst.
func (r *Router) WorstFailures(n int) ([]Failure, error) {
	const triedForEach = 3
	if r.current == nil {
		return nil, ErrNoRoutes
	}
	risks := verify.Risks(r.fabric.WithoutAggregators(), r.current.Routes)
	var failures []Failure
	for _, risk := range risks[:min(len(risks), triedForEach*n)] {
		f, _ := Without(r.fabric, risk.Place)
		trial := r.Fork(context.Background())
		if _, err := trial.Repair(f); err != nil {
			return nil, err
		}
		routing, _ := trial.Rebalance()
		failures = append(failures, Failure{risk, verify.Quality(f.WithoutAggregators(), routing.Routes)})
	}
	slices.SortStableFunc(failures, func(a, b Failure) int {
		return cmp.Or(cmp.Compare(b.CutOff, a.CutOff), cmp.Compare(b.After.MaxLoadPerGbps, a.After.MaxLoadPerGbps))
	})
	return failures[:min(len(failures), n)], nil
}
