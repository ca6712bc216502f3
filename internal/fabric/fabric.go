// Package fabric is the graph of a subnet: nodes, ports, cables and addresses.
// Copies share every node that neither has edited, so publishing a snapshot
// costs little and two versions are compared by pointer. It does no I/O.
package fabric

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
)

// A NodeIndex names a node in a fabric and all of its copies, even while the
// node is absent. It follows discovery order, so it must never choose a route.
// Index 0 is no node.
type NodeIndex int32

// A PortRef names a port. The zero value is no port.
type PortRef struct {
	Node NodeIndex
	Num  uint8
}

// Valid reports whether r names a port.
func (r PortRef) Valid() bool { return r.Node != 0 }

// Compare orders ports by node and number.
func (r PortRef) Compare(other PortRef) int {
	return cmp.Or(cmp.Compare(r.Node, other.Node), cmp.Compare(r.Num, other.Num))
}

// A Link is a cable, by its two ends.
type Link struct{ A, B PortRef }

// A Node is a switch, channel adapter or router.
type Node struct {
	Info        iba.NodeInfo
	Switch      iba.SwitchInfo // as last confirmed
	Description string         // the device's own text; print it through Fabric.Name
	Label       string         // the node's identifier in a topology file
	Features    Features
	Absent      bool   // known, but not reachable now: it has no links and no LIDs
	Ports       []Port // by number; 0 is used by switches only
}

// IsSwitch reports whether the node forwards packets.
func (n *Node) IsSwitch() bool { return n.Info.NodeType == iba.NodeSwitch }

// CarriesTraffic reports whether any of the node's links is Active.
func (n *Node) CarriesTraffic() bool {
	for num := 1; num < len(n.Ports); num++ {
		if n.Ports[num].Info.PortState == iba.PortActive {
			return true
		}
	}
	return false
}

// A Port is one end of a cable, or a switch's port 0.
type Port struct {
	GUID   iba.GUID      // of an end port or a port 0; see Fabric.SetGUID
	Peer   PortRef       // see Fabric.Link
	LID    iba.LID       // the first LID assigned; see Fabric.SetLID
	LMC    uint8         // the port owns 1<<LMC LIDs
	Width  iba.Width     // active
	Speed  iba.Speed     // active
	Avoid  bool          // on both ends of a drained or flapping link: use it only where nothing else connects
	Reset  bool          // this manager has reset the link to bring it up, which both ends count as a loss
	Info   *iba.PortInfo // as last confirmed; never nil, shared, and changed only by Fabric.SetInfo
	Tables *PortTables   // nil until one is confirmed; replaced, never edited
	Guests *Guests       // nil for none; see Fabric.SetGuests
}

// Mbps is the nominal rate of the port's link.
func (p *Port) Mbps() int { return p.Width.Lanes() * p.Speed.LaneMbps() }

// PortTables are the tables that a port is confirmed to hold. Nil is unknown.
// Ports with equal tables share the slices.
type PortTables struct {
	PKeys  []iba.PKey
	SLtoVL []iba.SLtoVL // for packets that leave here: by input port, or one for all
	VLArb  *[4]iba.VLArbitration
}

// A Fabric is a subnet. Nodes are read directly and changed only after Edit.
type Fabric struct {
	Nodes  []*Node // Nodes[0] is an absent placeholder
	Origin PortRef // the manager's port
	// Names overrides descriptions, by NodeGUID. It is replaced, never edited.
	Names map[iba.GUID]string
	// GuestLIDsVersion changes whenever a virtual port gets or loses a LID. Routing engines know nothing of those.
	GuestLIDsVersion uint64

	byNodeGUID map[iba.GUID]NodeIndex
	byPortGUID map[iba.GUID]PortRef
	byLID      []PortRef
	byGuest    GUIDMap[Endpoint]
	guestLIDs  []Endpoint
	own        *ownership // nil while everything is shared
}

