package sim

import (
	"errors"
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Unlink pulls the cable at a port, or with port number 0 every cable of the node.
func (n *Network) Unlink(at fabric.PortRef) { n.guard.eachPort(at, n.links.unplug) }

// Relink puts back what Unlink pulled.
func (n *Network) Relink(at fabric.PortRef) {
	n.guard.eachPort(at, func(p *port) {
		if p.peer != nil {
			p.unplugged, p.peer.unplugged = false, false
			n.links.train(p)
		}
	})
}

// Link lays a new cable between two ports that have none plugged in.
func (n *Network) Link(a, b fabric.PortRef) error {
	n.guard.lock()
	defer n.guard.unlock()
	if a == b || a.Num == 0 || b.Num == 0 {
		return errors.New("a cable needs two different physical ports")
	}
	p, q := n.guard.devices.port(a), n.guard.devices.port(b)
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
	n.links.layCable(p, factoryModule(p).kind)
	n.links.changeCable(p, func() {})
	return nil
}

// PowerOff takes a node's links down and makes it forget everything. Its attachments remain, cut off.
func (n *Network) PowerOff(node fabric.NodeIndex) {
	n.guard.editDevice(node, func(d *device) {
		d.off = true
		for p := range d.physicalPorts() {
			n.links.drop(p, iba.LinkDownInfo{DownBlame: iba.BlameRemote, RemoteReasonOpcode: iba.DownAlignment})
			n.links.meter.loads.forget(p)
		}
		d.reset()
	})
}

// PowerOn brings a node back, cold.
func (n *Network) PowerOn(node fabric.NodeIndex) {
	n.guard.editDevice(node, func(d *device) {
		if d.off {
			d.off, d.firmware.booted = false, n.guard.clock.now
		}
		for p := range d.physicalPorts() {
			n.links.train(p)
		}
	})
}

// Reboot is PowerOff and then PowerOn.
func (n *Network) Reboot(node fabric.NodeIndex) {
	n.PowerOff(node)
	n.PowerOn(node)
}
