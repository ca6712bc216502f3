// Code generated from vendor_port.go by go generate. DO NOT EDIT.

package iba

import "fmt"

// PDDRSize is the length of PDDR on the wire.
const PDDRSize = 8

// Decode fills x from the start of b.
func (x *PDDR) Decode(b []byte) error {
	if len(b) < PDDRSize {
		return ErrShort
	}
	x.load((*[PDDRSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PDDR) Append(b []byte) []byte {
	b, tail := extend(b, PDDRSize)
	x.store((*[PDDRSize]byte)(tail))
	return b
}

func (x PDDR) String() string {
	return fmt.Sprintf("{LocalPort:%v PNAT:%v ModuleInfoExt:%v PageSelect:%v}", x.LocalPort, x.PNAT, x.ModuleInfoExt, x.PageSelect)
}

func (x *PDDR) load(b *[PDDRSize]byte) {
	x.LocalPort = uint8(b[1])
	x.PNAT = uint8(b[2] >> 6 & 0x3)
	x.ModuleInfoExt = uint8(b[4] >> 5 & 0x3)
	x.PageSelect = uint8(b[7])
}

func (x *PDDR) store(b *[PDDRSize]byte) {
	b[1] = uint8(x.LocalPort)
	b[2] = b[2] | uint8(x.PNAT)&0x3<<6
	b[4] = b[4] | uint8(x.ModuleInfoExt)&0x3<<5
	b[7] = uint8(x.PageSelect)
}

// ModuleInfoSize is the length of ModuleInfo on the wire.
const ModuleInfoSize = 144

// Decode fills x from the start of b.
func (x *ModuleInfo) Decode(b []byte) error {
	if len(b) < ModuleInfoSize {
		return ErrShort
	}
	x.load((*[ModuleInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *ModuleInfo) Append(b []byte) []byte {
	b, tail := extend(b, ModuleInfoSize)
	x.store((*[ModuleInfoSize]byte)(tail))
	return b
}

func (x ModuleInfo) String() string {
	return fmt.Sprintf("{CableType:%v CableLength:%v CableIdentifier:%v VendorName:%x VendorPN:%x VendorRev:%x VendorSN:%x Temperature:%v RxPower:%v TxPower:%v TemperatureHighTh:%v TemperatureLowTh:%v RxPowerHighTh:%v RxPowerLowTh:%v TxPowerHighTh:%v TxPowerLowTh:%v}", x.CableType, x.CableLength, x.CableIdentifier, x.VendorName, x.VendorPN, x.VendorRev, x.VendorSN, x.Temperature, x.RxPower, x.TxPower, x.TemperatureHighTh, x.TemperatureLowTh, x.RxPowerHighTh, x.RxPowerLowTh, x.TxPowerHighTh, x.TxPowerLowTh)
}

func (x *ModuleInfo) load(b *[ModuleInfoSize]byte) {
	x.CableType = CableType(b[4] >> 4 & 0xf)
	x.CableLength = uint8(b[5])
	x.CableIdentifier = uint8(b[6])
	x.VendorName = [16]byte(b[20:36])
	x.VendorPN = [16]byte(b[36:52])
	x.VendorRev = [4]byte(b[52:56])
	x.VendorSN = [16]byte(b[60:76])
	x.Temperature = int16(be.Uint16(b[76:]))
	x.RxPower[0] = uint16(be.Uint16(b[80:]))
	x.RxPower[1] = uint16(be.Uint16(b[82:]))
	x.RxPower[2] = uint16(be.Uint16(b[84:]))
	x.RxPower[3] = uint16(be.Uint16(b[86:]))
	x.RxPower[4] = uint16(be.Uint16(b[88:]))
	x.RxPower[5] = uint16(be.Uint16(b[90:]))
	x.RxPower[6] = uint16(be.Uint16(b[92:]))
	x.RxPower[7] = uint16(be.Uint16(b[94:]))
	x.TxPower[0] = uint16(be.Uint16(b[96:]))
	x.TxPower[1] = uint16(be.Uint16(b[98:]))
	x.TxPower[2] = uint16(be.Uint16(b[100:]))
	x.TxPower[3] = uint16(be.Uint16(b[102:]))
	x.TxPower[4] = uint16(be.Uint16(b[104:]))
	x.TxPower[5] = uint16(be.Uint16(b[106:]))
	x.TxPower[6] = uint16(be.Uint16(b[108:]))
	x.TxPower[7] = uint16(be.Uint16(b[110:]))
	x.TemperatureHighTh = int16(be.Uint16(b[128:]))
	x.TemperatureLowTh = int16(be.Uint16(b[130:]))
	x.RxPowerHighTh = uint16(be.Uint16(b[136:]))
	x.RxPowerLowTh = uint16(be.Uint16(b[138:]))
	x.TxPowerHighTh = uint16(be.Uint16(b[140:]))
	x.TxPowerLowTh = uint16(be.Uint16(b[142:]))
}

func (x *ModuleInfo) store(b *[ModuleInfoSize]byte) {
	b[4] = b[4] | uint8(x.CableType)&0xf<<4
	b[5] = uint8(x.CableLength)
	b[6] = uint8(x.CableIdentifier)
	copy(b[20:36], x.VendorName[:])
	copy(b[36:52], x.VendorPN[:])
	copy(b[52:56], x.VendorRev[:])
	copy(b[60:76], x.VendorSN[:])
	be.PutUint16(b[76:], uint16(x.Temperature))
	be.PutUint16(b[80:], uint16(x.RxPower[0]))
	be.PutUint16(b[82:], uint16(x.RxPower[1]))
	be.PutUint16(b[84:], uint16(x.RxPower[2]))
	be.PutUint16(b[86:], uint16(x.RxPower[3]))
	be.PutUint16(b[88:], uint16(x.RxPower[4]))
	be.PutUint16(b[90:], uint16(x.RxPower[5]))
	be.PutUint16(b[92:], uint16(x.RxPower[6]))
	be.PutUint16(b[94:], uint16(x.RxPower[7]))
	be.PutUint16(b[96:], uint16(x.TxPower[0]))
	be.PutUint16(b[98:], uint16(x.TxPower[1]))
	be.PutUint16(b[100:], uint16(x.TxPower[2]))
	be.PutUint16(b[102:], uint16(x.TxPower[3]))
	be.PutUint16(b[104:], uint16(x.TxPower[4]))
	be.PutUint16(b[106:], uint16(x.TxPower[5]))
	be.PutUint16(b[108:], uint16(x.TxPower[6]))
	be.PutUint16(b[110:], uint16(x.TxPower[7]))
	be.PutUint16(b[128:], uint16(x.TemperatureHighTh))
	be.PutUint16(b[130:], uint16(x.TemperatureLowTh))
	be.PutUint16(b[136:], uint16(x.RxPowerHighTh))
	be.PutUint16(b[138:], uint16(x.RxPowerLowTh))
	be.PutUint16(b[140:], uint16(x.TxPowerHighTh))
	be.PutUint16(b[142:], uint16(x.TxPowerLowTh))
}

// LinkDownInfoSize is the length of LinkDownInfo on the wire.
const LinkDownInfoSize = 12

// Decode fills x from the start of b.
func (x *LinkDownInfo) Decode(b []byte) error {
	if len(b) < LinkDownInfoSize {
		return ErrShort
	}
	x.load((*[LinkDownInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *LinkDownInfo) Append(b []byte) []byte {
	b, tail := extend(b, LinkDownInfoSize)
	x.store((*[LinkDownInfoSize]byte)(tail))
	return b
}

func (x LinkDownInfo) String() string {
	return fmt.Sprintf("{DownBlame:%v LocalReasonOpcode:%v RemoteReasonOpcode:%v}", x.DownBlame, x.LocalReasonOpcode, x.RemoteReasonOpcode)
}

func (x *LinkDownInfo) load(b *[LinkDownInfoSize]byte) {
	x.DownBlame = uint8(b[3] >> 0 & 0xf)
	x.LocalReasonOpcode = LinkDownReason(b[7])
	x.RemoteReasonOpcode = LinkDownReason(b[11])
}

func (x *LinkDownInfo) store(b *[LinkDownInfoSize]byte) {
	b[3] = b[3] | uint8(x.DownBlame)&0xf<<0
	b[7] = uint8(x.LocalReasonOpcode)
	b[11] = uint8(x.RemoteReasonOpcode)
}

// PPCNTSize is the length of PPCNT on the wire.
const PPCNTSize = 8

// Decode fills x from the start of b.
func (x *PPCNT) Decode(b []byte) error {
	if len(b) < PPCNTSize {
		return ErrShort
	}
	x.load((*[PPCNTSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PPCNT) Append(b []byte) []byte {
	b, tail := extend(b, PPCNTSize)
	x.store((*[PPCNTSize]byte)(tail))
	return b
}

func (x PPCNT) String() string {
	return fmt.Sprintf("{LocalPort:%v PNAT:%v Group:%v Clear:%v}", x.LocalPort, x.PNAT, x.Group, x.Clear)
}

func (x *PPCNT) load(b *[PPCNTSize]byte) {
	x.LocalPort = uint8(b[1])
	x.PNAT = uint8(b[2] >> 6 & 0x3)
	x.Group = uint8(b[3] >> 0 & 0x3f)
	x.Clear = b[4]>>7&0x1 != 0
}

func (x *PPCNT) store(b *[PPCNTSize]byte) {
	b[1] = uint8(x.LocalPort)
	b[2] = b[2] | uint8(x.PNAT)&0x3<<6
	b[3] = b[3] | uint8(x.Group)&0x3f<<0
	b[4] = b[4] | bit(x.Clear)&0x1<<7
}

// BERSize is the length of BER on the wire.
const BERSize = 4

// Decode fills x from the start of b.
func (x *BER) Decode(b []byte) error {
	if len(b) < BERSize {
		return ErrShort
	}
	x.load((*[BERSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *BER) Append(b []byte) []byte {
	b, tail := extend(b, BERSize)
	x.store((*[BERSize]byte)(tail))
	return b
}

func (x BER) String() string {
	return fmt.Sprintf("{Magnitude:%v Coef:%v}", x.Magnitude, x.Coef)
}

func (x *BER) load(b *[BERSize]byte) {
	x.Magnitude = uint8(b[2])
	x.Coef = uint8(b[3] >> 0 & 0xf)
}

func (x *BER) store(b *[BERSize]byte) {
	b[2] = uint8(x.Magnitude)
	b[3] = b[3] | uint8(x.Coef)&0xf<<0
}

// PhyStatisticsSize is the length of PhyStatistics on the wire.
const PhyStatisticsSize = 132

// Decode fills x from the start of b.
func (x *PhyStatistics) Decode(b []byte) error {
	if len(b) < PhyStatisticsSize {
		return ErrShort
	}
	x.load((*[PhyStatisticsSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PhyStatistics) Append(b []byte) []byte {
	b, tail := extend(b, PhyStatisticsSize)
	x.store((*[PhyStatisticsSize]byte)(tail))
	return b
}

func (x PhyStatistics) String() string {
	return fmt.Sprintf("{TimeSinceLastClear:%v ReceivedBits:%v SymbolErrors:%v CorrectedBits:%v RawErrors:%v RawBER:%v EffectiveBER:%v SymbolBER:%v EffectiveErrors:%v}", x.TimeSinceLastClear, x.ReceivedBits, x.SymbolErrors, x.CorrectedBits, x.RawErrors, x.RawBER, x.EffectiveBER, x.SymbolBER, x.EffectiveErrors)
}

func (x *PhyStatistics) load(b *[PhyStatisticsSize]byte) {
	x.TimeSinceLastClear = uint64(be.Uint64(b[0:]))
	x.ReceivedBits = uint64(be.Uint64(b[8:]))
	x.SymbolErrors = uint64(be.Uint64(b[16:]))
	x.CorrectedBits = uint64(be.Uint64(b[24:]))
	x.RawErrors[0] = uint64(be.Uint64(b[32:]))
	x.RawErrors[1] = uint64(be.Uint64(b[40:]))
	x.RawErrors[2] = uint64(be.Uint64(b[48:]))
	x.RawErrors[3] = uint64(be.Uint64(b[56:]))
	x.RawErrors[4] = uint64(be.Uint64(b[64:]))
	x.RawErrors[5] = uint64(be.Uint64(b[72:]))
	x.RawErrors[6] = uint64(be.Uint64(b[80:]))
	x.RawErrors[7] = uint64(be.Uint64(b[88:]))
	x.RawBER.load((*[4]byte)(b[96:100]))
	x.EffectiveBER.load((*[4]byte)(b[100:104]))
	x.SymbolBER.load((*[4]byte)(b[104:108]))
	x.EffectiveErrors = uint64(be.Uint64(b[124:]))
}

func (x *PhyStatistics) store(b *[PhyStatisticsSize]byte) {
	be.PutUint64(b[0:], uint64(x.TimeSinceLastClear))
	be.PutUint64(b[8:], uint64(x.ReceivedBits))
	be.PutUint64(b[16:], uint64(x.SymbolErrors))
	be.PutUint64(b[24:], uint64(x.CorrectedBits))
	be.PutUint64(b[32:], uint64(x.RawErrors[0]))
	be.PutUint64(b[40:], uint64(x.RawErrors[1]))
	be.PutUint64(b[48:], uint64(x.RawErrors[2]))
	be.PutUint64(b[56:], uint64(x.RawErrors[3]))
	be.PutUint64(b[64:], uint64(x.RawErrors[4]))
	be.PutUint64(b[72:], uint64(x.RawErrors[5]))
	be.PutUint64(b[80:], uint64(x.RawErrors[6]))
	be.PutUint64(b[88:], uint64(x.RawErrors[7]))
	x.RawBER.store((*[4]byte)(b[96:100]))
	x.EffectiveBER.store((*[4]byte)(b[100:104]))
	x.SymbolBER.store((*[4]byte)(b[104:108]))
	be.PutUint64(b[124:], uint64(x.EffectiveErrors))
}
