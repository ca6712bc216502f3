package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// portFaults are the defects of a port. They outlast a reboot.
type portFaults struct {
	lossRate  float64
	attribute iba.AttributeID // the only one that is lost, if not 0
	width     iba.Width       // the most that the port trains to, if not 0
	speed     iba.Speed
}

func (p *port) ownFaults() *portFaults {
	if p.faults == nil {
		p.faults = &portFaults{}
	}
	return p.faults
}

// corrupts decides whether a packet that passes p is lost.
func (p *port) corrupts(n *Network) bool {
	return p.faults != nil && p.faults.attribute == 0 && n.chance(p.faults.lossRate) || n.chance(p.phy.lossRate())
}

// refusesAttribute decides whether a MAD that ends its journey at p is lost.
func (p *port) refusesAttribute(n *Network, attribute iba.AttributeID) bool {
	return p.faults != nil && p.faults.attribute == attribute && n.chance(p.faults.lossRate)
}

// eachPort changes one physical port, or for number 0 all those of the node.
func (n *Network) eachPort(at fabric.PortRef, change func(*port)) {
	n.lock()
	defer n.unlock()
	for p := range n.devices[at.Node].physicalPorts() {
		if at.Num == 0 || p.num == at.Num {
			change(p)
		}
	}
}

func (n *Network) editDevice(node fabric.NodeIndex, change func(*device)) {
	n.lock()
	defer n.unlock()
	change(n.devices[node])
}

// SetUnreliability replaces the Loss, Duplicate and Delay of the options.
func (n *Network) SetUnreliability(loss, duplicate float64, delay time.Duration) {
	n.lock()
	defer n.unlock()
	n.opts.Loss, n.opts.Duplicate, n.opts.Delay = loss, duplicate, delay
}

// Unlink pulls the cable at a port, or with port number 0 every cable of the node.
func (n *Network) Unlink(at fabric.PortRef) { n.eachPort(at, n.unplug) }

func (n *Network) unplug(p *port) {
	if p.peer != nil {
		p.unplugged, p.peer.unplugged = true, true
		dropLink(n, p, iba.LinkDownInfo{LocalReasonOpcode: iba.DownUnplugged, RemoteReasonOpcode: iba.DownUnplugged})
	}
}

// Relink puts back what Unlink pulled.
func (n *Network) Relink(at fabric.PortRef) {
	n.eachPort(at, func(p *port) {
		if p.peer != nil {
			p.unplugged, p.peer.unplugged = false, false
			n.train(p)
		}
	})
}

// Link lays a new cable between two ports that have none plugged in.
func (n *Network) Link(a, b fabric.PortRef) error {
	n.lock()
	defer n.unlock()
	if a == b || a.Num == 0 || b.Num == 0 {
		return errors.New("a cable needs two different physical ports")
	}
	p, q := n.port(a), n.port(b)
	for _, end := range [...]*port{p, q} {
		if end.peer != nil && !end.unplugged {
			return fmt.Errorf("%v is already linked", end)
		}
	}
	for _, end := range [...]*port{p, q} {
		if end.peer != nil {
			end.peer.peer = nil
		}
	}
	p.peer, q.peer, p.unplugged, q.unplugged = q, p, false, false
	layCable(n, p, factoryModule(p).kind)
	changeCable(n, p, func() {})
	return nil
}

// Clear is Unlink, after which the ports have forgotten their settings.
func (n *Network) Clear(at fabric.PortRef) {
	n.eachPort(at, func(p *port) {
		n.unplug(p)
		n.forgetTraffic(p)
		p.reset()
	})
}

// Degrade retrains a link to at most a width and a speed. 0 lifts either limit.
func (n *Network) Degrade(at fabric.PortRef, width iba.Width, speed iba.Speed) {
	n.eachPort(at, func(p *port) {
		p.ownFaults().width, p.ownFaults().speed = width, speed
		n.retrain(p)
	})
}

