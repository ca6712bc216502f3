package verify

import (
	"cmp"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Figures say how good the routes between hosts are. They cover each host's
// first LID, and leave out routes that do not arrive.
type Figures struct {
	// MaxLoad is the most host pairs that share one direction of a link between switches.
	MaxLoad int
	Busiest fabric.PortRef
	// MaxLoadPerGbps is the highest load divided by its link's nominal rate.
	MaxLoadPerGbps float64
	// Bisection is the mean share of a link that a flow gets when random halves of the hosts pair up.
	Bisection float64
	// MeanHops and MaxHops count the switches on a route.
	MeanHops float64
	MaxHops  int
}

// Quality measures the routes, on every core.
func Quality(f *fabric.Fabric, routes *fabric.Routes) Figures {
	v := newView(f, routes)
	var hosts []*fabric.Port
	for _, p := range f.Hosts() {
		if p.LID != 0 && v.number[p.Peer.Node] != 0 {
			hosts = append(hosts, p)
		}
	}
	slices.SortFunc(hosts, func(a, b *fabric.Port) int { return cmp.Compare(a.GUID, b.GUID) })
	lids := make([]iba.LID, len(hosts))
	for i, p := range hosts {
		lids[i] = p.LID
	}

	figures := Figures{Bisection: v.bisection(lids)}
	slices.Sort(lids)
	total := v.flood(lids)
	figures.MaxHops, figures.MeanHops = total.maxHops, float64(total.hops)/float64(max(total.pairs, 1))
	for channel, load := range total.load {
		if load == 0 {
			continue
		}
		port := v.portOf(int32(channel))
		if load > figures.MaxLoad {
			figures.MaxLoad, figures.Busiest = load, port
		}
		if mbps := f.Port(port).Mbps(); mbps > 0 {
			figures.MaxLoadPerGbps = max(figures.MaxLoadPerGbps, float64(load)*1000/float64(mbps))
		}
	}
	return figures
}

// traffic is what all pairs of hosts put on the fabric.
type traffic struct {
	load                 []int // by channel
	pairs, hops, maxHops int
}

// flood sends one flow from every host to each of the LIDs.
func (v *view) flood(lids []iba.LID) traffic {
	var sources []flow
	for s := range v.switches {
		if hosts := v.switches[s].hosts; hosts > 0 {
			sources = append(sources, flow{int32(s), hosts})
		}
	}
	var workers []*flooder
	batches := slices.Collect(slices.Chunk(lids, 4*iba.LFTBlockSize))
	inParallel(len(batches), func() func(int) {
		w := &flooder{view: v, traffic: traffic{load: make([]int, len(v.leadsTo))}, gathered: make([]int32, len(v.switches))}
		workers = append(workers, w)
		return func(job int) {
			for _, lid := range batches[job] {
				w.flood(sources, lid)
			}
		}
	})
	total := traffic{load: make([]int, len(v.leadsTo))}
	for _, w := range workers {
		total.pairs, total.hops, total.maxHops = total.pairs+w.pairs, total.hops+w.hops, max(total.maxHops, w.maxHops)
		for channel, load := range w.load {
			total.load[channel] += load
		}
	}
	return total
}

// A flow is the traffic of some hosts at one switch.
type flow struct{ sw, hosts int32 }

type flooder struct {
	*view
	traffic
	gathered    []int32 // by switch: hosts whose traffic arrives with this hop
	front, back []flow
}

func (w *flooder) flood(sources []flow, lid iba.LID) {
	sum, lost := w.push(sources, lid, +1)
	if lost {
		w.push(sources, lid, -1)
		arriving := slices.DeleteFunc(slices.Clone(sources), func(from flow) bool { return !w.arrives(from.sw, lid) })
		sum, _ = w.push(arriving, lid, +1)
	}
	if sum.pairs > 1 { // one is the host to itself
		w.pairs, w.hops, w.maxHops = w.pairs+sum.pairs-1, w.hops+sum.hops-1, max(w.maxHops, sum.maxHops)
	}
}

// push moves flows hop by hop, merging those that meet, and adds or takes back their load.
func (w *flooder) push(flows []flow, lid iba.LID, sign int) (sum traffic, lost bool) {
	load, gathered := w.load, w.gathered
	for hop := 1; len(flows) > 0; hop++ {
		if hop > len(w.switches) {
			return sum, true
		}
		onward := w.back[:0]
		for _, at := range flows {
			if channel, next := w.step(at.sw, lid); next != 0 {
				load[channel] += sign * int(at.hosts)
				if gathered[next] == 0 {
					onward = append(onward, flow{sw: next})
				}
				gathered[next] += at.hosts
			} else if w.delivers(at.sw, lid) {
				sum.pairs, sum.hops, sum.maxHops = sum.pairs+int(at.hosts), sum.hops+hop*int(at.hosts), hop
			} else {
				lost = true
			}
		}
		for i := range onward {
			onward[i].hosts, gathered[onward[i].sw] = gathered[onward[i].sw], 0
		}
		flows, w.front, w.back = onward, onward, w.front
	}
	return sum, lost
}

func (v *view) arrives(s int32, lid iba.LID) bool {
	for range v.switches {
		_, next := v.step(s, lid)
		if next == 0 {
			return v.delivers(s, lid)
		}
		s = next
	}
	return false
}
