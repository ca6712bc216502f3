// Code generated from port.go by go generate. DO NOT EDIT.

package iba

import "fmt"

// PortInfoSize is the length of PortInfo on the wire.
const PortInfoSize = 64

// Decode fills x from the start of b.
func (x *PortInfo) Decode(b []byte) error {
	if len(b) < PortInfoSize {
		return ErrShort
	}
	x.load((*[PortInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PortInfo) Append(b []byte) []byte {
	b, tail := extend(b, PortInfoSize)
	x.store((*[PortInfoSize]byte)(tail))
	return b
}

func (x PortInfo) String() string {
	return fmt.Sprintf("{MKey:%v GIDPrefix:%v LID:%v MasterSMLID:%v CapabilityMask:%v DiagCode:%v MKeyLeasePeriod:%v LocalPortNum:%v LinkWidthEnabled:%v LinkWidthSupported:%v LinkWidthActive:%v LinkSpeedSupported:%v PortState:%v PhysicalState:%v LinkDownDefaultState:%v MKeyProtectBits:%v LMC:%v LinkSpeedActive:%v LinkSpeedEnabled:%v NeighborMTU:%v MasterSMSL:%v VLCap:%v InitType:%v VLHighLimit:%v VLArbitrationHighCap:%v VLArbitrationLowCap:%v InitTypeReply:%v MTUCap:%v VLStallCount:%v HOQLife:%v OperationalVLs:%v PartitionEnforcementInbound:%v PartitionEnforcementOutbound:%v FilterRawInbound:%v FilterRawOutbound:%v MKeyViolations:%v PKeyViolations:%v QKeyViolations:%v GUIDCap:%v ClientReregister:%v MulticastPKeyTrapSuppression:%v SubnetTimeout:%v RespTimeValue:%v LocalPhyErrors:%v OverrunErrors:%v MaxCreditHint:%v LinkSpeedExtActive2:%v LinkSpeedExtSupported2:%v LinkSpeedExtEnabled2:%v LinkRoundTripLatency:%v CapabilityMask2:%v LinkSpeedExtActive:%v LinkSpeedExtSupported:%v LinkSpeedExtEnabled:%v}", x.MKey, x.GIDPrefix, x.LID, x.MasterSMLID, x.CapabilityMask, x.DiagCode, x.MKeyLeasePeriod, x.LocalPortNum, x.LinkWidthEnabled, x.LinkWidthSupported, x.LinkWidthActive, x.LinkSpeedSupported, x.PortState, x.PhysicalState, x.LinkDownDefaultState, x.MKeyProtectBits, x.LMC, x.LinkSpeedActive, x.LinkSpeedEnabled, x.NeighborMTU, x.MasterSMSL, x.VLCap, x.InitType, x.VLHighLimit, x.VLArbitrationHighCap, x.VLArbitrationLowCap, x.InitTypeReply, x.MTUCap, x.VLStallCount, x.HOQLife, x.OperationalVLs, x.PartitionEnforcementInbound, x.PartitionEnforcementOutbound, x.FilterRawInbound, x.FilterRawOutbound, x.MKeyViolations, x.PKeyViolations, x.QKeyViolations, x.GUIDCap, x.ClientReregister, x.MulticastPKeyTrapSuppression, x.SubnetTimeout, x.RespTimeValue, x.LocalPhyErrors, x.OverrunErrors, x.MaxCreditHint, x.LinkSpeedExtActive2, x.LinkSpeedExtSupported2, x.LinkSpeedExtEnabled2, x.LinkRoundTripLatency, x.CapabilityMask2, x.LinkSpeedExtActive, x.LinkSpeedExtSupported, x.LinkSpeedExtEnabled)
}

func (x *PortInfo) load(b *[PortInfoSize]byte) {
	x.MKey = Key(be.Uint64(b[0:]))
	x.GIDPrefix = uint64(be.Uint64(b[8:]))
	x.LID = LID(be.Uint16(b[16:]))
	x.MasterSMLID = LID(be.Uint16(b[18:]))
	x.CapabilityMask = Capabilities(be.Uint32(b[20:]))
	x.DiagCode = uint16(be.Uint16(b[24:]))
	x.MKeyLeasePeriod = uint16(be.Uint16(b[26:]))
	x.LocalPortNum = uint8(b[28])
	x.LinkWidthEnabled = Width(b[29])
	x.LinkWidthSupported = Width(b[30])
	x.LinkWidthActive = Width(b[31])
	x.LinkSpeedSupported = uint8(b[32] >> 4 & 0xf)
	x.PortState = PortState(b[32] >> 0 & 0xf)
	x.PhysicalState = PhysicalState(b[33] >> 4 & 0xf)
	x.LinkDownDefaultState = PhysicalState(b[33] >> 0 & 0xf)
	x.MKeyProtectBits = uint8(b[34] >> 6 & 0x3)
	x.kept1 = uint8(b[34] >> 3 & 0x7)
	x.LMC = uint8(b[34] >> 0 & 0x7)
	x.LinkSpeedActive = uint8(b[35] >> 4 & 0xf)
	x.LinkSpeedEnabled = uint8(b[35] >> 0 & 0xf)
	x.NeighborMTU = MTU(b[36] >> 4 & 0xf)
	x.MasterSMSL = SL(b[36] >> 0 & 0xf)
	x.VLCap = VLs(b[37] >> 4 & 0xf)
	x.InitType = uint8(b[37] >> 0 & 0xf)
	x.VLHighLimit = uint8(b[38])
	x.VLArbitrationHighCap = uint8(b[39])
	x.VLArbitrationLowCap = uint8(b[40])
	x.InitTypeReply = uint8(b[41] >> 4 & 0xf)
	x.MTUCap = MTU(b[41] >> 0 & 0xf)
	x.VLStallCount = uint8(b[42] >> 5 & 0x7)
	x.HOQLife = uint8(b[42] >> 0 & 0x1f)
	x.OperationalVLs = VLs(b[43] >> 4 & 0xf)
	x.PartitionEnforcementInbound = b[43]>>3&0x1 != 0
	x.PartitionEnforcementOutbound = b[43]>>2&0x1 != 0
	x.FilterRawInbound = b[43]>>1&0x1 != 0
	x.FilterRawOutbound = b[43]>>0&0x1 != 0
	x.MKeyViolations = uint16(be.Uint16(b[44:]))
	x.PKeyViolations = uint16(be.Uint16(b[46:]))
	x.QKeyViolations = uint16(be.Uint16(b[48:]))
	x.GUIDCap = uint8(b[50])
	x.ClientReregister = b[51]>>7&0x1 != 0
	x.MulticastPKeyTrapSuppression = uint8(b[51] >> 5 & 0x3)
	x.SubnetTimeout = uint8(b[51] >> 0 & 0x1f)
	x.kept2 = uint8(b[52] >> 5 & 0x7)
	x.RespTimeValue = uint8(b[52] >> 0 & 0x1f)
	x.LocalPhyErrors = uint8(b[53] >> 4 & 0xf)
	x.OverrunErrors = uint8(b[53] >> 0 & 0xf)
	x.MaxCreditHint = uint16(be.Uint16(b[54:]))
	x.kept3 = uint8(b[56] >> 7 & 0x1)
	x.LinkSpeedExtActive2 = uint8(b[56] >> 5 & 0x3)
	x.LinkSpeedExtSupported2 = uint8(b[56] >> 3 & 0x3)
	x.LinkSpeedExtEnabled2 = uint8(b[56] >> 0 & 0x7)
	x.LinkRoundTripLatency = uint32(be.Uint32(b[56:]) >> 0 & 0xffffff)
	x.CapabilityMask2 = uint16(be.Uint16(b[60:]))
	x.LinkSpeedExtActive = uint8(b[62] >> 4 & 0xf)
	x.LinkSpeedExtSupported = uint8(b[62] >> 0 & 0xf)
	x.kept4 = uint8(b[63] >> 5 & 0x7)
	x.LinkSpeedExtEnabled = uint8(b[63] >> 0 & 0x1f)
}

func (x *PortInfo) store(b *[PortInfoSize]byte) {
	be.PutUint64(b[0:], uint64(x.MKey))
	be.PutUint64(b[8:], uint64(x.GIDPrefix))
	be.PutUint16(b[16:], uint16(x.LID))
	be.PutUint16(b[18:], uint16(x.MasterSMLID))
	be.PutUint32(b[20:], uint32(x.CapabilityMask))
	be.PutUint16(b[24:], uint16(x.DiagCode))
	be.PutUint16(b[26:], uint16(x.MKeyLeasePeriod))
	b[28] = uint8(x.LocalPortNum)
	b[29] = uint8(x.LinkWidthEnabled)
	b[30] = uint8(x.LinkWidthSupported)
	b[31] = uint8(x.LinkWidthActive)
	b[32] = b[32] | uint8(x.LinkSpeedSupported)&0xf<<4
	b[32] = b[32] | uint8(x.PortState)&0xf<<0
	b[33] = b[33] | uint8(x.PhysicalState)&0xf<<4
	b[33] = b[33] | uint8(x.LinkDownDefaultState)&0xf<<0
	b[34] = b[34] | uint8(x.MKeyProtectBits)&0x3<<6
	b[34] = b[34] | uint8(x.kept1)&0x7<<3
	b[34] = b[34] | uint8(x.LMC)&0x7<<0
	b[35] = b[35] | uint8(x.LinkSpeedActive)&0xf<<4
	b[35] = b[35] | uint8(x.LinkSpeedEnabled)&0xf<<0
	b[36] = b[36] | uint8(x.NeighborMTU)&0xf<<4
	b[36] = b[36] | uint8(x.MasterSMSL)&0xf<<0
	b[37] = b[37] | uint8(x.VLCap)&0xf<<4
	b[37] = b[37] | uint8(x.InitType)&0xf<<0
	b[38] = uint8(x.VLHighLimit)
	b[39] = uint8(x.VLArbitrationHighCap)
	b[40] = uint8(x.VLArbitrationLowCap)
	b[41] = b[41] | uint8(x.InitTypeReply)&0xf<<4
	b[41] = b[41] | uint8(x.MTUCap)&0xf<<0
	b[42] = b[42] | uint8(x.VLStallCount)&0x7<<5
	b[42] = b[42] | uint8(x.HOQLife)&0x1f<<0
	b[43] = b[43] | uint8(x.OperationalVLs)&0xf<<4
	b[43] = b[43] | bit(x.PartitionEnforcementInbound)&0x1<<3
	b[43] = b[43] | bit(x.PartitionEnforcementOutbound)&0x1<<2
	b[43] = b[43] | bit(x.FilterRawInbound)&0x1<<1
	b[43] = b[43] | bit(x.FilterRawOutbound)&0x1<<0
	be.PutUint16(b[44:], uint16(x.MKeyViolations))
	be.PutUint16(b[46:], uint16(x.PKeyViolations))
	be.PutUint16(b[48:], uint16(x.QKeyViolations))
	b[50] = uint8(x.GUIDCap)
	b[51] = b[51] | bit(x.ClientReregister)&0x1<<7
	b[51] = b[51] | uint8(x.MulticastPKeyTrapSuppression)&0x3<<5
	b[51] = b[51] | uint8(x.SubnetTimeout)&0x1f<<0
	b[52] = b[52] | uint8(x.kept2)&0x7<<5
	b[52] = b[52] | uint8(x.RespTimeValue)&0x1f<<0
	b[53] = b[53] | uint8(x.LocalPhyErrors)&0xf<<4
	b[53] = b[53] | uint8(x.OverrunErrors)&0xf<<0
	be.PutUint16(b[54:], uint16(x.MaxCreditHint))
	b[56] = b[56] | uint8(x.kept3)&0x1<<7
	b[56] = b[56] | uint8(x.LinkSpeedExtActive2)&0x3<<5
	b[56] = b[56] | uint8(x.LinkSpeedExtSupported2)&0x3<<3
	b[56] = b[56] | uint8(x.LinkSpeedExtEnabled2)&0x7<<0
	be.PutUint32(b[56:], be.Uint32(b[56:])|uint32(x.LinkRoundTripLatency)&0xffffff<<0)
	be.PutUint16(b[60:], uint16(x.CapabilityMask2))
	b[62] = b[62] | uint8(x.LinkSpeedExtActive)&0xf<<4
	b[62] = b[62] | uint8(x.LinkSpeedExtSupported)&0xf<<0
	b[63] = b[63] | uint8(x.kept4)&0x7<<5
	b[63] = b[63] | uint8(x.LinkSpeedExtEnabled)&0x1f<<0
}

// MellanoxPortInfoSize is the length of MellanoxPortInfo on the wire.
const MellanoxPortInfoSize = 16

// Decode fills x from the start of b.
func (x *MellanoxPortInfo) Decode(b []byte) error {
	if len(b) < MellanoxPortInfoSize {
		return ErrShort
	}
	x.load((*[MellanoxPortInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *MellanoxPortInfo) Append(b []byte) []byte {
	b, tail := extend(b, MellanoxPortInfoSize)
	x.store((*[MellanoxPortInfoSize]byte)(tail))
	return b
}

func (x MellanoxPortInfo) String() string {
	return fmt.Sprintf("{StateChangeEnable:%v LinkSpeedSupported:%v LinkSpeedEnabled:%v LinkSpeedActive:%v}", x.StateChangeEnable, x.LinkSpeedSupported, x.LinkSpeedEnabled, x.LinkSpeedActive)
}

func (x *MellanoxPortInfo) load(b *[MellanoxPortInfoSize]byte) {
	x.StateChangeEnable = uint8(b[3])
	x.LinkSpeedSupported = uint8(b[7])
	x.LinkSpeedEnabled = uint8(b[11])
	x.LinkSpeedActive = uint8(b[15])
}

func (x *MellanoxPortInfo) store(b *[MellanoxPortInfoSize]byte) {
	b[3] = uint8(x.StateChangeEnable)
	b[7] = uint8(x.LinkSpeedSupported)
	b[11] = uint8(x.LinkSpeedEnabled)
	b[15] = uint8(x.LinkSpeedActive)
}
