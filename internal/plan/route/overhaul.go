package route

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/parallel"
)

// overhaul mends the faults of every LID, and counts the load anew.
func (m *mender) overhaul(byLID [][]int32) {
	var moved []entry
	for lid, faults := range byLID {
		if m.targets[lid].sw == none {
			m.clearStale(lid, faults)
		} else if faults != nil {
			m.plan(lid, faults)
			moved = m.apply(moved)
		}
	}
	m.countLoad()
	m.rescale()
	m.settle(moved)
}

// fillBlanks gives the entries that are missing the value that new tables would have.
func (d *draft) fillBlanks(l *layout) {
	fresh := *d.Plan
	fresh.spread(l)
	for s := range int32(d.size()) {
		for lid := range d.entries(s, fabric.NoRoute) {
			d.set(s, lid, fresh.tables[s][lid])
		}
	}
}

// allFaults lists, by LID, the switches whose entry is wrong by itself.
func (p *Plan) allFaults() [][]int32 {
	faults := make([][]int32, len(p.targets))
	parallel.Jobs(p.width()/iba.LFTBlockSize, func() func(int) {
		return func(block int) {
			for _, s := range p.topDown {
				for lid := block * iba.LFTBlockSize; lid < min((block+1)*iba.LFTBlockSize, len(p.targets)); lid++ {
					if inUse := p.targets[lid].sw != none; inUse && p.live[s] && p.faulty(s, lid) || !inUse && p.unsafe(s, lid) {
						faults[lid] = append(faults[lid], s)
					}
				}
			}
		}
	})
	return faults
}
