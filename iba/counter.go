package iba

import "math"

// A Counter is one of a port's performance counters.
type Counter uint8

// The counters. Up to QP1Dropped they are in PortCounters, in the order of its select bits.
const (
	SymbolErrorCounter Counter = iota
	LinkErrorRecoveryCounter
	LinkDownedCounter
	PortRcvErrors
	PortRcvRemotePhysicalErrors
	PortRcvSwitchRelayErrors
	PortXmitDiscards
	PortXmitConstraintErrors
	PortRcvConstraintErrors
	LocalLinkIntegrityErrors
	ExcessiveBufferOverrunErrors
	VL15Dropped
	PortXmitData
	PortRcvData
	PortXmitPkts
	PortRcvPkts
	PortXmitWait
	QP1Dropped
	PortUnicastXmitPkts
	PortUnicastRcvPkts
	PortMulticastXmitPkts
	PortMulticastRcvPkts
	NumCounters
)

var counterNames = [NumCounters]string{
	"SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter", "PortRcvErrors",
	"PortRcvRemotePhysicalErrors", "PortRcvSwitchRelayErrors", "PortXmitDiscards", "PortXmitConstraintErrors",
	"PortRcvConstraintErrors", "LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors", "VL15Dropped",
	"PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts", "PortXmitWait", "QP1Dropped",
	"PortUnicastXmitPkts", "PortUnicastRcvPkts", "PortMulticastXmitPkts", "PortMulticastRcvPkts",
}

func (c Counter) String() string { return named(c, counterNames[:]...) }

var narrowBits = [NumCounters]uint8{16, 8, 8, 16, 16, 16, 16, 8, 8, 4, 4, 16, 32, 32, 32, 32, 32, 16}

// NarrowLimit is the value at which c sticks in PortCounters, or 0 if it is not there.
func (c Counter) NarrowLimit() uint64 { return math.MaxUint64 >> (64 - narrowBits[c]) }

// CounterValues holds a number for each Counter.
type CounterValues [NumCounters]uint64

// Values returns the counters.
func (p *PortCounters) Values() CounterValues {
	return CounterValues{
		uint64(p.SymbolErrorCounter), uint64(p.LinkErrorRecoveryCounter), uint64(p.LinkDownedCounter),
		uint64(p.PortRcvErrors), uint64(p.PortRcvRemotePhysicalErrors), uint64(p.PortRcvSwitchRelayErrors),
		uint64(p.PortXmitDiscards), uint64(p.PortXmitConstraintErrors), uint64(p.PortRcvConstraintErrors),
		uint64(p.LocalLinkIntegrityErrors), uint64(p.ExcessiveBufferOverrunErrors), uint64(p.VL15Dropped),
		uint64(p.PortXmitData), uint64(p.PortRcvData), uint64(p.PortXmitPkts), uint64(p.PortRcvPkts),
		uint64(p.PortXmitWait), uint64(p.QP1Dropped),
	}
}

// SetValues fills the counters, each up to its NarrowLimit.
func (p *PortCounters) SetValues(v CounterValues) {
	for c := range NumCounters {
		v[c] = min(v[c], c.NarrowLimit())
	}
	p.SymbolErrorCounter = uint16(v[SymbolErrorCounter])
	p.LinkErrorRecoveryCounter = uint8(v[LinkErrorRecoveryCounter])
	p.LinkDownedCounter = uint8(v[LinkDownedCounter])
	p.PortRcvErrors = uint16(v[PortRcvErrors])
	p.PortRcvRemotePhysicalErrors = uint16(v[PortRcvRemotePhysicalErrors])
	p.PortRcvSwitchRelayErrors = uint16(v[PortRcvSwitchRelayErrors])
	p.PortXmitDiscards = uint16(v[PortXmitDiscards])
	p.PortXmitConstraintErrors = uint8(v[PortXmitConstraintErrors])
	p.PortRcvConstraintErrors = uint8(v[PortRcvConstraintErrors])
	p.LocalLinkIntegrityErrors = uint8(v[LocalLinkIntegrityErrors])
	p.ExcessiveBufferOverrunErrors = uint8(v[ExcessiveBufferOverrunErrors])
	p.VL15Dropped = uint16(v[VL15Dropped])
	p.PortXmitData, p.PortRcvData = uint32(v[PortXmitData]), uint32(v[PortRcvData])
	p.PortXmitPkts, p.PortRcvPkts = uint32(v[PortXmitPkts]), uint32(v[PortRcvPkts])
	p.PortXmitWait, p.QP1Dropped = uint32(v[PortXmitWait]), uint16(v[QP1Dropped])
}

// Select marks c for clearing.
func (p *PortCounters) Select(c Counter) {
	if c <= QP1Dropped {
		p.CounterSelect |= 1 << c
		p.CounterSelect2 |= uint8(uint32(1) << c >> 16)
	}
}

// Selects reports whether c is marked for clearing.
func (p *PortCounters) Selects(c Counter) bool {
	return c <= QP1Dropped && (uint32(p.CounterSelect2)<<16|uint32(p.CounterSelect))>>c&1 != 0
}

func (p *PortCountersExtended) fields() [NumCounters]*uint64 {
	return [...]*uint64{
		&p.SymbolErrorCounter, &p.LinkErrorRecoveryCounter, &p.LinkDownedCounter, &p.PortRcvErrors,
		&p.PortRcvRemotePhysicalErrors, &p.PortRcvSwitchRelayErrors, &p.PortXmitDiscards, &p.PortXmitConstraintErrors,
		&p.PortRcvConstraintErrors, &p.LocalLinkIntegrityErrors, &p.ExcessiveBufferOverrunErrors, &p.VL15Dropped,
		&p.PortXmitData, &p.PortRcvData, &p.PortXmitPkts, &p.PortRcvPkts, &p.PortXmitWait, &p.QP1Dropped,
		&p.PortUnicastXmitPkts, &p.PortUnicastRcvPkts, &p.PortMulticastXmitPkts, &p.PortMulticastRcvPkts,
	}
}

// Values returns the counters.
func (p *PortCountersExtended) Values() (v CounterValues) {
	for c, field := range p.fields() {
		v[c] = *field
	}
	return v
}

// SetValues fills the counters.
func (p *PortCountersExtended) SetValues(v CounterValues) {
	for c, field := range p.fields() {
		*field = v[c]
	}
}

// extendedSelectBits places each counter in CounterSelect2<<16 | CounterSelect.
var extendedSelectBits = [NumCounters]uint8{16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 0, 1, 2, 3, 28, 29, 4, 5, 6, 7}

// IsAdditional reports whether PortCountersExtended has c only with PerfCap2AdditionalExtended.
func (c Counter) IsAdditional() bool { return extendedSelectBits[c] >= 16 }

// Select marks c for clearing.
func (p *PortCountersExtended) Select(c Counter) {
	mask := uint32(1) << extendedSelectBits[c]
	p.CounterSelect |= uint16(mask)
	p.CounterSelect2 |= mask >> 16
}

// Selects reports whether c is marked for clearing.
func (p *PortCountersExtended) Selects(c Counter) bool {
	return (p.CounterSelect2<<16|uint32(p.CounterSelect))>>extendedSelectBits[c]&1 != 0
}
