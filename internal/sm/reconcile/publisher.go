package reconcile

import (
	"errors"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

const (
	// pausePerNode spaces the work that costs time for every node, such as a snapshot.
	pausePerNode = 200 * time.Nanosecond
	// stalest is how long readers may go without a change because the fabric is never quiet.
	stalest = 250 * time.Millisecond
)

// A publisher gives readers snapshots. During a repair they keep the one from
// before it, in which every path has an answer, unless a host waits for a new one.
type publisher struct {
	Config
	writers
	s          *smp.Session
	explorer   *discover.Explorer
	router     *router
	intake     *intake
	groups     *groups
	congestion *program.Congestion

	dirty, wanted bool
	handing       bool // the SA is being given a snapshot
	generation    int  // of the routing that was last published
	count         int  // of the snapshots so far
	troubled      uint64
	pause         pause
	deadline      *agenda.Timer
	// served is the latest fabric that the SA answers from and the multicast trees follow, or nil.
	served *fabric.Fabric
	last   *subnet.Snapshot
}

func (p *publisher) behind() bool { return p.dirty || p.handing || p.generation != p.router.generation }

// demand asks for a snapshot soon, and returns the count that it will have.
func (p *publisher) demand() int {
	p.dirty, p.wanted = true, true
	p.s.Later(smp.Urgency{Priority: smp.Repair.Priority, Unawaited: true}, func() {})
	return p.count + 1
}

func (p *publisher) advance(up bool) {
	p.served = p.groups.followed
	if p.troubled != p.troubles.Version() {
		p.troubled = p.troubles.Version()
		p.dirty = p.dirty || p.last != nil && (len(p.last.Findings) > 0 || p.last.Gaps)
	}
	if !p.behind() || p.handing {
		return
	}
	if up && p.deadline == nil {
		p.deadline = p.Agenda.After(stalest, func() {})
	}
	quiet := p.s.Prompt(smp.Activate.Priority) == 0 && !p.router.behind() && !p.explorer.Doubting()
	if (quiet || p.wanted && p.last != nil || p.deadline != nil && !p.deadline.Pending()) && p.pause.over() {
		p.publish()
	}
}

func (p *publisher) publish() {
	p.count++
	p.deadline.Stop()
	p.pause.start(time.Duration(len(p.s.Fabric.Nodes)) * pausePerNode)
	s := &subnet.Snapshot{Taken: p.Agenda.Now(), Settings: p.Board.Settings(), LIDs: p.intake.shown}
	lagging := p.router.planned != nil && (p.router.behind() || p.explorer.Doubting())
	p.dirty, p.wanted, p.deadline, p.generation = lagging, false, nil, p.router.generation
	if lagging {
		s.Fabric = refreshed(p.router.fabric, p.s.Fabric)
	} else {
		s.Fabric = p.intake.admitted()
	}
	s.Findings = slices.DeleteFunc(p.findings(), func(found fabric.Finding) bool { return !s.Fabric.Has(found.Port) })
	planned := p.router.planned
	if planned == nil {
		p.Owner.Publish(s)
		return
	}
	s.Routing, s.Partitions = p.asHeld(p.router.aimed), p.keys.Plan()
	s.Gaps = s.Routing != p.router.aimed || p.router.err != nil
	p.Owner.Publish(s)
	p.last, p.handing = s, true
	p.SALine.Add(func() func() {
		p.SA.Publish(s)
		return func() {
			p.handing = false
			p.groups.follow(s.Fabric, planned)
		}
	})
}

// refreshed returns the fabric that was routed, with what the ports whose links are still the same hold now.
func refreshed(routed, now *fabric.Fabric) *fabric.Fabric {
	f := routed.Clone()
	for i := range now.ChangedSince(routed) {
		for r, p := range now.PortsOf(i) {
			if now.Has(r) && f.Has(r) && (p.Info != f.Port(r).Info || p.Tables != f.Port(r).Tables || p.Guests != f.Port(r).Guests) && sameLink(routed, now, r) {
				edited := f.EditPort(r)
				edited.Info, edited.Tables = p.Info, p.Tables
				f.SetGuests(r, p.Guests)
			}
		}
	}
	return f.Clone()
}

// asHeld returns the routing with what they really hold for the switches that do not take their tables.
func (p *publisher) asHeld(planned *plan.Routing) *plan.Routing {
	if len(stubbornSwitches(p.troubles, iba.AttrLFT)) == 0 {
		return planned
	}
	routing, routes, held := *planned, *planned.Routes, p.unicast.Held()
	routing.Routes, routes.LFT = &routes, slices.Clone(routes.LFT)
	for sw, row := range routes.LFT {
		if row != nil {
			routes.LFT[sw] = held.Row(fabric.NodeIndex(sw), len(row))
		}
	}
	return &routing
}

func (p *publisher) findings() []fabric.Finding {
	f, findings := p.s.Fabric, slices.Concat(p.explorer.Findings(), p.ports.Declined(), p.congestion.Findings(), p.intake.guests.findings())
	for _, at := range p.troubles.Places() {
		err := p.troubles.Err(at)
		silent := errors.Is(err, smp.ErrNoPath) || p.explorer.Silent(at.Port.Node)
		if p.troubles.Stubborn(at) && !silent && !(at.Attribute == iba.AttrSLtoVL && p.Board.Settings().SuppressSLtoVLErrors) {
			findings = append(findings, fabric.Finding{Kind: fabric.Refused, Port: at.Port, Text: err.Error()})
		}
	}
	for _, r := range p.intake.unserved {
		if f.Has(r) && f.IsEndPort(r) {
			findings = append(findings, fabric.Finding{Kind: fabric.NoLID, Port: r, Text: f.PortName(r) + " has no LID: the subnet has none left"})
		}
	}
	for o := range p.keys.Plan().Overflows() {
		findings = append(findings, fabric.Finding{Kind: fabric.PKeyOverflow, Port: o.PortRef, Text: f.EndpointName(o.Endpoint) + ": " + o.String()})
	}
	slices.SortStableFunc(findings, func(a, b fabric.Finding) int { return a.Port.Compare(b.Port) })
	return findings
}
