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

// train brings the link at p to Init, if it is down and its ends agree on a width and a speed.
func (n *Network) train(p *port) {
	if p.isUp() {
		return
	}
	width, speed := p.negotiate()
	if speed == 0 {
		return
	}
	for _, end := range [...]*port{p, p.peer} {
		n.settle(end)
		if end.phy != nil {
			end.phy.settled = n.now
		}
		end.raise(width, speed)
		n.linkChanged(end)
	}
}

var byManagement = iba.LinkDownInfo{LocalReasonOpcode: iba.DownByManagement, RemoteReasonOpcode: iba.DownPeerDisabled}

// dropLink takes the link at p down, for a reason that both ends remember.
func dropLink(n *Network, p *port, why iba.LinkDownInfo) {
	if p.isUp() {
		settledPhy(p, n.now)
		settledPhy(p.peer, n.now)
		n.lower(p, why)
	}
}

func (n *Network) lower(p *port, why iba.LinkDownInfo) {
	p.lastDown = why
	p.peer.lastDown = iba.LinkDownInfo{
		DownBlame:         [...]uint8{iba.BlameLocal: iba.BlameRemote, iba.BlameRemote: iba.BlameLocal}[why.DownBlame],
		LocalReasonOpcode: why.RemoteReasonOpcode, RemoteReasonOpcode: why.LocalReasonOpcode,
	}
	for _, end := range [...]*port{p, p.peer} {
		n.countDown(end)
		end.info.PortState, end.info.PhysicalState = iba.PortDown, iba.PhysicalPolling
		end.show(end.widest, iba.SDR)
		n.linkChanged(end)
	}
}

// retrain resets the link at p. One that comes back as it was has missed no bits, so its ends need no phy to count them.
func (n *Network) retrain(p *port) {
	width, speed := p.negotiate()
	if p.isUp() && width == p.info.LinkWidthActive && speed == p.speed && p.phy == nil && p.peer.phy == nil {
		n.lower(p, byManagement)
	} else {
		dropLink(n, p, byManagement)
	}
	n.train(p)
}

func (n *Network) linkChanged(p *port) {
	p.retrained = true
	n.disturbTraffic()
	p.restartVirtual()
	if sw := p.device.sw; sw != nil {
		sw.info.PortStateChange, sw.changeUnread = true, true
		n.raiseTrap(p, iba.TrapLinkState)
	}
}
