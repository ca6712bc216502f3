package sim

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// PortStatus is what a host's driver knows of a port.
type PortStatus struct {
	Node        iba.NodeInfo
	Description string
	Info        iba.PortInfo
	Speed       iba.Speed
	PKeys       []iba.PKey // every slot
	GUIDs       []iba.GUID // every slot
	// Reregistrations counts the Sets that had ClientReregister.
	Reregistrations int
	// PendingTraps counts the traps that await a TrapRepress.
	PendingTraps int
}

// PortStatus returns the present state of any port.
func (n *Network) PortStatus(at fabric.PortRef) PortStatus {
	n.guard.lock()
	defer n.guard.unlock()
	p := n.guard.devices.port(at)
	s := PortStatus{
		Node: p.nodeInfo(), Description: p.device.description, Info: p.info, Speed: p.speed,
		PKeys: padded(p.tables.pKeys(), p.pKeyCap()), GUIDs: padded(p.guids(), int(p.info.GUIDCap)),
	}
	s.Info.LocalPortNum = p.num
	if p.host != nil {
		s.Reregistrations, s.PendingTraps = p.host.reregistrations, len(p.host.traps)
	}
	return s
}

// Counters returns a port's 64-bit counters.
func (n *Network) Counters(at fabric.PortRef) (values iba.CounterValues) {
	n.Traffic.editCounters(at, func(c *counters) { values = c.wide })
	return values
}

// Exit is the port by which a switch forwards lid, or fabric.NoRoute.
func (n *Network) Exit(sw fabric.NodeIndex, lid iba.LID) uint8 {
	n.guard.lock()
	defer n.guard.unlock()
	return n.guard.devices[sw].exit(lid)
}

// MulticastExits lists the ports to which a switch copies mlid.
func (n *Network) MulticastExits(sw fabric.NodeIndex, mlid iba.LID) []uint8 {
	n.guard.lock()
	defer n.guard.unlock()
	return n.guard.devices[sw].multicastExits(mlid)
}

// ReadBack returns what the devices hold, under the indices of the fabric given
// to New. It has the links that are up, and a node that is off is absent. The
// routes have no Lanes: the SL-to-VL tables are in each port's Tables.
func (n *Network) ReadBack() (*fabric.Fabric, *fabric.Routes) {
	n.guard.lock()
	defer n.guard.unlock()
	f := fabric.New()
	routes := &fabric.Routes{LFT: make([][]uint8, len(n.guard.devices))}
	for _, d := range n.guard.devices[1:] {
		node := f.Edit(f.Add(d.firstEndPort().nodeInfo()))
		node.Description, node.Label, node.Absent = d.description, d.label, d.off
		if d.sw != nil {
			node.Switch, routes.Top = d.sw.info, max(routes.Top, d.sw.info.LinearFDBTop)
		}
	}
	for _, d := range n.guard.devices[1:] {
		for num := range d.ports {
			if num > 0 || d.sw != nil {
				d.ports[num].readBack(f)
			}
		}
		if d.sw != nil && !d.off {
			routes.LFT[d.index] = d.readLFT(routes.Top)
		}
	}
	return f, routes
}

func (p *port) readBack(f *fabric.Fabric) {
	out := f.EditPort(p.ref())
	f.SetInfo(p.ref(), &p.info)
	if p.isUp() && p.peer != nil {
		out.Peer, out.Width, out.Speed = p.peer.ref(), p.info.LinkWidthActive, p.speed
	}
	if t := p.tables; t != nil {
		out.Tables = &fabric.PortTables{PKeys: padded(p.tables.pKeys(), p.pKeyCap()), SLtoVL: slices.Clone(t.SLtoVL)}
		if t.Aliases != nil {
			out.Guests = &fabric.Guests{Aliases: append([]iba.GUID{0}, p.guids()[1:]...)}
		}
		if t.VLArb != nil {
			out.Tables.VLArb = new(*t.VLArb)
		}
	}
	if p.isEndPort() {
		f.SetGUID(p.ref(), p.guid)
		if p.isUp() {
			f.SetLID(p.ref(), p.info.LID, p.info.LMC)
		}
	}
}

// readLFT returns the blocks that cover top, with no route above the switch's own top.
func (d *device) readLFT(top iba.LID) []uint8 {
	row := make([]uint8, (int(top)/iba.LFTBlockSize+1)*iba.LFTBlockSize)
	used := int(d.sw.info.LinearFDBTop) + 1
	for start := 0; start < used; start += iba.LFTBlockSize {
		copy(row[start:], d.lftBlock(start / iba.LFTBlockSize)[:])
	}
	for lid := used; lid < len(row); lid++ {
		row[lid] = fabric.NoRoute
	}
	return row
}
