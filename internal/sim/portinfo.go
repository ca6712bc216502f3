package sim

import "github.com/heddle-fabric/heddle/iba"

func (r *request) portInfo() iba.Status {
	p := r.addressed(r.Modifier &^ iba.PortInfoExtendedSpeeds)
	if p == nil {
		return r.badModifier()
	}
	hideKey := !r.hasMKey() && r.end.info.MKeyProtectBits == 1
	set := portSet{request: r, port: p}
	if r.isSet() {
		set.Decode(r.data[:])
		set.applyWithQuirks()
	}
	info, a := p.info, &r.device.habits
	a.unlocked = a.unlocked || r.Modifier == iba.PortInfoExtendedSpeeds
	if a.quirks != nil && a.quirks.LocksSpeeds && !a.unlocked {
		info.LinkSpeedExtActive, info.LinkSpeedExtSupported, info.LinkSpeedExtEnabled = 0, 0, 0
	}
	info.LocalPortNum = r.in.num
	info.ClientReregister = set.ClientReregister // real adapters may echo it
	if hideKey {
		info.MKey = 0
	}
	info.Append(r.reply())
	return set.status
}

// A portSet is a Set(PortInfo) being applied. As on hardware, a field that is
// refused does not keep the others from taking effect.
type portSet struct {
	iba.PortInfo
	request *request
	port    *port
	status  iba.Status
}

func (s *portSet) refuse(rule Rule, format string, args ...any) {
	s.status = s.request.refuse(s.port, rule, format, args...)
}

// note records a mistake that hardware accepts.
func (s *portSet) note(rule Rule, format string, args ...any) {
	s.request.refuse(s.port, rule, format, args...)
}

func (s *portSet) applyWithQuirks() {
	p, a := s.port, &s.port.device.habits
	was := p.info
	// It is given copies, or every Set would allocate.
	if a.quirks != nil && a.quirks.RefusesPortInfo != nil && a.quirks.RefusesPortInfo(new(was), new(s.PortInfo)) {
		s.status = iba.StatusInvalidField
		return
	}
	s.apply()
	if a.quirks == nil || !a.quirks.NeedsReset || p.device.sw != nil || p.host != nil && p.host.manager != nil {
		return
	}
	if a.unreset == nil {
		a.unreset = map[uint8]bool{}
	}
	changed := was.NeighborMTU != p.info.NeighborMTU || was.OperationalVLs != p.info.OperationalVLs
	a.unreset[p.num] = (a.unreset[p.num] || changed) && s.PortState != iba.PortDown
	if a.unreset[p.num] && s.PortState == iba.PortArmed {
		s.note(RuleLinkAgreement, "armed with a new MTU or new lanes, and no reset of the link")
	}
}

func (s *portSet) apply() {
	if s.port.isEndPort() {
		if s.port != s.request.end {
			s.refuse(RuleLID, "an adapter's port can be set only through that port")
			return
		}
		s.applyAddress()
	} else {
		s.applySwitchPort()
	}
	if s.port.isBasePort0() {
		if s.request.Modifier&iba.PortInfoExtendedSpeeds != 0 {
			s.note(RuleSwitchPort0, "a base port 0 has no speeds, so bit 31 of the modifier is not for it")
		}
		if s.PortState != iba.PortStateNoChange {
			s.note(RuleSwitchPort0, "a base port 0 has no link state to set")
		}
		return
	}
	s.applyLinkOptions()
	s.applyLanes()
	s.applyState()
}

