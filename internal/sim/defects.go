package sim

import (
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

// lossOf is the share that is lost of the MADs of an attribute that end at the port, or for 0 of all that pass it.
func (f *portFaults) lossOf(attribute iba.AttributeID) float64 {
	if f == nil || f.attribute != attribute {
		return 0
	}
	return f.lossRate
}

// Defects makes links and devices misbehave.
type Defects struct {
	guard *guard
	wire  *wire
	links *links
	dice  *dice
}

// SetUnreliability replaces the Loss, Duplicate and Delay of the options.
func (x *Defects) SetUnreliability(loss, duplicate float64, delay time.Duration) {
	x.guard.lock()
	defer x.guard.unlock()
	x.wire.loss, x.wire.duplicate, x.wire.delay = loss, duplicate, delay
}

// Clear is Unlink, after which the ports have forgotten their settings.
func (x *Defects) Clear(at fabric.PortRef) {
	x.guard.eachPort(at, func(p *port) {
		x.links.unplug(p)
		x.links.meter.loads.forget(p)
		p.reset()
	})
}

// Degrade retrains a link to at most a width and a speed. 0 lifts either limit.
func (x *Defects) Degrade(at fabric.PortRef, width iba.Width, speed iba.Speed) {
	x.guard.eachPort(at, func(p *port) {
		p.ownFaults().width, p.ownFaults().speed = width, speed
		x.links.retrain(p)
	})
}

// SetLossRate makes a port lose a share of the packets that pass it, with its
// link up: at 1 it is silent. With an attribute, only MADs of that attribute that
// end there are lost. Port number 0 stands for all of the node's.
func (x *Defects) SetLossRate(at fabric.PortRef, rate float64, attribute iba.AttributeID) {
	x.guard.eachPort(at, func(p *port) { p.ownFaults().lossRate, p.ownFaults().attribute = rate, attribute })
}

// Silence hangs a node's management processor, or revives it. The node answers
// nothing, raises no trap and passes no directed SMP on, but still forwards by LID.
func (x *Defects) Silence(node fabric.NodeIndex, on bool) {
	x.guard.editDevice(node, func(d *device) { d.silent = on })
}

// LoseTraps decides whether a node's traps are lost.
func (x *Defects) LoseTraps(node fabric.NodeIndex, on bool) {
	x.guard.editDevice(node, func(d *device) { d.losesTraps = on })
}

// RaiseTrap has a port raise trap 128, 129, 130, 131 or 144 without a cause.
func (x *Defects) RaiseTrap(at fabric.PortRef, number iba.TrapNumber) {
	x.guard.editDevice(at.Node, func(d *device) { x.guard.traps.raise(&d.ports[at.Num], number) })
}

// Stall is Attachment.Stall for every attachment that a node has now.
func (x *Defects) Stall(node fabric.NodeIndex, on bool) {
	x.guard.editDevice(node, func(d *device) {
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
func (x *Defects) SetTamper(node fabric.NodeIndex, tamper Tamper) {
	x.guard.editDevice(node, func(d *device) { d.tamper = tamper })
}

// Garble makes a node overwrite some bytes of the attribute in a share of its replies.
func (x *Defects) Garble(node fabric.NodeIndex, rate float64) {
	if rate == 0 {
		x.SetTamper(node, nil)
		return
	}
	x.SetTamper(node, func(_ iba.Header, reply []byte) bool {
		if x.dice.chance(rate) {
			for range 1 + x.dice.random.IntN(8) {
				reply[iba.SMPDataOffset+x.dice.random.IntN(iba.SMPDataSize)] = byte(x.dice.random.Uint32())
			}
		}
		return true
	})
}

// SetConduct decides how a node treats the SMPs of one attribute.
func (x *Defects) SetConduct(node fabric.NodeIndex, attribute iba.AttributeID, conduct Conduct) {
	x.guard.editDevice(node, func(d *device) {
		if d.habits.conduct == nil {
			d.habits.conduct = map[iba.AttributeID]Conduct{}
		}
		d.habits.conduct[attribute] = conduct
	})
}

// SetServiceTime replaces the ServiceTime of the options for one node.
func (x *Defects) SetServiceTime(node fabric.NodeIndex, each time.Duration) {
	x.guard.editDevice(node, func(d *device) { d.habits.service = each })
}
