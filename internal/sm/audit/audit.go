// Package audit is the safety net for lost traps and for changes made behind the
// manager's back. It chooses what to read again, behind all other work. Whoever
// keeps that part of the subnet compares the answer, and mends what differs.
package audit

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/smp"
)

const (
	// budget is roughly how many table blocks, and how many ports, are compared
	// with what we believe in each Period. Large fabrics take longer to cover.
	budget = 256
	Period = 10 * time.Second
	// A link that would not come up is tried again after 1 and 4 sweeps, since the
	// cause may have been a burst of loss, and then every refusedRetry.
	refusedRetry = 30
)

// An Auditor sweeps one fabric.
type Auditor struct {
	Session   *smp.Session
	Explorer  *discover.Explorer
	Ports     *program.Ports
	Unicast   *program.Unicast
	Multicast *program.Multicast
	Virtual   *program.VirtualPorts

	// refusedFor counts the sweeps in a row that have met each refusal.
	refusedFor map[fabric.PortRef]int
	// The audit goes round the switches, each time with another block and port.
	audited int
}

// Sweep asks each switch for a change that no trap has reported, and calls done
// when they have answered. It also tries the findings again, and audits for
// the time since the last sweep, up to a Period.
func (a *Auditor) Sweep(u smp.Urgency, since time.Duration, done func()) {
	a.Explorer.Sweep(u, func() {
		a.retryFindings()
		a.sample(int(budget*min(since, Period)/Period), u)
		done()
	})
}

func (a *Auditor) retryFindings() {
	before := a.refusedFor
	a.refusedFor = map[fabric.PortRef]int{}
	for _, found := range a.Explorer.Findings() {
		sweeps := before[found.Port] + 1
		if found.Kind == fabric.Refused {
			a.refusedFor[found.Port] = sweeps
		}
		if found.Port.Num != 0 && (found.Kind != fabric.Refused || sweeps == 1 || sweeps == 4 || sweeps%refusedRetry == 0) {
			a.Explorer.Recheck(found.Port, smp.Routine)
		}
	}
}

func (a *Auditor) sample(count int, u smp.Urgency) {
	var switches []fabric.NodeIndex
	for sw := range a.Session.Fabric.Switches() {
		switches = append(switches, sw)
	}
	for i := 0; i < count && len(switches) > 0; i++ {
		sw, turn, lap := switches[a.audited%len(switches)], a.audited/len(switches), i/len(switches)
		a.Session.Later(u, func() { a.sampleSwitch(sw, turn, lap, u) })
		a.audited++
	}
}

// sampleSwitch reads one block of each table and one port. turn picks them, and lap
// counts how often this sweep has come to the switch, so that it reads none twice.
func (a *Auditor) sampleSwitch(sw fabric.NodeIndex, turn, lap int, u smp.Urgency) {
	f := a.Session.Fabric
	if !a.answers(sw) {
		return
	}
	if blocks := len(a.Unicast.Held().Wanted(sw)) / iba.LFTBlockSize; lap < blocks {
		a.Unicast.Audit(sw, turn%blocks, u)
	}
	if blocks := a.Multicast.Blocks(sw); lap < blocks {
		a.Multicast.Audit(sw, turn%blocks, u)
	}
	if ports := len(f.Nodes[sw].Ports); lap < ports {
		r := fabric.PortRef{Node: sw, Num: uint8(turn % ports)}
		a.Explorer.Glance(r, u)
		if host := f.Port(r).Peer; host.Valid() && !f.IsTrunk(r) {
			a.Ports.Audit(host, false, u)
			a.Virtual.Look(host, false, u)
		}
	}
}

func (a *Auditor) answers(sw fabric.NodeIndex) bool {
	f := a.Session.Fabric
	return f.Has(fabric.PortRef{Node: sw}) && f.Nodes[sw].IsSwitch() && a.Session.Paths.Has(sw) && !a.Explorer.Silent(sw)
}

// Everything reads every port, link and table again.
func (a *Auditor) Everything(u smp.Urgency) {
	f := a.Session.Fabric
	a.Explorer.Everything(u, func(sw fabric.NodeIndex) {
		a.tables(sw, 0, u)
		for r, p := range f.PortsOf(sw) {
			a.Ports.Audit(r, true, u)
			if p.Peer.Valid() && !f.IsTrunk(r) {
				a.Ports.Audit(p.Peer, true, u)
				a.Virtual.Look(p.Peer, true, u)
			}
		}
	})
	if origin := f.Origin; origin.Num != 0 && !f.Nodes[f.Port(origin).Peer.Node].IsSwitch() && f.Port(origin).Peer.Valid() {
		a.Ports.Audit(origin, true, u)
		a.Ports.Audit(f.Port(origin).Peer, true, u)
	}
}

// tables reads a switch's forwarding tables a few blocks at a time.
func (a *Auditor) tables(sw fabric.NodeIndex, from int, u smp.Urgency) {
	const slice = 32
	if !a.answers(sw) {
		return
	}
	unicast, multicast := len(a.Unicast.Held().Wanted(sw))/iba.LFTBlockSize, a.Multicast.Blocks(sw)
	for index := from; index < from+slice; index++ {
		if index < unicast {
			a.Unicast.Audit(sw, index, u)
		}
		if index < multicast {
			a.Multicast.Audit(sw, index, u)
		}
	}
	if from+slice < max(unicast, multicast) {
		a.Session.Later(u, func() { a.tables(sw, from+slice, u) })
	}
}
