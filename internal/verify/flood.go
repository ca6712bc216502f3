package verify

import (
	"math/bits"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/parallel"
)

// traffic is what all pairs of hosts put on the fabric.
type traffic struct {
	load                 []int // by channel
	pairs, hops, maxHops int
}

func (t *traffic) add(other traffic) {
	t.pairs, t.hops, t.maxHops = t.pairs+other.pairs, t.hops+other.hops, max(t.maxHops, other.maxHops)
	for channel, load := range other.load {
		t.load[channel] += load
	}
}

// flood sends one flow from every host to each of the LIDs.
func (v *view) flood(lids []iba.LID) traffic {
	var workers []*flooder
	batches := slices.Collect(slices.Chunk(slices.Sorted(slices.Values(lids)), batchSize))
	parallel.Jobs(len(batches), func() func(int) {
		w := &flooder{view: v, total: traffic{load: make([]int, len(v.leadsTo))}}
		w.here, w.next = newFront(v), newFront(v)
		workers = append(workers, w)
		return func(job int) { w.flood(batches[job]) }
	})
	total := traffic{load: make([]int, len(v.leadsTo))}
	for _, w := range workers {
		total.add(w.total)
	}
	return total
}

// A front is where the flows to a batch of LIDs are after some number of hops.
type front struct {
	switches []int32
	lids     []uint64            // by switch: the batch's LIDs that have flows here
	hosts    [][batchSize]uint16 // by switch and LID
}

func newFront(v *view) *front {
	return &front{lids: make([]uint64, len(v.switches)), hosts: make([][batchSize]uint16, len(v.switches))}
}

type flooder struct {
	*view
	total      traffic
	here, next *front
}

func (w *flooder) flood(batch []iba.LID) {
	all := func(int32) uint64 { return 1<<len(batch) - 1 }
	sum, lost := w.push(batch, all, +1)
	if lost {
		w.push(batch, all, -1)
		sum, _ = w.push(batch, func(s int32) uint64 { return w.arriving(s, batch) }, +1)
	}
	for _, lid := range batch {
		if w.delivers(w.targets[lid].sw, lid) { // a host is no pair with itself
			sum.pairs, sum.hops = sum.pairs-1, sum.hops-1
		}
	}
	w.total.add(sum)
}

// push moves flows hop by hop, merging those that meet, and adds or takes back
// their load. The hosts of each switch send to the LIDs that sends picks.
func (w *flooder) push(batch []iba.LID, sends func(s int32) uint64, sign int) (sum traffic, lost bool) {
	for s := range int32(len(w.switches)) {
		if hosts := w.switches[s].hosts; hosts > 0 {
			w.here.switches, w.here.lids[s] = append(w.here.switches, s), sends(s)
			for set := w.here.lids[s]; set != 0; set &= set - 1 {
				w.here.hosts[s][bits.TrailingZeros64(set)%batchSize] = uint16(hosts)
			}
		}
	}
	for hop := 1; len(w.here.switches) > 0; hop++ {
		if hop > len(w.switches) { // what is left goes round for ever
			w.here = newFront(w.view)
			return sum, true
		}
		for _, s := range w.here.switches {
			delivered, dropped := w.forward(s, batch, sign)
			lost = lost || dropped
			if delivered > 0 {
				sum.add(traffic{pairs: delivered, hops: hop * delivered, maxHops: hop})
			}
		}
		w.here.switches = w.here.switches[:0]
		w.here, w.next = w.next, w.here
	}
	return sum, lost
}

// forward moves the flows at one switch to the next front.
func (w *flooder) forward(s int32, batch []iba.LID, sign int) (delivered int, dropped bool) {
	sw, flows, onward := w.switches[s], &w.here.hosts[s], w.next
	leadsTo, load := w.leadsTo[sw.base:][:sw.ports], w.total.load[sw.base:][:sw.ports]
	for set := w.here.lids[s]; set != 0; set &= set - 1 {
		i := uint(bits.TrailingZeros64(set)) % batchSize
		if port := int(sw.exit(batch[i])); port < len(leadsTo) && leadsTo[port] != 0 {
			next := leadsTo[port]
			if onward.lids[next] == 0 {
				onward.switches = append(onward.switches, next)
			}
			onward.lids[next] |= 1 << i
			onward.hosts[next][i] += flows[i]
			load[port] += sign * int(flows[i])
		} else if w.delivers(s, batch[i]) {
			delivered += int(flows[i])
		} else {
			dropped = true
		}
	}
	w.here.lids[s], *flows = 0, [batchSize]uint16{}
	return delivered, dropped
}

// arriving returns the batch's LIDs whose routes from a switch arrive.
func (v *view) arriving(from int32, batch []iba.LID) (set uint64) {
	for i, lid := range batch {
		s := from
		for range v.switches {
			if _, next := v.step(s, lid); next != 0 {
				s = next
			} else {
				break
			}
		}
		if v.delivers(s, lid) {
			set |= 1 << i
		}
	}
	return set
}