// ownership records what a fabric shares with no copy.
type ownership struct {
	nodes                  []bool
	guids, lids, guestLIDs bool
}

// New returns an empty fabric.
func New() *Fabric {
	return &Fabric{
		Nodes:      []*Node{{Absent: true}},
		byNodeGUID: map[iba.GUID]NodeIndex{},
		byPortGUID: map[iba.GUID]PortRef{},
	}
}

// Clone returns an independent copy. A copy that is never edited may be read,
// and cloned again, from any goroutine.
func (f *Fabric) Clone() *Fabric {
	if f.own != nil {
		f.own = nil
	}
	f.byGuest.Clone()
	c := *f
	c.Nodes = slices.Clone(f.Nodes)
	return &c
}

func (f *Fabric) owned() *ownership {
	if f.own == nil {
		f.own = &ownership{nodes: make([]bool, len(f.Nodes))}
	}
	return f.own
}

func (f *Fabric) ownGUIDs() {
	if own := f.owned(); !own.guids {
		f.byNodeGUID, f.byPortGUID, own.guids = maps.Clone(f.byNodeGUID), maps.Clone(f.byPortGUID), true
	}
}

// Edit returns node i for changing, until the next Clone.
func (f *Fabric) Edit(i NodeIndex) *Node {
	if own := f.owned(); !own.nodes[i] {
		n := *f.Nodes[i]
		n.Ports = slices.Clone(n.Ports)
		f.Nodes[i], own.nodes[i] = &n, true
	}
	return f.Nodes[i]
}

// Port returns a port for reading.
func (f *Fabric) Port(r PortRef) *Port { return &f.Nodes[r.Node].Ports[r.Num] }

// EditPort returns a port for changing, until the next Clone.
func (f *Fabric) EditPort(r PortRef) *Port { return &f.Edit(r.Node).Ports[r.Num] }

// unread is the Info of a port that has not shown one.
var unread = new(iba.PortInfo)

// SetInfo records a copy of a port's PortInfo. Most ports of a switch show the
// same, and sharing that makes a copy of the fabric a third of the size.
func (f *Fabric) SetInfo(r PortRef, info *iba.PortInfo) {
	if *f.Port(r).Info == *info {
		return
	}
	ports := f.Edit(r.Node).Ports
	for num := int(r.Num) - 1; num >= max(int(r.Num)-4, 1); num-- {
		if *ports[num].Info == *info {
			ports[r.Num].Info = ports[num].Info
			return
		}
	}
	ports[r.Num].Info = new(*info)
}

// EditInfo is SetInfo of a changed copy.
func (f *Fabric) EditInfo(r PortRef, edit func(*iba.PortInfo)) {
	info := *f.Port(r).Info
	edit(&info)
	f.SetInfo(r, &info)
}

// Add adds a node with unlinked ports. A switch's port 0 gets info.PortGUID.
func (f *Fabric) Add(info iba.NodeInfo) NodeIndex {
	own := f.owned()
	f.Nodes, own.nodes = append(f.Nodes, &Node{}), append(own.nodes, true)
	i := NodeIndex(len(f.Nodes) - 1)
	f.Replace(i, info)
	return i
}

// Replace puts a new node, as Add makes it, in the place of an absent one.
func (f *Fabric) Replace(i NodeIndex, info iba.NodeInfo) {
	f.ownGUIDs()
	for num := range f.Nodes[i].Ports {
		f.SetGUID(PortRef{i, uint8(num)}, 0)
	}
	if old := f.Nodes[i].Info.NodeGUID; f.byNodeGUID[old] == i {
		delete(f.byNodeGUID, old)
	}
	*f.Edit(i) = Node{Info: info, Ports: make([]Port, int(info.NumPorts)+1)}
	for num := range f.Nodes[i].Ports {
		f.Nodes[i].Ports[num].Info = unread
	}
	f.byNodeGUID[info.NodeGUID] = i
	if info.NodeType == iba.NodeSwitch {
		f.SetGUID(PortRef{i, 0}, info.PortGUID)
	}
}

