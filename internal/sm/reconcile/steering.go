package reconcile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// steering marks the links that routing is to avoid: those that are drained or
// flapping, and those of a switch that does not take its forwarding table.
type steering struct {
	Config
	writers
	s        *smp.Session
	explorer *discover.Explorer

	due      bool
	troubled uint64 // the version of the troubles that was last looked at
	avoided  map[fabric.PortRef]bool
	bypassed map[fabric.NodeIndex]bool
	review   *agenda.Timer
}

func (st *steering) begin() {
	st.due, st.avoided, st.bypassed = true, map[fabric.PortRef]bool{}, map[fabric.NodeIndex]bool{}
	for sw := range st.s.Fabric.Switches() {
		for r, p := range st.s.Fabric.PortsOf(sw) {
			if p.Avoid { // by the last master
				st.avoided[r], st.avoided[p.Peer] = true, true
			}
		}
	}
}

// take counts the links that have gone, unless they were drained, we took them down, or their switch failed.
func (st *steering) take(c *discover.Changes, cs changes.List, ours func(fabric.Link) bool) {
	f, now := st.s.Fabric, st.Agenda.Now()
	st.Flaps.Lost(now, f, c.Down, st.Board.Settings().FlapLimit, func(link fabric.Link) bool { return ours(link) || cs.Drains(f, link.A) || cs.Drains(f, link.B) })
	st.Flaps.Failed(now, f, slices.Concat(c.Lost, c.Reset))
}

// advance reports whether the marks have changed.
func (st *steering) advance(cs changes.List) (changed bool) {
	if !st.due && st.troubled == st.troubles.Version() {
		return false
	}
	f := st.s.Fabric
	st.due, st.troubled = false, st.troubles.Version()
	st.reviewFlaps()
	st.reviewSwitches()
	avoided := cs.DrainedPorts(f)
	for _, r := range st.Flaps.Avoided(f, avoided) {
		avoided[r] = true
	}
	for sw := range st.bypassed {
		for r, p := range f.PortsOf(sw) {
			if f.IsTrunk(r) {
				avoided[r], avoided[p.Peer] = true, true
			}
		}
	}
	for _, ports := range []map[fabric.PortRef]bool{avoided, st.avoided} {
		for r := range ports {
			if f.Has(r) && f.Port(r).Avoid != avoided[r] {
				f.EditPort(r).Avoid, changed = avoided[r], true
			}
		}
	}
	st.avoided = avoided
	if changed {
		st.s.Paths.Reconsider()
	}
	return changed
}

func (st *steering) reviewFlaps() {
	st.Flaps.Review(st.Agenda.Now(), st.s.Fabric)
	st.Board.Update(func(s *subnet.Status) { s.Losses = st.Flaps.Losses() })
	st.review.Stop()
	if at := st.Flaps.ReviewAt(); !at.IsZero() {
		st.review = st.Agenda.After(at.Sub(st.Agenda.Now()), func() { st.due = true })
	}
}

// reviewSwitches keeps a switch bypassed until it has taken all of its table.
func (st *steering) reviewSwitches() {
	f, stuck := st.s.Fabric, map[fabric.NodeIndex]bool{}
	var texts []string
	for _, at := range st.troubles.Places() {
		sw := at.Port.Node
		if at.Attribute != iba.AttrLFT && at.Attribute != iba.AttrMFT || stuck[sw] || !st.troubles.Stubborn(at) && !st.explorer.Silent(sw) && !st.bypassed[sw] {
			continue
		}
		stuck[sw] = true
		if !st.bypassed[sw] && st.needsBypass(sw) {
			st.bypassed[sw] = true
		}
		text := f.Name(sw)
		if st.bypassed[sw] {
			text += " (routed around where that is possible)"
		}
		texts = append(texts, text)
	}
	maps.DeleteFunc(st.bypassed, func(sw fabric.NodeIndex, _ bool) bool { return !stuck[sw] })
	st.Board.Alarm("forwarding_tables", someSwitches(texts))
}

func someSwitches(names []string) error {
	const named = 4
	switch {
	case len(names) == 0:
		return nil
	case len(names) > named:
		names = append(names[:named:named], fmt.Sprint(len(names)-named, " more"))
	}
	return fmt.Errorf("forwarding tables cannot be written to %s", strings.Join(names, ", "))
}

// needsBypass reports whether other switches' traffic meets an entry that is stuck.
// A switch's own hosts have no other way, and avoiding its links would only narrow theirs.
func (st *steering) needsBypass(sw fabric.NodeIndex) (needed bool) {
	f, held := st.s.Fabric, st.unicast.Held()
	if !slices.ContainsFunc(f.Nodes[sw].Ports, func(p fabric.Port) bool { return p.Peer.Valid() && !f.Nodes[p.Peer.Node].IsSwitch() }) {
		return true
	}
	if st.troubles.Failing(program.Place{Port: fabric.PortRef{Node: sw}, Attribute: iba.AttrMFT}) && st.multicast.Relays(sw) {
		return true
	}
	relays := func(p fabric.Port) bool { // to another switch's host
		for lid, exit := range held.Wanted(p.Peer.Node) {
			if to := f.Owner(iba.LID(lid)).PortRef; exit == p.Peer.Num && to.Num != 0 && f.Port(to).Peer.Node != sw {
				return true
			}
		}
		return false
	}
	if !st.unicast.Complete(sw) && slices.ContainsFunc(f.Nodes[sw].Ports, relays) {
		return true
	}
	held.EachPending(func(at fabric.NodeIndex, lid iba.LID) bool {
		if to := f.Owner(lid).PortRef; at != sw || to.Num == 0 || f.Port(to).Peer.Node == sw {
			return true
		}
		needed = held.InTheWay(sw, lid)
		for _, p := range f.PortsOf(sw) {
			if row := held.Wanted(p.Peer.Node); int(lid) < len(row) && row[lid] == p.Peer.Num {
				needed = true
			}
		}
		return !needed
	})
	return needed
}

// stubbornSwitches lists those whose forwarding table of that attribute is stuck.
func stubbornSwitches(troubles *program.Troubles, attribute iba.AttributeID) (switches []fabric.NodeIndex) {
	for _, at := range troubles.Places() {
		if at.Attribute == attribute && troubles.Stubborn(at) {
			switches = append(switches, at.Port.Node)
		}
	}
	return switches
}
