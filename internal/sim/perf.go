package sim

import (
	"math"
	"time"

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

// counters are a port's two sets, which are cleared separately. The narrow set is cut to size when it is read.
type counters struct {
	narrow, wide iba.CounterValues
	flows        []flow
	settled      time.Time
	byHand       [2]bool  // by direction; see pin
	offered      *float64 // bytes a second that a host sends, in place of its share
}

func newCounters(p *port) *counters {
	c := new(counters)
	c.narrow[iba.LinkDownedCounter], c.wide[iba.LinkDownedCounter] = uint64(p.downed), uint64(p.downed)
	return c
}

// A flow makes a counter grow with time, while the link is up.
type flow struct {
	counter   iba.Counter
	perSecond float64
	fraction  float64
}

func (c *counters) add(counter iba.Counter, amount uint64) {
	c.narrow[counter] += min(amount, math.MaxUint64-c.narrow[counter])
	c.wide[counter] += min(amount, math.MaxUint64-c.wide[counter])
}

// settle adds what has flowed since the last call.
func (n *Network) settle(p *port) {
	c := p.counters
	if c == nil {
		return
	}
	for i := 0; i < len(c.flows) && p.isUp(); i++ {
		f := &c.flows[i]
		whole, fraction := math.Modf(f.fraction + f.perSecond*n.now.Sub(c.settled).Seconds())
		c.add(f.counter, uint64(whole))
		f.fraction = fraction
	}
	c.settled = n.now
	n.addRouted(p, c, true)
}

func (n *Network) ownCounters(p *port) *counters {
	if p.counters == nil {
		p.counters = newCounters(p)
	}
	n.settle(p)
	return p.counters
}

func (n *Network) count(p *port, counter iba.Counter, amount uint64) {
	n.ownCounters(p).add(counter, amount)
}

// countDown spares a port the counters that a reset of its link alone would give it.
func (n *Network) countDown(p *port) {
	if p.counters == nil && p.downed < math.MaxUint16 {
		p.downed++
		return
	}
	n.count(p, iba.LinkDownedCounter, 1)
}

func (n *Network) countPacket(out *port, bytes int, multicast bool) {
	const headerBytes = 32 // LRH, BTH, DETH and ICRC
	words := uint64(bytes+headerBytes+3) / 4
	sent, received := iba.PortUnicastXmitPkts, iba.PortUnicastRcvPkts
	if multicast {
		sent, received = iba.PortMulticastXmitPkts, iba.PortMulticastRcvPkts
	}
	from, to := n.ownCounters(out), n.ownCounters(out.peer)
	from.add(iba.PortXmitData, words)
	from.add(iba.PortXmitPkts, 1)
	from.add(sent, 1)
	to.add(iba.PortRcvData, words)
	to.add(iba.PortRcvPkts, 1)
	to.add(received, 1)
}

// servePerf is a device's answer to a performance request.
func (n *Network) servePerf(end *port, f *flight, h *iba.Header) {
	d, data := end.device, f.data[iba.PerfHeaderSize:iba.MADSize]
	set, status := h.Method == iba.MethodSet, iba.Status(0)
	switch {
	case d.silent || f.sourceQP != 1 && (f.sourceQP != RedirectQP || !d.perf.Redirect):
		n.lose(f)
		return
	case h.BaseVersion != iba.BaseVersion || h.ClassVersion != iba.PerfVersion:
		status = iba.StatusBadVersion
	case d.perf.Redirect && f.sourceQP == 1:
		status = iba.StatusRedirect
		fallthrough
	case h.Attribute == iba.AttrClassPortInfo && !set:
		info := end.perfClassPortInfo(f.addr.PKeyIndex)
		clear(data)
		info.Append(data[:0])
	case h.Attribute == iba.AttrPortCounters:
		status = n.narrowCounters(d, set, data)
	case h.Attribute == iba.AttrPortCountersExtended && d.perf.Level != PerfBasic:
		status = n.wideCounters(d, set, data)
	case h.Attribute == iba.AttrPortExtendedSpeedsCounters && d.perf.Level != PerfBasic:
		serveInTurn(n, end, f, *h, func(whole []byte) iba.Status { return fecCounters(d, set, whole[iba.PerfHeaderSize:], n.now) })
		return
	case h.Attribute == iba.AttrPortSamplesControl:
		status = n.samplesControl(d, set, data)
	case h.Attribute == iba.AttrPortSamplesResult && !set:
		result := n.samplesResult(d)
		result.Append(data[:0])
	default:
		status = iba.StatusUnsupportedAttribute
	}
	n.answer(end, f, h, status)
}

func (p *port) perfClassPortInfo(pKeyIndex uint16) iba.ClassPortInfo {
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
		info.RedirectLID, info.RedirectPKey = p.info.LID, p.pKeys()[pKeyIndex]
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

// readCounters sums one set over the selected ports, after clearing what a Set selects.
func (n *Network) readCounters(ports []port, wide, set bool, selects func(iba.Counter) bool) (sum iba.CounterValues, status iba.Status) {
	if ports == nil {
		return sum, iba.StatusInvalidField
	}
	n.reviewTraffic()
	for i := range ports {
		p := &ports[i]
		held := newCounters(p)
		if p.counters != nil || set && (n.traffic.on || p.downed > 0) {
			held = n.ownCounters(p)
		} else {
			n.addRouted(p, held, false)
		}
		values := &held.narrow
		if wide {
			values = &held.wide
		}
		for c := range iba.NumCounters {
			if set && selects(c) {
				values[c] = 0
			}
			sum[c] += min(values[c], math.MaxUint64-sum[c])
		}
	}
	return sum, 0
}

func (n *Network) narrowCounters(d *device, set bool, data []byte) iba.Status {
	var attr iba.PortCounters
	attr.Decode(data)
	values, status := n.readCounters(d.selected(attr.PortSelect), false, set, attr.Selects)
	attr.SetValues(values)
	attr.Append(data[:0])
	return status
}

func (n *Network) wideCounters(d *device, set bool, data []byte) iba.Status {
	var attr iba.PortCountersExtended
	attr.Decode(data)
	values, status := n.readCounters(d.selected(attr.PortSelect), true, set, attr.Selects)
	for c := range iba.NumCounters {
		if c.IsAdditional() && d.perf.Level != PerfAdditional {
			values[c] = 0
		}
	}
	attr.SetValues(values)
	attr.Append(data[:0])
	return status
}
