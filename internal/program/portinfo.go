package program

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// The codes that enable all that a port supports.
const (
	allSpeeds         = 15
	allExtendedSpeeds = 31
	allWidths         = 255

	noExtendedSpeeds = 30
)

// wanted returns the PortInfo to write to r, with no change of state. It equals
// r's Info.ForSet() where nothing has to change.
func (w *portInfo) wanted(r fabric.PortRef) iba.PortInfo {
	if w.pickyState(r) != nil {
		return essentials(w.ideal(r), w.s.Fabric.Port(r).Info, allOptionals)
	}
	return w.ideal(r)
}

// ideal is wanted, with all optional settings.
func (w *portInfo) ideal(r fabric.PortRef) iba.PortInfo {
	f, o := w.s.Fabric, &w.Settings.Options
	n, p := f.Nodes[r.Node], f.Port(r)
	info := p.Info.ForSet()
	if f.IsEndPort(r) {
		w.address(&info, r)
	}
	if r.Num == 0 && !n.Switch.EnhancedPort0 {
		return info
	}
	limitHighPriority(&info, f, r, w.Settings.QoS)
	if r.Num == 0 {
		if p.Info.PortState == iba.PortInit {
			// As with OpenSM, the lanes stay as the switch has chosen them.
			info.NeighborMTU, info.OperationalVLs = p.Info.MTUCap, min(p.Info.OperationalVLs, o.MaxOpVLs)
		}
		return info
	}
	w.keys.enforce(&info, r)
	if !p.Peer.Valid() {
		return info
	}
	// Changing either on an Active link would mean taking it down.
	if peer := f.Port(p.Peer).Info; p.Info.PortState < iba.PortActive && peer.PortState < iba.PortActive {
		info.NeighborMTU = max(min(p.Info.MTUCap, peer.MTUCap, iba.MTU4096), iba.MTU256)
		info.OperationalVLs = max(min(p.Info.VLCap, peer.VLCap, o.MaxOpVLs), 1)
	} else if p.Info.PortState < iba.PortActive {
		info.NeighborMTU, info.OperationalVLs = peer.NeighborMTU, peer.OperationalVLs
	}
	switch {
	case n.IsSwitch() && f.Nodes[p.Peer.Node].IsSwitch():
		info.HOQLife, info.VLStallCount = o.HeadOfQueueLifetime, o.VLStallCount
	case n.IsSwitch():
		info.HOQLife, info.VLStallCount = o.LeafHeadOfQueueLifetime, o.LeafVLStallCount
	case n.Info.NodeType == iba.NodeRouter:
		info.HOQLife = o.LeafHeadOfQueueLifetime
	}
	info.LocalPhyErrors, info.OverrunErrors = o.LocalPhyErrorsThreshold, o.OverrunErrorsThreshold
	if p.Info.LinkDownDefaultState == iba.PhysicalSleep { // a port that sleeps would never come back by itself
		info.LinkDownDefaultState = iba.PhysicalPolling
	}
	w.enableRates(&info, f, r)
	return info
}

func (w *portInfo) address(info *iba.PortInfo, r fabric.PortRef) {
	f, o := w.s.Fabric, &w.Settings.Options
	p := f.Port(r)
	info.LID, info.LMC, info.GIDPrefix = p.LID, p.LMC, o.SubnetPrefix
	info.MasterSMLID, info.MasterSMSL, info.SubnetTimeout = f.Port(f.Origin).LID, o.SMSL, o.SubnetTimeout
	if w.Lanes != nil {
		info.MasterSMSL = w.Lanes.PathSL(r, info.MasterSMLID, o.SMSL)
	}
	info.MKey = 0
	if w.s.Keys != nil {
		info.MKey = w.s.Keys.Wanted(p.GUID)
	}
	info.MKeyProtectBits, info.MKeyLeasePeriod = o.MKeyProtectionLevel, uint16(o.MKeyLeasePeriod.Seconds())
	if w.Unrecorded {
		info.MKeyProtectBits = min(info.MKeyProtectBits, max(p.Info.MKeyProtectBits, 1))
	}
}

// enableRates sets the widths and speeds that the link may use when it next trains.
func (w *portInfo) enableRates(info *iba.PortInfo, f *fabric.Fabric, r fabric.PortRef) {
	o, p := &w.Settings.Options, f.Port(r)
	near, far := f.Port(f.EndPort(r)).Info, f.Port(f.EndPort(p.Peer)).Info
	info.LinkWidthEnabled = enable(forcedWidth(o.ForceLinkWidth, near), allWidths, p.Info.LinkWidthEnabled, p.Info.LinkWidthSupported)
	info.LinkSpeedEnabled = enable(o.ForceLinkSpeed, allSpeeds, p.Info.LinkSpeedEnabled, p.Info.LinkSpeedSupported)
	switch {
	case !(near.CapabilityMask & far.CapabilityMask).Has(iba.CapExtendedSpeeds):
	case o.ForceLinkSpeedExt != noExtendedSpeeds:
		info.LinkSpeedExtEnabled = enable(o.ForceLinkSpeedExt, allExtendedSpeeds, p.Info.LinkSpeedExtEnabled, p.Info.LinkSpeedExtSupported)
	case p.Info.LinkSpeedExtEnabled != 0 && p.Info.LinkSpeedExtEnabled != noExtendedSpeeds:
		info.LinkSpeedExtEnabled = noExtendedSpeeds
	}
}

// forcedWidth leaves 2x out for a device that does not claim it.
func forcedWidth(option iba.Width, end *iba.PortInfo) iba.Width {
	if option != allWidths && end.CapabilityMask2&iba.Cap2Width2x == 0 {
		return option &^ iba.Width2x
	}
	return option
}

// enable returns the code to write, or 0 for no change. It asks for nothing that the port does not support.
func enable[T ~uint8](forced, all, enabled, supported T) T {
	switch {
	case forced == all && enabled != supported:
		return all
	case forced == all || forced&supported == enabled:
		return 0
	}
	return forced & supported
}
