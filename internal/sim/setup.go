package sim

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Setup changes what devices are and what they hold, behind the manager's back.
type Setup struct {
	guard     *guard
	traps     *trapSender
	loads     *loads
	blocks    *blockCache
	directory *directory
}

// SetGUID changes a port's GUID, or with port number 0 the node's, which on a
// switch is that of its port 0 too. It may be one that another has.
func (s *Setup) SetGUID(at fabric.PortRef, guid iba.GUID) {
	s.guard.editDevice(at.Node, func(d *device) {
		d.ports[at.Num].endPort().guid = guid
		if at.Num == 0 {
			d.info.NodeGUID = guid
		}
		s.directory.f = nil
	})
}

// Describe changes a node's description, which raises trap 144.
func (s *Setup) Describe(node fabric.NodeIndex, text string) {
	s.guard.editDevice(node, func(d *device) {
		description := iba.Describe(text)
		d.description, s.directory.f = description.Text(), nil
		for num := range d.ports {
			if p := &d.ports[num]; p.isEndPort() {
				s.traps.raiseLocalChange(p, iba.NodeDescriptionChanged)
			}
		}
	})
}

// EditPortInfo changes a port's settings, such as its LID or M_Key. The edit
// runs with the network locked. It cannot take a link up or down.
func (s *Setup) EditPortInfo(at fabric.PortRef, edit func(*iba.PortInfo)) {
	s.guard.editDevice(at.Node, func(d *device) {
		p := &d.ports[at.Num]
		state, wasUp := p.info.PortState, p.isUp()
		edit(&p.info)
		if p.isUp() != wasUp {
			p.info.PortState = state
		}
		s.loads.disturb()
	})
}

// SetPKeys replaces a port's P_Key table.
func (s *Setup) SetPKeys(at fabric.PortRef, keys ...iba.PKey) {
	s.guard.editDevice(at.Node, func(d *device) {
		p := &d.ports[at.Num]
		p.ownTables().PKeys = overlay(nil, 0, keys, p.pKeyCap())
	})
}

// SetExit changes a switch's forwarding entry.
func (s *Setup) SetExit(sw fabric.NodeIndex, lid iba.LID, exit uint8) {
	s.guard.editDevice(sw, func(d *device) {
		i := int(lid) / iba.LFTBlockSize
		b := *d.lftBlock(i)
		b[int(lid)%iba.LFTBlockSize] = exit
		d.sw.lft.write(i, &b)
		s.loads.disturb()
	})
}

// SetMulticastExits changes a switch's multicast entry,
// raising MulticastFDBTop as far as it needs.
func (s *Setup) SetMulticastExits(sw fabric.NodeIndex, mlid iba.LID, exits ...uint8) {
	s.guard.editDevice(sw, func(d *device) {
		entry := int(mlid - iba.MinMulticastLID)
		for position := range d.positions() {
			var mask uint16
			for _, exit := range exits {
				if int(exit)/portsPerMask == position {
					mask |= 1 << (exit % portsPerMask)
				}
			}
			b := *d.mftBlock(entry/iba.MFTBlockSize, position)
			be.PutUint16(b[entry%iba.MFTBlockSize*2:], mask)
			d.sw.mft.write(entry/iba.MFTBlockSize*d.positions()+position, &b)
		}
		d.sw.info.MulticastFDBTop = max(d.sw.info.MulticastFDBTop, mlid)
	})
}

// SetPerfAgent changes what a node's performance agent can do.
func (s *Setup) SetPerfAgent(node fabric.NodeIndex, agent PerfAgent) {
	s.guard.editDevice(node, func(d *device) { d.perf = agent })
}

func (s *Setup) redirect(node fabric.NodeIndex, on bool) {
	s.guard.editDevice(node, func(d *device) { d.perf.Redirect = on })
}

// SetCongestionAgent decides how a node treats the requests of that class.
func (s *Setup) SetCongestionAgent(node fabric.NodeIndex, agent CongestionAgent) {
	s.guard.editDevice(node, func(d *device) { d.congestion = agent })
}

// EditCongestion shows edit what an end port holds, and returns that.
func (s *Setup) EditCongestion(at fabric.PortRef, edit func(*Congestion)) Congestion {
	s.guard.lock()
	defer s.guard.unlock()
	held := s.guard.devices.port(at).ownHost().ownCongestion()
	edit(held)
	return *held
}

// Preload leaves the network as a manager at the end port sm would have: the
// LIDs of f, the routes, and every link Active. f has the indices given to New.
func (s *Setup) Preload(f *fabric.Fabric, routes *fabric.Routes, sm fabric.PortRef) {
	const lifetime = 18
	s.guard.lock()
	defer s.guard.unlock()
	s.loads.disturb()
	for r, given := range f.EndPorts() {
		info := &s.guard.devices.port(r).info
		info.LID, info.LMC, info.MasterSMLID, info.SubnetTimeout = given.LID, given.LMC, f.Port(sm).LID, lifetime
	}
	for i := range f.Present() {
		d := s.guard.devices[i]
		for num := range d.ports {
			if p := &d.ports[num]; p.isUp() {
				p.activate()
			}
		}
		if d.sw == nil {
			continue
		}
		d.sw.info.LinearFDBTop, d.sw.info.LifeTimeValue, d.sw.info.PortStateChange = routes.Top, lifetime, false
		for start := 0; start <= int(routes.Top); start += iba.LFTBlockSize {
			d.sw.lft.write(start/iba.LFTBlockSize, s.blocks.share((*block)(routes.LFT[i][start:])))
		}
	}
}

func (p *port) activate() {
	far := p
	if p.peer != nil {
		far = p.peer
	}
	p.info.PortState = iba.PortActive
	p.info.NeighborMTU, p.info.OperationalVLs = min(p.info.MTUCap, far.info.MTUCap), min(p.info.VLCap, far.info.VLCap)
}