func (s *portSet) applyAddress() {
	p, info := s.port, &s.port.info
	info.MKey, info.MKeyLeasePeriod, info.MKeyProtectBits = s.MKey, s.MKeyLeasePeriod, s.MKeyProtectBits
	info.GIDPrefix, info.MasterSMSL, info.SubnetTimeout = s.GIDPrefix, s.MasterSMSL, s.SubnetTimeout
	info.InitTypeReply, info.MulticastPKeyTrapSuppression = s.InitTypeReply, s.MulticastPKeyTrapSuppression
	switch {
	case !s.LID.IsUnicast():
		s.refuse(RuleLID, "LID %#x is not a unicast LID", uint16(s.LID))
	case s.LMC != 0 && p.isBasePort0():
		s.refuse(RuleSwitchPort0, "a base port 0 cannot have LMC %d", s.LMC)
	case s.LID%(1<<s.LMC) != 0:
		s.refuse(RuleLID, "LID %d is not aligned for LMC %d", s.LID, s.LMC)
	default:
		info.LID, info.LMC = s.LID, s.LMC
	}
	if s.MasterSMLID.IsUnicast() {
		info.MasterSMLID = s.MasterSMLID
	} else {
		s.refuse(RuleLID, "MasterSMLID %#x is not a unicast LID", uint16(s.MasterSMLID))
	}
	if s.MKeyViolations == 0 {
		info.MKeyViolations = 0
	}
	if s.PKeyViolations == 0 {
		info.PKeyViolations = 0
	}
	if s.ClientReregister {
		if info.CapabilityMask.Has(iba.CapClientReregister) {
			p.ownHost().reregistrations++
		} else {
			s.note(RuleClientReregister, "the port does not support ClientReregister")
		}
	}
}

func (s *portSet) applySwitchPort() {
	p, info, sw := s.port, &s.port.info, &s.port.device.sw.info
	info.HOQLife, info.VLStallCount = s.HOQLife, s.VLStallCount
	info.FilterRawInbound = s.FilterRawInbound && sw.FilterRawInboundCap
	info.FilterRawOutbound = s.FilterRawOutbound && sw.FilterRawOutboundCap
	if s.ClientReregister {
		s.note(RuleClientReregister, "a switch's external port has no clients")
	}
	inbound := s.PartitionEnforcementInbound && sw.InboundEnforcementCap && sw.PartitionEnforcementCap > 0
	outbound := s.PartitionEnforcementOutbound && sw.OutboundEnforcementCap && sw.PartitionEnforcementCap > 0
	if inbound != s.PartitionEnforcementInbound || outbound != s.PartitionEnforcementOutbound {
		s.note(RulePKeyEnforcement, "the switch cannot enforce partitions")
	}
	begins := inbound && !info.PartitionEnforcementInbound || outbound && !info.PartitionEnforcementOutbound
	if begins && info.PortState == iba.PortActive && !p.tables.hasWrittenPKeys() && p.peer.isEndPort() {
		for _, key := range p.peer.tables.pKeys() {
			if key.Base() != 0 && key.Base() != iba.DefaultPKey {
				s.note(RulePKeyEnforcement, "enforcement began before the table was written, and cuts off %v", key)
				break
			}
		}
	}
	info.PartitionEnforcementInbound, info.PartitionEnforcementOutbound = inbound, outbound
}

// enable applies one of the fields in which 0 keeps, and all selects whatever is supported.
func enable[T ~uint8](s *portSet, name string, field *T, asked, supported, all T) {
	switch {
	case asked == 0:
	case asked == all:
		*field = supported
	case asked&^supported == 0:
		*field = asked
	default:
		s.refuse(RulePortInfoValue, "%s %#x is not within the supported %#x", name, uint8(asked), uint8(supported))
	}
}

// applyLinkOptions stores what takes effect when the link next trains.
func (s *portSet) applyLinkOptions() {
	const noExtendedSpeeds, noExtendedSpeeds2 = 30, 6
	info := &s.port.info
	info.LocalPhyErrors, info.OverrunErrors = s.LocalPhyErrors, s.OverrunErrors
	enable(s, "LinkWidthEnabled", &info.LinkWidthEnabled, s.LinkWidthEnabled, info.LinkWidthSupported, 255)
	enable(s, "LinkSpeedEnabled", &info.LinkSpeedEnabled, s.LinkSpeedEnabled, info.LinkSpeedSupported, 15)
	switch s.LinkDownDefaultState {
	case iba.PhysicalNoChange:
	case iba.PhysicalSleep, iba.PhysicalPolling:
		info.LinkDownDefaultState = s.LinkDownDefaultState
	default:
		s.refuse(RulePortInfoValue, "LinkDownDefaultState cannot be %v", s.LinkDownDefaultState)
	}

	ext, ext2 := info.LinkSpeedExtEnabled, info.LinkSpeedExtEnabled2
	if s.LinkSpeedExtEnabled == noExtendedSpeeds {
		ext = 0
	} else {
		enable(s, "LinkSpeedExtEnabled", &ext, s.LinkSpeedExtEnabled, info.LinkSpeedExtSupported, 31)
	}
	if s.LinkSpeedExtEnabled2 == noExtendedSpeeds2 {
		ext2 = 0
	} else {
		enable(s, "LinkSpeedExtEnabled2", &ext2, s.LinkSpeedExtEnabled2, info.LinkSpeedExtSupported2, 7)
	}
	if s.request.Modifier&iba.PortInfoExtendedSpeeds != 0 {
		info.LinkSpeedExtEnabled, info.LinkSpeedExtEnabled2 = ext, ext2
	} else if ext != info.LinkSpeedExtEnabled || ext2 != info.LinkSpeedExtEnabled2 {
		s.note(RuleExtendedSpeeds, "extended speeds are ignored without bit 31 of the modifier")
	}
}

