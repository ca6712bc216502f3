// Package query holds what every part of the SA works with: a view of the
// subnet, a request that has been admitted, and the reply being built.
package query

import (
	"cmp"
	"iter"
	"slices"
	"sync"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// The highest rate codes that came with EDR and with HDR.
const (
	lastEDRRate iba.Rate = 18
	lastHDRRate iba.Rate = 22
)

// A View is a snapshot with its ports packed small, so that following a route
// stays in the processor's cache. It is never edited.
type View struct {
	*subnet.Snapshot
	// HighestRate is the highest rate code that the options allow.
	HighestRate iba.Rate
	// Routers returns the routers' ports that are in service, in order of GUID.
	Routers func() []fabric.PortRef
	// EndPorts returns the end ports that are in service.
	EndPorts func() []EndPort

	ports  [][]Port
	routed bool // the routes were verified for these very cables and LIDs
	trunks Capacity
}

// A Port is what paths need to know of a port.
type Port struct {
	Peer     fabric.PortRef
	Capacity // of a host's port, that of its whole link
	LID      iba.LID
	LMC      uint8
}

// An EndPort is a port that has a LID.
type EndPort struct {
	Ref  fabric.PortRef
	GUID iba.GUID
	LID  iba.LID
	LMC  uint8
}

// Capacity is what a link, or a chain of links, can carry.
type Capacity struct {
	Mbps int32
	MTU  iba.MTU
	// HighestRate is the highest rate code that the end ports understand.
	HighestRate iba.Rate
}

// Unlimited is the capacity of no link at all.
func Unlimited() Capacity { return Capacity{int32(iba.MaxRate.Mbps()), iba.MTU4096, iba.MaxRate} }

// And is the capacity of c and other in a row.
func (c Capacity) And(other Capacity) Capacity {
	return Capacity{min(c.Mbps, other.Mbps), min(c.MTU, other.MTU), min(c.HighestRate, other.HighestRate)}
}

// Rate is the fastest rate that c can carry and name.
func (c Capacity) Rate() iba.Rate { return iba.RateAtMost(int(c.Mbps), c.HighestRate) }

// NewView prepares a snapshot. Given the previous view, which may be nil, it
// works only on the nodes that changed.
func NewView(snap *subnet.Snapshot, previous *View) *View {
	if previous != nil && previous.Snapshot == snap {
		return previous
	}
	f := snap.Fabric
	v := &View{Snapshot: snap, HighestRate: min(snap.Settings.MaxRateEnum, iba.MaxRate), ports: make([][]Port, len(f.Nodes))}
	if snap.Settings.UseOriginalExtendedRate {
		v.HighestRate = min(v.HighestRate, lastEDRRate)
	}
	v.Routers = sync.OnceValue(func() []fabric.PortRef { return routers(f) })
	v.EndPorts = sync.OnceValue(func() []EndPort { return endPorts(f) })
	var since *fabric.Fabric
	if previous != nil && previous.HighestRate == v.HighestRate {
		since = previous.Fabric
		copy(v.ports, previous.ports)
	}
	for i := range f.ChangedSince(since) {
		v.pack(i)
		for _, p := range v.ports[i] {
			if host := p.Peer.Node; since != nil && host != 0 && !f.Nodes[host].IsSwitch() {
				v.pack(host)
			}
		}
	}
	// A routing is published first with the fabric that it was verified for.
	v.routed = !snap.Gaps && (previous == nil || previous.Routing != v.Routing || previous.routed && v.isCabledAs(previous))
	v.trunks = v.weakestTrunk()
	return v
}

func (v *View) pack(i fabric.NodeIndex) {
	n := v.Fabric.Nodes[i]
	v.ports[i] = make([]Port, len(n.Ports))
	for num := range n.Ports {
		p := &n.Ports[num]
		capacity := v.capacity(p, num)
		if !n.IsSwitch() && p.Peer.Valid() {
			capacity = capacity.And(v.capacity(v.Fabric.Port(p.Peer), int(p.Peer.Num)))
		}
		v.ports[i][num] = Port{p.Peer, capacity, p.LID, p.LMC}
	}
}

func (v *View) isCabledAs(old *View) bool {
	for i := range v.Fabric.ChangedSince(old.Fabric) {
		if int(i) >= len(old.ports) || !slices.EqualFunc(old.ports[i], v.ports[i], func(a, b Port) bool {
			return a.Peer == b.Peer && a.LID == b.LID && a.LMC == b.LMC
		}) {
			return false
		}
	}
	return true
}

// weakestTrunk is what every link between switches can carry.
func (v *View) weakestTrunk() Capacity {
	weakest := Unlimited()
	for sw := range v.Fabric.Switches() {
		for _, p := range v.ports[sw] {
			if v.Fabric.Nodes[p.Peer.Node].IsSwitch() {
				weakest = weakest.And(p.Capacity)
			}
		}
	}
	return weakest
}

// Assured returns what every route between two hosts can carry, where that is
// certain without following one: the routes are verified to arrive, and no link
// between switches is weaker than the hosts' own.
func (v *View) Assured(a, b fabric.PortRef) (Capacity, bool) {
	own := v.Port(a).And(v.Port(b).Capacity)
	return own, v.routed && a.Num != 0 && b.Num != 0 && own.And(v.trunks) == own
}

func endPorts(f *fabric.Fabric) []EndPort {
	found := make([]EndPort, 0, len(f.Nodes))
	for r, p := range f.EndPorts() {
		if p.LID != 0 {
			found = append(found, EndPort{r, p.GUID, p.LID, p.LMC})
		}
	}
	return found
}

// EndPort describes an end port.
func (v *View) EndPort(r fabric.PortRef) EndPort {
	p := v.Fabric.Port(r)
	return EndPort{r, p.GUID, p.LID, p.LMC}
}

func routers(f *fabric.Fabric) (found []fabric.PortRef) {
	for r, p := range f.Hosts() {
		if f.Nodes[r.Node].Info.NodeType == iba.NodeRouter && p.LID != 0 {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b fabric.PortRef) int { return cmp.Compare(f.Port(a).GUID, f.Port(b).GUID) })
	return found
}

func (v *View) capacity(p *fabric.Port, num int) Capacity {
	c := Unlimited()
	if mbps := p.Mbps(); mbps > 0 {
		c.Mbps = int32(mbps)
	}
	if p.Info.MTUCap.Bytes() > 0 {
		c.MTU = p.Info.MTUCap
	}
	// An Active link keeps the MTU that it was given, even below its ability.
	if num > 0 && p.Info.NeighborMTU.Bytes() > 0 && p.Info.PortState != iba.PortInit {
		c.MTU = min(c.MTU, p.Info.NeighborMTU)
	}
	if p.LID != 0 {
		c.HighestRate = min(v.HighestRate, understoodRate(p))
	}
	return c
}

// understoodRate is the highest code that an end port's driver can be expected to know.
func understoodRate(p *fabric.Port) iba.Rate {
	var caps uint16
	if p.Info.CapabilityMask.Has(iba.CapMask2) {
		caps = p.Info.CapabilityMask2
	}
	switch {
	case caps&(iba.Cap2NDR|iba.Cap2XDR) != 0 || p.Speed >= iba.NDR:
		return iba.MaxRate
	case caps&(iba.Cap2HDR|iba.Cap2Width2x) != 0 || p.Speed == iba.HDR || p.Width == iba.Width2x:
		return lastHDRRate
	}
	return lastEDRRate
}

// Ports returns a node's ports by number.
func (v *View) Ports(node fabric.NodeIndex) []Port { return v.ports[node] }

// Port returns one port.
func (v *View) Port(r fabric.PortRef) *Port { return &v.ports[r.Node][r.Num] }

// Link is the capacity of a port and of the one that it is cabled to.
func (v *View) Link(r fabric.PortRef) Capacity {
	p := v.Port(r)
	if !p.Peer.Valid() {
		return p.Capacity
	}
	return p.And(v.Port(p.Peer).Capacity)
}

// InService returns the port or virtual port with that GUID if it has a LID, or else no endpoint.
func (v *View) InService(guid iba.GUID) fabric.Endpoint {
	if r := v.Fabric.ByPortGUID(guid); r.Valid() && v.Port(r).LID != 0 {
		return fabric.Endpoint{PortRef: r}
	}
	if e := v.Fabric.ByGUID(guid); e.VPort != 0 && v.Fabric.LIDOf(e) != 0 {
		return e
	}
	return fabric.Endpoint{}
}

// EndpointsOf yields those of a node that are in service, with their GUIDs.
func (v *View) EndpointsOf(i fabric.NodeIndex) iter.Seq2[iba.GUID, fabric.Endpoint] {
	return func(yield func(iba.GUID, fabric.Endpoint) bool) {
		for num := 0; int(i) < len(v.ports) && num < len(v.ports[i]); num++ {
			if v.ports[i][num].LID == 0 {
				continue
			}
			e := fabric.Endpoint{PortRef: fabric.PortRef{Node: i, Num: uint8(num)}}
			p := v.Fabric.Port(e.PortRef)
			if !yield(p.GUID, e) {
				return
			}
			for guid, index := range p.Guests.GUIDs() {
				e.VPort = index
				if index != 0 && v.InService(guid) == e && !yield(guid, e) {
					return
				}
			}
		}
	}
}

// WasPhysical reports whether a GUID is or was a physical port's.
func (v *View) WasPhysical(guid iba.GUID) bool {
	_, stored := v.LIDs.Find(guid)
	return stored || v.Fabric.ByPortGUID(guid).Valid()
}

// GID is the GID that a GUID has in this subnet.
func (v *View) GID(guid iba.GUID) iba.GID { return iba.MakeGID(v.Settings.SubnetPrefix, guid) }

// IsLocal reports whether a GID has this subnet's prefix, or the link-local one.
func (v *View) IsLocal(gid iba.GID) bool {
	return gid.Prefix() == v.Settings.SubnetPrefix || gid.Prefix() == iba.DefaultSubnetPrefix
}

// InPartition reports whether an endpoint is any kind of member of a partition.
func (v *View) InPartition(e fabric.Endpoint, key iba.PKey) bool {
	return v.Partitions.Of(e).In(key) != 0
}