// SetLossRate makes a port lose a share of the packets that pass it, with its
// link up: at 1 it is silent. With an attribute, only MADs of that attribute that
// end there are lost. Port number 0 stands for all of the node's.
func (n *Network) SetLossRate(at fabric.PortRef, rate float64, attribute iba.AttributeID) {
	n.eachPort(at, func(p *port) { p.ownFaults().lossRate, p.ownFaults().attribute = rate, attribute })
}

// PowerOff takes a node's links down and makes it forget everything. Its attachments remain, cut off.
func (n *Network) PowerOff(node fabric.NodeIndex) {
	n.editDevice(node, func(d *device) {
		d.off = true
		for p := range d.physicalPorts() {
			dropLink(n, p, iba.LinkDownInfo{DownBlame: iba.BlameRemote, RemoteReasonOpcode: iba.DownAlignment})
			n.forgetTraffic(p)
		}
		d.reset()
	})
}

// PowerOn brings a node back, cold.
func (n *Network) PowerOn(node fabric.NodeIndex) {
	n.editDevice(node, func(d *device) {
		if d.off {
			d.off, d.firmware.booted = false, n.now
		}
		for p := range d.physicalPorts() {
			n.train(p)
		}
	})
}

// Reboot is PowerOff and then PowerOn.
func (n *Network) Reboot(node fabric.NodeIndex) {
	n.PowerOff(node)
	n.PowerOn(node)
}

// Silence hangs a node's management processor, or revives it. The node answers
// nothing, raises no trap and passes no directed SMP on, but still forwards by LID.
func (n *Network) Silence(node fabric.NodeIndex, on bool) {
	n.editDevice(node, func(d *device) { d.silent = on })
}

// LoseTraps decides whether a node's traps are lost.
func (n *Network) LoseTraps(node fabric.NodeIndex, on bool) {
	n.editDevice(node, func(d *device) { d.losesTraps = on })
}

// RaiseTrap has a port raise trap 128, 129, 130, 131 or 144 without a cause.
func (n *Network) RaiseTrap(at fabric.PortRef, number iba.TrapNumber) {
	n.editDevice(at.Node, func(d *device) { n.raiseTrap(&d.ports[at.Num], number) })
}

// Stall is Attachment.Stall for every attachment that a node has now.
func (n *Network) Stall(node fabric.NodeIndex, on bool) {
	n.editDevice(node, func(d *device) {
		for num := range d.ports {
			if h := d.ports[num].host; h != nil {
				for _, a := range h.attachments {
					a.stall(on)
				}
			}
		}
	})
}

// A Tamper edits a device's reply, a whole MAD, and says whether to send it. The
// network is locked while it runs, so it must call none of its methods.
type Tamper func(request iba.Header, reply []byte) (send bool)

// SetTamper makes a node lie. Nil makes it honest again.
func (n *Network) SetTamper(node fabric.NodeIndex, tamper Tamper) {
	n.editDevice(node, func(d *device) { d.tamper = tamper })
}

// Garble makes a node overwrite some bytes of the attribute in a share of its replies.
func (n *Network) Garble(node fabric.NodeIndex, rate float64) {
	if rate == 0 {
		n.SetTamper(node, nil)
		return
	}
	n.SetTamper(node, func(_ iba.Header, reply []byte) bool {
		if n.chance(rate) {
			for range 1 + n.random.IntN(8) {
				reply[iba.SMPDataOffset+n.random.IntN(iba.SMPDataSize)] = byte(n.random.Uint32())
			}
		}
		return true
	})
}

// SetGUID changes a port's GUID, or with port number 0 the node's, which on a
// switch is that of its port 0 too. It may be one that another has.
func (n *Network) SetGUID(at fabric.PortRef, guid iba.GUID) {
	n.editDevice(at.Node, func(d *device) {
		d.ports[at.Num].endPort().guid = guid
		if at.Num == 0 {
			d.info.NodeGUID = guid
		}
		n.names.f = nil
	})
}