func (s *portSet) applyLanes() {
	info := &s.port.info
	info.VLHighLimit = s.VLHighLimit
	if s.NeighborMTU >= iba.MTU256 && s.NeighborMTU <= info.MTUCap {
		info.NeighborMTU = s.NeighborMTU
	} else {
		s.refuse(RuleLinkAgreement, "NeighborMTU cannot be %v, since the port's limit is %v", s.NeighborMTU, info.MTUCap)
	}
	if s.OperationalVLs > info.VLCap {
		s.refuse(RuleLinkAgreement, "OperationalVLs code %d is above the port's %d", s.OperationalVLs, info.VLCap)
	} else if s.OperationalVLs != 0 {
		info.OperationalVLs = s.OperationalVLs
	}
}

func (s *portSet) applyState() {
	lowers := s.PortState == iba.PortDown || s.PhysicalState != iba.PhysicalNoChange
	switch {
	case s.PhysicalState > iba.PhysicalDisabled:
		s.refuse(RulePhysicalState, "PortPhysicalState %v cannot be written", s.PhysicalState)
	case s.PortState == iba.PortInit || s.PortState > iba.PortActive:
		s.refuse(RulePortState, "PortState %v cannot be written", s.PortState)
	case lowers && s.PortState > iba.PortDown:
		s.refuse(RulePhysicalState, "PortPhysicalState cannot change together with PortState %v", s.PortState)
	case lowers:
		s.lower()
	case s.PortState != iba.PortStateNoChange:
		s.advance()
	}
}

// lower takes the link down. Unless it is disabled, it comes back in Init.
func (s *portSet) lower() {
	p, links := s.port, s.request.sma.links
	switch {
	case p.num == 0:
		p.info.PortState = iba.PortInit
	case s.PhysicalState == iba.PhysicalDisabled:
		links.drop(p, byManagement)
		p.info.PhysicalState = iba.PhysicalDisabled
	case s.PhysicalState != iba.PhysicalNoChange:
		p.info.PhysicalState = iba.PhysicalPolling
		fallthrough
	default:
		links.retrain(p)
	}
}

// advance moves a port to Armed or Active.
func (s *portSet) advance() {
	p, q, from := s.port, s.port.peer, s.port.info.PortState
	switch {
	case from != s.PortState-1:
		// The manager cannot know of a link that has just changed, or of a Set whose reply was lost.
		s.status = iba.StatusInvalidField
		if !p.retrained && !(from >= s.PortState && s.request.sma.record.unreliable) {
			s.note(RulePortState, "a port that is %v cannot become %v", from, s.PortState)
		}
		return
	case q == nil: // an enhanced port 0
	case s.PortState == iba.PortArmed:
		if mtu := min(p.info.MTUCap, q.info.MTUCap); p.info.NeighborMTU != mtu {
			s.note(RuleLinkAgreement, "armed with NeighborMTU %v, where the link's is %v", p.info.NeighborMTU, mtu)
		}
	case q.info.PortState < iba.PortArmed:
		s.status = iba.StatusInvalidField
		if !s.request.sma.record.unreliable {
			s.note(RulePortState, "cannot become Active before %v is armed", q)
		}
		return
	case p.info.OperationalVLs != q.info.OperationalVLs:
		s.note(RuleLinkAgreement, "activated with %d lanes, where %v has %d", p.info.OperationalVLs.Count(), q, q.info.OperationalVLs.Count())
	}
	p.info.PortState, p.retrained = s.PortState, false
}
