package reconcile

import (
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/smp"
)

const (
	// holdPatience bounds the wait for a part of the fabric that never stops growing.
	holdPatience = 5 * time.Second
	// filePatience bounds a new host's wait for a look at the configuration files.
	filePatience = 100 * time.Millisecond
)

// An intake gives LIDs to what discovery has added, and hands it to the writers.
//
// A host is taken in at once. New switches are held until all that lies behind
// them is known, so that they are planned for together. If they are already
// running, their managers are heard first, as that may end the term.
type intake struct {
	Config
	writers
	s        *smp.Session
	explorer *discover.Explorer
	reporter *reporter
	guests   *guests

	book, shown *lid.Book // the second is a copy for readers
	renumber    bool      // the LIDs that ports hold are to be ignored, once
	unserved    []fabric.PortRef
	lidsDue     bool

	arrived   []fabric.NodeIndex
	links     []fabric.Link
	changed   []fabric.NodeIndex // whose partitions have to be worked out again
	touched   []fabric.PortRef
	regrouped []fabric.PortRef // of those, the hosts whose guests have changed

	held       map[fabric.NodeIndex]bool
	heldLinks  []fabric.Link
	running    bool // some of the held nodes are in service
	hearing    bool
	turningOff bool // adaptive routing, on some of them
	heard      bool
	patience   *agenda.Timer

	checking  *agenda.Timer // pending while the files are being looked at
	recording int           // cablings that are on their way to the disk
	capped    []fabric.NodeIndex
}

func (in *intake) busy() bool {
	return len(in.held)+len(in.links)+len(in.changed)+in.recording > 0 || in.checking.Pending()
}

// admitted returns a copy of the fabric without what is held.
func (in *intake) admitted() *fabric.Fabric {
	f := in.s.Fabric.Clone()
	if len(in.held) == 0 {
		return f
	}
	for i := range in.held {
		f.Remove(i)
	}
	return f.Clone()
}

// begin takes in the whole fabric. Hosts come first, and then afterHosts is called:
// routing takes a copy of the fabric, which shares the hosts if they are done with.
func (in *intake) begin(replan bool, afterHosts func()) {
	f := in.s.Fabric
	for r := range f.EndPorts() {
		f.SetLID(r, 0, 0) // another master's
	}
	all := slices.Collect(f.ChangedSince(nil))
	in.assign(true)
	if replan {
		in.keys.Update(all)
	}
	in.recordCabling(all)
	in.ports.TouchNode(f.Origin.Node, smp.Activate)
	for _, switches := range []bool{false, true} {
		for i, n := range f.Present() {
			if n.IsSwitch() == switches {
				in.ports.TouchNode(i, smp.Activate)
			}
		}
		if !switches {
			in.s.Later(smp.Activate, afterHosts)
		}
	}
}

func (in *intake) take(c *discover.Changes) {
	for _, i := range c.Lost {
		delete(in.held, i)
	}
	in.arrived, in.links = append(in.arrived, c.Appeared...), append(in.links, c.Up...)
	in.lidsDue = in.lidsDue || len(in.unserved) > 0 && len(c.Lost) > 0
	in.hold()
	// OpenSM reads its files whenever the fabric changes, so sites add a host to a partition, boot it, and send no signal.
	if c.Topology() && !in.checking.Pending() {
		timer := in.Agenda.After(filePatience, func() {})
		in.checking = timer
		in.Owner.CheckFiles(timer.Stop)
	}
}

// hold sorts out the arrivals that have to wait.
func (in *intake) hold() {
	f := in.s.Fabric
	in.arrived = slices.DeleteFunc(in.arrived, func(i fabric.NodeIndex) bool {
		n := f.Nodes[i]
		if n.Absent {
			return true
		}
		held := n.IsSwitch()
		for r, p := range f.PortsOf(i) {
			held = held || in.held[p.Peer.Node] || n.CarriesTraffic() && isManager(f, r)
		}
		if held {
			in.held[i], in.running, in.heard = true, in.running || n.CarriesTraffic(), false
		}
		return held
	})
	in.links = slices.DeleteFunc(in.links, func(link fabric.Link) bool {
		held := in.held[link.A.Node] || in.held[link.B.Node]
		if held {
			in.heldLinks = append(in.heldLinks, link)
		}
		return held
	})
	if len(in.held) > 0 && in.patience == nil {
		in.patience = in.Agenda.After(holdPatience, func() {})
	}
}

// release ends the wait of the held nodes, if it may.
func (in *intake) release() {
	f := in.s.Fabric
	switch {
	case in.patience == nil || in.hearing || in.turningOff:
		return
	case in.patience.Pending() && (in.explorer.Growing() || in.running && in.explorer.Probing()):
		return
	case in.running && !in.heard:
		in.hearing, in.heard = true, true
		in.Owner.Managers(slices.DeleteFunc(ManagerPorts(f), func(r fabric.PortRef) bool { return !in.held[r.Node] }), func() {
			in.hearing, in.heard = false, in.heard || !in.patience.Pending()
			in.s.Later(smp.Activate, func() {})
		})
		return
	}
	in.patience.Stop()
	in.arrived, in.links = append(in.arrived, slices.Sorted(maps.Keys(in.held))...), append(in.links, in.heldLinks...)
	in.heldLinks, in.patience, in.running = nil, nil, false
	clear(in.held)
}

