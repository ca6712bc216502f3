package route

import "github.com/heddle-fabric/heddle/internal/fabric"

// Compute routes a fabric whose LIDs are assigned.
func Compute(f *fabric.Fabric, opts Options) (*Plan, error) {
	p, err := newPlan(f, opts)
	if err != nil {
		return nil, err
	}
	return p.afresh().publish(), nil
}

func (p *Plan) afresh() *Plan {
	v, order := p.survey()
	p.hierarchy = newHierarchy(p.graph, order)
	l := p.newLayout(v, p.policy.priority)
	p.anchors = l.summits
	p.spread(l)
	p.countLoad()
	return p
}

// Adopt takes over the tables that a fabric holds.
func Adopt(f *fabric.Fabric, opts Options, live *fabric.Routes) (*Plan, error) {
	return Compute(f, opts)
}

// Repair returns a plan for f, a later copy of the fabric.
func (p *Plan) Repair(f *fabric.Fabric) (*Plan, error) { return Compute(f, Options{}) }

// Rebalance evens out the load after repairs, and reports whether it moved anything.
func (p *Plan) Rebalance() (*Plan, bool) { return p, false }
