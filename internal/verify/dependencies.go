package verify

import (
	"math/bits"
	"sync/atomic"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

const laneCount = 16

// qosLevels are the SLs that a policy may ask for and that engines tell apart: they use the low three bits themselves.
var qosLevels = [...]iba.SL{0, 8}

// dependencies records which lane of which channel waits for which, from many goroutines.
type dependencies struct {
	*view
	lanes fabric.Lanes
	// onward[channel*laneCount+vl][port] is the set of lanes that packets take next by that port.
	onward []atomic.Pointer[[]atomic.Uint32]
	// laneTables[channel*radix+input] has four bits for each SL.
	laneTables []uint64
	// arrival is the port at the far end of each channel.
	arrival []uint8
	// senders holds, by switch, its own port 0 and its hosts.
	senders [][]sender
}

type sender struct {
	port fabric.PortRef
	in   uint8
}

func newDependencies(v *view) *dependencies {
	d := &dependencies{
		view: v, lanes: v.routes.Lanes, onward: make([]atomic.Pointer[[]atomic.Uint32], len(v.leadsTo)*laneCount),
		arrival: make([]uint8, len(v.leadsTo)), senders: make([][]sender, len(v.switches)),
	}
	for channel, s := range v.owner {
		port := v.portOf(int32(channel))
		peer := v.fabric.Port(port).Peer
		d.arrival[channel] = peer.Num
		if port.Num == 0 {
			d.senders[s] = append(d.senders[s], sender{port, 0})
		} else if peer.Valid() && v.leadsTo[channel] == 0 {
			d.senders[s] = append(d.senders[s], sender{peer, port.Num})
		}
	}
	if d.lanes != nil {
		d.readLaneTables(d.lanes.SLtoVL)
	}
	return d
}

func (d *dependencies) readLaneTables(table func(sw fabric.NodeIndex, in, out uint8) iba.SLtoVL) {
	d.laneTables = make([]uint64, len(d.leadsTo)*d.radix)
	for channel, next := range d.leadsTo {
		out := d.portOf(int32(channel))
		for in := int32(0); next != 0 && in < d.switches[d.owner[channel]].ports; in++ {
			for sl, vl := range table(out.Node, uint8(in), out.Num).VL {
				d.laneTables[channel*d.radix+int(in)] |= uint64(vl%laneCount) << (4 * sl)
			}
		}
	}
}

func (d *dependencies) add(vertex int32, port int32, vl iba.VL) {
	if d.onward[vertex].Load() == nil {
		sets := make([]atomic.Uint32, d.radix)
		d.onward[vertex].CompareAndSwap(nil, &sets)
	}
	if set := &(*d.onward[vertex].Load())[port]; set.Load()>>vl&1 == 0 {
		set.Or(1 << vl)
	}
}

// lane is the one that an SL takes on a channel, after entering its switch by port in.
func (d *dependencies) lane(in uint8, channel int32, sl iba.SL) iba.VL {
	if d.laneTables == nil {
		return 0
	}
	return iba.VL(d.laneTables[int(channel)*d.radix+int(in)] >> (4 * sl) % laneCount)
}

// addTree records multicast from every switch along a spanning tree.
func (d *dependencies) addTree(parents []uint8) {
	branches := make([][]int32, len(d.switches))
	for s, sw := range d.switches {
		if up := sw.base + int32(parents[sw.node]); up < sw.base+sw.ports && d.leadsTo[up] != 0 {
			parent := d.leadsTo[up]
			branches[s] = append(branches[s], up)
			branches[parent] = append(branches[parent], d.switches[parent].base+int32(d.arrival[up]))
		}
	}
	for _, sl := range qosLevels {
		if d.lanes != nil {
			sl = d.lanes.PathSL(d.fabric.Origin, iba.MinMulticastLID, sl)
		}
		seen := map[int32]bool{}
		var spread func(s int32, in uint8, previous int32)
		spread = func(s int32, in uint8, previous int32) {
			for _, channel := range branches[s] {
				out, vl := d.portOf(channel).Num, d.lane(in, channel, sl)
				if out != in && previous >= 0 {
					d.add(previous, int32(out), vl)
				}
				if vertex := channel*laneCount + int32(vl); out != in && !seen[vertex] {
					seen[vertex] = true
					spread(d.leadsTo[channel], d.arrival[channel], vertex)
				}
			}
		}
		for s, senders := range d.senders {
			for _, from := range senders {
				spread(int32(s), from.in, -1)
			}
		}
	}
}

func (d *dependencies) cycle() (loop []Channel) {
	_, vertices := levels(len(d.onward), func(vertex int32, list []int32) []int32 {
		if sets := d.onward[vertex].Load(); sets != nil {
			base := d.switches[d.leadsTo[vertex/laneCount]].base
			for port := range *sets {
				for set := (*sets)[port].Load(); set != 0; set &= set - 1 {
					list = append(list, (base+int32(port))*laneCount+int32(bits.TrailingZeros32(set)))
				}
			}
		}
		return list
	})
	for _, vertex := range vertices {
		loop = append(loop, Channel{d.portOf(vertex / laneCount), iba.VL(vertex % laneCount)})
	}
	return loop
}

// matters leaves out the routes between two switches, unless one has the manager.
func (d *dependencies) matters(from sender, lid iba.LID) bool {
	return from.in != 0 || d.targets[lid].wide || from.port == d.fabric.Origin
}

// A recorder adds the dependencies of the routes to one LID after another.
type recorder struct {
	*dependencies
	lid iba.LID
	// followed[switch][vl] is the set of SLs whose way on from that lane is recorded already.
	followed [][laneCount]uint16
}

func (d *dependencies) newRecorder() *recorder {
	return &recorder{dependencies: d, followed: make([][laneCount]uint16, len(d.switches))}
}

func (r *recorder) begin(lid iba.LID) {
	r.lid = lid
	clear(r.followed)
}

// follow records the routes that start at a switch. A connection answers on the
// SL of its request, so each route counts on the SLs of both directions.
func (r *recorder) follow(s int32) {
	if r.lanes == nil {
		r.followSL(s, 0, 0)
		return
	}
	first, next := r.step(s, r.lid)
	owner := r.fabric.ByLID(r.lid)
	if next == 0 || !owner.Valid() {
		return
	}
	for _, from := range r.senders[s] {
		if !r.matters(from, r.lid) {
			continue
		}
		for _, wanted := range qosLevels {
			r.followNew(s, from.in, first, r.lanes.PathSL(from.port, r.lid, wanted))
			for lid := range r.fabric.Port(from.port).LIDs() {
				r.followNew(s, from.in, first, r.lanes.PathSL(owner, lid, wanted))
			}
		}
	}
}

// followNew is followSL for a route that leaves by the channel first, unless its lane there has been followed.
func (r *recorder) followNew(s int32, in uint8, first int32, sl iba.SL) {
	sl %= laneCount
	if r.followed[s][r.lane(in, first, sl)]>>sl&1 == 0 {
		r.followSL(s, in, sl)
	}
}

func (r *recorder) followSL(s int32, in uint8, sl iba.SL) {
	for previous := int32(-1); ; {
		channel, next := r.step(s, r.lid)
		if next == 0 {
			return
		}
		sw, vl := &r.switches[s], r.lane(in, channel, sl)
		if previous >= 0 {
			r.add(previous, channel-sw.base, vl)
		}
		if r.followed[s][vl]>>sl&1 != 0 {
			return
		}
		r.followed[s][vl] |= 1 << sl
		previous, s, in = channel*laneCount+int32(vl), next, r.arrival[channel]
	}
}
