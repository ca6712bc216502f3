// Code generated from perf.go by go generate. DO NOT EDIT.

package iba

import "fmt"

// PortCountersSize is the length of PortCounters on the wire.
const PortCountersSize = 44

// Decode fills x from the start of b.
func (x *PortCounters) Decode(b []byte) error {
	if len(b) < PortCountersSize {
		return ErrShort
	}
	x.load((*[PortCountersSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PortCounters) Append(b []byte) []byte {
	b, tail := extend(b, PortCountersSize)
	x.store((*[PortCountersSize]byte)(tail))
	return b
}

func (x PortCounters) String() string {
	return fmt.Sprintf("{PortSelect:%v CounterSelect:%v SymbolErrorCounter:%v LinkErrorRecoveryCounter:%v LinkDownedCounter:%v PortRcvErrors:%v PortRcvRemotePhysicalErrors:%v PortRcvSwitchRelayErrors:%v PortXmitDiscards:%v PortXmitConstraintErrors:%v PortRcvConstraintErrors:%v CounterSelect2:%v LocalLinkIntegrityErrors:%v ExcessiveBufferOverrunErrors:%v QP1Dropped:%v VL15Dropped:%v PortXmitData:%v PortRcvData:%v PortXmitPkts:%v PortRcvPkts:%v PortXmitWait:%v}", x.PortSelect, x.CounterSelect, x.SymbolErrorCounter, x.LinkErrorRecoveryCounter, x.LinkDownedCounter, x.PortRcvErrors, x.PortRcvRemotePhysicalErrors, x.PortRcvSwitchRelayErrors, x.PortXmitDiscards, x.PortXmitConstraintErrors, x.PortRcvConstraintErrors, x.CounterSelect2, x.LocalLinkIntegrityErrors, x.ExcessiveBufferOverrunErrors, x.QP1Dropped, x.VL15Dropped, x.PortXmitData, x.PortRcvData, x.PortXmitPkts, x.PortRcvPkts, x.PortXmitWait)
}

func (x *PortCounters) load(b *[PortCountersSize]byte) {
	x.PortSelect = uint8(b[1])
	x.CounterSelect = uint16(be.Uint16(b[2:]))
	x.SymbolErrorCounter = uint16(be.Uint16(b[4:]))
	x.LinkErrorRecoveryCounter = uint8(b[6])
	x.LinkDownedCounter = uint8(b[7])
	x.PortRcvErrors = uint16(be.Uint16(b[8:]))
	x.PortRcvRemotePhysicalErrors = uint16(be.Uint16(b[10:]))
	x.PortRcvSwitchRelayErrors = uint16(be.Uint16(b[12:]))
	x.PortXmitDiscards = uint16(be.Uint16(b[14:]))
	x.PortXmitConstraintErrors = uint8(b[16])
	x.PortRcvConstraintErrors = uint8(b[17])
	x.CounterSelect2 = uint8(b[18])
	x.LocalLinkIntegrityErrors = uint8(b[19] >> 4 & 0xf)
	x.ExcessiveBufferOverrunErrors = uint8(b[19] >> 0 & 0xf)
	x.QP1Dropped = uint16(be.Uint16(b[20:]))
	x.VL15Dropped = uint16(be.Uint16(b[22:]))
	x.PortXmitData = uint32(be.Uint32(b[24:]))
	x.PortRcvData = uint32(be.Uint32(b[28:]))
	x.PortXmitPkts = uint32(be.Uint32(b[32:]))
	x.PortRcvPkts = uint32(be.Uint32(b[36:]))
	x.PortXmitWait = uint32(be.Uint32(b[40:]))
}

func (x *PortCounters) store(b *[PortCountersSize]byte) {
	b[1] = uint8(x.PortSelect)
	be.PutUint16(b[2:], uint16(x.CounterSelect))
	be.PutUint16(b[4:], uint16(x.SymbolErrorCounter))
	b[6] = uint8(x.LinkErrorRecoveryCounter)
	b[7] = uint8(x.LinkDownedCounter)
	be.PutUint16(b[8:], uint16(x.PortRcvErrors))
	be.PutUint16(b[10:], uint16(x.PortRcvRemotePhysicalErrors))
	be.PutUint16(b[12:], uint16(x.PortRcvSwitchRelayErrors))
	be.PutUint16(b[14:], uint16(x.PortXmitDiscards))
	b[16] = uint8(x.PortXmitConstraintErrors)
	b[17] = uint8(x.PortRcvConstraintErrors)
	b[18] = uint8(x.CounterSelect2)
	b[19] = b[19] | uint8(x.LocalLinkIntegrityErrors)&0xf<<4
	b[19] = b[19] | uint8(x.ExcessiveBufferOverrunErrors)&0xf<<0
	be.PutUint16(b[20:], uint16(x.QP1Dropped))
	be.PutUint16(b[22:], uint16(x.VL15Dropped))
	be.PutUint32(b[24:], uint32(x.PortXmitData))
	be.PutUint32(b[28:], uint32(x.PortRcvData))
	be.PutUint32(b[32:], uint32(x.PortXmitPkts))
	be.PutUint32(b[36:], uint32(x.PortRcvPkts))
	be.PutUint32(b[40:], uint32(x.PortXmitWait))
}

// PortCountersExtendedSize is the length of PortCountersExtended on the wire.
const PortCountersExtendedSize = 184

// Decode fills x from the start of b.
func (x *PortCountersExtended) Decode(b []byte) error {
	if len(b) < PortCountersExtendedSize {
		return ErrShort
	}
	x.load((*[PortCountersExtendedSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PortCountersExtended) Append(b []byte) []byte {
	b, tail := extend(b, PortCountersExtendedSize)
	x.store((*[PortCountersExtendedSize]byte)(tail))
	return b
}

func (x PortCountersExtended) String() string {
	return fmt.Sprintf("{PortSelect:%v CounterSelect:%v CounterSelect2:%v PortXmitData:%v PortRcvData:%v PortXmitPkts:%v PortRcvPkts:%v PortUnicastXmitPkts:%v PortUnicastRcvPkts:%v PortMulticastXmitPkts:%v PortMulticastRcvPkts:%v SymbolErrorCounter:%v LinkErrorRecoveryCounter:%v LinkDownedCounter:%v PortRcvErrors:%v PortRcvRemotePhysicalErrors:%v PortRcvSwitchRelayErrors:%v PortXmitDiscards:%v PortXmitConstraintErrors:%v PortRcvConstraintErrors:%v LocalLinkIntegrityErrors:%v ExcessiveBufferOverrunErrors:%v VL15Dropped:%v PortXmitWait:%v QP1Dropped:%v}", x.PortSelect, x.CounterSelect, x.CounterSelect2, x.PortXmitData, x.PortRcvData, x.PortXmitPkts, x.PortRcvPkts, x.PortUnicastXmitPkts, x.PortUnicastRcvPkts, x.PortMulticastXmitPkts, x.PortMulticastRcvPkts, x.SymbolErrorCounter, x.LinkErrorRecoveryCounter, x.LinkDownedCounter, x.PortRcvErrors, x.PortRcvRemotePhysicalErrors, x.PortRcvSwitchRelayErrors, x.PortXmitDiscards, x.PortXmitConstraintErrors, x.PortRcvConstraintErrors, x.LocalLinkIntegrityErrors, x.ExcessiveBufferOverrunErrors, x.VL15Dropped, x.PortXmitWait, x.QP1Dropped)
}

func (x *PortCountersExtended) load(b *[PortCountersExtendedSize]byte) {
	x.PortSelect = uint8(b[1])
	x.CounterSelect = uint16(be.Uint16(b[2:]))
	x.CounterSelect2 = uint32(be.Uint32(b[4:]))
	x.PortXmitData = uint64(be.Uint64(b[8:]))
	x.PortRcvData = uint64(be.Uint64(b[16:]))
	x.PortXmitPkts = uint64(be.Uint64(b[24:]))
	x.PortRcvPkts = uint64(be.Uint64(b[32:]))
	x.PortUnicastXmitPkts = uint64(be.Uint64(b[40:]))
	x.PortUnicastRcvPkts = uint64(be.Uint64(b[48:]))
	x.PortMulticastXmitPkts = uint64(be.Uint64(b[56:]))
	x.PortMulticastRcvPkts = uint64(be.Uint64(b[64:]))
	x.SymbolErrorCounter = uint64(be.Uint64(b[72:]))
	x.LinkErrorRecoveryCounter = uint64(be.Uint64(b[80:]))
	x.LinkDownedCounter = uint64(be.Uint64(b[88:]))
	x.PortRcvErrors = uint64(be.Uint64(b[96:]))
	x.PortRcvRemotePhysicalErrors = uint64(be.Uint64(b[104:]))
	x.PortRcvSwitchRelayErrors = uint64(be.Uint64(b[112:]))
	x.PortXmitDiscards = uint64(be.Uint64(b[120:]))
	x.PortXmitConstraintErrors = uint64(be.Uint64(b[128:]))
	x.PortRcvConstraintErrors = uint64(be.Uint64(b[136:]))
	x.LocalLinkIntegrityErrors = uint64(be.Uint64(b[144:]))
	x.ExcessiveBufferOverrunErrors = uint64(be.Uint64(b[152:]))
	x.VL15Dropped = uint64(be.Uint64(b[160:]))
	x.PortXmitWait = uint64(be.Uint64(b[168:]))
	x.QP1Dropped = uint64(be.Uint64(b[176:]))
}

func (x *PortCountersExtended) store(b *[PortCountersExtendedSize]byte) {
	b[1] = uint8(x.PortSelect)
	be.PutUint16(b[2:], uint16(x.CounterSelect))
	be.PutUint32(b[4:], uint32(x.CounterSelect2))
	be.PutUint64(b[8:], uint64(x.PortXmitData))
	be.PutUint64(b[16:], uint64(x.PortRcvData))
	be.PutUint64(b[24:], uint64(x.PortXmitPkts))
	be.PutUint64(b[32:], uint64(x.PortRcvPkts))
	be.PutUint64(b[40:], uint64(x.PortUnicastXmitPkts))
	be.PutUint64(b[48:], uint64(x.PortUnicastRcvPkts))
	be.PutUint64(b[56:], uint64(x.PortMulticastXmitPkts))
	be.PutUint64(b[64:], uint64(x.PortMulticastRcvPkts))
	be.PutUint64(b[72:], uint64(x.SymbolErrorCounter))
	be.PutUint64(b[80:], uint64(x.LinkErrorRecoveryCounter))
	be.PutUint64(b[88:], uint64(x.LinkDownedCounter))
	be.PutUint64(b[96:], uint64(x.PortRcvErrors))
	be.PutUint64(b[104:], uint64(x.PortRcvRemotePhysicalErrors))
	be.PutUint64(b[112:], uint64(x.PortRcvSwitchRelayErrors))
	be.PutUint64(b[120:], uint64(x.PortXmitDiscards))
	be.PutUint64(b[128:], uint64(x.PortXmitConstraintErrors))
	be.PutUint64(b[136:], uint64(x.PortRcvConstraintErrors))
	be.PutUint64(b[144:], uint64(x.LocalLinkIntegrityErrors))
	be.PutUint64(b[152:], uint64(x.ExcessiveBufferOverrunErrors))
	be.PutUint64(b[160:], uint64(x.VL15Dropped))
	be.PutUint64(b[168:], uint64(x.PortXmitWait))
	be.PutUint64(b[176:], uint64(x.QP1Dropped))
}

// PortSamplesControlSize is the length of PortSamplesControl on the wire.
const PortSamplesControlSize = 80

// Decode fills x from the start of b.
func (x *PortSamplesControl) Decode(b []byte) error {
	if len(b) < PortSamplesControlSize {
		return ErrShort
	}
	x.load((*[PortSamplesControlSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PortSamplesControl) Append(b []byte) []byte {
	b, tail := extend(b, PortSamplesControlSize)
	x.store((*[PortSamplesControlSize]byte)(tail))
	return b
}

func (x PortSamplesControl) String() string {
	return fmt.Sprintf("{OpCode:%v PortSelect:%v Tick:%v CounterWidth:%v CounterMask0:%v CounterMasks1to9:%v CounterMasks10to14:%v SampleMechanisms:%v SampleStatus:%v OptionMask:%v VendorMask:%v SampleStart:%v SampleInterval:%v Tag:%v CounterSelect:%v SamplesOnlyOptionMask:%v}", x.OpCode, x.PortSelect, x.Tick, x.CounterWidth, x.CounterMask0, x.CounterMasks1to9, x.CounterMasks10to14, x.SampleMechanisms, x.SampleStatus, x.OptionMask, x.VendorMask, x.SampleStart, x.SampleInterval, x.Tag, x.CounterSelect, x.SamplesOnlyOptionMask)
}

func (x *PortSamplesControl) load(b *[PortSamplesControlSize]byte) {
	x.OpCode = uint8(b[0])
	x.PortSelect = uint8(b[1])
	x.Tick = uint8(b[2])
	x.CounterWidth = uint8(b[3] >> 0 & 0x7)
	x.CounterMask0 = uint8(b[4] >> 3 & 0x7)
	x.CounterMasks1to9 = uint32(be.Uint32(b[4:]) >> 0 & 0x7ffffff)
	x.CounterMasks10to14 = uint16(be.Uint16(b[8:]) >> 0 & 0x7fff)
	x.SampleMechanisms = uint8(b[10])
	x.SampleStatus = SampleStatus(b[11] >> 0 & 0x3)
	x.OptionMask = uint64(be.Uint64(b[12:]))
	x.VendorMask = uint64(be.Uint64(b[20:]))
	x.SampleStart = uint32(be.Uint32(b[28:]))
	x.SampleInterval = uint32(be.Uint32(b[32:]))
	x.Tag = uint16(be.Uint16(b[36:]))
	x.CounterSelect[0] = uint16(be.Uint16(b[38:]))
	x.CounterSelect[1] = uint16(be.Uint16(b[40:]))
	x.CounterSelect[2] = uint16(be.Uint16(b[42:]))
	x.CounterSelect[3] = uint16(be.Uint16(b[44:]))
	x.CounterSelect[4] = uint16(be.Uint16(b[46:]))
	x.CounterSelect[5] = uint16(be.Uint16(b[48:]))
	x.CounterSelect[6] = uint16(be.Uint16(b[50:]))
	x.CounterSelect[7] = uint16(be.Uint16(b[52:]))
	x.CounterSelect[8] = uint16(be.Uint16(b[54:]))
	x.CounterSelect[9] = uint16(be.Uint16(b[56:]))
	x.CounterSelect[10] = uint16(be.Uint16(b[58:]))
	x.CounterSelect[11] = uint16(be.Uint16(b[60:]))
	x.CounterSelect[12] = uint16(be.Uint16(b[62:]))
	x.CounterSelect[13] = uint16(be.Uint16(b[64:]))
	x.CounterSelect[14] = uint16(be.Uint16(b[66:]))
	x.SamplesOnlyOptionMask = uint64(be.Uint64(b[72:]))
}

func (x *PortSamplesControl) store(b *[PortSamplesControlSize]byte) {
	b[0] = uint8(x.OpCode)
	b[1] = uint8(x.PortSelect)
	b[2] = uint8(x.Tick)
	b[3] = b[3] | uint8(x.CounterWidth)&0x7<<0
	b[4] = b[4] | uint8(x.CounterMask0)&0x7<<3
	be.PutUint32(b[4:], be.Uint32(b[4:])|uint32(x.CounterMasks1to9)&0x7ffffff<<0)
	be.PutUint16(b[8:], be.Uint16(b[8:])|uint16(x.CounterMasks10to14)&0x7fff<<0)
	b[10] = uint8(x.SampleMechanisms)
	b[11] = b[11] | uint8(x.SampleStatus)&0x3<<0
	be.PutUint64(b[12:], uint64(x.OptionMask))
	be.PutUint64(b[20:], uint64(x.VendorMask))
	be.PutUint32(b[28:], uint32(x.SampleStart))
	be.PutUint32(b[32:], uint32(x.SampleInterval))
	be.PutUint16(b[36:], uint16(x.Tag))
	be.PutUint16(b[38:], uint16(x.CounterSelect[0]))
	be.PutUint16(b[40:], uint16(x.CounterSelect[1]))
	be.PutUint16(b[42:], uint16(x.CounterSelect[2]))
	be.PutUint16(b[44:], uint16(x.CounterSelect[3]))
	be.PutUint16(b[46:], uint16(x.CounterSelect[4]))
	be.PutUint16(b[48:], uint16(x.CounterSelect[5]))
	be.PutUint16(b[50:], uint16(x.CounterSelect[6]))
	be.PutUint16(b[52:], uint16(x.CounterSelect[7]))
	be.PutUint16(b[54:], uint16(x.CounterSelect[8]))
	be.PutUint16(b[56:], uint16(x.CounterSelect[9]))
	be.PutUint16(b[58:], uint16(x.CounterSelect[10]))
	be.PutUint16(b[60:], uint16(x.CounterSelect[11]))
	be.PutUint16(b[62:], uint16(x.CounterSelect[12]))
	be.PutUint16(b[64:], uint16(x.CounterSelect[13]))
	be.PutUint16(b[66:], uint16(x.CounterSelect[14]))
	be.PutUint64(b[72:], uint64(x.SamplesOnlyOptionMask))
}

// PortSamplesResultSize is the length of PortSamplesResult on the wire.
const PortSamplesResultSize = 64

// Decode fills x from the start of b.
func (x *PortSamplesResult) Decode(b []byte) error {
	if len(b) < PortSamplesResultSize {
		return ErrShort
	}
	x.load((*[PortSamplesResultSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PortSamplesResult) Append(b []byte) []byte {
	b, tail := extend(b, PortSamplesResultSize)
	x.store((*[PortSamplesResultSize]byte)(tail))
	return b
}

func (x PortSamplesResult) String() string {
	return fmt.Sprintf("{Tag:%v SampleStatus:%v Counter:%v}", x.Tag, x.SampleStatus, x.Counter)
}

func (x *PortSamplesResult) load(b *[PortSamplesResultSize]byte) {
	x.Tag = uint16(be.Uint16(b[0:]))
	x.SampleStatus = SampleStatus(b[3] >> 0 & 0x3)
	x.Counter[0] = uint32(be.Uint32(b[4:]))
	x.Counter[1] = uint32(be.Uint32(b[8:]))
	x.Counter[2] = uint32(be.Uint32(b[12:]))
	x.Counter[3] = uint32(be.Uint32(b[16:]))
	x.Counter[4] = uint32(be.Uint32(b[20:]))
	x.Counter[5] = uint32(be.Uint32(b[24:]))
	x.Counter[6] = uint32(be.Uint32(b[28:]))
	x.Counter[7] = uint32(be.Uint32(b[32:]))
	x.Counter[8] = uint32(be.Uint32(b[36:]))
	x.Counter[9] = uint32(be.Uint32(b[40:]))
	x.Counter[10] = uint32(be.Uint32(b[44:]))
	x.Counter[11] = uint32(be.Uint32(b[48:]))
	x.Counter[12] = uint32(be.Uint32(b[52:]))
	x.Counter[13] = uint32(be.Uint32(b[56:]))
	x.Counter[14] = uint32(be.Uint32(b[60:]))
}

func (x *PortSamplesResult) store(b *[PortSamplesResultSize]byte) {
	be.PutUint16(b[0:], uint16(x.Tag))
	b[3] = b[3] | uint8(x.SampleStatus)&0x3<<0
	be.PutUint32(b[4:], uint32(x.Counter[0]))
	be.PutUint32(b[8:], uint32(x.Counter[1]))
	be.PutUint32(b[12:], uint32(x.Counter[2]))
	be.PutUint32(b[16:], uint32(x.Counter[3]))
	be.PutUint32(b[20:], uint32(x.Counter[4]))
	be.PutUint32(b[24:], uint32(x.Counter[5]))
	be.PutUint32(b[28:], uint32(x.Counter[6]))
	be.PutUint32(b[32:], uint32(x.Counter[7]))
	be.PutUint32(b[36:], uint32(x.Counter[8]))
	be.PutUint32(b[40:], uint32(x.Counter[9]))
	be.PutUint32(b[44:], uint32(x.Counter[10]))
	be.PutUint32(b[48:], uint32(x.Counter[11]))
	be.PutUint32(b[52:], uint32(x.Counter[12]))
	be.PutUint32(b[56:], uint32(x.Counter[13]))
	be.PutUint32(b[60:], uint32(x.Counter[14]))
}
