package sim

import (
	"errors"
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Hardware wears out and replaces the parts of a network: optics, cables, fans and firmware.
type Hardware struct {
	guard *guard
	links *links
}

// AllLanes stands for every lane of a link.
const AllLanes = -1

// A Part is where light is lost.
type Part uint8

// The parts.
const (
	Transmitter Part = iota
	Receiver
	Fibre // in both directions
)

func (p Part) String() string { return [...]string{"tx", "rx", "fibre"}[p] }

func eachLane(lane int, levels *[opticalLanes]float64, change func(float64) float64) {
	for i := range levels {
		if lane == AllLanes || lane == i {
			levels[i] = change(levels[i])
		}
	}
}

// onCable runs do on a port that has a cable, with the network locked.
func (h *Hardware) onCable(at fabric.PortRef, do func(*port) error) error {
	h.guard.lock()
	defer h.guard.unlock()
	p := h.guard.devices.port(at)
	if p.peer == nil {
		return fmt.Errorf("%v has no cable", p)
	}
	return do(p)
}

// Fade takes that many dB more from the light of an optic, evenly over a time.
// The fading follows the module to another port.
func (h *Hardware) Fade(at fabric.PortRef, part Part, lane int, dB float64, over time.Duration) error {
	return h.onCable(at, func(p *port) error {
		if p.module().kind == iba.CableCopper {
			return fmt.Errorf("%v has a copper cable, which has no light", p)
		}
		steps := int(min(over/time.Second+1, 1000))
		levels := []*[opticalLanes]float64{&p.ownWear().txFade}
		if part != Transmitter {
			levels[0] = &p.ownWear().rxFade
		}
		if part == Fibre {
			levels = append(levels, &p.peer.ownWear().rxFade)
		}
		f := fading{h.links, p.ownWear(), levels, lane, dB / float64(steps), over / time.Duration(max(steps-1, 1))}
		f.step(steps)
		return nil
	})
}

type fading struct {
	links  *links
	wear   *wear
	levels []*[opticalLanes]float64
	lane   int
	dB     float64 // in each step
	pause  time.Duration
}

func (f fading) step(left int) {
	p := f.wear.at
	if p.peer == nil || p.module().wear != f.wear { // it has been replaced
		return
	}
	f.links.changeCable(p, func() {
		for _, levels := range f.levels {
			eachLane(f.lane, levels, func(lost float64) float64 { return lost + f.dB })
		}
	})
	if left > 1 {
		f.links.clock.after(f.pause, func() { f.step(left - 1) })
	}
}

// SetBitErrors adds a raw bit error rate at a port's receiver, in place of any added before.
func (h *Hardware) SetBitErrors(at fabric.PortRef, lane int, rate float64) error {
	return h.onCable(at, func(p *port) error {
		h.links.changeCable(p, func() { eachLane(lane, &p.ownWear().rawBER, func(float64) float64 { return rate }) })
		return nil
	})
}

// Swap replaces the transceiver at a port with a new one, or else the whole cable.
// CableUnidentified keeps the type. The link goes down meanwhile.
func (h *Hardware) Swap(at fabric.PortRef, kind iba.CableType) error {
	return h.onCable(at, func(p *port) error {
		old := p.module().kind
		if kind == iba.CableUnidentified {
			kind = old
		}
		h.links.unplug(p)
		h.links.changeCable(p, func() {
			p.unplugged, p.peer.unplugged = false, false
			if kind == iba.CableTransceiver && kind == old {
				p.phy.module = &module{kind: kind, serial: h.links.nextSerial()}
			} else {
				h.links.layCable(p, kind)
			}
		})
		return nil
	})
}

// Move takes one end of a cable, with its module, to a port that has none plugged in.
func (h *Hardware) Move(from, to fabric.PortRef) error {
	return h.onCable(from, func(p *port) error {
		q, far := h.guard.devices.port(to), p.peer
		switch {
		case q.num == 0 || q == p || q == far:
			return errors.New("a cable moves to another physical port")
		case q.peer != nil && !q.unplugged:
			return fmt.Errorf("%v is already linked", q)
		case q.peer != nil:
			q.peer.peer = nil
		}
		moved, stays := p.module(), far.module()
		h.links.unplug(p)
		p.peer, p.phy.module = nil, nil
		q.peer, far.peer, q.unplugged, far.unplugged = far, q, false, false
		q.ownPhy().module, far.phy.module = moved, stays
		if moved.wear != nil {
			moved.wear.at = q
		}
		h.links.changeCable(q, func() {})
		return nil
	})
}

// Heat holds the module at a port, or with port number 0 a switch's chip, at a temperature. 0 ends that.
func (h *Hardware) Heat(at fabric.PortRef, celsius float64) error {
	if at.Num == 0 {
		return h.onSwitch(at.Node, func(fw *firmware) { fw.heat = celsius })
	}
	return h.onCable(at, func(p *port) error {
		p.ownWear().heat = celsius
		return nil
	})
}

func (h *Hardware) onSwitch(node fabric.NodeIndex, edit func(*firmware)) error {
	if h.guard.devices[node].sw == nil {
		return errors.New("only a switch has sensors and fans")
	}
	h.guard.editDevice(node, func(d *device) { edit(&d.firmware) })
	return nil
}

// SetFan holds one of a switch's fans at a speed.
func (h *Hardware) SetFan(node fabric.NodeIndex, tacho uint8, rpm uint16) error {
	if tacho < 1 || tacho > switchFans {
		return fmt.Errorf("the fans are 1 to %d", switchFans)
	}
	return h.onSwitch(node, func(fw *firmware) {
		if fw.fans == nil {
			fw.fans = map[uint8]uint16{}
		}
		fw.fans[tacho] = rpm
	})
}

// SetFirmware changes the version that a device runs.
func (h *Hardware) SetFirmware(node fabric.NodeIndex, version iba.FirmwareVersion) {
	h.guard.editDevice(node, func(d *device) { d.firmware.version = version })
}

// SetManner decides how a device treats requests for its registers.
func (h *Hardware) SetManner(node fabric.NodeIndex, manner Manner) {
	h.guard.editDevice(node, func(d *device) { d.firmware.manner = manner })
}

// SetVSKey makes a device drop the vendor's requests that lack the key. 0 ends that.
func (h *Hardware) SetVSKey(node fabric.NodeIndex, key iba.Key) {
	h.guard.editDevice(node, func(d *device) { d.firmware.key = key })
}

// Serial is the serial number of the module at a port, or empty.
func (h *Hardware) Serial(at fabric.PortRef) (serial string) {
	_ = h.onCable(at, func(p *port) error { // without a cable there is none
		serial = p.module().serialNumber()
		return nil
	})
	return serial
}
