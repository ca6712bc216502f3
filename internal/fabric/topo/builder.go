package topo

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A builder collects nodes and cable ends, whatever the format, and checks that they agree.
type builder struct {
	file    textfile.File
	f       *fabric.Fabric
	byLabel map[string]fabric.NodeIndex
	ends    []cableEnd
	ports   int
}

// A cableEnd is one line's claim about a port.
type cableEnd struct {
	line    int
	port    fabric.PortRef
	guid    iba.GUID // of port, if given
	peer    string   // a label
	peerNum int
	rate    rate
}

func newBuilder(file textfile.File) *builder {
	return &builder{file: file, f: fabric.New(), byLabel: map[string]fabric.NodeIndex{}}
}

func (b *builder) addNode(info iba.NodeInfo, ports int, label, description string) (fabric.NodeIndex, error) {
	b.ports += ports + 1
	switch other := b.f.ByNodeGUID(info.NodeGUID); {
	case ports < 1 || ports > maxNodePorts:
		return 0, fmt.Errorf("a node has 1 to %d ports, not %d", maxNodePorts, ports)
	case len(b.f.Nodes) > maxNodes || b.ports > maxPorts:
		return 0, fmt.Errorf("past the limit of %d nodes or %d ports", maxNodes, maxPorts)
	case b.byLabel[label] != 0:
		return 0, fmt.Errorf("node %q is defined twice", label)
	case info.NodeGUID == 0:
		return 0, fmt.Errorf("node %q has GUID 0", label)
	case other != 0:
		return 0, fmt.Errorf("node %q has the GUID of %q, %v", label, b.f.Nodes[other].Label, info.NodeGUID)
	}
	info.BaseVersion, info.ClassVersion, info.NumPorts = 1, 1, uint8(ports)
	info.SystemImageGUID = cmp.Or(info.SystemImageGUID, info.NodeGUID)
	if info.NodeType == iba.NodeSwitch {
		info.PortGUID = cmp.Or(info.PortGUID, info.NodeGUID)
		if err := b.checkUnused(info.PortGUID); err != nil {
			return 0, err
		}
	}
	i := b.f.Add(info)
	n := b.f.Edit(i)
	n.Label, n.Description = label, cmp.Or(description, label)
	if n.Info.DeviceID == 0 && strings.HasSuffix(description, "Aggregation Node") { // some formats have no other sign of it
		n.Info.DeviceID = iba.DeviceAggregationNode
	}
	b.byLabel[label] = i
	return i, nil
}

func (b *builder) checkUnused(guid iba.GUID) error {
	if other := b.f.ByPortGUID(guid); other.Valid() {
		return fmt.Errorf("port GUID %v already belongs to %s", guid, b.name(other))
	}
	return nil
}

// portOf checks a port number from the file.
func (b *builder) portOf(node fabric.NodeIndex, num int) (fabric.PortRef, error) {
	if n := b.f.Nodes[node]; num < 1 || num >= len(n.Ports) {
		return fabric.PortRef{}, fmt.Errorf("%q has no port %d", n.Label, num)
	}
	return fabric.PortRef{Node: node, Num: uint8(num)}, nil
}

func (b *builder) setAddress(port fabric.PortRef, lid, lmc int) error {
	if lid > 0xffff || lmc > 7 {
		return fmt.Errorf("lid %d lmc %d is out of range", lid, lmc)
	}
	b.f.EditInfo(port, func(info *iba.PortInfo) { info.LID, info.LMC = iba.LID(lid), uint8(lmc) })
	return nil
}

func (b *builder) name(r fabric.PortRef) string {
	return fmt.Sprintf("%q[%d]", b.f.Nodes[r.Node].Label, r.Num)
}

func (b *builder) finish() (*fabric.Fabric, error) {
	if len(b.ends) == 0 {
		return nil, fmt.Errorf("%s: lists no cables: it is cut off, or is not the output of ibnetdiscover or iblinkinfo, or an opensm-subnet.lst", b.file.Name)
	}
	for _, step := range []func(cableEnd) error{b.plug, b.join} {
		for _, end := range b.ends {
			if err := step(end); err != nil {
				return nil, b.file.Errorf(end.line, "%w", err)
			}
		}
	}
	for i, n := range b.f.Present() {
		if !n.IsSwitch() {
			b.finishAdapter(i)
		}
	}
	if !b.f.Origin.Valid() {
		b.f.Origin = fabric.PortRef{Node: b.ends[0].port.Node}
	}
	return b.f, nil
}

// plug records where one end says that its cable leads.
func (b *builder) plug(end cableEnd) error {
	node := b.byLabel[end.peer]
	if node == 0 {
		return fmt.Errorf("unknown node %q (is the file cut off?)", end.peer)
	}
	peer, err := b.portOf(node, end.peerNum)
	if err != nil {
		return err
	}
	p := b.f.EditPort(end.port)
	if p.Peer.Valid() {
		return fmt.Errorf("%s is listed twice", b.name(end.port))
	} else if peer == end.port {
		return fmt.Errorf("%s is cabled to itself", b.name(end.port))
	}
	p.Peer, p.Width, p.Speed = peer, end.rate.width, end.rate.speed
	if end.guid == 0 || b.f.Nodes[end.port.Node].IsSwitch() {
		return nil
	}
	if err := b.checkUnused(end.guid); err != nil {
		return err
	}
	b.f.SetGUID(end.port, end.guid)
	return nil
}

// join checks that the far end agrees, and fills in what neither end said.
func (b *builder) join(end cableEnd) error {
	p := b.f.EditPort(end.port)
	far := b.f.EditPort(p.Peer)
	if !far.Peer.Valid() {
		return fmt.Errorf("the cable to %s is not listed at that end (is the file cut off?)", b.name(p.Peer))
	} else if far.Peer != end.port {
		return fmt.Errorf("%s is listed as cabled to %s, not to %s", b.name(p.Peer), b.name(far.Peer), b.name(end.port))
	}
	link := agree(rate{p.Width, p.Speed}, rate{far.Width, far.Speed})
	p.Width, p.Speed, far.Width, far.Speed = link.width, link.speed, link.width, link.speed
	if n := b.f.Nodes[end.port.Node]; p.GUID == 0 && !n.IsSwitch() {
		guid := n.Info.NodeGUID + iba.GUID(end.port.Num)
		if guid == 0 {
			return fmt.Errorf("%s would have GUID 0", b.name(end.port))
		} else if err := b.checkUnused(guid); err != nil {
			return err
		}
		b.f.SetGUID(end.port, guid)
	}
	return nil
}

// finishAdapter gives spare ports a GUID, for when they are cabled later, and finds the origin.
func (b *builder) finishAdapter(i fabric.NodeIndex) {
	n := b.f.Edit(i)
	for num := 1; num < len(n.Ports); num++ {
		port := fabric.PortRef{Node: i, Num: uint8(num)}
		if n.Ports[num].Peer.Valid() {
			n.Info.PortGUID = cmp.Or(n.Info.PortGUID, n.Ports[num].GUID)
			b.f.Origin = cmp.Or(b.f.Origin, port)
		} else if guid := n.Info.NodeGUID + iba.GUID(num); b.checkUnused(guid) == nil {
			b.f.SetGUID(port, guid)
		}
	}
	n.Info.PortGUID = cmp.Or(n.Info.PortGUID, n.Ports[1].GUID)
}
