package watch

import (
	"time"

	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

const (
	auditRest = 30 * time.Second
	// findingRetry spaces the tries at devices that are silent or make no sense.
	findingRetry = 5 * time.Second
	// recheckCost is a port, and the NodeInfo, description and port beyond it.
	recheckCost = 4
)

// An audit crosses every link in turn. It finds what the near port does not show:
// cables that changed places between two rounds, and hosts' names, LIDs and P_Keys.
type audit struct {
	walk
	s        *smp.Session
	explorer *discover.Explorer
	agenda   *agenda.Agenda
	keys     *keyReader
	resting  *agenda.Timer
	retrying *agenda.Timer
}

// places lists each switch's port 0 and one end of each link.
func (a *audit) places() (places []fabric.PortRef) {
	f := a.s.Fabric
	if f.Origin.Num != 0 && !f.Nodes[f.Port(f.Origin).Peer.Node].IsSwitch() {
		places = append(places, f.Origin)
	}
	for sw := range f.Switches() {
		for r, p := range f.PortsOf(sw) {
			if r.Num == 0 || p.Peer.Valid() && isNearEnd(a.s, r) {
				places = append(places, r)
			}
		}
	}
	return places
}

// readKeys is for a fabric that has just been discovered.
func (a *audit) readKeys(finished func()) {
	places := a.places()
	a.start(len(places), func(i int, done func()) int { return a.keys.readLink(places[i], false, done) }, finished)
}

func (a *audit) rest() {
	a.resting = a.agenda.After(auditRest, a.begin)
	if !a.retrying.Pending() {
		a.retryFindings()
	}
}

func (a *audit) hasten() {
	if a.resting.Pending() {
		a.resting.Stop()
		a.begin()
	}
}

func (a *audit) begin() {
	places := a.places()
	a.start(len(places), func(i int, done func()) int {
		a.explorer.Recheck(places[i], smp.Routine)
		return recheckCost + a.keys.readLink(places[i], true, done)
	}, a.rest)
}

// reread reads at once a port on which a fault would rest.
func (a *audit) reread(r fabric.PortRef) {
	a.explorer.Recheck(r, smp.Routine)
	a.keys.readLink(r, true, func() {})
}

func (a *audit) retryFindings() {
	a.retrying = a.agenda.After(findingRetry, a.retryFindings)
	for _, found := range a.explorer.Findings() {
		if found.Port.Num == 0 {
			a.explorer.Check(found.Port.Node, smp.Routine)
		} else {
			a.explorer.Recheck(found.Port, smp.Routine)
		}
	}
}

// take reads the P_Keys of the links that have come into service.
func (a *audit) take(c *discover.Changes) {
	f, ports := a.s.Fabric, c.Differing
	for _, link := range c.Up {
		ports = append(ports, link.A)
	}
	for _, r := range ports {
		if f.Has(r) && (r.Num == 0 || f.IsActive(r)) && a.keys.lacks(r) {
			a.keys.readLink(r, false, func() {})
		}
	}
}
