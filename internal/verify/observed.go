package verify

import (
	"iter"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Traffic is what another manager's tables carry. Routes.Lanes is nil.
type Traffic struct {
	Fabric *fabric.Fabric
	Routes *fabric.Routes
	Groups map[iba.LID]fabric.Exits
}

// KnownLanes is what has been found out about the lanes of some Traffic. Several goroutines call it at once.
type KnownLanes interface {
	// SL is that of a path or, with no SLID, of a group.
	SL(slid, dlid iba.LID) (sl iba.SL, known bool)
	// SLtoVL has iba.DropVL where the table is not known.
	SLtoVL(sw fabric.NodeIndex, in, out uint8) iba.SLtoVL
}

// Loop returns a credit loop that is closed by what is known, or nil, and whether it takes the groups to close it.
func (t Traffic) Loop(known KnownLanes) (loop []Channel, byGroups bool) {
	waits := newDependencies(newView(t.Fabric, t.Routes))
	waits.readLaneTables(known.SLtoVL)
	waits.addRoutes(func(r *recorder, s int32) {
		first, next := r.step(s, r.lid)
		for i := 0; next != 0 && i < len(r.senders[s]); i++ {
			from := r.senders[s][i]
			for slid := range r.fabric.Port(from.port).LIDs() {
				if sl, ok := known.SL(slid, r.lid); ok {
					r.followNew(s, from.in, first, sl)
				}
			}
		}
	})
	waits.omit(iba.DropVL)
	if loop := waits.cycle(); loop != nil {
		return loop, false
	}
	for mlid, exits := range t.Groups {
		if sl, ok := known.SL(0, mlid); ok {
			waits.addGroup(exits, sl%laneCount)
		}
	}
	waits.omit(iba.DropVL)
	loop = waits.cycle()
	return loop, loop != nil
}

// omit forgets what one lane of each channel waits for.
func (d *dependencies) omit(vl iba.VL) {
	for vertex := int(vl); vertex < len(d.onward); vertex += laneCount {
		d.onward[vertex].Store(nil)
	}
}

// A Flow is a path or, with no SLID, a group, as it enters some switch by the port In.
type Flow struct {
	SLID, DLID iba.LID
	In         uint8
}

// Witnesses yields, for each channel of a loop, flows to different LIDs that take it and then the
// next. Unless known is nil, those are the ones that it has on the lanes of the loop.
func (t Traffic) Witnesses(loop []Channel, known KnownLanes) []iter.Seq[Flow] {
	d := newDependencies(newView(t.Fabric, t.Routes))
	all := make([]iter.Seq[Flow], len(loop))
	for i := range loop {
		next := loop[(i+1)%len(loop)]
		first, second := loop[i].Port, next.Port
		fits := func(flow Flow) bool {
			if known == nil {
				return true
			}
			sl, ok := known.SL(flow.SLID, flow.DLID)
			return ok && known.SLtoVL(first.Node, flow.In, first.Num).VL[sl%laneCount] == loop[i].VL &&
				known.SLtoVL(second.Node, t.Fabric.Port(first).Peer.Num, second.Num).VL[sl%laneCount] == next.VL
		}
		all[i] = func(yield func(Flow) bool) {
			for lid := range iba.LID(len(d.targets)) {
				if d.targets[lid].sw == 0 || t.Routes.Exit(first.Node, lid) != first.Num || t.Routes.Exit(second.Node, lid) != second.Num {
					continue
				}
				if flow, found := d.flowThrough(d.number[first.Node], lid, fits); found && !yield(flow) {
					return
				}
			}
			for _, mlid := range slices.Sorted(maps.Keys(t.Groups)) {
				exits := t.Groups[mlid]
				if !exits[first.Node].Has(first.Num) || !exits[second.Node].Has(second.Num) {
					continue
				}
				if flow, found := d.groupThrough(first, mlid, exits[first.Node], fits); found && !yield(flow) {
					return
				}
			}
		}
	}
	return all
}

// flowThrough finds a sender whose route to a LID passes a switch: a host, if there is one.
func (d *dependencies) flowThrough(goal int32, lid iba.LID, fits func(Flow) bool) (flow Flow, found bool) {
	for start, senders := range d.senders {
		s, in := int32(start), uint8(0)
		for hops := 0; s != goal && s != 0 && hops < iba.MaxHops; hops++ {
			channel, next := d.step(s, lid)
			s, in = next, d.arrival[channel]
		}
		for i := 0; s == goal && i < len(senders); i++ {
			from := senders[i]
			if int32(start) == goal {
				in = from.in
			}
			for slid := range d.fabric.Port(from.port).LIDs() {
				switch through := (Flow{slid, lid, in}); {
				case !d.matters(from, lid) || !fits(through):
				case from.in != 0:
					return through, true
				default:
					flow, found = through, true
				}
			}
		}
	}
	return flow, found
}

// groupThrough finds a port by which a group's packets reach the port out: one of its tree, or any host's.
func (d *dependencies) groupThrough(out fabric.PortRef, mlid iba.LID, ports fabric.PortSet, fits func(Flow) bool) (flow Flow, found bool) {
	for _, from := range d.senders[d.number[out.Node]] {
		if from.in != 0 {
			ports.Add(from.in)
		}
	}
	for in := range ports.All() {
		if flow := (Flow{DLID: mlid, In: in}); in != out.Num && fits(flow) {
			return flow, true
		}
	}
	return flow, false
}
