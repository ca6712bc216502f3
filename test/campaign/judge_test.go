package campaign

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm/election"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// A part is a connected piece of the fabric that has a running manager, as its devices hold it.
type part struct {
	*world
	f       *fabric.Fabric
	routes  *fabric.Routes
	present managerSet
	master  *manager
	talkers []*host
}

// judge returns the first thing that is wrong with any part.
func (w *world) judge() error {
	f, routes := w.net.ReadBack()
	w.parts = nil
	var seen managerSet
	for _, m := range w.managers {
		if m.Manager == nil || seen&m.bit != 0 || !f.Port(m.port).Peer.Valid() {
			continue
		}
		p := w.partAround(m, f.Clone(), routes)
		w.parts, seen = append(w.parts, p), seen|p.present
		if err := p.check(); err != nil {
			return err
		}
	}
	return nil
}

func (p *part) check() error {
	if len(p.sick) > 0 {
		return p.checkHealthyPart()
	}
	return firstFault(p.checkElection, p.checkPorts, p.checkPartitions, p.checkPods, p.checkRoutes, p.checkDrains, p.checkGroups, p.checkAnswers, p.checkAlarms)
}

func firstFault(checks ...func() error) error {
	for _, check := range checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// reach returns the nodes that links lead to from one, other than the links that shun picks.
func reach(f *fabric.Fabric, from fabric.NodeIndex, shun func(fabric.PortRef) bool) []fabric.NodeIndex {
	nodes := []fabric.NodeIndex{from}
	for i := 0; i < len(nodes); i++ {
		for _, p := range f.Nodes[nodes[i]].Ports {
			if p.Peer.Valid() && !slices.Contains(nodes, p.Peer.Node) && !shun(p.Peer) {
				nodes = append(nodes, p.Peer.Node)
			}
		}
	}
	return nodes
}

func (w *world) partAround(m *manager, f *fabric.Fabric, routes *fabric.Routes) *part {
	p := &part{world: w, f: f, routes: routes}
	nodes := reach(f, m.port.Node, func(fabric.PortRef) bool { return false })
	for i := range f.Present() {
		if !slices.Contains(nodes, i) {
			f.Remove(i)
		}
	}
	for r, port := range f.EndPorts() { // another part may have had the same LIDs
		info := port.Info
		f.SetLID(r, 0, 0)
		f.SetLID(r, info.LID, info.LMC)
	}
	for _, other := range w.managers {
		if other.Manager != nil && slices.Contains(nodes, other.port.Node) {
			p.present |= other.bit
		}
	}
	for _, h := range w.hosts {
		if slices.Contains(nodes, h.port.Node) {
			p.talkers = append(p.talkers, h)
		}
	}
	return p
}

func (p *part) members() []*manager {
	return slices.DeleteFunc(slices.Clone(p.managers), func(m *manager) bool { return p.present&m.bit == 0 })
}

// checkElection wants the highest manager as master, and the others as its warm standbys.
func (p *part) checkElection() error {
	rank := func(m *manager) election.Candidate {
		return election.Candidate{GUID: p.guid(m.port), Priority: m.priority}
	}
	for _, m := range p.members() {
		if p.master == nil || rank(m).Outranks(rank(p.master)) {
			p.master = m
		}
	}
	p.f.Origin = p.master.port
	for _, m := range p.members() {
		if s := m.Status(); m == p.master && !s.Up || m != p.master && s.State != iba.SMStandby {
			return fmt.Errorf("the election: %v should be master, and %v is %v (up: %t)", p.master, m, s.State, s.Up)
		}
	}
	if p.master.Busy() {
		return fmt.Errorf("endless work: on %v", p.master)
	}
	var warm int
	for _, standby := range p.master.Standbys() {
		if standby.Current {
			warm++
		}
	}
	if standbys := len(p.members()) - 1; warm != standbys {
		return fmt.Errorf("warm standbys: %v has %d of %d", p.master, warm, standbys)
	}
	return nil
}

func (p *part) checkPorts() error {
	owners, master := map[iba.LID]fabric.PortRef{}, p.f.Port(p.master.port).LID
	for i, n := range p.f.Present() {
		if n.Switch.PortStateChange {
			return fmt.Errorf("an unread change: at %s", p.f.Name(i))
		}
		for num := range n.Ports {
			r, port := fabric.PortRef{Node: i, Num: uint8(num)}, &n.Ports[num]
			switch info := port.Info; {
			case port.Peer.Valid() && info.PortState != iba.PortActive:
				return fmt.Errorf("a link is not Active: %s is %v", p.name(r), info.PortState)
			case !p.f.IsEndPort(r):
				continue
			case !info.LID.IsUnicast() || info.MasterSMLID != master:
				return fmt.Errorf("a wrong address: %s has LID %d and master %d, not %d", p.name(r), info.LID, info.MasterSMLID, master)
			case int(info.MKeyProtectBits) != p.protection || (info.MKey != 0) != (p.protection > 0):
				return fmt.Errorf("a wrong protection: %s has level %d and key %#x", p.name(r), info.MKeyProtectBits, uint64(info.MKey))
			}
			for lid := range port.LIDs() {
				if owners[lid].Valid() {
					return fmt.Errorf("a repeated LID: %s and %s have %d", p.name(owners[lid]), p.name(r), lid)
				}
				owners[lid] = r
			}
		}
	}
	return nil
}

// checkPartitions compares each host's table with the file and the API calls. As
// a host can put any key in a packet, its switch port must enforce the same.
func (p *part) checkPartitions() error {
	for r, port := range p.f.Hosts() {
		table := p.net.PortStatus(r).PKeys
		for _, key := range table {
			if base := key.Base(); base != 0 && base != iba.DefaultPKey && !slices.Contains(tenants, base) && !p.cloud.has(base) {
				return fmt.Errorf("a stray key: %s has %v", p.name(r), key)
			}
		}
		if !p.partitioned {
			continue
		}
		guard := p.net.PortStatus(port.Peer)
		if !guard.Info.PartitionEnforcementInbound || !guard.Info.PartitionEnforcementOutbound {
			return fmt.Errorf("no enforcement: %s faces %s", p.name(port.Peer), p.name(r))
		}
		for _, key := range tenants {
			allowed := p.office.ledger.allowed(place{r, key}, p.present)
			if slices.Contains(allowed, none) {
				allowed = append(slices.DeleteFunc(allowed, func(l level) bool { return l == none }), p.office.policy[place{r, key}])
			}
			if held, guarded := levelIn(table, key), levelIn(guard.PKeys, key); !slices.Contains(allowed, held) || guarded != held {
				return fmt.Errorf("a wrong membership: %s is %v in %v, and %v at its switch port; want %v", p.name(r), held, key, guarded, allowed)
			}
		}
	}
	return nil
}

func (p *part) send(from fabric.PortRef, to iba.LID, key iba.PKey) sim.Journey {
	return p.net.Inject(sim.Datagram{From: from, DLID: to, PKey: key | iba.FullMember, Bytes: 2048})
}

// checkRoutes walks all tables, and sends packets, which also need MTUs, lanes and keys to be right.
func (p *part) checkRoutes() error {
	p.routes.Lanes = smtest.HeldLanes(p.f, p.master.Snapshot())
	if err := verify.Routes(p.f, p.routes).Err(); err != nil {
		return fmt.Errorf("unsound routes: %w", err)
	}
	for r, port := range p.f.Hosts() {
		if journey := p.send(p.master.port, port.LID, iba.DefaultPKey); !slices.Equal(journey.Receivers, []fabric.PortRef{r}) {
			return fmt.Errorf("a lost packet: to %s: %v", p.name(r), journey.Drops)
		}
	}
	return nil
}

// checkDrains wants hosts' traffic off the drained links, where the others connect everything.
func (p *part) checkDrains() error {
	drained, doubtful := map[fabric.PortRef]bool{}, map[fabric.PortRef]bool{}
	for at := range p.office.ledger {
		if allowed, peer := p.office.ledger.allowed(at, p.present), p.f.Port(at.port).Peer; at.key == 0 && slices.Contains(allowed, full) {
			doubtful[at.port], doubtful[peer] = true, true
			drained[at.port], drained[peer] = !slices.Contains(allowed, none), !slices.Contains(allowed, none)
		}
	}
	if len(drained) == 0 {
		return nil
	}
	for _, loss := range p.master.Losses() {
		if a, b := loss.Ends(p.f); loss.IsFlapping() {
			doubtful[a], doubtful[b] = true, true
		}
	}
	all := reach(p.f, p.master.port.Node, func(fabric.PortRef) bool { return false })
	if len(reach(p.f, p.master.port.Node, func(r fabric.PortRef) bool { return doubtful[r] })) < len(all) {
		return nil
	}
	for from := range p.f.Hosts() {
		for _, to := range p.f.Hosts() {
			for _, hop := range p.send(from, to.LID, iba.DefaultPKey).Hops {
				if drained[hop.Exit] {
					return fmt.Errorf("a drained link in use: %s", p.name(hop.Exit))
				}
			}
		}
	}
	return nil
}

// checkAlarms wants an alarm for a damaged file, and none for what is over.
func (p *part) checkAlarms() error {
	if findings := slices.DeleteFunc(slices.Clone(p.master.Snapshot().Findings), func(f fabric.Finding) bool { return p.cloud.expects(f) }); len(findings) > 0 {
		return fmt.Errorf("a standing finding: %s", findings[0].Text)
	}
	for _, m := range p.members() {
		alarms := m.Status().Alarms
		if m.Status().Setbacks > 0 && !strings.Contains(p.options, "routing_engine") {
			return fmt.Errorf("routes that had to be thrown away: on %v", m)
		}
		if p.office.damaged && alarms["configuration"] == "" {
			return errors.New("no alarm for the damaged partition file")
		}
		for kind, text := range alarms {
			if kind != "configuration" || !p.office.damaged {
				return fmt.Errorf("a standing alarm: %s on %v: %s", kind, m, text)
			}
		}
	}
	return nil
}