// Describe changes a node's description, which raises trap 144.
func (n *Network) Describe(node fabric.NodeIndex, text string) {
	n.editDevice(node, func(d *device) {
		description := iba.Describe(text)
		d.description, n.names.f = description.Text(), nil
		for num := range d.ports {
			if p := &d.ports[num]; p.isEndPort() {
				n.raiseLocalChange(p, iba.NodeDescriptionChanged)
			}
		}
	})
}

// EditPortInfo changes a port's settings, such as its LID or M_Key, behind the
// manager's back. The edit runs with the network locked. It cannot take a link
// up or down.
func (n *Network) EditPortInfo(at fabric.PortRef, edit func(*iba.PortInfo)) {
	n.editDevice(at.Node, func(d *device) {
		p := &d.ports[at.Num]
		state, wasUp := p.info.PortState, p.isUp()
		edit(&p.info)
		if p.isUp() != wasUp {
			p.info.PortState = state
		}
		n.disturbTraffic()
	})
}

// SetPKeys replaces a port's P_Key table behind the manager's back.
func (n *Network) SetPKeys(at fabric.PortRef, keys ...iba.PKey) {
	n.editDevice(at.Node, func(d *device) {
		p := &d.ports[at.Num]
		p.ownTables().PKeys = overlay(nil, 0, keys, p.pKeyCap())
	})
}

// SetExit changes a switch's forwarding entry behind the manager's back.
func (n *Network) SetExit(sw fabric.NodeIndex, lid iba.LID, exit uint8) {
	n.editDevice(sw, func(d *device) {
		i := int(lid) / iba.LFTBlockSize
		b := *d.lftBlock(i)
		b[int(lid)%iba.LFTBlockSize] = exit
		d.sw.lft.write(i, &b)
		n.disturbTraffic()
	})
}

// SetMulticastExits changes a switch's multicast entry behind the manager's
// back, raising MulticastFDBTop as far as it needs.
func (n *Network) SetMulticastExits(sw fabric.NodeIndex, mlid iba.LID, exits ...uint8) {
	n.editDevice(sw, func(d *device) {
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
func (n *Network) SetPerfAgent(node fabric.NodeIndex, agent PerfAgent) {
	n.editDevice(node, func(d *device) { d.perf = agent })
}

func (n *Network) redirect(node fabric.NodeIndex, on bool) {
	n.editDevice(node, func(d *device) { d.perf.Redirect = on })
}

func (n *Network) editCounters(at fabric.PortRef, edit func(*counters)) {
	n.editDevice(at.Node, func(d *device) {
		n.reviewTraffic()
		edit(n.ownCounters(&d.ports[at.Num]))
	})
}

// SetCounter gives a counter a value, in PortCounters as far as it fits.
func (n *Network) SetCounter(at fabric.PortRef, counter iba.Counter, value uint64) {
	n.editCounters(at, func(c *counters) { c.narrow[counter], c.wide[counter] = value, value })
}

// AddCounter adds to a counter.
func (n *Network) AddCounter(at fabric.PortRef, counter iba.Counter, amount uint64) {
	n.editCounters(at, func(c *counters) { c.add(counter, amount) })
}

// SetRate makes a counter grow steadily while the link is up, until the node reboots.
func (n *Network) SetRate(at fabric.PortRef, counter iba.Counter, perSecond float64) {
	n.editCounters(at, func(c *counters) { c.setRate(counter, perSecond) })
}

func (c *counters) setRate(counter iba.Counter, perSecond float64) {
	c.pin(counter)
	c.flows = slices.DeleteFunc(c.flows, func(f flow) bool { return f.counter == counter })
	if perSecond > 0 {
		c.flows = append(c.flows, flow{counter: counter, perSecond: perSecond})
	}
}
