package discover

import (
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// crossing says when a port that is up has its link crossed.
type crossing uint8

const (
	never crossing = iota
	ifChanged
	always
)

// A portReader reads the ports of nodes that are in the fabric.
type portReader struct {
	s      *smp.Session
	f      *fabric.Fabric
	agenda *agenda.Agenda
	record *record
	probe  func(from fabric.PortRef, u smp.Urgency, then func())
	lost   func(fabric.Link)

	checkingOrigin, frozen bool
	originChecked          time.Time
}

// look is the op of one of discovery's requests.
func look(r fabric.PortRef, attribute iba.AttributeID, u smp.Urgency) smp.Op {
	return smp.Op{Port: r, Attribute: attribute, Urgency: u, Looks: true}
}

// checkOrigin reads our own port. No trap tells us that its cable has moved, and with it every path.
func (pr *portReader) checkOrigin() {
	if pr.f.Origin.Num != 0 && !pr.checkingOrigin {
		pr.checkingOrigin = true
		pr.read(pr.f.Origin, smp.Look, never, func(error) {
			pr.checkingOrigin, pr.s.OnlyLooks, pr.originChecked = false, false, pr.agenda.Now()
		})
	}
}

// originTrust is far less than it takes to move a cable and train its link.
const originTrust = 150 * time.Millisecond

// guardSet has Sets wait for a look at our own port unless that is recent, or they could reach other devices than they are meant for.
func (pr *portReader) guardSet() {
	if pr.f.Origin.Num != 0 && pr.agenda.Now().Sub(pr.originChecked) > originTrust {
		pr.checkOrigin()
		pr.s.OnlyLooks = true
	}
}

func (pr *portReader) describe(r fabric.PortRef, u smp.Urgency) {
	smp.Get(pr.s, look(r, iba.AttrNodeDescription, u), func(d iba.NodeDescription, err error) {
		if err == nil && pr.f.Has(r) {
			pr.record.describe(r.Node, d.Text())
		}
	})
}

// read records a port's PortInfo, acts on the state of its link, and then calls done, if that is not nil.
func (pr *portReader) read(r fabric.PortRef, u smp.Urgency, how crossing, done func(error)) {
	op, asked := look(r, iba.AttrPortInfo, u), pr.f.Port(r).Info
	op.Modifier = pr.f.PortInfoModifier(r)
	smp.Get(pr.s, op, func(info iba.PortInfo, err error) {
		switch {
		case !pr.f.Has(r):
			err = smp.ErrStale
		case pr.frozen:
		case err != nil:
			pr.unreadable(r, err)
		case pr.f.Port(r).Info != asked && info.PortState >= iba.PortInit && !sameSettings(&info, pr.f.Port(r).Info):
			pr.read(r, u, how, done) // the answer may be older than that to a Set
			return
		default:
			pr.follow(r, &info, u, how)
		}
		if done != nil {
			done(err)
		}
	})
}

func sameSettings(a, b *iba.PortInfo) bool {
	return a.PortState == b.PortState && a.LID == b.LID && a.MasterSMLID == b.MasterSMLID && a.MKey == b.MKey && a.NeighborMTU == b.NeighborMTU
}

func (pr *portReader) unreadable(r fabric.PortRef, err error) {
	switch {
	case r == pr.f.Origin && err != smp.ErrStale:
		pr.record.blind = fmt.Errorf("%w: %w", ErrLocalPort, err)
		pr.record.Edited = true
	case r.Num != 0 && smp.Refused(err) && pr.f.Nodes[r.Node].IsSwitch() && pr.f.Port(r).Info.PortState != iba.PortActive:
		pr.record.leaveOut(fabric.BadDevice, r, err.Error())
	}
}

func (pr *portReader) follow(r fabric.PortRef, info *iba.PortInfo, u smp.Urgency, how crossing) {
	was, peer := pr.f.Port(r).Info.PortState, pr.f.Port(r).Peer
	// A link that is back in Init has been down, and may lead elsewhere now.
	if peer.Valid() && (info.PortState < iba.PortInit || info.PortState == iba.PortInit && was > iba.PortInit) {
		pr.record.cut(r)
		pr.lost(fabric.Link{A: r, B: peer})
	}
	pr.record.knownPort(r, info)
	linked := pr.f.Port(r).Peer.Valid()
	switch {
	case r.Num == 0:
	case info.PortState < iba.PortInit:
		pr.record.clear(r)
	case !pr.f.Nodes[r.Node].IsSwitch() && r != pr.f.Origin:
	case how == always:
		pr.probe(r, u, nil)
	case how == never && (linked || !peer.Valid()) || pr.record.findings[r].Kind == fabric.Refused:
	case !linked:
		pr.probe(r, smp.Urgency{Priority: smp.Activate.Priority, Unawaited: pr.record.findings[r].Kind != ""}, nil)
	case info.PortState == iba.PortInit:
		pr.probe(r, smp.Activate, nil)
	}
}
