package partition

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A host chooses the GUIDs of its aliases and virtual ports. So one that the policy confines,
// by making it no full member of the default partition, gets nothing through them unless the
// site has named it as a carrier, or the grant names it.

// anyHost, as a rule's host, spares it that check.
const anyHost = ^iba.GUID(0)

// Carriers are the ports and adapters that are trusted with guests.
type Carriers struct {
	All   bool
	GUIDs map[iba.GUID]bool
}

// A host is a port, as far as its guests' rights go.
type host struct {
	port, node iba.GUID
	trusted    bool
}

func (s *source) hostAt(f *fabric.Fabric, port fabric.PortRef, own *Memberships) host {
	h, carriers := host{port: f.Port(port).GUID, node: f.Nodes[port.Node].Info.NodeGUID}, &s.policy.Carriers
	h.trusted = own.In(iba.DefaultPKey)&Full != 0 || carriers.All || carriers.GUIDs[h.port] || carriers.GUIDs[h.node]
	return h
}

func (h host) mayBring(r rule) bool {
	return r.host == h.port || r.host == h.node || r.host == anyHost || r.host == 0 && h.trusted
}

// guestRules appends the rules that name a guest's GUID and that its host may bring in, and reports whether there are others.
func (s *source) guestRules(rules []rule, h host, guid iba.GUID, virtual bool) (_ []rule, denied bool) {
	named := [...][]rule{s.granted.Get(guid), s.policy.kept[guid], nil}
	if virtual { // as with OpenSM, the file knows no aliases
		named[2] = s.policy.byGUID[guid]
	}
	for _, some := range named {
		for _, r := range some {
			if h.mayBring(r) {
				rules = append(rules, r)
			} else {
				denied = true
			}
		}
	}
	return rules, denied
}

// Entitled reports whether a port would get any membership for a guest with that GUID. Such a claim goes before one that is not.
func (p *Plan) Entitled(f *fabric.Fabric, port fabric.PortRef, guid iba.GUID) bool {
	rules, _ := p.guestRules(nil, p.hostAt(f, port, p.of(port)), guid, true)
	return len(rules) > 0
}

// Confined reports whether an endpoint is no full member of the default partition.
func (p *Plan) Confined(e fabric.Endpoint) bool { return p.Of(e).In(iba.DefaultPKey)&Full == 0 }

// guests is what a port's memberships say of those behind it.
type guests struct {
	virtual map[uint16]*Memberships
	behind  []iba.PKey // the virtual ports' keys that the port itself lacks
	denied  []iba.GUID
}

// withGuests returns a port's memberships, given its rules and those that it has alone.
func (r *resolver) withGuests(port fabric.PortRef, alone *Memberships) *Memberships {
	p, h := r.fabric.Port(port), r.hostAt(r.fabric, port, alone)
	g := &guests{virtual: map[uint16]*Memberships{}}
	var aliases, rules []rule
	for guid, index := range p.Guests.GUIDs() {
		if r.fabric.ByGUID(guid) != (fabric.Endpoint{PortRef: port, VPort: index}) {
			continue
		}
		var denied bool
		rules, denied = r.guestRules(rules[:0], h, guid, index != 0)
		if denied {
			g.denied = append(g.denied, guid)
		}
		if index != 0 {
			g.virtual[index] = r.virtualPort(rules, guid, h, alone)
			continue
		}
		for _, rule := range rules {
			rule.index0 = false // slot 0 decides the network of the host itself, which a guest may not choose
			aliases = append(aliases, rule)
		}
	}
	m := alone
	if len(aliases) > 0 {
		m = r.memberships(append(r.named(p.GUID), aliases...), r.classOf(port), p.GUID)
	}
	m = new(*r.fit(port, m))
	m.guests = g
	r.fitVirtual(port, m)
	return m
}

func (r *resolver) virtualPort(rules []rule, guid iba.GUID, h host, hosts *Memberships) *Memberships {
	if h.trusted {
		return r.memberships(rules, virtualPorts, guid)
	}
	// What the file gives to every virtual port must not let a host out.
	for _, rule := range r.policy.byClass {
		if rule.classes&virtualPorts != 0 {
			rule.membership = rule.lower(hosts.keys)
			rules = append(rules, rule)
		}
	}
	return settle(rules, false, r.policy.AllowBoth)
}

// fitVirtual drops the keys that a virtual port, or the switch port that guards them all, has no room for. Those that are held stay.
func (r *resolver) fitVirtual(port fabric.PortRef, m *Memberships) {
	p, room := r.fabric.Port(port), maxCapacity
	if r.policy.Guards(r.fabric, p.Peer) {
		room = Capacity(r.fabric, p.Peer) - len(m.keys)
	}
	covered := func(key iba.PKey) bool {
		return slices.Contains(m.keys, key) || slices.Contains(m.keys, key|iba.FullMember) || slices.Contains(m.behind, key)
	}
	for _, heldOnly := range []bool{true, false} {
		for _, v := range p.Guests.Virtual {
			for _, key := range m.virtual[v.Index].Keys() {
				if len(m.behind) < room && !covered(key) && (!heldOnly || slices.Contains(v.PKeys, key)) {
					m.behind = append(m.behind, key)
				}
			}
		}
	}
	slices.SortFunc(m.behind, byRank)
	for _, v := range p.Guests.Virtual {
		own := m.virtual[v.Index]
		if own == nil {
			continue
		}
		fitted := own.within(VirtualCapacity(&v), v.PKeys, covered)
		if fitted != own {
			r.tight, m.virtual[v.Index] = true, fitted
		}
		if slices.ContainsFunc(fitted.dropped, func(key iba.PKey) bool { return !covered(key) }) {
			fitted.guard = r.fabric.PortName(p.Peer)
		}
	}
}

// VirtualCapacity is the size of a virtual port's P_Key table.
func VirtualCapacity(v *fabric.VirtualPort) int { return min(int(v.Node.PartitionCap), maxCapacity) }

// Behind returns the keys that the switch port in front of a host needs for its virtual ports alone.
func (p *Plan) Behind(port fabric.PortRef) []iba.PKey {
	if g := p.of(port).guests; g != nil {
		return g.behind
	}
	return nil
}

// Denied lists a port's guests that are kept out of a partition because the host is not trusted with them.
func (p *Plan) Denied(port fabric.PortRef) []iba.GUID {
	if g := p.of(port).guests; g != nil {
		return g.denied
	}
	return nil
}