// Remove marks a node absent, unplugging it and taking its LIDs.
func (f *Fabric) Remove(i NodeIndex) {
	for num := range f.Nodes[i].Ports {
		f.Unlink(PortRef{i, uint8(num)})
		f.SetLID(PortRef{i, uint8(num)}, 0, 0)
	}
	f.Edit(i).Absent = true
}

// Link cables two ports together, unplugging whatever either had.
func (f *Fabric) Link(a, b PortRef) {
	f.Unlink(a)
	f.Unlink(b)
	f.EditPort(a).Peer, f.EditPort(b).Peer = b, a
}

// Unlink removes the cable at a port, if it has one, and with it the guests at either end.
func (f *Fabric) Unlink(r PortRef) {
	if peer := f.Port(r).Peer; peer.Valid() {
		f.EditPort(r).Peer, f.EditPort(peer).Peer = PortRef{}, PortRef{}
		f.SetGuests(r, nil)
		f.SetGuests(peer, nil)
	}
}

// SetGUID gives a port its GUID.
func (f *Fabric) SetGUID(r PortRef, guid iba.GUID) {
	old := f.Port(r).GUID
	if old == guid {
		return
	}
	f.ownGUIDs()
	if f.byPortGUID[old] == r {
		delete(f.byPortGUID, old)
	}
	f.EditPort(r).GUID = guid
	if guid != 0 {
		f.byPortGUID[guid] = r
	}
}

// SetLID assigns a port 1<<lmc LIDs from base on. Base 0 takes them away.
func (f *Fabric) SetLID(r PortRef, base iba.LID, lmc uint8) {
	if p := f.Port(r); p.LID == base && p.LMC == lmc {
		return
	}
	if own := f.owned(); !own.lids {
		f.byLID, own.lids = slices.Clone(f.byLID), true
	}
	p := f.EditPort(r)
	for lid := range p.LIDs() {
		if f.ByLID(lid) == r {
			f.byLID[lid] = PortRef{}
		}
	}
	p.LID, p.LMC = base, lmc
	for lid := range p.LIDs() {
		for int(lid) >= len(f.byLID) {
			f.byLID = append(f.byLID, PortRef{})
		}
		f.byLID[lid] = r
	}
}

// LIDs yields the LIDs assigned to the port.
func (p *Port) LIDs() iter.Seq[iba.LID] {
	return func(yield func(iba.LID) bool) {
		for offset := 0; p.LID != 0 && offset < 1<<p.LMC; offset++ {
			if !yield(p.LID + iba.LID(offset)) {
				return
			}
		}
	}
}

// Of returns the fabric that has those nodes, which it shares, and no Origin.
// It is false unless they fit together.
func Of(nodes []*Node) (*Fabric, bool) {
	f := New()
	if len(nodes) == 0 || !nodes[0].Absent {
		return nil, false
	}
	f.Nodes = append(f.Nodes, nodes[1:]...)
	for i := NodeIndex(1); int(i) < len(nodes); i++ {
		n := nodes[i]
		if len(n.Ports) != int(n.Info.NumPorts)+1 {
			return nil, false
		}
		f.byNodeGUID[n.Info.NodeGUID] = i
		for num := range n.Ports {
			r, p := PortRef{i, uint8(num)}, &n.Ports[num]
			if p.Peer != (PortRef{}) && (n.Absent || num == 0 || !f.Has(p.Peer) || f.Port(p.Peer).Peer != r) || p.LID != 0 && (n.Absent || !f.IsEndPort(r)) {
				return nil, false
			}
			if p.GUID != 0 && (!n.Absent || !f.byPortGUID[p.GUID].Valid()) {
				f.byPortGUID[p.GUID] = r
			}
			for lid := range p.LIDs() {
				f.byLID = append(f.byLID, make([]PortRef, max(int(lid)+1-len(f.byLID), 0))...)
				f.byLID[lid] = r
			}
		}
	}
	return f, true
}
