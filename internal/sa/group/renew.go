package group

import (
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
)

// A Renewal is what giving groups their new definitions has come to.
type Renewal struct {
	Groups []iba.GID
	// Ports are the physical ones whose clients have to join again.
	Ports []iba.GUID
}

// Renew gives groups their new definitions in spite of their members, who stay and so miss no packet.
// Unless it is forced, it changes nothing if a member could not follow. One whose links are too slow is then removed.
func (reg *Registry) Renew(force bool) (Renewal, error) { return reg.policy.renew(force) }

func (p *policy) renew(force bool) (done Renewal, err error) {
	groups, definitions := p.renewed()
	ports, unfit := map[iba.GUID]bool{}, map[*group][]iba.GUID{}
	for i, g := range groups {
		for _, guid := range slices.Sorted(maps.Keys(g.members)) {
			port := p.links.view.InService(g.members[guid].port).PortRef
			if !port.Valid() {
				continue
			}
			ports[g.members[guid].port] = true
			obstacle := p.links.carries(port, &definitions[i])
			switch {
			case obstacle != nil:
				unfit[g] = append(unfit[g], guid)
			case p.links.view.Settings.NoClientsRereg:
				obstacle = invalid("no_clients_rereg forbids asking it to join again")
			case !p.links.view.Fabric.Port(port).Info.CapabilityMask.Has(iba.CapClientReregister):
				obstacle = invalid("it cannot be asked to join again")
			}
			if obstacle != nil && !force {
				return done, fmt.Errorf("%s could not follow a change of %v: %s", p.links.view.Fabric.PortName(port), g.MGID, obstacle.reason)
			}
		}
	}
	for i, g := range groups {
		g.MCMemberRecord, g.pending = definitions[i], nil
		p.table.journal.Put(g.Group)
		for _, guid := range unfit[g] {
			p.table.setMember(g, guid, member{})
		}
		p.table.settle(g)
		done.Groups = append(done.Groups, g.MGID)
	}
	done.Ports = slices.Sorted(maps.Keys(ports))
	return done, nil
}

// renewed lists the groups that would change, and into what. Hosts join their IP groups with the
// parameters of the broadcast group, so those follow it.
func (p *policy) renewed() (groups []*group, definitions []iba.MCMemberRecord) {
	for _, g := range p.table.sorted() {
		next := g.pending
		if isIP(g.MGID) && !g.Static {
			next = p.table.Pending(broadcastOf(g.MGID))
		}
		if next != nil {
			record := *next
			record.MGID, record.MLID = g.MGID, g.MLID
			groups, definitions = append(groups, g), append(definitions, record)
		}
	}
	return groups, definitions
}
