package route

import (
	"cmp"
	"math"
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route/graph"
)

// Effort is bounded by counting, never by a clock, so results do not depend on the machine.
const (
	maxVariants    = 12      // peeled orders to try on a fabric that is not a tree
	variantEntries = 4 << 20 // table entries to fill in trying them
	maxPasses      = 3       // of the refiner
	minRelief      = 2 << 20 // entries that relieving may look at, however small the fabric
)

// An effort bounds the polishing of new routes.
type effort struct {
	refining   int  // links for the refiner to price
	relief     int  // entries for relieving to look at, for each that there is
	mostRelief int  // and in all
	keepShort  bool // take longer routes only if the busiest link gains by it
}

// On a tree the first routes are close to the best but for a few busy links.
// Elsewhere the refiner gains much more.
var treeEffort, meshEffort = effort{4 << 20, 16, math.MaxInt, true}, effort{64 << 20, 4, 64 << 20, false}

// Compute routes a fabric whose LIDs are assigned.
func Compute(f *fabric.Fabric, opts Options) (*Plan, error) {
	p, err := newPlan(f, opts)
	if err != nil {
		return nil, err
	}
	return afresh(p).publish(), nil
}

// afresh returns the best routes that it can find for the fabric of p, whatever routes p has.
func afresh(p *Plan) *Plan {
	best := search(p)
	best.ideal = ideal{p.Channels, p.hosts, best.score().peak}
	return best
}

func search(p *Plan) *Plan {
	var central, trees []*Plan
	for i, v := range p.policy.surveys(p.Graph, p.targets) {
		plan := along(p, v.order, v)
		plan.ranking = i
		if isPerfect(plan) {
			return plan
		}
		central = append(central, plan)
		if p.policy.options.Ranking != Best || v.isTree(plan) {
			trees = append(trees, plan)
		}
	}
	if trees != nil {
		return bestPolished(trees, treeEffort)
	}
	peeled := make([]*Plan, variants(p.Graph, p.targets.width()))
	eachInParallel(peeled, func(variant int, plan **Plan) { *plan = along(p, peel(p.Graph, variant), flatSurvey(p.Size())) })
	plans := append(central, peeled...)
	slices.SortStableFunc(plans, func(a, b *Plan) int { return cmp.Compare(a.score().crowding, b.score().crowding) })
	finalists := plans[:2]
	if plans[1].score().crowding > 1.1*plans[0].score().crowding {
		finalists = plans[:1]
	}
	return bestPolished(finalists, meshEffort)
}

func bestPolished(plans []*Plan, e effort) *Plan {
	eachInParallel(plans, func(_ int, plan **Plan) { e.polish(*plan) })
	return slices.MinFunc(plans, func(a, b *Plan) int { return cmp.Compare(a.score().overall(), b.score().overall()) })
}

// variants is the number of peeled orders worth trying, with tables of that width.
func variants(g *graph.Graph, width int) int {
	return min(max(variantEntries/(g.Size()*width), 1), maxVariants)
}

// along returns a copy of p with shortest routes that obey an order.
func along(p *Plan, order []int32, v survey) *Plan {
	p = new(*p)
	p.hierarchy, p.levels = newHierarchy(p.Graph, order), v.order
	l := newLayout(p, v)
	p.anchors = l.summits
	p.tables = l.spread(p)
	p.countLoad()
	return p
}

// isPerfect reports whether the only busy links are those of the leaves, and each leaf uses its own evenly.
func isPerfect(p *Plan) bool {
	const slack = 1.005
	for s, even := range p.evenUse() {
		for _, l := range p.neighbours(int32(s)) {
			if p.hosts[s] > 0 && max(p.use(l.channel), p.use(p.Channels[l.channel].Back)) > slack*even {
				return false
			}
		}
	}
	return p.score().peak <= slack*p.lowerBound()
}

// stretched reports whether the hierarchy makes the hosts' routes longer than they need be.
func (v survey) stretched(p *Plan) bool {
	var hops int64
	for _, flows := range p.load {
		hops += flows
	}
	return float64(hops*sum(p.hosts)) > 1.01*v.pairHops*float64(p.targets.hostLIDs())
}

// isTree reports whether the fabric has levels that its shortest paths follow.
func (v survey) isTree(p *Plan) bool {
	hostless := slices.ContainsFunc(p.topDown, func(s int32) bool { return p.Live[s] && p.hosts[s] == 0 })
	return hostless && !v.stretched(p)
}

// polish improves new routes in place. Most traffic goes to the first LID of a
// port, so with an LMC those are balanced by themselves, and the rest around them.
func (e effort) polish(p *Plan) {
	d := p.editInPlace()
	d.keepShort = e.keepShort
	if slices.ContainsFunc(p.targets, func(t target) bool { return t.offset > 0 }) {
		first := *p
		first.targets = slices.Clone(p.targets)
		for lid, t := range p.targets {
			if t.offset > 0 {
				first.targets[lid] = target{sw: none}
			}
		}
		first.countLoad()
		e.polish(&first)
		p.countLoad()
		d.firstLIDsStay = true
	}
	lids := d.interleavedHosts()
	for left := min(e.refining/max(len(p.links), 1), maxPasses*len(lids)); left > 0; left -= len(lids) {
		d.refine(lids[:min(left, len(lids))])
	}
	work := min(max(e.relief*p.Size()*p.targets.width(), minRelief), e.mostRelief)
	finished := d.relieve(0, work, math.MaxInt)
	if finished && e.keepShort {
		longer := p.edit()
		longer.firstLIDsStay = d.firstLIDsStay
		longer.relieve(0, work-d.work, math.MaxInt)
		if longer.score().peak < worthMoving*p.score().peak {
			copy(p.tables, longer.tables)
			p.load = longer.load
		}
	}
}

// interleavedHosts lists the movable LIDs so that neighbours in the list are on different switches.
func (d *draft) interleavedHosts() (lids []int32) {
	for lid := range d.targets {
		if d.movable(lid) {
			lids = append(lids, int32(lid))
		}
	}
	slices.SortFunc(lids, func(a, b int32) int {
		x, y := d.targets[a], d.targets[b]
		return cmp.Or(cmp.Compare(x.offset, y.offset), cmp.Compare(x.port, y.port), cmp.Compare(x.sw, y.sw))
	})
	return lids
}
