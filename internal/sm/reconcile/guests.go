package reconcile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sa/alias"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// guests finds the aliases and virtual ports that hosts already have, and says who was refused a GUID.
type guests struct {
	Config
	writers
	s *smp.Session
	// registered picks the ports whose aliases the SA has in full.
	registered func(*fabric.Port) bool

	reading int
	unread  []fabric.PortRef // whose aliases no partition depends on
	found   []fabric.PortRef // whose aliases the SA has yet to be told
	claimed map[fabric.PortRef]iba.GUID
}

// survey reads what the first plan of the partitions depends on. Aliases matter
// at once only if one may have been granted; the others are read when the subnet is up.
func (g *guests) survey(grants []partition.Grant, unsure bool) {
	f := g.s.Fabric
	urgent := unsure || slices.ContainsFunc(grants, func(grant partition.Grant) bool { return grant.GUID != 0 && !f.ByPortGUID(grant.GUID).Valid() })
	for r, p := range f.Hosts() {
		g.virtual.Look(r, true, smp.Activate)
		switch {
		case p.Info.PortState != iba.PortActive:
		case urgent && (p.Tables == nil || slices.ContainsFunc(p.Tables.PKeys, isTenants)):
			g.read(r, smp.Activate)
		case !g.registered(p):
			g.unread = append(g.unread, r)
		}
	}
}

func isTenants(key iba.PKey) bool { return key != 0 && key.Base() != iba.DefaultPKey }

func (g *guests) read(r fabric.PortRef, u smp.Urgency) {
	g.reading++
	g.s.Later(u, func() {
		if !g.s.Fabric.Has(r) || !g.s.Fabric.IsEndPort(r) {
			g.reading--
			return
		}
		g.aliases.Read(r, u, func(refused []iba.GUID) {
			g.reading--
			if g.s.Fabric.Has(r) && g.s.Fabric.Port(r).Guests != nil {
				g.found = append(g.found, r)
			}
			for _, guid := range refused {
				g.claimed[r] = guid
			}
		})
	})
}

// readRest is called when the subnet is up.
func (g *guests) readRest() {
	for _, r := range g.unread {
		g.read(r, smp.Routine)
	}
	g.unread = nil
}

// arrive takes an end port that has been cabled since the survey.
func (g *guests) arrive(r fabric.PortRef) {
	f := g.s.Fabric
	g.virtual.Look(r, true, smp.Activate)
	if r.Num != 0 && f.Port(r).Info.PortState == iba.PortActive { // someone else has managed it
		g.read(r, smp.Activate)
		g.virtual.Reregister(r)
	}
	if holder := f.GuestWith(f.Port(r).GUID); holder.Valid() {
		g.claims.Changed(holder.PortRef)
		g.virtual.Readmit(holder.PortRef)
	}
}

// advance tells the SA of the aliases that have been found.
func (g *guests) advance() {
	if len(g.found) == 0 {
		return
	}
	var found []alias.Found
	for _, r := range g.found {
		if p := g.s.Fabric.Port(r); g.s.Fabric.Has(r) && p.Guests != nil {
			found = append(found, alias.Found{Port: p.GUID, Slots: p.Guests.Aliases, Superseded: g.registered(p)})
		}
	}
	g.found = nil
	g.SALine.Add(func() func() {
		g.SA.Adopt(found)
		return nil
	})
}

// refused takes the claims that the SA has refused, by port GUID. 0 ends one.
func (g *guests) refused(claims map[iba.GUID]iba.GUID) {
	for port, guid := range claims {
		if r := g.s.Fabric.ByPortGUID(port); guid == 0 {
			delete(g.claimed, r)
		} else if r.Valid() {
			g.claimed[r] = guid
		}
	}
}

func (g *guests) findings() []fabric.Finding {
	f, all := g.s.Fabric, g.virtual.Findings()
	for _, r := range slices.SortedFunc(maps.Keys(g.claimed), fabric.PortRef.Compare) {
		guid := g.claimed[r]
		text := fmt.Sprintf("%s wants the alias %v, which ", f.PortName(r), guid)
		switch holder := f.ByGUID(guid); {
		case f.ByPortGUID(guid).Valid() || g.claims.WasPhysical(guid):
			all = append(all, fabric.Finding{Kind: fabric.SecondClaim, Port: r, Text: text + "is or was a physical port's GUID"})
		case holder.Valid() && holder.PortRef != r:
			all = append(all, fabric.Finding{Kind: fabric.SecondClaim, Port: r, Text: text + "is in use at " + f.EndpointName(holder)})
		}
	}
	if f.GuestCount() == 0 {
		return all
	}
	for r := range f.Hosts() {
		if denied := g.keys.Plan().Denied(r); len(denied) > 0 {
			all = append(all, fabric.Finding{Kind: fabric.UntrustedGuest, Port: r, Text: fmt.Sprintf(
				"%s has %d aliases or virtual ports, such as %v, that are kept out of their partitions: it is not trusted to bring them in", f.PortName(r), len(denied), denied[0])})
		}
	}
	return all
}
