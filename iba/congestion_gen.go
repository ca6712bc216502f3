// Code generated from congestion.go by go generate. DO NOT EDIT.

package iba

import "fmt"

// CongestionInfoSize is the length of CongestionInfo on the wire.
const CongestionInfoSize = 4

// Decode fills x from the start of b.
func (x *CongestionInfo) Decode(b []byte) error {
	if len(b) < CongestionInfoSize {
		return ErrShort
	}
	x.load((*[CongestionInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *CongestionInfo) Append(b []byte) []byte {
	b, tail := extend(b, CongestionInfoSize)
	x.store((*[CongestionInfoSize]byte)(tail))
	return b
}

func (x CongestionInfo) String() string {
	return fmt.Sprintf("{Capabilities:%v ControlTableCap:%v}", x.Capabilities, x.ControlTableCap)
}

func (x *CongestionInfo) load(b *[CongestionInfoSize]byte) {
	x.Capabilities = uint16(be.Uint16(b[0:]))
	x.ControlTableCap = uint8(b[2])
}

func (x *CongestionInfo) store(b *[CongestionInfoSize]byte) {
	be.PutUint16(b[0:], uint16(x.Capabilities))
	b[2] = uint8(x.ControlTableCap)
}

// CongestionKeyInfoSize is the length of CongestionKeyInfo on the wire.
const CongestionKeyInfoSize = 16

// Decode fills x from the start of b.
func (x *CongestionKeyInfo) Decode(b []byte) error {
	if len(b) < CongestionKeyInfoSize {
		return ErrShort
	}
	x.load((*[CongestionKeyInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *CongestionKeyInfo) Append(b []byte) []byte {
	b, tail := extend(b, CongestionKeyInfoSize)
	x.store((*[CongestionKeyInfoSize]byte)(tail))
	return b
}

func (x CongestionKeyInfo) String() string {
	return fmt.Sprintf("{CCKey:%v ProtectBit:%v LeasePeriod:%v Violations:%v}", x.CCKey, x.ProtectBit, x.LeasePeriod, x.Violations)
}

func (x *CongestionKeyInfo) load(b *[CongestionKeyInfoSize]byte) {
	x.CCKey = Key(be.Uint64(b[0:]))
	x.ProtectBit = b[8]>>7&0x1 != 0
	x.LeasePeriod = uint16(be.Uint16(b[10:]))
	x.Violations = uint16(be.Uint16(b[12:]))
}

func (x *CongestionKeyInfo) store(b *[CongestionKeyInfoSize]byte) {
	be.PutUint64(b[0:], uint64(x.CCKey))
	b[8] = b[8] | bit(x.ProtectBit)&0x1<<7
	be.PutUint16(b[10:], uint16(x.LeasePeriod))
	be.PutUint16(b[12:], uint16(x.Violations))
}

// CongestionDelaySize is the length of CongestionDelay on the wire.
const CongestionDelaySize = 2

// Decode fills x from the start of b.
func (x *CongestionDelay) Decode(b []byte) error {
	if len(b) < CongestionDelaySize {
		return ErrShort
	}
	x.load((*[CongestionDelaySize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *CongestionDelay) Append(b []byte) []byte {
	b, tail := extend(b, CongestionDelaySize)
	x.store((*[CongestionDelaySize]byte)(tail))
	return b
}

func (x CongestionDelay) String() string {
	return fmt.Sprintf("{Shift:%v Multiplier:%v}", x.Shift, x.Multiplier)
}

func (x *CongestionDelay) load(b *[CongestionDelaySize]byte) {
	x.Shift = uint8(b[0] >> 6 & 0x3)
	x.Multiplier = uint16(be.Uint16(b[0:]) >> 0 & 0x3fff)
}

func (x *CongestionDelay) store(b *[CongestionDelaySize]byte) {
	b[0] = b[0] | uint8(x.Shift)&0x3<<6
	be.PutUint16(b[0:], be.Uint16(b[0:])|uint16(x.Multiplier)&0x3fff<<0)
}

// SwitchCongestionSettingSize is the length of SwitchCongestionSetting on the wire.
const SwitchCongestionSettingSize = 76

// Decode fills x from the start of b.
func (x *SwitchCongestionSetting) Decode(b []byte) error {
	if len(b) < SwitchCongestionSettingSize {
		return ErrShort
	}
	x.load((*[SwitchCongestionSettingSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *SwitchCongestionSetting) Append(b []byte) []byte {
	b, tail := extend(b, SwitchCongestionSettingSize)
	x.store((*[SwitchCongestionSettingSize]byte)(tail))
	return b
}

func (x SwitchCongestionSetting) String() string {
	return fmt.Sprintf("{ControlMap:%v VictimMask:%x CreditMask:%x Threshold:%v PacketSize:%v StarvationThreshold:%v StarvationDelay:%v MarkingRate:%v}", x.ControlMap, x.VictimMask, x.CreditMask, x.Threshold, x.PacketSize, x.StarvationThreshold, x.StarvationDelay, x.MarkingRate)
}

func (x *SwitchCongestionSetting) load(b *[SwitchCongestionSettingSize]byte) {
	x.ControlMap = uint32(be.Uint32(b[0:]))
	x.VictimMask = [32]byte(b[4:36])
	x.CreditMask = [32]byte(b[36:68])
	x.Threshold = uint8(b[68] >> 4 & 0xf)
	x.PacketSize = uint8(b[69])
	x.StarvationThreshold = uint8(b[70] >> 4 & 0xf)
	x.StarvationDelay.load((*[2]byte)(b[72:74]))
	x.MarkingRate = uint16(be.Uint16(b[74:]))
}

func (x *SwitchCongestionSetting) store(b *[SwitchCongestionSettingSize]byte) {
	be.PutUint32(b[0:], uint32(x.ControlMap))
	copy(b[4:36], x.VictimMask[:])
	copy(b[36:68], x.CreditMask[:])
	b[68] = b[68] | uint8(x.Threshold)&0xf<<4
	b[69] = uint8(x.PacketSize)
	b[70] = b[70] | uint8(x.StarvationThreshold)&0xf<<4
	x.StarvationDelay.store((*[2]byte)(b[72:74]))
	be.PutUint16(b[74:], uint16(x.MarkingRate))
}

// CACongestionSettingSize is the length of CACongestionSetting on the wire.
const CACongestionSettingSize = 132

// Decode fills x from the start of b.
func (x *CACongestionSetting) Decode(b []byte) error {
	if len(b) < CACongestionSettingSize {
		return ErrShort
	}
	x.load((*[CACongestionSettingSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *CACongestionSetting) Append(b []byte) []byte {
	b, tail := extend(b, CACongestionSettingSize)
	x.store((*[CACongestionSettingSize]byte)(tail))
	return b
}

func (x CACongestionSetting) String() string {
	return fmt.Sprintf("{PortControl:%v ControlMap:%v Entries:%v}", x.PortControl, x.ControlMap, x.Entries)
}

func (x *CACongestionSetting) load(b *[CACongestionSettingSize]byte) {
	x.PortControl = uint16(be.Uint16(b[0:]))
	x.ControlMap = uint16(be.Uint16(b[2:]))
	x.Entries[0].load((*[8]byte)(b[4:12]))
	x.Entries[1].load((*[8]byte)(b[12:20]))
	x.Entries[2].load((*[8]byte)(b[20:28]))
	x.Entries[3].load((*[8]byte)(b[28:36]))
	x.Entries[4].load((*[8]byte)(b[36:44]))
	x.Entries[5].load((*[8]byte)(b[44:52]))
	x.Entries[6].load((*[8]byte)(b[52:60]))
	x.Entries[7].load((*[8]byte)(b[60:68]))
	x.Entries[8].load((*[8]byte)(b[68:76]))
	x.Entries[9].load((*[8]byte)(b[76:84]))
	x.Entries[10].load((*[8]byte)(b[84:92]))
	x.Entries[11].load((*[8]byte)(b[92:100]))
	x.Entries[12].load((*[8]byte)(b[100:108]))
	x.Entries[13].load((*[8]byte)(b[108:116]))
	x.Entries[14].load((*[8]byte)(b[116:124]))
	x.Entries[15].load((*[8]byte)(b[124:132]))
}

func (x *CACongestionSetting) store(b *[CACongestionSettingSize]byte) {
	be.PutUint16(b[0:], uint16(x.PortControl))
	be.PutUint16(b[2:], uint16(x.ControlMap))
	x.Entries[0].store((*[8]byte)(b[4:12]))
	x.Entries[1].store((*[8]byte)(b[12:20]))
	x.Entries[2].store((*[8]byte)(b[20:28]))
	x.Entries[3].store((*[8]byte)(b[28:36]))
	x.Entries[4].store((*[8]byte)(b[36:44]))
	x.Entries[5].store((*[8]byte)(b[44:52]))
	x.Entries[6].store((*[8]byte)(b[52:60]))
	x.Entries[7].store((*[8]byte)(b[60:68]))
	x.Entries[8].store((*[8]byte)(b[68:76]))
	x.Entries[9].store((*[8]byte)(b[76:84]))
	x.Entries[10].store((*[8]byte)(b[84:92]))
	x.Entries[11].store((*[8]byte)(b[92:100]))
	x.Entries[12].store((*[8]byte)(b[100:108]))
	x.Entries[13].store((*[8]byte)(b[108:116]))
	x.Entries[14].store((*[8]byte)(b[116:124]))
	x.Entries[15].store((*[8]byte)(b[124:132]))
}

// CACongestionEntrySize is the length of CACongestionEntry on the wire.
const CACongestionEntrySize = 8

// Decode fills x from the start of b.
func (x *CACongestionEntry) Decode(b []byte) error {
	if len(b) < CACongestionEntrySize {
		return ErrShort
	}
	x.load((*[CACongestionEntrySize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *CACongestionEntry) Append(b []byte) []byte {
	b, tail := extend(b, CACongestionEntrySize)
	x.store((*[CACongestionEntrySize]byte)(tail))
	return b
}

func (x CACongestionEntry) String() string {
	return fmt.Sprintf("{Timer:%v Increase:%v TriggerThreshold:%v Min:%v}", x.Timer, x.Increase, x.TriggerThreshold, x.Min)
}

func (x *CACongestionEntry) load(b *[CACongestionEntrySize]byte) {
	x.Timer = uint16(be.Uint16(b[0:]))
	x.Increase = uint8(b[2])
	x.TriggerThreshold = uint8(b[3])
	x.Min = uint8(b[4])
}

func (x *CACongestionEntry) store(b *[CACongestionEntrySize]byte) {
	be.PutUint16(b[0:], uint16(x.Timer))
	b[2] = uint8(x.Increase)
	b[3] = uint8(x.TriggerThreshold)
	b[4] = uint8(x.Min)
}

// CongestionControlTableSize is the length of CongestionControlTable on the wire.
const CongestionControlTableSize = 132

// Decode fills x from the start of b.
func (x *CongestionControlTable) Decode(b []byte) error {
	if len(b) < CongestionControlTableSize {
		return ErrShort
	}
	x.load((*[CongestionControlTableSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *CongestionControlTable) Append(b []byte) []byte {
	b, tail := extend(b, CongestionControlTableSize)
	x.store((*[CongestionControlTableSize]byte)(tail))
	return b
}

func (x CongestionControlTable) String() string {
	return fmt.Sprintf("{Limit:%v Entries:%v}", x.Limit, x.Entries)
}

func (x *CongestionControlTable) load(b *[CongestionControlTableSize]byte) {
	x.Limit = uint16(be.Uint16(b[0:]))
	x.Entries[0].load((*[2]byte)(b[4:6]))
	x.Entries[1].load((*[2]byte)(b[6:8]))
	x.Entries[2].load((*[2]byte)(b[8:10]))
	x.Entries[3].load((*[2]byte)(b[10:12]))
	x.Entries[4].load((*[2]byte)(b[12:14]))
	x.Entries[5].load((*[2]byte)(b[14:16]))
	x.Entries[6].load((*[2]byte)(b[16:18]))
	x.Entries[7].load((*[2]byte)(b[18:20]))
	x.Entries[8].load((*[2]byte)(b[20:22]))
	x.Entries[9].load((*[2]byte)(b[22:24]))
	x.Entries[10].load((*[2]byte)(b[24:26]))
	x.Entries[11].load((*[2]byte)(b[26:28]))
	x.Entries[12].load((*[2]byte)(b[28:30]))
	x.Entries[13].load((*[2]byte)(b[30:32]))
	x.Entries[14].load((*[2]byte)(b[32:34]))
	x.Entries[15].load((*[2]byte)(b[34:36]))
	x.Entries[16].load((*[2]byte)(b[36:38]))
	x.Entries[17].load((*[2]byte)(b[38:40]))
	x.Entries[18].load((*[2]byte)(b[40:42]))
	x.Entries[19].load((*[2]byte)(b[42:44]))
	x.Entries[20].load((*[2]byte)(b[44:46]))
	x.Entries[21].load((*[2]byte)(b[46:48]))
	x.Entries[22].load((*[2]byte)(b[48:50]))
	x.Entries[23].load((*[2]byte)(b[50:52]))
	x.Entries[24].load((*[2]byte)(b[52:54]))
	x.Entries[25].load((*[2]byte)(b[54:56]))
	x.Entries[26].load((*[2]byte)(b[56:58]))
	x.Entries[27].load((*[2]byte)(b[58:60]))
	x.Entries[28].load((*[2]byte)(b[60:62]))
	x.Entries[29].load((*[2]byte)(b[62:64]))
	x.Entries[30].load((*[2]byte)(b[64:66]))
	x.Entries[31].load((*[2]byte)(b[66:68]))
	x.Entries[32].load((*[2]byte)(b[68:70]))
	x.Entries[33].load((*[2]byte)(b[70:72]))
	x.Entries[34].load((*[2]byte)(b[72:74]))
	x.Entries[35].load((*[2]byte)(b[74:76]))
	x.Entries[36].load((*[2]byte)(b[76:78]))
	x.Entries[37].load((*[2]byte)(b[78:80]))
	x.Entries[38].load((*[2]byte)(b[80:82]))
	x.Entries[39].load((*[2]byte)(b[82:84]))
	x.Entries[40].load((*[2]byte)(b[84:86]))
	x.Entries[41].load((*[2]byte)(b[86:88]))
	x.Entries[42].load((*[2]byte)(b[88:90]))
	x.Entries[43].load((*[2]byte)(b[90:92]))
	x.Entries[44].load((*[2]byte)(b[92:94]))
	x.Entries[45].load((*[2]byte)(b[94:96]))
	x.Entries[46].load((*[2]byte)(b[96:98]))
	x.Entries[47].load((*[2]byte)(b[98:100]))
	x.Entries[48].load((*[2]byte)(b[100:102]))
	x.Entries[49].load((*[2]byte)(b[102:104]))
	x.Entries[50].load((*[2]byte)(b[104:106]))
	x.Entries[51].load((*[2]byte)(b[106:108]))
	x.Entries[52].load((*[2]byte)(b[108:110]))
	x.Entries[53].load((*[2]byte)(b[110:112]))
	x.Entries[54].load((*[2]byte)(b[112:114]))
	x.Entries[55].load((*[2]byte)(b[114:116]))
	x.Entries[56].load((*[2]byte)(b[116:118]))
	x.Entries[57].load((*[2]byte)(b[118:120]))
	x.Entries[58].load((*[2]byte)(b[120:122]))
	x.Entries[59].load((*[2]byte)(b[122:124]))
	x.Entries[60].load((*[2]byte)(b[124:126]))
	x.Entries[61].load((*[2]byte)(b[126:128]))
	x.Entries[62].load((*[2]byte)(b[128:130]))
	x.Entries[63].load((*[2]byte)(b[130:132]))
}

func (x *CongestionControlTable) store(b *[CongestionControlTableSize]byte) {
	be.PutUint16(b[0:], uint16(x.Limit))
	x.Entries[0].store((*[2]byte)(b[4:6]))
	x.Entries[1].store((*[2]byte)(b[6:8]))
	x.Entries[2].store((*[2]byte)(b[8:10]))
	x.Entries[3].store((*[2]byte)(b[10:12]))
	x.Entries[4].store((*[2]byte)(b[12:14]))
	x.Entries[5].store((*[2]byte)(b[14:16]))
	x.Entries[6].store((*[2]byte)(b[16:18]))
	x.Entries[7].store((*[2]byte)(b[18:20]))
	x.Entries[8].store((*[2]byte)(b[20:22]))
	x.Entries[9].store((*[2]byte)(b[22:24]))
	x.Entries[10].store((*[2]byte)(b[24:26]))
	x.Entries[11].store((*[2]byte)(b[26:28]))
	x.Entries[12].store((*[2]byte)(b[28:30]))
	x.Entries[13].store((*[2]byte)(b[30:32]))
	x.Entries[14].store((*[2]byte)(b[32:34]))
	x.Entries[15].store((*[2]byte)(b[34:36]))
	x.Entries[16].store((*[2]byte)(b[36:38]))
	x.Entries[17].store((*[2]byte)(b[38:40]))
	x.Entries[18].store((*[2]byte)(b[40:42]))
	x.Entries[19].store((*[2]byte)(b[42:44]))
	x.Entries[20].store((*[2]byte)(b[44:46]))
	x.Entries[21].store((*[2]byte)(b[46:48]))
	x.Entries[22].store((*[2]byte)(b[48:50]))
	x.Entries[23].store((*[2]byte)(b[50:52]))
	x.Entries[24].store((*[2]byte)(b[52:54]))
	x.Entries[25].store((*[2]byte)(b[54:56]))
	x.Entries[26].store((*[2]byte)(b[56:58]))
	x.Entries[27].store((*[2]byte)(b[58:60]))
	x.Entries[28].store((*[2]byte)(b[60:62]))
	x.Entries[29].store((*[2]byte)(b[62:64]))
	x.Entries[30].store((*[2]byte)(b[64:66]))
	x.Entries[31].store((*[2]byte)(b[66:68]))
	x.Entries[32].store((*[2]byte)(b[68:70]))
	x.Entries[33].store((*[2]byte)(b[70:72]))
	x.Entries[34].store((*[2]byte)(b[72:74]))
	x.Entries[35].store((*[2]byte)(b[74:76]))
	x.Entries[36].store((*[2]byte)(b[76:78]))
	x.Entries[37].store((*[2]byte)(b[78:80]))
	x.Entries[38].store((*[2]byte)(b[80:82]))
	x.Entries[39].store((*[2]byte)(b[82:84]))
	x.Entries[40].store((*[2]byte)(b[84:86]))
	x.Entries[41].store((*[2]byte)(b[86:88]))
	x.Entries[42].store((*[2]byte)(b[88:90]))
	x.Entries[43].store((*[2]byte)(b[90:92]))
	x.Entries[44].store((*[2]byte)(b[92:94]))
	x.Entries[45].store((*[2]byte)(b[94:96]))
	x.Entries[46].store((*[2]byte)(b[96:98]))
	x.Entries[47].store((*[2]byte)(b[98:100]))
	x.Entries[48].store((*[2]byte)(b[100:102]))
	x.Entries[49].store((*[2]byte)(b[102:104]))
	x.Entries[50].store((*[2]byte)(b[104:106]))
	x.Entries[51].store((*[2]byte)(b[106:108]))
	x.Entries[52].store((*[2]byte)(b[108:110]))
	x.Entries[53].store((*[2]byte)(b[110:112]))
	x.Entries[54].store((*[2]byte)(b[112:114]))
	x.Entries[55].store((*[2]byte)(b[114:116]))
	x.Entries[56].store((*[2]byte)(b[116:118]))
	x.Entries[57].store((*[2]byte)(b[118:120]))
	x.Entries[58].store((*[2]byte)(b[120:122]))
	x.Entries[59].store((*[2]byte)(b[122:124]))
	x.Entries[60].store((*[2]byte)(b[124:126]))
	x.Entries[61].store((*[2]byte)(b[126:128]))
	x.Entries[62].store((*[2]byte)(b[128:130]))
	x.Entries[63].store((*[2]byte)(b[130:132]))
}
