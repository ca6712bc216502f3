package sim

import (
	"github.com/heddle-fabric/heddle/iba"
)

// resetLinkOptions makes a port support, and enables, everything up to its best width and speed.
func (p *port) resetLinkOptions() {
	info := &p.info
	info.LinkWidthSupported = iba.Width1x | p.widest
	if p.widest.Lanes() > 4 {
		info.LinkWidthSupported |= iba.Width4x
	}
	if p.fastest >= iba.HDR && p.widest != iba.Width1x {
		info.LinkWidthSupported |= iba.Width2x
	}
	for s := iba.SDR; s <= p.fastest; s++ {
		base, ext, ext2 := s.Codes()
		info.LinkSpeedSupported |= base
		info.LinkSpeedExtSupported |= ext
		info.LinkSpeedExtSupported2 |= ext2
	}
	info.LinkWidthEnabled, info.LinkSpeedEnabled = info.LinkWidthSupported, info.LinkSpeedSupported
	info.LinkSpeedExtEnabled, info.LinkSpeedExtEnabled2 = info.LinkSpeedExtSupported, info.LinkSpeedExtSupported2
	p.fdr10Enabled = p.fastest == iba.FDR10
	p.show(p.widest, iba.SDR)
}

// announceSpeeds sets the capabilities of an end port that make the newer widths and speeds valid.
func (p *port) announceSpeeds() {
	fastest, has2x := iba.SDR, false
	for q := range p.device.physicalPorts() {
		if q.endPort() == p {
			fastest, has2x = max(fastest, q.fastest), has2x || q.widest == iba.Width2x
		}
	}
	info := &p.info
	if fastest >= iba.FDR {
		info.CapabilityMask |= iba.CapExtendedSpeeds
	}
	if has2x || fastest >= iba.HDR {
		info.CapabilityMask |= iba.CapMask2
		info.CapabilityMask2 |= iba.Cap2Width2x
	}
	if fastest >= iba.HDR {
		info.CapabilityMask2 |= iba.Cap2HDR | iba.Cap2PortInfoExtended
	}
	if fastest >= iba.NDR {
		info.CapabilityMask2 |= iba.Cap2NDR
	}
	if fastest >= iba.XDR {
		info.CapabilityMask2 |= iba.Cap2ExtendedSpeeds2 | iba.Cap2XDR
	}
}

func (p *port) show(width iba.Width, speed iba.Speed) {
	p.info.LinkWidthActive, p.speed = width, speed
	p.info.LinkSpeedActive, p.info.LinkSpeedExtActive, p.info.LinkSpeedExtActive2 = speed.Codes()
}

// raise takes a port as far as hardware does.
func (p *port) raise(width iba.Width, speed iba.Speed) {
	p.show(width, speed)
	p.info.PortState, p.info.PhysicalState = iba.PortInit, iba.PhysicalLinkUp
}

func (p *port) canTrain() bool {
	return !p.unplugged && !p.device.off && p.info.PhysicalState != iba.PhysicalDisabled && (p.phy == nil || !p.phy.noLock)
}

// widths are those that the port will try.
func (p *port) widths() iba.Width {
	set := p.info.LinkWidthEnabled
	for p.faults != nil && p.faults.width != 0 && set.Widest().Lanes() > p.faults.width.Lanes() {
		set &^= set.Widest()
	}
	return set
}

func (p *port) tries(s iba.Speed) bool {
	base, ext, ext2 := s.Codes()
	switch {
	case p.faults != nil && p.faults.speed != 0 && s > p.faults.speed:
		return false
	case s == iba.FDR10:
		return p.fdr10Enabled
	case ext != 0 || ext2 != 0:
		return p.info.LinkSpeedExtEnabled&ext != 0 || p.info.LinkSpeedExtEnabled2&ext2 != 0
	}
	return p.info.LinkSpeedEnabled&base != 0
}

// negotiate returns what the link at p would train to. The speed is 0 if it would not.
func (p *port) negotiate() (iba.Width, iba.Speed) {
	q := p.peer
	if q == nil || !p.canTrain() || !q.canTrain() {
		return 0, 0
	}
	width, speed := (p.widths() & q.widths()).Widest(), min(p.fastest, q.fastest)
	for speed > 0 && !(width != 0 && p.tries(speed) && q.tries(speed)) {
		speed--
	}
	return width, speed
}

