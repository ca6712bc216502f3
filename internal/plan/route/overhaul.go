package route

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/parallel"
)

// overhaul mends the faults of every LID, and counts the load anew.
func (d *draft) overhaul(old *Plan, byLID [][]int32) {
	var lids []int
	for lid, faults := range byLID {
		if d.targets[lid].sw == none {
			d.clearStale(lid, faults)
		} else if faults != nil {
			lids = append(lids, lid)
		}
	}
	moves := d.mend(old, lids, byLID, func(m *mender, lid int) {
		m.plan(lid, byLID[lid])
		m.collect()
	})
	d.countLoad()
	d.rescale()
	d.settle(moves)
}

// fillBlanks gives the entries that are missing the value that new tables would have.
func (d *draft) fillBlanks(l *layout) {
	fresh := l.spread(d.Plan)
	for s := range int32(d.Size()) {
		for lid := range d.entries(s, fabric.NoRoute) {
			d.set(s, lid, fresh[s][lid])
		}
	}
}

// allFaults lists, by LID, the switches whose entry is wrong by itself.
func allFaults(p *Plan) [][]int32 {
	faults := make([][]int32, len(p.targets))
	parallel.Jobs(p.targets.width()/iba.LFTBlockSize, func() func(int) {
		return func(block int) {
			for _, s := range p.topDown {
				for lid := block * iba.LFTBlockSize; lid < min((block+1)*iba.LFTBlockSize, len(p.targets)); lid++ {
					if inUse := p.targets[lid].sw != none; inUse && p.Live[s] && p.faulty(s, lid) || !inUse && p.unsafe(s, lid) {
						faults[lid] = append(faults[lid], s)
					}
				}
			}
		}
	})
	return faults
}
