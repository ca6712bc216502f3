package health

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// mostRefusals in a row make it the device that is at fault, and not a port or a register.
const mostRefusals = 3

// A visit reads one device into a copy of what was known.
type visit struct {
	ask     *asker
	options *Options
	node    *fabric.Node
	device  *device
	// full has what changes with time read again. Otherwise only what is unknown is.
	full     bool
	relinked bool // so it may have restarted, with new firmware
	news

	stopped  cause // of the agent being read
	refusals int
}

func (v *visit) read() {
	v.device.unfinished = false
	if v.node.Info.VendorID == iba.VendorNVIDIA {
		v.readAgent(&v.device.vendor, ^fecPart, v.readRegisters)
	}
	v.readAgent(&v.device.perf, fecPart, v.readFEC)
}

// readAgent leaves alone an agent that has failed, and forgets all that it had said.
func (v *visit) readAgent(b *backoff, its parts, read func()) {
	if !b.isOver() {
		return
	}
	v.stopped, v.refusals = noCause, 0
	read()
	switch v.stopped {
	case noCause:
		*b = backoff{}
	case interrupted:
		v.device.unfinished = true
	default:
		*b = b.after(v.stopped)
		v.device.known &^= its
		for i := range v.device.ends {
			v.device.ends[i].known &^= its
		}
	}
}

// attempt reads a part that is unknown, or that is wanted again.
func (v *visit) attempt(p *progress, part parts, again bool, read func() error) {
	p.known &^= v.device.lacks
	if v.stopped != noCause || v.device.lacks&part != 0 || p.knows(part) && !again || !p.backoff(part).isOver() {
		return
	}
	switch failure := causeOf(read()); failure {
	case noCause:
		p.known, v.refusals = p.known|part, 0
		p.setBackoff(part, backoff{})
	case unsupported:
		p.known, v.device.lacks = p.known&^part, v.device.lacks|part
	case refused, nonsense:
		p.known, v.refusals = p.known&^part, v.refusals+1
		p.setBackoff(part, p.backoff(part).after(failure))
		if v.refusals == mostRefusals {
			v.stopped = failure
		}
	default:
		v.stopped = failure
	}
}

func (v *visit) readRegisters() {
	d := v.device
	// Nothing else is asked of a device that will not say what it is.
	if v.full || v.relinked || !d.knows(generalPart) {
		v.stopped = causeOf(d.readGeneral(v.ask))
	}
	v.attempt(&d.progress, labelPart, false, func() error { return d.label.read(v.ask) })
	if v.node.IsSwitch() {
		v.attempt(&d.progress, sensorsPart, v.full, func() error { return d.readSensors(v.ask) })
		v.attempt(&d.progress, fansPart, v.full, func() error { return d.readFans(v.ask) })
	}
	for i := range d.ends {
		switch e, port := &d.ends[i], uint8(i+1); {
		case e.link != (link{}):
			v.readPort(e, port)
		case v.node.IsSwitch() && !v.node.Ports[port].Peer.Valid(): // it may have lost a link before our time
			v.readLastDown(e, port)
			v.refusals = 0 // firmware may refuse every port that has no cage
		}
	}
}

func (v *visit) readPort(e *end, port uint8) {
	lanes := v.node.Ports[port].Width.Lanes()
	changes := v.full && e.module.isPresent() && (e.module.hasSensors() || !e.link.up) || e.module.doubted
	v.attempt(&e.progress, modulePart, changes, func() error { return v.readModule(e, port, lanes) })
	v.readLastDown(e, port)
	if e.link.up {
		v.attempt(&e.progress, bitErrorsPart, v.full && e.errors.isDue(), func() error { return v.readBitErrors(e, port, lanes) })
	}
}

func (v *visit) readLastDown(e *end, port uint8) {
	v.attempt(&e.progress, lastDownPart, false, func() error {
		return v.ask.page(iba.RegisterPDDR, &iba.PDDR{LocalPort: port, PNAT: iba.PNATInfiniBand, PageSelect: iba.PageLinkDownInfo}, &e.lastDown)
	})
}

func (v *visit) readFEC() {
	for i := range v.device.ends {
		e, port := &v.device.ends[i], uint8(i+1)
		if e.link.up && v.node.Ports[port].Speed >= iba.FDR {
			v.attempt(&e.progress, fecPart, v.full, func() error { return e.fec.read(v.ask, port, e.knows(fecPart)) })
		}
	}
}

// relink forgets what a change of the link has made stale.
func (e *end) relink(now link) {
	if now == e.link {
		return
	}
	if now.far() != e.link.far() && e.module.isTransceiver() {
		e.usual.forgetPath()
	}
	e.known, e.link = 0, now
	e.restart()
}

// restart sets aside the errors of training, and of the cable before.
func (e *end) restart() {
	e.known &^= bitErrorsPart | lastDownPart | fecPart
	e.errors = bitErrors{relinked: e.errors.relinked || e.errors.readAt != 0}
}
