package sim

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// firstVendorAttribute is where the attributes begin that are left to whoever has attached for them.
const firstVendorAttribute = 0xff00

// Congestion is what an end port's congestion control agent holds. It has no effect on packets.
type Congestion struct {
	Key     iba.CongestionKeyInfo
	Switch  iba.SwitchCongestionSetting
	Adapter iba.CACongestionSetting
	Limit   uint16
	Table   [2][iba.CongestionBlockSize]iba.CongestionDelay
	// Sets counts those that have reached the port since it was switched on.
	Sets int
}

// A CongestionAgent describes a device's agent. It outlasts a reboot.
type CongestionAgent struct {
	// Absent makes it answer that no attribute is supported.
	Absent  bool
	Conduct Conduct
}

// Congestion returns what an end port holds.
func (n *Network) Congestion(at fabric.PortRef) Congestion {
	return n.Setup.EditCongestion(at, func(*Congestion) {})
}

func (h *host) ownCongestion() *Congestion {
	if h.congestion == nil {
		h.congestion = new(Congestion)
	}
	return h.congestion
}

// admit counts a request, and reports whether its CC_Key lets it in.
func (c *Congestion) admit(h *iba.Header, key iba.Key) bool {
	set := h.Method == iba.MethodSet
	if set {
		c.Sets++
	}
	if c.Key.CCKey != 0 && c.Key.CCKey != key && (set || c.Key.ProtectBit) {
		increment(&c.Key.Violations)
		return false
	}
	return true
}

// serve writes the answer over a request for a standard attribute of congestion control.
func (a CongestionAgent) serve(held *Congestion, kind iba.NodeType, h *iba.Header, data []byte) iba.Status {
	set := h.Method == iba.MethodSet
	switch {
	case a.Absent:
		return iba.StatusUnsupportedAttribute
	case h.BaseVersion != iba.BaseVersion || h.ClassVersion != iba.CongestionVersion:
		return iba.StatusBadVersion
	case set && a.Conduct == Refuses:
		return iba.StatusInvalidField
	}
	return held.serve(kind, h, data, set && a.Conduct != Discards)
}

func (c *Congestion) serve(kind iba.NodeType, h *iba.Header, data []byte, set bool) iba.Status {
	isAdapter := kind == iba.NodeCA
	switch attr := h.Attribute; {
	case attr == iba.AttrClassPortInfo && !set:
		return fill(data, &iba.ClassPortInfo{BaseVersion: iba.BaseVersion, ClassVersion: iba.CongestionVersion, RespTimeValue: 18})
	case attr == iba.AttrCongestionInfo && !set && isAdapter:
		return fill(data, &iba.CongestionInfo{ControlTableCap: uint8(len(c.Table))})
	case attr == iba.AttrCongestionInfo && !set:
		return fill(data, new(iba.CongestionInfo))
	case attr == iba.AttrCongestionKeyInfo:
		if set {
			c.Key.Decode(data)
		}
		return fill(data, &c.Key)
	case attr == iba.AttrSwitchCongestionSetting && kind == iba.NodeSwitch:
		if set {
			c.setSwitch(data)
		}
		return fill(data, &c.Switch)
	case attr == iba.AttrCACongestionSetting && isAdapter:
		if set {
			c.setAdapter(data)
		}
		return fill(data, &c.Adapter)
	case attr == iba.AttrCongestionControlTable && isAdapter:
		return c.table(h.Modifier, data, set)
	}
	return iba.StatusUnsupportedAttribute
}

func (c *Congestion) setSwitch(data []byte) {
	var asked iba.SwitchCongestionSetting
	asked.Decode(data)
	held := &c.Switch
	held.ControlMap = asked.ControlMap
	if asked.ControlMap&iba.ControlVictimMask != 0 {
		held.VictimMask = asked.VictimMask
	}
	if asked.ControlMap&iba.ControlCreditMask != 0 {
		held.CreditMask = asked.CreditMask
	}
	if asked.ControlMap&iba.ControlThreshold != 0 {
		held.Threshold, held.PacketSize = asked.Threshold, asked.PacketSize
	}
	if asked.ControlMap&iba.ControlStarvation != 0 {
		held.StarvationThreshold, held.StarvationDelay = asked.StarvationThreshold, asked.StarvationDelay
	}
	if asked.ControlMap&iba.ControlMarkingRate != 0 {
		held.MarkingRate = asked.MarkingRate
	}
}

func (c *Congestion) setAdapter(data []byte) {
	var asked iba.CACongestionSetting
	asked.Decode(data)
	c.Adapter.PortControl, c.Adapter.ControlMap = asked.PortControl, asked.ControlMap
	for sl, entry := range asked.Entries {
		if asked.ControlMap>>sl&1 != 0 {
			c.Adapter.Entries[sl] = entry
		}
	}
}

func (c *Congestion) table(block uint32, data []byte, set bool) iba.Status {
	var asked iba.CongestionControlTable
	asked.Decode(data)
	if block >= uint32(len(c.Table)) || set && int(asked.Limit) >= len(c.Table)*iba.CongestionBlockSize {
		return iba.StatusInvalidField
	}
	if set {
		c.Limit, c.Table[block] = asked.Limit, asked.Entries
	}
	return fill(data, &iba.CongestionControlTable{Limit: c.Limit, Entries: c.Table[block]})
}