// links is the physical layer: it trains and drops links, and follows what happens to their cables.
type links struct {
	clock *clock
	meter *meter
	traps *trapSender

	spares uint32 // modules taken from the shelf
}

// train brings the link at p to Init, if it is down and its ends agree on a width and a speed.
func (l *links) train(p *port) {
	if p.isUp() {
		return
	}
	width, speed := p.negotiate()
	if speed == 0 {
		return
	}
	for _, end := range [...]*port{p, p.peer} {
		l.meter.settle(end)
		if end.phy != nil {
			end.phy.settled = l.clock.now
		}
		end.raise(width, speed)
		l.changed(end)
	}
}

var byManagement = iba.LinkDownInfo{LocalReasonOpcode: iba.DownByManagement, RemoteReasonOpcode: iba.DownPeerDisabled}

// drop takes the link at p down, for a reason that both ends remember.
func (l *links) drop(p *port, why iba.LinkDownInfo) {
	if p.isUp() {
		settledPhy(p, l.clock.now)
		settledPhy(p.peer, l.clock.now)
		l.lower(p, why)
	}
}

func (l *links) lower(p *port, why iba.LinkDownInfo) {
	p.lastDown = why
	p.peer.lastDown = iba.LinkDownInfo{
		DownBlame:         [...]uint8{iba.BlameLocal: iba.BlameRemote, iba.BlameRemote: iba.BlameLocal}[why.DownBlame],
		LocalReasonOpcode: why.RemoteReasonOpcode, RemoteReasonOpcode: why.LocalReasonOpcode,
	}
	for _, end := range [...]*port{p, p.peer} {
		l.meter.countDown(end)
		end.info.PortState, end.info.PhysicalState = iba.PortDown, iba.PhysicalPolling
		end.show(end.widest, iba.SDR)
		l.changed(end)
	}
}

// retrain resets the link at p. One that comes back as it was has missed no bits, so its ends need no phy to count them.
func (l *links) retrain(p *port) {
	width, speed := p.negotiate()
	if p.isUp() && width == p.info.LinkWidthActive && speed == p.speed && p.phy == nil && p.peer.phy == nil {
		l.lower(p, byManagement)
	} else {
		l.drop(p, byManagement)
	}
	l.train(p)
}

func (l *links) changed(p *port) {
	p.retrained = true
	l.meter.loads.disturb()
	p.virtual().restart()
	if sw := p.device.sw; sw != nil {
		sw.info.PortStateChange, sw.changeUnread = true, true
		l.traps.raise(p, iba.TrapLinkState)
	}
}

func (l *links) unplug(p *port) {
	if p.peer != nil {
		p.unplugged, p.peer.unplugged = true, true
		l.drop(p, iba.LinkDownInfo{LocalReasonOpcode: iba.DownUnplugged, RemoteReasonOpcode: iba.DownUnplugged})
	}
}

// changeCable alters the cable at p, and lets its link and its counters follow.
func (l *links) changeCable(p *port, change func()) {
	ends := [...]*port{p, p.peer}
	for _, end := range ends {
		settledPhy(end, l.clock.now)
	}
	change()
	for _, end := range ends {
		_, worst := receivedBER(end, l.clock.now)
		_, symbol := afterFEC(worst)
		if symbol != end.phy.symbolBER {
			counters, perSecond := l.meter.own(end), symbol*8*end.capacity()
			counters.setRate(iba.SymbolErrorCounter, perSecond)
			counters.setRate(iba.PortRcvErrors, perSecond)
		}
		end.phy.symbolBER, end.phy.noLock = symbol, worst >= lockFails
		if end.phy.noLock {
			l.drop(end, iba.LinkDownInfo{DownBlame: iba.BlameLocal, LocalReasonOpcode: iba.DownHighBER, RemoteReasonOpcode: iba.DownRemoteFault})
		}
	}
	l.train(p)
}

// nextSerial is above the numbers that follow from ports.
func (l *links) nextSerial() uint32 {
	l.spares++
	return 0xa0000000 + l.spares
}

func (l *links) layCable(p *port, kind iba.CableType) {
	near := &module{kind: kind, serial: l.nextSerial()}
	far := &module{kind: kind, serial: near.serial, side: 1}
	if kind == iba.CableTransceiver {
		far.serial = l.nextSerial()
	}
	p.ownPhy().module, p.peer.ownPhy().module = near, far
}
