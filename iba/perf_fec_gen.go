// Code generated from perf_fec.go by go generate. DO NOT EDIT.

package iba

import "fmt"

// PortExtendedSpeedsCountersSize is the length of PortExtendedSpeedsCounters on the wire.
const PortExtendedSpeedsCountersSize = 152

// Decode fills x from the start of b.
func (x *PortExtendedSpeedsCounters) Decode(b []byte) error {
	if len(b) < PortExtendedSpeedsCountersSize {
		return ErrShort
	}
	x.load((*[PortExtendedSpeedsCountersSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PortExtendedSpeedsCounters) Append(b []byte) []byte {
	b, tail := extend(b, PortExtendedSpeedsCountersSize)
	x.store((*[PortExtendedSpeedsCountersSize]byte)(tail))
	return b
}

func (x PortExtendedSpeedsCounters) String() string {
	return fmt.Sprintf("{PortSelect:%v CounterSelect:%v SyncHeaderErrorCounter:%v UnknownBlockCounter:%v ErrorDetection:%v FECCorrectable:%v FECUncorrectable:%v PortFECCorrectableBlocks:%v PortFECUncorrectableBlocks:%v PortFECCorrectedSymbols:%v}", x.PortSelect, x.CounterSelect, x.SyncHeaderErrorCounter, x.UnknownBlockCounter, x.ErrorDetection, x.FECCorrectable, x.FECUncorrectable, x.PortFECCorrectableBlocks, x.PortFECUncorrectableBlocks, x.PortFECCorrectedSymbols)
}

func (x *PortExtendedSpeedsCounters) load(b *[PortExtendedSpeedsCountersSize]byte) {
	x.PortSelect = uint8(b[1])
	x.CounterSelect = uint64(be.Uint64(b[8:]))
	x.SyncHeaderErrorCounter = uint16(be.Uint16(b[16:]))
	x.UnknownBlockCounter = uint16(be.Uint16(b[18:]))
	x.ErrorDetection[0] = uint16(be.Uint16(b[20:]))
	x.ErrorDetection[1] = uint16(be.Uint16(b[22:]))
	x.ErrorDetection[2] = uint16(be.Uint16(b[24:]))
	x.ErrorDetection[3] = uint16(be.Uint16(b[26:]))
	x.ErrorDetection[4] = uint16(be.Uint16(b[28:]))
	x.ErrorDetection[5] = uint16(be.Uint16(b[30:]))
	x.ErrorDetection[6] = uint16(be.Uint16(b[32:]))
	x.ErrorDetection[7] = uint16(be.Uint16(b[34:]))
	x.ErrorDetection[8] = uint16(be.Uint16(b[36:]))
	x.ErrorDetection[9] = uint16(be.Uint16(b[38:]))
	x.ErrorDetection[10] = uint16(be.Uint16(b[40:]))
	x.ErrorDetection[11] = uint16(be.Uint16(b[42:]))
	x.FECCorrectable[0] = uint32(be.Uint32(b[44:]))
	x.FECCorrectable[1] = uint32(be.Uint32(b[48:]))
	x.FECCorrectable[2] = uint32(be.Uint32(b[52:]))
	x.FECCorrectable[3] = uint32(be.Uint32(b[56:]))
	x.FECCorrectable[4] = uint32(be.Uint32(b[60:]))
	x.FECCorrectable[5] = uint32(be.Uint32(b[64:]))
	x.FECCorrectable[6] = uint32(be.Uint32(b[68:]))
	x.FECCorrectable[7] = uint32(be.Uint32(b[72:]))
	x.FECCorrectable[8] = uint32(be.Uint32(b[76:]))
	x.FECCorrectable[9] = uint32(be.Uint32(b[80:]))
	x.FECCorrectable[10] = uint32(be.Uint32(b[84:]))
	x.FECCorrectable[11] = uint32(be.Uint32(b[88:]))
	x.FECUncorrectable[0] = uint32(be.Uint32(b[92:]))
	x.FECUncorrectable[1] = uint32(be.Uint32(b[96:]))
	x.FECUncorrectable[2] = uint32(be.Uint32(b[100:]))
	x.FECUncorrectable[3] = uint32(be.Uint32(b[104:]))
	x.FECUncorrectable[4] = uint32(be.Uint32(b[108:]))
	x.FECUncorrectable[5] = uint32(be.Uint32(b[112:]))
	x.FECUncorrectable[6] = uint32(be.Uint32(b[116:]))
	x.FECUncorrectable[7] = uint32(be.Uint32(b[120:]))
	x.FECUncorrectable[8] = uint32(be.Uint32(b[124:]))
	x.FECUncorrectable[9] = uint32(be.Uint32(b[128:]))
	x.FECUncorrectable[10] = uint32(be.Uint32(b[132:]))
	x.FECUncorrectable[11] = uint32(be.Uint32(b[136:]))
	x.PortFECCorrectableBlocks = uint32(be.Uint32(b[140:]))
	x.PortFECUncorrectableBlocks = uint32(be.Uint32(b[144:]))
	x.PortFECCorrectedSymbols = uint32(be.Uint32(b[148:]))
}

func (x *PortExtendedSpeedsCounters) store(b *[PortExtendedSpeedsCountersSize]byte) {
	b[1] = uint8(x.PortSelect)
	be.PutUint64(b[8:], uint64(x.CounterSelect))
	be.PutUint16(b[16:], uint16(x.SyncHeaderErrorCounter))
	be.PutUint16(b[18:], uint16(x.UnknownBlockCounter))
	be.PutUint16(b[20:], uint16(x.ErrorDetection[0]))
	be.PutUint16(b[22:], uint16(x.ErrorDetection[1]))
	be.PutUint16(b[24:], uint16(x.ErrorDetection[2]))
	be.PutUint16(b[26:], uint16(x.ErrorDetection[3]))
	be.PutUint16(b[28:], uint16(x.ErrorDetection[4]))
	be.PutUint16(b[30:], uint16(x.ErrorDetection[5]))
	be.PutUint16(b[32:], uint16(x.ErrorDetection[6]))
	be.PutUint16(b[34:], uint16(x.ErrorDetection[7]))
	be.PutUint16(b[36:], uint16(x.ErrorDetection[8]))
	be.PutUint16(b[38:], uint16(x.ErrorDetection[9]))
	be.PutUint16(b[40:], uint16(x.ErrorDetection[10]))
	be.PutUint16(b[42:], uint16(x.ErrorDetection[11]))
	be.PutUint32(b[44:], uint32(x.FECCorrectable[0]))
	be.PutUint32(b[48:], uint32(x.FECCorrectable[1]))
	be.PutUint32(b[52:], uint32(x.FECCorrectable[2]))
	be.PutUint32(b[56:], uint32(x.FECCorrectable[3]))
	be.PutUint32(b[60:], uint32(x.FECCorrectable[4]))
	be.PutUint32(b[64:], uint32(x.FECCorrectable[5]))
	be.PutUint32(b[68:], uint32(x.FECCorrectable[6]))
	be.PutUint32(b[72:], uint32(x.FECCorrectable[7]))
	be.PutUint32(b[76:], uint32(x.FECCorrectable[8]))
	be.PutUint32(b[80:], uint32(x.FECCorrectable[9]))
	be.PutUint32(b[84:], uint32(x.FECCorrectable[10]))
	be.PutUint32(b[88:], uint32(x.FECCorrectable[11]))
	be.PutUint32(b[92:], uint32(x.FECUncorrectable[0]))
	be.PutUint32(b[96:], uint32(x.FECUncorrectable[1]))
	be.PutUint32(b[100:], uint32(x.FECUncorrectable[2]))
	be.PutUint32(b[104:], uint32(x.FECUncorrectable[3]))
	be.PutUint32(b[108:], uint32(x.FECUncorrectable[4]))
	be.PutUint32(b[112:], uint32(x.FECUncorrectable[5]))
	be.PutUint32(b[116:], uint32(x.FECUncorrectable[6]))
	be.PutUint32(b[120:], uint32(x.FECUncorrectable[7]))
	be.PutUint32(b[124:], uint32(x.FECUncorrectable[8]))
	be.PutUint32(b[128:], uint32(x.FECUncorrectable[9]))
	be.PutUint32(b[132:], uint32(x.FECUncorrectable[10]))
	be.PutUint32(b[136:], uint32(x.FECUncorrectable[11]))
	be.PutUint32(b[140:], uint32(x.PortFECCorrectableBlocks))
	be.PutUint32(b[144:], uint32(x.PortFECUncorrectableBlocks))
	be.PutUint32(b[148:], uint32(x.PortFECCorrectedSymbols))
}

// PortInfoExtendedSize is the length of PortInfoExtended on the wire.
const PortInfoExtendedSize = 6

// Decode fills x from the start of b.
func (x *PortInfoExtended) Decode(b []byte) error {
	if len(b) < PortInfoExtendedSize {
		return ErrShort
	}
	x.load((*[PortInfoExtendedSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PortInfoExtended) Append(b []byte) []byte {
	b, tail := extend(b, PortInfoExtendedSize)
	x.store((*[PortInfoExtendedSize]byte)(tail))
	return b
}

func (x PortInfoExtended) String() string {
	return fmt.Sprintf("{CapabilityMask:%v FECModeActive:%v}", x.CapabilityMask, x.FECModeActive)
}

func (x *PortInfoExtended) load(b *[PortInfoExtendedSize]byte) {
	x.CapabilityMask = uint32(be.Uint32(b[0:]))
	x.FECModeActive = uint16(be.Uint16(b[4:]))
}

func (x *PortInfoExtended) store(b *[PortInfoExtendedSize]byte) {
	be.PutUint32(b[0:], uint32(x.CapabilityMask))
	be.PutUint16(b[4:], uint16(x.FECModeActive))
}
