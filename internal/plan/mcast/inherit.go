package mcast

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// An heir is a port that keeps what an earlier manager forwarded to it.
type heir struct {
	mlids []iba.LID
	// registered says that it has joined a group with us, and ripe that it had by the last Age.
	registered, ripe bool
}

// Inherit takes over the forwarding that a running fabric has, before any Set.
// Each port that an MLID is delivered to stays a member of it until that port
// has registered with us; see Age. Sound entries stay exactly as they are until
// their members or the routes change.
func (p *Planner) Inherit(routes *fabric.Routes, found map[iba.LID]fabric.Exits) {
	f := p.fabric
	loops := len(found) > 0 && len(verify.MulticastLoop(f, routes, found)) > 0
	for mlid, exits := range found {
		g := p.group(mlid)
		for port := range verify.Receivers(f, exits) {
			guid := f.Port(port).GUID
			if p.heirs[guid] == nil {
				p.heirs[guid] = &heir{}
			}
			p.heirs[guid].mlids = append(p.heirs[guid].mlids, mlid)
			p.place(mlid, g, guid, member{role: Receiver, inherited: true})
		}
		p.replace(mlid, g, exits)
		g.foreign = !loops && len(g.members) > 0 && verify.MulticastTree(f, exits) == nil
		if g.foreign {
			delete(p.dirty, mlid)
		}
	}
}

// Age ends the inherited memberships of the ports that had registered when it
// was last called, which gives a host that long to join all of its groups again.
func (p *Planner) Age() {
	for guid, h := range p.heirs {
		if h.ripe {
			p.Disinherit(guid)
		}
		h.ripe = h.registered
	}
}

// Disinherit ends a port's inherited memberships at once.
func (p *Planner) Disinherit(guid iba.GUID) {
	h := p.heirs[guid]
	if h == nil {
		return
	}
	delete(p.heirs, guid)
	for _, mlid := range h.mlids {
		if g := p.groups[mlid]; g != nil && g.members[guid].inherited {
			p.place(mlid, g, guid, member{})
		}
	}
}

// HasHeirs reports whether any port may still have an inherited membership.
func (p *Planner) HasHeirs() bool { return len(p.heirs) > 0 }