// replan has a port's partitions worked out again, and then the port compared with what is wanted.
func (in *intake) replan(r fabric.PortRef) {
	in.changed, in.touched = append(in.changed, r.Node), append(in.touched, r)
	if peer := in.s.Fabric.Port(r).Peer; peer.Valid() && !in.s.Fabric.IsTrunk(r) {
		in.changed, in.touched = append(in.changed, peer.Node), append(in.touched, peer)
	}
}

// regroup is replan for a host whose guests have changed. The first plan has those that were found before it.
func (in *intake) regroup(r fabric.PortRef) {
	if in.keys.Plan() != nil {
		in.replan(r)
		in.regrouped = append(in.regrouped, r)
	}
}

// advance reports whether routes may have to change. It calls beginTable for each switch that it takes in.
func (in *intake) advance(beginTable func(fabric.NodeIndex, []uint8)) (reroute bool) {
	f := in.s.Fabric
	in.release()
	for _, link := range in.links {
		if f.Has(link.A) && f.Port(link.A).Peer == link.B {
			in.replan(link.A)
			in.replan(link.B)
			for _, r := range [...]fabric.PortRef{link.A, link.B} {
				if f.IsEndPort(r) {
					in.guests.arrive(r)
				}
			}
			in.lidsDue, reroute = true, true
		}
	}
	var managers []fabric.PortRef
	for _, i := range in.arrived {
		for r := range f.PortsOf(i) {
			if f.Has(r) && f.IsEndPort(r) {
				in.replan(r)
			}
		}
		if f.Has(fabric.PortRef{Node: i}) && f.Nodes[i].IsSwitch() {
			beginTable(i, nil)
			in.multicast.Begin(i, nil)
		}
	}
	if in.lidsDue {
		reroute = in.assign(false) || reroute
	}
	if len(in.changed) == 0 {
		in.arrived, in.links = nil, nil
		return reroute
	}
	slices.Sort(in.changed)
	in.changed = slices.Compact(in.changed)
	in.keys.Update(in.changed)
	for _, r := range in.regrouped {
		in.keys.Notice(r)
	}
	if len(in.links) > 0 {
		in.recordCabling(in.changed)
	}
	for _, r := range in.touched {
		in.ports.Touch(r)
		if len(in.links) > 0 && isManager(f, r) && !slices.Contains(managers, r) {
			managers = append(managers, r)
		}
	}
	in.arrived, in.links, in.changed, in.touched, in.regrouped = nil, nil, nil, nil, nil
	if len(managers) > 0 {
		in.Owner.Managers(managers, nil)
	}
	return reroute
}

// assign reports whether any port has been given a LID.
func (in *intake) assign(first bool) bool {
	f, o, version := in.s.Fabric, in.Board.Settings(), in.book.Version()
	view := f
	if len(in.held) > 0 {
		view = in.admitted()
	}
	result, err := lid.Assign(view, in.book, lid.Options{LMC: o.LMC, EnhancedPort0: o.LMCOnPort0, Reassign: in.renumber, PreferStored: o.HonorGUID2LID})
	in.Board.Alarm("lids", err)
	in.lidsDue, in.renumber, in.unserved = false, false, result.Unserved
	for _, r := range result.Assigned {
		f.SetLID(r, view.Port(r).LID, view.Port(r).LMC)
		if !first {
			in.replan(r)
		}
		// It comes from a part that someone else has managed, or that we had left out.
		if !first && r.Num != 0 && f.Port(r).Info.PortState == iba.PortActive {
			in.ports.Reregister(r)
		}
	}
	in.reporter.moved(result.Moved)
	if in.shown == nil && in.book.Version() == version {
		in.shown = in.book.Clone()
	}
	if in.book.Version() != version {
		in.shown = in.book.Clone()
		in.Owner.KeepLIDs(in.shown)
	}
	return len(result.Assigned) > 0
}

// recordCabling keeps the cables that will be needed to get past the keys. Until
// they are on disk, no port is raised to a protection level that hides who it is.
func (in *intake) recordCabling(nodes []fabric.NodeIndex) {
	if scheme := in.Keys.Scheme(); !scheme.InUse() {
		return
	}
	f, links, version := in.s.Fabric, map[smp.Hop]smp.Hop{}, in.Keys.Version()
	hop := func(r fabric.PortRef) smp.Hop { return smp.Hop{GUID: f.Port(f.EndPort(r)).GUID, Port: r.Num} }
	for _, i := range nodes {
		for r, p := range f.PortsOf(i) {
			if p.Peer.Valid() {
				links[hop(r)], links[hop(p.Peer)] = hop(p.Peer), hop(r)
			}
		}
	}
	in.Keys.Meet(links)
	if !needsNeighbors(in.Board.Settings()) || in.Keys.Version() == version && !in.ports.Unrecorded {
		return
	}
	in.ports.Unrecorded, in.capped = true, append(in.capped, nodes...)
	in.recording++
	in.Owner.KeepCabling(func(err error) {
		in.recording--
		slices.Sort(in.capped)
		in.capped = slices.Compact(in.capped)
		if err != nil || in.recording > 0 {
			return
		}
		for _, i := range in.capped {
			in.ports.TouchNode(i, smp.Activate)
		}
		in.ports.Unrecorded, in.capped = false, nil
	})
}
