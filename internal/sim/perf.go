package sim

import (
	"github.com/heddle-fabric/heddle/iba"
)

// RedirectQP is where an agent that redirects answers.
const RedirectQP = 0xfe0001

// A PerfLevel says which counters a device has.
type PerfLevel uint8

// The levels, from the newest devices to the oldest.
const (
	PerfAdditional PerfLevel = iota // every counter has 64 bits too
	PerfExtended                    // only the traffic counters have
	PerfBasic                       // none has
)

// A PerfAgent describes a device's performance agent.
type PerfAgent struct {
	Level PerfLevel
	// Redirect makes it answer on RedirectQP, and send requests to QP1 there.
	Redirect bool
}

// A pma is what the devices' performance management agents do.
type pma struct {
	clock *clock
	meter *meter
}

// hears reports whether a request to that QP reaches the agent.
func (a PerfAgent) hears(qp uint32) bool { return qp == 1 || qp == RedirectQP && a.Redirect }

// readsFirmware reports whether the agent has to ask the device's processor.
func (a PerfAgent) readsFirmware(h *iba.Header, qp uint32) bool {
	return h.Attribute == iba.AttrPortExtendedSpeedsCounters && a.Level != PerfBasic && !(a.Redirect && qp == 1)
}

// serve writes a device's answer over a performance request.
func (a *pma) serve(end *port, f *flight, h *iba.Header) iba.Status {
	d, data, set := end.device, f.data[iba.PerfHeaderSize:iba.MADSize], h.Method == iba.MethodSet
	switch {
	case h.BaseVersion != iba.BaseVersion || h.ClassVersion != iba.PerfVersion:
		return iba.StatusBadVersion
	case d.perf.Redirect && f.sourceQP == 1:
		fill(data, new(perfClassPortInfo(end, f.addr.PKeyIndex)))
		return iba.StatusRedirect
	case h.Attribute == iba.AttrClassPortInfo && !set:
		return fill(data, new(perfClassPortInfo(end, f.addr.PKeyIndex)))
	case h.Attribute == iba.AttrPortCounters:
		return a.narrowCounters(d, set, data)
	case h.Attribute == iba.AttrPortCountersExtended && d.perf.Level != PerfBasic:
		return a.wideCounters(d, set, data)
	case h.Attribute == iba.AttrPortExtendedSpeedsCounters && d.perf.Level != PerfBasic:
		return fecCounters(d, set, data, a.clock.now)
	case h.Attribute == iba.AttrPortSamplesControl:
		return a.samplesControl(d, set, data)
	case h.Attribute == iba.AttrPortSamplesResult && !set:
		result := a.samplesResult(d)
		result.Append(data[:0])
		return 0
	}
	return iba.StatusUnsupportedAttribute
}

func perfClassPortInfo(p *port, pKeyIndex uint16) iba.ClassPortInfo {
	d := p.device
	info := iba.ClassPortInfo{
		BaseVersion: iba.BaseVersion, ClassVersion: iba.PerfVersion, RespTimeValue: 18,
		CapabilityMask: iba.PerfCapXmitWait | iba.PerfCapQP1Dropped,
	}
	if d.sw != nil {
		info.CapabilityMask |= iba.PerfCapAllPortSelect
	}
	if d.perf.Level != PerfBasic {
		info.CapabilityMask |= iba.PerfCapExtended
	}
	if d.perf.Level != PerfBasic && p.info.CapabilityMask2&iba.Cap2PortInfoExtended != 0 {
		info.CapabilityMask |= iba.PerfCapRSFEC
	}
	if d.perf.Level == PerfAdditional {
		info.CapabilityMask2 = iba.PerfCap2AdditionalExtended
	}
	if d.perf.Redirect {
		info.RedirectLID, info.RedirectPKey = p.info.LID, p.tables.pKeys()[pKeyIndex]
		info.RedirectQP, info.RedirectQKey = RedirectQP, iba.QKey
	}
	return info
}

// selected returns the ports that a PortSelect names.
func (d *device) selected(portSelect uint8) []port {
	switch num := int(portSelect); {
	case num == iba.AllPorts && d.sw != nil:
		return d.ports
	case num < len(d.ports) && (num > 0 || d.sw != nil):
		return d.ports[num : num+1]
	}
	return nil
}

func (a *pma) narrowCounters(d *device, set bool, data []byte) iba.Status {
	var attr iba.PortCounters
	attr.Decode(data)
	values, status := a.meter.read(d.selected(attr.PortSelect), false, set, attr.Selects)
	attr.SetValues(values)
	attr.Append(data[:0])
	return status
}

func (a *pma) wideCounters(d *device, set bool, data []byte) iba.Status {
	var attr iba.PortCountersExtended
	attr.Decode(data)
	values, status := a.meter.read(d.selected(attr.PortSelect), true, set, attr.Selects)
	for c := range iba.NumCounters {
		if c.IsAdditional() && d.perf.Level != PerfAdditional {
			values[c] = 0
		}
	}
	attr.SetValues(values)
	attr.Append(data[:0])
	return status
}
