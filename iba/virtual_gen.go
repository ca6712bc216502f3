// Code generated from virtual.go by go generate. DO NOT EDIT.

package iba

import "fmt"

// VirtualizationInfoSize is the length of VirtualizationInfo on the wire.
const VirtualizationInfoSize = 8

// Decode fills x from the start of b.
func (x *VirtualizationInfo) Decode(b []byte) error {
	if len(b) < VirtualizationInfoSize {
		return ErrShort
	}
	x.load((*[VirtualizationInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *VirtualizationInfo) Append(b []byte) []byte {
	b, tail := extend(b, VirtualizationInfoSize)
	x.store((*[VirtualizationInfoSize]byte)(tail))
	return b
}

func (x VirtualizationInfo) String() string {
	return fmt.Sprintf("{Capacity:%v Top:%v Enabled:%v ClientReregister:%v StateChange:%v Revision:%v Capabilities:%v}", x.Capacity, x.Top, x.Enabled, x.ClientReregister, x.StateChange, x.Revision, x.Capabilities)
}

func (x *VirtualizationInfo) load(b *[VirtualizationInfoSize]byte) {
	x.Capacity = uint16(be.Uint16(b[0:]))
	x.Top = uint16(be.Uint16(b[2:]))
	x.Enabled = b[4]>>7&0x1 != 0
	x.ClientReregister = b[4]>>6&0x1 != 0
	x.StateChange = b[4]>>5&0x1 != 0
	x.Revision = uint8(b[6])
	x.Capabilities = uint8(b[7])
}

func (x *VirtualizationInfo) store(b *[VirtualizationInfoSize]byte) {
	be.PutUint16(b[0:], uint16(x.Capacity))
	be.PutUint16(b[2:], uint16(x.Top))
	b[4] = b[4] | bit(x.Enabled)&0x1<<7
	b[4] = b[4] | bit(x.ClientReregister)&0x1<<6
	b[4] = b[4] | bit(x.StateChange)&0x1<<5
	b[6] = uint8(x.Revision)
	b[7] = uint8(x.Capabilities)
}

// VPortStateSize is the length of VPortState on the wire.
const VPortStateSize = 64

// Decode fills x from the start of b.
func (x *VPortState) Decode(b []byte) error {
	if len(b) < VPortStateSize {
		return ErrShort
	}
	x.load((*[VPortStateSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *VPortState) Append(b []byte) []byte {
	b, tail := extend(b, VPortStateSize)
	x.store((*[VPortStateSize]byte)(tail))
	return b
}

func (x VPortState) String() string {
	return fmt.Sprintf("{States:%v}", x.States)
}

func (x *VPortState) load(b *[VPortStateSize]byte) {
	x.States[0] = PortState(b[0] >> 4 & 0xf)
	x.States[1] = PortState(b[0] >> 0 & 0xf)
	x.States[2] = PortState(b[1] >> 4 & 0xf)
	x.States[3] = PortState(b[1] >> 0 & 0xf)
	x.States[4] = PortState(b[2] >> 4 & 0xf)
	x.States[5] = PortState(b[2] >> 0 & 0xf)
	x.States[6] = PortState(b[3] >> 4 & 0xf)
	x.States[7] = PortState(b[3] >> 0 & 0xf)
	x.States[8] = PortState(b[4] >> 4 & 0xf)
	x.States[9] = PortState(b[4] >> 0 & 0xf)
	x.States[10] = PortState(b[5] >> 4 & 0xf)
	x.States[11] = PortState(b[5] >> 0 & 0xf)
	x.States[12] = PortState(b[6] >> 4 & 0xf)
	x.States[13] = PortState(b[6] >> 0 & 0xf)
	x.States[14] = PortState(b[7] >> 4 & 0xf)
	x.States[15] = PortState(b[7] >> 0 & 0xf)
	x.States[16] = PortState(b[8] >> 4 & 0xf)
	x.States[17] = PortState(b[8] >> 0 & 0xf)
	x.States[18] = PortState(b[9] >> 4 & 0xf)
	x.States[19] = PortState(b[9] >> 0 & 0xf)
	x.States[20] = PortState(b[10] >> 4 & 0xf)
	x.States[21] = PortState(b[10] >> 0 & 0xf)
	x.States[22] = PortState(b[11] >> 4 & 0xf)
	x.States[23] = PortState(b[11] >> 0 & 0xf)
	x.States[24] = PortState(b[12] >> 4 & 0xf)
	x.States[25] = PortState(b[12] >> 0 & 0xf)
	x.States[26] = PortState(b[13] >> 4 & 0xf)
	x.States[27] = PortState(b[13] >> 0 & 0xf)
	x.States[28] = PortState(b[14] >> 4 & 0xf)
	x.States[29] = PortState(b[14] >> 0 & 0xf)
	x.States[30] = PortState(b[15] >> 4 & 0xf)
	x.States[31] = PortState(b[15] >> 0 & 0xf)
	x.States[32] = PortState(b[16] >> 4 & 0xf)
	x.States[33] = PortState(b[16] >> 0 & 0xf)
	x.States[34] = PortState(b[17] >> 4 & 0xf)
	x.States[35] = PortState(b[17] >> 0 & 0xf)
	x.States[36] = PortState(b[18] >> 4 & 0xf)
	x.States[37] = PortState(b[18] >> 0 & 0xf)
	x.States[38] = PortState(b[19] >> 4 & 0xf)
	x.States[39] = PortState(b[19] >> 0 & 0xf)
	x.States[40] = PortState(b[20] >> 4 & 0xf)
	x.States[41] = PortState(b[20] >> 0 & 0xf)
	x.States[42] = PortState(b[21] >> 4 & 0xf)
	x.States[43] = PortState(b[21] >> 0 & 0xf)
	x.States[44] = PortState(b[22] >> 4 & 0xf)
	x.States[45] = PortState(b[22] >> 0 & 0xf)
	x.States[46] = PortState(b[23] >> 4 & 0xf)
	x.States[47] = PortState(b[23] >> 0 & 0xf)
	x.States[48] = PortState(b[24] >> 4 & 0xf)
	x.States[49] = PortState(b[24] >> 0 & 0xf)
	x.States[50] = PortState(b[25] >> 4 & 0xf)
	x.States[51] = PortState(b[25] >> 0 & 0xf)
	x.States[52] = PortState(b[26] >> 4 & 0xf)
	x.States[53] = PortState(b[26] >> 0 & 0xf)
	x.States[54] = PortState(b[27] >> 4 & 0xf)
	x.States[55] = PortState(b[27] >> 0 & 0xf)
	x.States[56] = PortState(b[28] >> 4 & 0xf)
	x.States[57] = PortState(b[28] >> 0 & 0xf)
	x.States[58] = PortState(b[29] >> 4 & 0xf)
	x.States[59] = PortState(b[29] >> 0 & 0xf)
	x.States[60] = PortState(b[30] >> 4 & 0xf)
	x.States[61] = PortState(b[30] >> 0 & 0xf)
	x.States[62] = PortState(b[31] >> 4 & 0xf)
	x.States[63] = PortState(b[31] >> 0 & 0xf)
	x.States[64] = PortState(b[32] >> 4 & 0xf)
	x.States[65] = PortState(b[32] >> 0 & 0xf)
	x.States[66] = PortState(b[33] >> 4 & 0xf)
	x.States[67] = PortState(b[33] >> 0 & 0xf)
	x.States[68] = PortState(b[34] >> 4 & 0xf)
	x.States[69] = PortState(b[34] >> 0 & 0xf)
	x.States[70] = PortState(b[35] >> 4 & 0xf)
	x.States[71] = PortState(b[35] >> 0 & 0xf)
	x.States[72] = PortState(b[36] >> 4 & 0xf)
	x.States[73] = PortState(b[36] >> 0 & 0xf)
	x.States[74] = PortState(b[37] >> 4 & 0xf)
	x.States[75] = PortState(b[37] >> 0 & 0xf)
	x.States[76] = PortState(b[38] >> 4 & 0xf)
	x.States[77] = PortState(b[38] >> 0 & 0xf)
	x.States[78] = PortState(b[39] >> 4 & 0xf)
	x.States[79] = PortState(b[39] >> 0 & 0xf)
	x.States[80] = PortState(b[40] >> 4 & 0xf)
	x.States[81] = PortState(b[40] >> 0 & 0xf)
	x.States[82] = PortState(b[41] >> 4 & 0xf)
	x.States[83] = PortState(b[41] >> 0 & 0xf)
	x.States[84] = PortState(b[42] >> 4 & 0xf)
	x.States[85] = PortState(b[42] >> 0 & 0xf)
	x.States[86] = PortState(b[43] >> 4 & 0xf)
	x.States[87] = PortState(b[43] >> 0 & 0xf)
	x.States[88] = PortState(b[44] >> 4 & 0xf)
	x.States[89] = PortState(b[44] >> 0 & 0xf)
	x.States[90] = PortState(b[45] >> 4 & 0xf)
	x.States[91] = PortState(b[45] >> 0 & 0xf)
	x.States[92] = PortState(b[46] >> 4 & 0xf)
	x.States[93] = PortState(b[46] >> 0 & 0xf)
	x.States[94] = PortState(b[47] >> 4 & 0xf)
	x.States[95] = PortState(b[47] >> 0 & 0xf)
	x.States[96] = PortState(b[48] >> 4 & 0xf)
	x.States[97] = PortState(b[48] >> 0 & 0xf)
	x.States[98] = PortState(b[49] >> 4 & 0xf)
	x.States[99] = PortState(b[49] >> 0 & 0xf)
	x.States[100] = PortState(b[50] >> 4 & 0xf)
	x.States[101] = PortState(b[50] >> 0 & 0xf)
	x.States[102] = PortState(b[51] >> 4 & 0xf)
	x.States[103] = PortState(b[51] >> 0 & 0xf)
	x.States[104] = PortState(b[52] >> 4 & 0xf)
	x.States[105] = PortState(b[52] >> 0 & 0xf)
	x.States[106] = PortState(b[53] >> 4 & 0xf)
	x.States[107] = PortState(b[53] >> 0 & 0xf)
	x.States[108] = PortState(b[54] >> 4 & 0xf)
	x.States[109] = PortState(b[54] >> 0 & 0xf)
	x.States[110] = PortState(b[55] >> 4 & 0xf)
	x.States[111] = PortState(b[55] >> 0 & 0xf)
	x.States[112] = PortState(b[56] >> 4 & 0xf)
	x.States[113] = PortState(b[56] >> 0 & 0xf)
	x.States[114] = PortState(b[57] >> 4 & 0xf)
	x.States[115] = PortState(b[57] >> 0 & 0xf)
	x.States[116] = PortState(b[58] >> 4 & 0xf)
	x.States[117] = PortState(b[58] >> 0 & 0xf)
	x.States[118] = PortState(b[59] >> 4 & 0xf)
	x.States[119] = PortState(b[59] >> 0 & 0xf)
	x.States[120] = PortState(b[60] >> 4 & 0xf)
	x.States[121] = PortState(b[60] >> 0 & 0xf)
	x.States[122] = PortState(b[61] >> 4 & 0xf)
	x.States[123] = PortState(b[61] >> 0 & 0xf)
	x.States[124] = PortState(b[62] >> 4 & 0xf)
	x.States[125] = PortState(b[62] >> 0 & 0xf)
	x.States[126] = PortState(b[63] >> 4 & 0xf)
	x.States[127] = PortState(b[63] >> 0 & 0xf)
}

func (x *VPortState) store(b *[VPortStateSize]byte) {
	b[0] = b[0] | uint8(x.States[0])&0xf<<4
	b[0] = b[0] | uint8(x.States[1])&0xf<<0
	b[1] = b[1] | uint8(x.States[2])&0xf<<4
	b[1] = b[1] | uint8(x.States[3])&0xf<<0
	b[2] = b[2] | uint8(x.States[4])&0xf<<4
	b[2] = b[2] | uint8(x.States[5])&0xf<<0
	b[3] = b[3] | uint8(x.States[6])&0xf<<4
	b[3] = b[3] | uint8(x.States[7])&0xf<<0
	b[4] = b[4] | uint8(x.States[8])&0xf<<4
	b[4] = b[4] | uint8(x.States[9])&0xf<<0
	b[5] = b[5] | uint8(x.States[10])&0xf<<4
	b[5] = b[5] | uint8(x.States[11])&0xf<<0
	b[6] = b[6] | uint8(x.States[12])&0xf<<4
	b[6] = b[6] | uint8(x.States[13])&0xf<<0
	b[7] = b[7] | uint8(x.States[14])&0xf<<4
	b[7] = b[7] | uint8(x.States[15])&0xf<<0
	b[8] = b[8] | uint8(x.States[16])&0xf<<4
	b[8] = b[8] | uint8(x.States[17])&0xf<<0
	b[9] = b[9] | uint8(x.States[18])&0xf<<4
	b[9] = b[9] | uint8(x.States[19])&0xf<<0
	b[10] = b[10] | uint8(x.States[20])&0xf<<4
	b[10] = b[10] | uint8(x.States[21])&0xf<<0
	b[11] = b[11] | uint8(x.States[22])&0xf<<4
	b[11] = b[11] | uint8(x.States[23])&0xf<<0
	b[12] = b[12] | uint8(x.States[24])&0xf<<4
	b[12] = b[12] | uint8(x.States[25])&0xf<<0
	b[13] = b[13] | uint8(x.States[26])&0xf<<4
	b[13] = b[13] | uint8(x.States[27])&0xf<<0
	b[14] = b[14] | uint8(x.States[28])&0xf<<4
	b[14] = b[14] | uint8(x.States[29])&0xf<<0
	b[15] = b[15] | uint8(x.States[30])&0xf<<4
	b[15] = b[15] | uint8(x.States[31])&0xf<<0
	b[16] = b[16] | uint8(x.States[32])&0xf<<4
	b[16] = b[16] | uint8(x.States[33])&0xf<<0
	b[17] = b[17] | uint8(x.States[34])&0xf<<4
	b[17] = b[17] | uint8(x.States[35])&0xf<<0
	b[18] = b[18] | uint8(x.States[36])&0xf<<4
	b[18] = b[18] | uint8(x.States[37])&0xf<<0
	b[19] = b[19] | uint8(x.States[38])&0xf<<4
	b[19] = b[19] | uint8(x.States[39])&0xf<<0
	b[20] = b[20] | uint8(x.States[40])&0xf<<4
	b[20] = b[20] | uint8(x.States[41])&0xf<<0
	b[21] = b[21] | uint8(x.States[42])&0xf<<4
	b[21] = b[21] | uint8(x.States[43])&0xf<<0
	b[22] = b[22] | uint8(x.States[44])&0xf<<4
	b[22] = b[22] | uint8(x.States[45])&0xf<<0
	b[23] = b[23] | uint8(x.States[46])&0xf<<4
	b[23] = b[23] | uint8(x.States[47])&0xf<<0
	b[24] = b[24] | uint8(x.States[48])&0xf<<4
	b[24] = b[24] | uint8(x.States[49])&0xf<<0
	b[25] = b[25] | uint8(x.States[50])&0xf<<4
	b[25] = b[25] | uint8(x.States[51])&0xf<<0
	b[26] = b[26] | uint8(x.States[52])&0xf<<4
	b[26] = b[26] | uint8(x.States[53])&0xf<<0
	b[27] = b[27] | uint8(x.States[54])&0xf<<4
	b[27] = b[27] | uint8(x.States[55])&0xf<<0
	b[28] = b[28] | uint8(x.States[56])&0xf<<4
	b[28] = b[28] | uint8(x.States[57])&0xf<<0
	b[29] = b[29] | uint8(x.States[58])&0xf<<4
	b[29] = b[29] | uint8(x.States[59])&0xf<<0
	b[30] = b[30] | uint8(x.States[60])&0xf<<4
	b[30] = b[30] | uint8(x.States[61])&0xf<<0
	b[31] = b[31] | uint8(x.States[62])&0xf<<4
	b[31] = b[31] | uint8(x.States[63])&0xf<<0
	b[32] = b[32] | uint8(x.States[64])&0xf<<4
	b[32] = b[32] | uint8(x.States[65])&0xf<<0
	b[33] = b[33] | uint8(x.States[66])&0xf<<4
	b[33] = b[33] | uint8(x.States[67])&0xf<<0
	b[34] = b[34] | uint8(x.States[68])&0xf<<4
	b[34] = b[34] | uint8(x.States[69])&0xf<<0
	b[35] = b[35] | uint8(x.States[70])&0xf<<4
	b[35] = b[35] | uint8(x.States[71])&0xf<<0
	b[36] = b[36] | uint8(x.States[72])&0xf<<4
	b[36] = b[36] | uint8(x.States[73])&0xf<<0
	b[37] = b[37] | uint8(x.States[74])&0xf<<4
	b[37] = b[37] | uint8(x.States[75])&0xf<<0
	b[38] = b[38] | uint8(x.States[76])&0xf<<4
	b[38] = b[38] | uint8(x.States[77])&0xf<<0
	b[39] = b[39] | uint8(x.States[78])&0xf<<4
	b[39] = b[39] | uint8(x.States[79])&0xf<<0
	b[40] = b[40] | uint8(x.States[80])&0xf<<4
	b[40] = b[40] | uint8(x.States[81])&0xf<<0
	b[41] = b[41] | uint8(x.States[82])&0xf<<4
	b[41] = b[41] | uint8(x.States[83])&0xf<<0
	b[42] = b[42] | uint8(x.States[84])&0xf<<4
	b[42] = b[42] | uint8(x.States[85])&0xf<<0
	b[43] = b[43] | uint8(x.States[86])&0xf<<4
	b[43] = b[43] | uint8(x.States[87])&0xf<<0
	b[44] = b[44] | uint8(x.States[88])&0xf<<4
	b[44] = b[44] | uint8(x.States[89])&0xf<<0
	b[45] = b[45] | uint8(x.States[90])&0xf<<4
	b[45] = b[45] | uint8(x.States[91])&0xf<<0
	b[46] = b[46] | uint8(x.States[92])&0xf<<4
	b[46] = b[46] | uint8(x.States[93])&0xf<<0
	b[47] = b[47] | uint8(x.States[94])&0xf<<4
	b[47] = b[47] | uint8(x.States[95])&0xf<<0
	b[48] = b[48] | uint8(x.States[96])&0xf<<4
	b[48] = b[48] | uint8(x.States[97])&0xf<<0
	b[49] = b[49] | uint8(x.States[98])&0xf<<4
	b[49] = b[49] | uint8(x.States[99])&0xf<<0
	b[50] = b[50] | uint8(x.States[100])&0xf<<4
	b[50] = b[50] | uint8(x.States[101])&0xf<<0
	b[51] = b[51] | uint8(x.States[102])&0xf<<4
	b[51] = b[51] | uint8(x.States[103])&0xf<<0
	b[52] = b[52] | uint8(x.States[104])&0xf<<4
	b[52] = b[52] | uint8(x.States[105])&0xf<<0
	b[53] = b[53] | uint8(x.States[106])&0xf<<4
	b[53] = b[53] | uint8(x.States[107])&0xf<<0
	b[54] = b[54] | uint8(x.States[108])&0xf<<4
	b[54] = b[54] | uint8(x.States[109])&0xf<<0
	b[55] = b[55] | uint8(x.States[110])&0xf<<4
	b[55] = b[55] | uint8(x.States[111])&0xf<<0
	b[56] = b[56] | uint8(x.States[112])&0xf<<4
	b[56] = b[56] | uint8(x.States[113])&0xf<<0
	b[57] = b[57] | uint8(x.States[114])&0xf<<4
	b[57] = b[57] | uint8(x.States[115])&0xf<<0
	b[58] = b[58] | uint8(x.States[116])&0xf<<4
	b[58] = b[58] | uint8(x.States[117])&0xf<<0
	b[59] = b[59] | uint8(x.States[118])&0xf<<4
	b[59] = b[59] | uint8(x.States[119])&0xf<<0
	b[60] = b[60] | uint8(x.States[120])&0xf<<4
	b[60] = b[60] | uint8(x.States[121])&0xf<<0
	b[61] = b[61] | uint8(x.States[122])&0xf<<4
	b[61] = b[61] | uint8(x.States[123])&0xf<<0
	b[62] = b[62] | uint8(x.States[124])&0xf<<4
	b[62] = b[62] | uint8(x.States[125])&0xf<<0
	b[63] = b[63] | uint8(x.States[126])&0xf<<4
	b[63] = b[63] | uint8(x.States[127])&0xf<<0
}

// VPortInfoSize is the length of VPortInfo on the wire.
const VPortInfoSize = 28

// Decode fills x from the start of b.
func (x *VPortInfo) Decode(b []byte) error {
	if len(b) < VPortInfoSize {
		return ErrShort
	}
	x.load((*[VPortInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *VPortInfo) Append(b []byte) []byte {
	b, tail := extend(b, VPortInfoSize)
	x.store((*[VPortInfoSize]byte)(tail))
	return b
}

func (x VPortInfo) String() string {
	return fmt.Sprintf("{State:%v ClientReregister:%v NeedsLID:%v GUIDCap:%v Capabilities:%v PKeyViolations:%v QKeyViolations:%v LID:%v LIDIndex:%v PortGUID:%v Profile:%v}", x.State, x.ClientReregister, x.NeedsLID, x.GUIDCap, x.Capabilities, x.PKeyViolations, x.QKeyViolations, x.LID, x.LIDIndex, x.PortGUID, x.Profile)
}

func (x *VPortInfo) load(b *[VPortInfoSize]byte) {
	x.State = PortState(b[0] >> 4 & 0xf)
	x.ClientReregister = b[0]>>3&0x1 != 0
	x.NeedsLID = b[0]>>2&0x1 != 0
	x.GUIDCap = uint8(b[1])
	x.Capabilities = uint16(be.Uint16(b[2:]))
	x.PKeyViolations = uint16(be.Uint16(b[4:]))
	x.QKeyViolations = uint16(be.Uint16(b[6:]))
	x.LID = LID(be.Uint16(b[8:]))
	x.LIDIndex = uint16(be.Uint16(b[10:]))
	x.PortGUID = GUID(be.Uint64(b[12:]))
	x.Profile = uint64(be.Uint64(b[20:]))
}

func (x *VPortInfo) store(b *[VPortInfoSize]byte) {
	b[0] = b[0] | uint8(x.State)&0xf<<4
	b[0] = b[0] | bit(x.ClientReregister)&0x1<<3
	b[0] = b[0] | bit(x.NeedsLID)&0x1<<2
	b[1] = uint8(x.GUIDCap)
	be.PutUint16(b[2:], uint16(x.Capabilities))
	be.PutUint16(b[4:], uint16(x.PKeyViolations))
	be.PutUint16(b[6:], uint16(x.QKeyViolations))
	be.PutUint16(b[8:], uint16(x.LID))
	be.PutUint16(b[10:], uint16(x.LIDIndex))
	be.PutUint64(b[12:], uint64(x.PortGUID))
	be.PutUint64(b[20:], uint64(x.Profile))
}

// VNodeInfoSize is the length of VNodeInfo on the wire.
const VNodeInfoSize = 12

// Decode fills x from the start of b.
func (x *VNodeInfo) Decode(b []byte) error {
	if len(b) < VNodeInfoSize {
		return ErrShort
	}
	x.load((*[VNodeInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *VNodeInfo) Append(b []byte) []byte {
	b, tail := extend(b, VNodeInfoSize)
	x.store((*[VNodeInfoSize]byte)(tail))
	return b
}

func (x VNodeInfo) String() string {
	return fmt.Sprintf("{PartitionCap:%v LocalPortNum:%v NumPorts:%v NodeGUID:%v}", x.PartitionCap, x.LocalPortNum, x.NumPorts, x.NodeGUID)
}

func (x *VNodeInfo) load(b *[VNodeInfoSize]byte) {
	x.PartitionCap = uint16(be.Uint16(b[0:]))
	x.LocalPortNum = uint8(b[2])
	x.NumPorts = uint8(b[3])
	x.NodeGUID = GUID(be.Uint64(b[4:]))
}

func (x *VNodeInfo) store(b *[VNodeInfoSize]byte) {
	be.PutUint16(b[0:], uint16(x.PartitionCap))
	b[2] = uint8(x.LocalPortNum)
	b[3] = uint8(x.NumPorts)
	be.PutUint64(b[4:], uint64(x.NodeGUID))
}
