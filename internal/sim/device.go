package sim

import (
	"cmp"
	"fmt"
	"iter"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A device is a switch, channel adapter or router.
type device struct {
	ports     []port       // by number; 0 is used by switches only
	sw        *switchState // nil unless it is a switch
	vl15      vl15Queue
	habits    habits
	processor processor

	off, silent, losesTraps bool
	tamper                  Tamper

	index              fabric.NodeIndex
	info               iba.NodeInfo
	label, description string
	perf               PerfAgent
	congestion         CongestionAgent
	sample             *sample
	firmware           firmware
}

// A port is one end of a cable, or a switch's port 0. What few ports need is
// behind pointers, since a full subnet has 300,000 of them.
type port struct {
	device *device
	peer   *port // the other end of the cable, even while it is unplugged
	faults *portFaults
	phy    *phy
	num    uint8 // every hop reads the fields down to here, so they lie together
	info   iba.PortInfo
	guid   iba.GUID

	widest       iba.Width
	fastest      iba.Speed
	speed        iba.Speed // active
	fdr10Enabled bool
	unplugged    bool
	// retrained is set from a change of the link until the port is armed again.
	// The manager may not know its state meanwhile.
	retrained bool
	lastDown  iba.LinkDownInfo
	// downed is LinkDownedCounter until the port has counters.
	downed uint16

	tables   *portTables // nil until one is written
	counters *counters
	host     *host
}

// A host is what only end ports have, and only once they are used.
type host struct {
	attachments     []*Attachment
	manager         *Attachment // which holds IsSM
	nextSend        time.Duration
	traps           []*trap // not yet repressed
	leaseEnd        time.Time
	reregistrations int
	virtual         *virtualization
	congestion      *Congestion
}

func newDevice(index fabric.NodeIndex, node *fabric.Node, opts *Options) *device {
	d := &device{
		ports: make([]port, len(node.Ports)), index: index, info: node.Info, off: node.Absent,
		label: node.Label, description: cmp.Or(node.Description, node.Label),
	}
	d.habits.service = opts.ServiceTime
	d.info.BaseVersion, d.info.ClassVersion = iba.BaseVersion, iba.SMPVersion
	d.info.SystemImageGUID = cmp.Or(d.info.SystemImageGUID, d.info.NodeGUID)
	d.info.VendorID = cmp.Or(d.info.VendorID, iba.VendorNVIDIA)
	if node.IsSwitch() {
		d.sw = newSwitch(node.Switch, opts.Seed+uint64(index)<<32)
		d.sw.emptyMulticast = opts.EmptyMulticast
		d.info.PartitionCap = cmp.Or(d.info.PartitionCap, 8)
	}
	d.info.PartitionCap = cmp.Or(d.info.PartitionCap, 128)

	// A port can do what its link was seen to do, and an empty one what the node's best can.
	var best iba.Speed
	for num := range node.Ports {
		best = max(best, node.Ports[num].Speed)
	}
	for num := range node.Ports {
		given := &node.Ports[num]
		d.ports[num] = port{
			device: d, num: uint8(num), guid: cmp.Or(given.GUID, d.info.NodeGUID+iba.GUID(num)),
			widest: cmp.Or(given.Width, iba.Width4x), fastest: cmp.Or(given.Speed, best, iba.EDR),
			info: iba.PortInfo{MTUCap: cmp.Or(given.Info.MTUCap, iba.MTU4096), VLCap: cmp.Or(given.Info.VLCap, 4)},
		}
	}
	d.firmware = newFirmware(d, best)
	d.reset()
	return d
}

// reset puts a device, whose links are down, in the state it has after power-on.
func (d *device) reset() {
	d.sample, d.firmware.booted = nil, time.Now()
	d.processor.boots++
	if d.sw != nil {
		d.sw.reset()
	}
	for num := range d.ports {
		d.ports[num].reset()
	}
}

func (p *port) reset() {
	p.tables, p.counters, p.downed, p.lastDown = nil, nil, 0, iba.LinkDownInfo{}
	if p.phy != nil {
		p.phy.reset(time.Now())
	}
	p.info = iba.PortInfo{
		MTUCap: p.info.MTUCap, VLCap: p.info.VLCap, NeighborMTU: iba.MTU256, OperationalVLs: 1,
		PortState: iba.PortDown, PhysicalState: iba.PhysicalPolling, LinkDownDefaultState: iba.PhysicalPolling,
		VLArbitrationHighCap: 8, VLArbitrationLowCap: 8,
	}
	p.resetLinkOptions()
	if !p.isEndPort() {
		p.info.HOQLife = neverExpires
		return
	}
	p.info.GIDPrefix, p.info.RespTimeValue, p.info.GUIDCap = iba.DefaultSubnetPrefix, 16, 1
	p.info.CapabilityMask = iba.CapTrap | iba.CapSLMapping | iba.CapSystemImageGUID | iba.CapMaskNotice | iba.CapLocalChangeNotice
	p.announceSpeeds()
	if sw := p.device.sw; sw != nil {
		p.info.CapabilityMask |= iba.CapMulticastFDBTop
		p.raise(p.widest, p.fastest)
		if !sw.info.EnhancedPort0 {
			p.info.PortState = iba.PortActive
		}
	} else {
		p.info.CapabilityMask |= iba.CapCommunicationMgmt | iba.CapClientReregister
		p.info.GUIDCap = 32
	}
	if h := p.host; h != nil {
		h.traps, h.leaseEnd, h.congestion = nil, time.Time{}, nil
		if h.manager != nil {
			p.info.CapabilityMask |= iba.CapIsSM
		}
		p.virtual().reset(p.guid)
	}
}

// physicalPorts yields the ports that take a cable.
func (d *device) physicalPorts() iter.Seq[*port] {
	return func(yield func(*port) bool) {
		for num := 1; num < len(d.ports) && yield(&d.ports[num]); num++ {
		}
	}
}

// physicalPort returns the port of that number, or nil.
func (d *device) physicalPort(num uint8) *port {
	if num == 0 || int(num) >= len(d.ports) {
		return nil
	}
	return &d.ports[num]
}

func (d *device) name() string {
	return textfile.Printable(cmp.Or(d.description, d.info.NodeGUID.String()))
}

func (p *port) String() string { return fmt.Sprintf("%s port %d", p.device.name(), p.num) }

func (p *port) ref() fabric.PortRef { return fabric.PortRef{Node: p.device.index, Num: p.num} }

func (p *port) isEndPort() bool { return p.device.sw == nil || p.num == 0 }

func (p *port) isBasePort0() bool {
	return p.num == 0 && p.device.sw != nil && !p.device.sw.info.EnhancedPort0
}

// endPort is the port that holds p's LID, M_Key and capabilities.
func (p *port) endPort() *port {
	if p.device.sw != nil {
		return &p.device.ports[0]
	}
	return p
}

func (p *port) isUp() bool { return p.info.PortState != iba.PortDown }

func (p *port) pathMask() iba.LID { return 1<<p.info.LMC - 1 }

func (p *port) owns(lid iba.LID) bool {
	return p.info.LID != 0 && lid&^p.pathMask() == p.info.LID&^p.pathMask() || p.virtual().addressee(lid, 0) != nil
}

func (p *port) ownHost() *host {
	if p.host == nil {
		p.host = &host{}
	}
	return p.host
}

// nodeInfo is the NodeInfo that a request gets which came in by p.
func (p *port) nodeInfo() iba.NodeInfo {
	info := p.device.info
	info.PortGUID, info.LocalPortNum = p.endPort().guid, p.num
	return info
}
