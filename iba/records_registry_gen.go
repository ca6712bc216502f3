// Code generated from records_registry.go by go generate. DO NOT EDIT.

package iba

import "fmt"

// MCMemberRecordSize is the length of MCMemberRecord on the wire.
const MCMemberRecordSize = 52

// Decode fills x from the start of b.
func (x *MCMemberRecord) Decode(b []byte) error {
	if len(b) < MCMemberRecordSize {
		return ErrShort
	}
	x.load((*[MCMemberRecordSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *MCMemberRecord) Append(b []byte) []byte {
	b, tail := extend(b, MCMemberRecordSize)
	x.store((*[MCMemberRecordSize]byte)(tail))
	return b
}

func (x MCMemberRecord) String() string {
	return fmt.Sprintf("{MGID:%v PortGID:%v QKey:%v MLID:%v MTUSelector:%v MTU:%v TClass:%v PKey:%v RateSelector:%v Rate:%v PacketLifeTimeSelector:%v PacketLifeTime:%v SL:%v FlowLabel:%v HopLimit:%v Scope:%v JoinState:%v ProxyJoin:%v}", x.MGID, x.PortGID, x.QKey, x.MLID, x.MTUSelector, x.MTU, x.TClass, x.PKey, x.RateSelector, x.Rate, x.PacketLifeTimeSelector, x.PacketLifeTime, x.SL, x.FlowLabel, x.HopLimit, x.Scope, x.JoinState, x.ProxyJoin)
}

func (x *MCMemberRecord) load(b *[MCMemberRecordSize]byte) {
	x.MGID = [16]byte(b[0:16])
	x.PortGID = [16]byte(b[16:32])
	x.QKey = uint32(be.Uint32(b[32:]))
	x.MLID = LID(be.Uint16(b[36:]))
	x.MTUSelector = Selector(b[38] >> 6 & 0x3)
	x.MTU = MTU(b[38] >> 0 & 0x3f)
	x.TClass = uint8(b[39])
	x.PKey = PKey(be.Uint16(b[40:]))
	x.RateSelector = Selector(b[42] >> 6 & 0x3)
	x.Rate = Rate(b[42] >> 0 & 0x3f)
	x.PacketLifeTimeSelector = Selector(b[43] >> 6 & 0x3)
	x.PacketLifeTime = uint8(b[43] >> 0 & 0x3f)
	x.SL = SL(b[44] >> 4 & 0xf)
	x.FlowLabel = uint32(be.Uint32(b[44:]) >> 8 & 0xfffff)
	x.HopLimit = uint8(b[47])
	x.Scope = uint8(b[48] >> 4 & 0xf)
	x.JoinState = JoinState(b[48] >> 0 & 0xf)
	x.ProxyJoin = b[49]>>7&0x1 != 0
}

func (x *MCMemberRecord) store(b *[MCMemberRecordSize]byte) {
	copy(b[0:16], x.MGID[:])
	copy(b[16:32], x.PortGID[:])
	be.PutUint32(b[32:], uint32(x.QKey))
	be.PutUint16(b[36:], uint16(x.MLID))
	b[38] = b[38] | uint8(x.MTUSelector)&0x3<<6
	b[38] = b[38] | uint8(x.MTU)&0x3f<<0
	b[39] = uint8(x.TClass)
	be.PutUint16(b[40:], uint16(x.PKey))
	b[42] = b[42] | uint8(x.RateSelector)&0x3<<6
	b[42] = b[42] | uint8(x.Rate)&0x3f<<0
	b[43] = b[43] | uint8(x.PacketLifeTimeSelector)&0x3<<6
	b[43] = b[43] | uint8(x.PacketLifeTime)&0x3f<<0
	b[44] = b[44] | uint8(x.SL)&0xf<<4
	be.PutUint32(b[44:], be.Uint32(b[44:])|uint32(x.FlowLabel)&0xfffff<<8)
	b[47] = uint8(x.HopLimit)
	b[48] = b[48] | uint8(x.Scope)&0xf<<4
	b[48] = b[48] | uint8(x.JoinState)&0xf<<0
	b[49] = b[49] | bit(x.ProxyJoin)&0x1<<7
}

// The components of MCMemberRecord.
const (
	MCMemberRecordMGID                   ComponentMask = 0x1
	MCMemberRecordPortGID                ComponentMask = 0x2
	MCMemberRecordQKey                   ComponentMask = 0x4
	MCMemberRecordMLID                   ComponentMask = 0x8
	MCMemberRecordMTUSelector            ComponentMask = 0x10
	MCMemberRecordMTU                    ComponentMask = 0x20
	MCMemberRecordTClass                 ComponentMask = 0x40
	MCMemberRecordPKey                   ComponentMask = 0x80
	MCMemberRecordRateSelector           ComponentMask = 0x100
	MCMemberRecordRate                   ComponentMask = 0x200
	MCMemberRecordPacketLifeTimeSelector ComponentMask = 0x400
	MCMemberRecordPacketLifeTime         ComponentMask = 0x800
	MCMemberRecordSL                     ComponentMask = 0x1000
	MCMemberRecordFlowLabel              ComponentMask = 0x2000
	MCMemberRecordHopLimit               ComponentMask = 0x4000
	MCMemberRecordScope                  ComponentMask = 0x8000
	MCMemberRecordJoinState              ComponentMask = 0x10000
	MCMemberRecordProxyJoin              ComponentMask = 0x20000
)

// Matches reports whether x equals query in every component that mask names.
func (x *MCMemberRecord) Matches(query *MCMemberRecord, mask ComponentMask) bool {
	return (mask&MCMemberRecordMGID == 0 || x.MGID == query.MGID) &&
		(mask&MCMemberRecordPortGID == 0 || x.PortGID == query.PortGID) &&
		(mask&MCMemberRecordQKey == 0 || x.QKey == query.QKey) &&
		(mask&MCMemberRecordMLID == 0 || x.MLID == query.MLID) &&
		(mask&MCMemberRecordMTUSelector == 0 || x.MTUSelector == query.MTUSelector) &&
		(mask&MCMemberRecordMTU == 0 || x.MTU == query.MTU) &&
		(mask&MCMemberRecordTClass == 0 || x.TClass == query.TClass) &&
		(mask&MCMemberRecordPKey == 0 || x.PKey == query.PKey) &&
		(mask&MCMemberRecordRateSelector == 0 || x.RateSelector == query.RateSelector) &&
		(mask&MCMemberRecordRate == 0 || x.Rate == query.Rate) &&
		(mask&MCMemberRecordPacketLifeTimeSelector == 0 || x.PacketLifeTimeSelector == query.PacketLifeTimeSelector) &&
		(mask&MCMemberRecordPacketLifeTime == 0 || x.PacketLifeTime == query.PacketLifeTime) &&
		(mask&MCMemberRecordSL == 0 || x.SL == query.SL) &&
		(mask&MCMemberRecordFlowLabel == 0 || x.FlowLabel == query.FlowLabel) &&
		(mask&MCMemberRecordHopLimit == 0 || x.HopLimit == query.HopLimit) &&
		(mask&MCMemberRecordScope == 0 || x.Scope == query.Scope) &&
		(mask&MCMemberRecordJoinState == 0 || x.JoinState == query.JoinState) &&
		(mask&MCMemberRecordProxyJoin == 0 || x.ProxyJoin == query.ProxyJoin)
}

// ServiceRecordSize is the length of ServiceRecord on the wire.
const ServiceRecordSize = 176

// Decode fills x from the start of b.
func (x *ServiceRecord) Decode(b []byte) error {
	if len(b) < ServiceRecordSize {
		return ErrShort
	}
	x.load((*[ServiceRecordSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *ServiceRecord) Append(b []byte) []byte {
	b, tail := extend(b, ServiceRecordSize)
	x.store((*[ServiceRecordSize]byte)(tail))
	return b
}

func (x ServiceRecord) String() string {
	return fmt.Sprintf("{ID:%v GID:%v PKey:%v Lease:%v Key:%v Name:%x Octets:%x Shorts:%v Words:%v Longs:%v}", x.ID, x.GID, x.PKey, x.Lease, x.Key, x.Name, x.Octets, x.Shorts, x.Words, x.Longs)
}

func (x *ServiceRecord) load(b *[ServiceRecordSize]byte) {
	x.ID = uint64(be.Uint64(b[0:]))
	x.GID = [16]byte(b[8:24])
	x.PKey = PKey(be.Uint16(b[24:]))
	x.Lease = uint32(be.Uint32(b[28:]))
	x.Key[0] = Key(be.Uint64(b[32:]))
	x.Key[1] = Key(be.Uint64(b[40:]))
	x.Name = [64]byte(b[48:112])
	x.Octets = [16]byte(b[112:128])
	x.Shorts[0] = uint16(be.Uint16(b[128:]))
	x.Shorts[1] = uint16(be.Uint16(b[130:]))
	x.Shorts[2] = uint16(be.Uint16(b[132:]))
	x.Shorts[3] = uint16(be.Uint16(b[134:]))
	x.Shorts[4] = uint16(be.Uint16(b[136:]))
	x.Shorts[5] = uint16(be.Uint16(b[138:]))
	x.Shorts[6] = uint16(be.Uint16(b[140:]))
	x.Shorts[7] = uint16(be.Uint16(b[142:]))
	x.Words[0] = uint32(be.Uint32(b[144:]))
	x.Words[1] = uint32(be.Uint32(b[148:]))
	x.Words[2] = uint32(be.Uint32(b[152:]))
	x.Words[3] = uint32(be.Uint32(b[156:]))
	x.Longs[0] = uint64(be.Uint64(b[160:]))
	x.Longs[1] = uint64(be.Uint64(b[168:]))
}

func (x *ServiceRecord) store(b *[ServiceRecordSize]byte) {
	be.PutUint64(b[0:], uint64(x.ID))
	copy(b[8:24], x.GID[:])
	be.PutUint16(b[24:], uint16(x.PKey))
	be.PutUint32(b[28:], uint32(x.Lease))
	be.PutUint64(b[32:], uint64(x.Key[0]))
	be.PutUint64(b[40:], uint64(x.Key[1]))
	copy(b[48:112], x.Name[:])
	copy(b[112:128], x.Octets[:])
	be.PutUint16(b[128:], uint16(x.Shorts[0]))
	be.PutUint16(b[130:], uint16(x.Shorts[1]))
	be.PutUint16(b[132:], uint16(x.Shorts[2]))
	be.PutUint16(b[134:], uint16(x.Shorts[3]))
	be.PutUint16(b[136:], uint16(x.Shorts[4]))
	be.PutUint16(b[138:], uint16(x.Shorts[5]))
	be.PutUint16(b[140:], uint16(x.Shorts[6]))
	be.PutUint16(b[142:], uint16(x.Shorts[7]))
	be.PutUint32(b[144:], uint32(x.Words[0]))
	be.PutUint32(b[148:], uint32(x.Words[1]))
	be.PutUint32(b[152:], uint32(x.Words[2]))
	be.PutUint32(b[156:], uint32(x.Words[3]))
	be.PutUint64(b[160:], uint64(x.Longs[0]))
	be.PutUint64(b[168:], uint64(x.Longs[1]))
}

// The components of ServiceRecord.
const (
	ServiceRecordID       ComponentMask = 0x1
	ServiceRecordGID      ComponentMask = 0x2
	ServiceRecordPKey     ComponentMask = 0x4
	ServiceRecordLease    ComponentMask = 0x10
	ServiceRecordKey      ComponentMask = 0x20
	ServiceRecordName     ComponentMask = 0x40
	ServiceRecordOctets0  ComponentMask = 0x80
	ServiceRecordOctets1  ComponentMask = 0x100
	ServiceRecordOctets2  ComponentMask = 0x200
	ServiceRecordOctets3  ComponentMask = 0x400
	ServiceRecordOctets4  ComponentMask = 0x800
	ServiceRecordOctets5  ComponentMask = 0x1000
	ServiceRecordOctets6  ComponentMask = 0x2000
	ServiceRecordOctets7  ComponentMask = 0x4000
	ServiceRecordOctets8  ComponentMask = 0x8000
	ServiceRecordOctets9  ComponentMask = 0x10000
	ServiceRecordOctets10 ComponentMask = 0x20000
	ServiceRecordOctets11 ComponentMask = 0x40000
	ServiceRecordOctets12 ComponentMask = 0x80000
	ServiceRecordOctets13 ComponentMask = 0x100000
	ServiceRecordOctets14 ComponentMask = 0x200000
	ServiceRecordOctets15 ComponentMask = 0x400000
	ServiceRecordShorts0  ComponentMask = 0x800000
	ServiceRecordShorts1  ComponentMask = 0x1000000
	ServiceRecordShorts2  ComponentMask = 0x2000000
	ServiceRecordShorts3  ComponentMask = 0x4000000
	ServiceRecordShorts4  ComponentMask = 0x8000000
	ServiceRecordShorts5  ComponentMask = 0x10000000
	ServiceRecordShorts6  ComponentMask = 0x20000000
	ServiceRecordShorts7  ComponentMask = 0x40000000
	ServiceRecordWords0   ComponentMask = 0x80000000
	ServiceRecordWords1   ComponentMask = 0x100000000
	ServiceRecordWords2   ComponentMask = 0x200000000
	ServiceRecordWords3   ComponentMask = 0x400000000
	ServiceRecordLongs0   ComponentMask = 0x800000000
	ServiceRecordLongs1   ComponentMask = 0x1000000000
)

// Matches reports whether x equals query in every component that mask names.
func (x *ServiceRecord) Matches(query *ServiceRecord, mask ComponentMask) bool {
	return (mask&ServiceRecordID == 0 || x.ID == query.ID) &&
		(mask&ServiceRecordGID == 0 || x.GID == query.GID) &&
		(mask&ServiceRecordPKey == 0 || x.PKey == query.PKey) &&
		(mask&ServiceRecordLease == 0 || x.Lease == query.Lease) &&
		(mask&ServiceRecordKey == 0 || x.Key == query.Key) &&
		(mask&ServiceRecordName == 0 || x.Name == query.Name) &&
		(mask&ServiceRecordOctets0 == 0 || x.Octets[0] == query.Octets[0]) &&
		(mask&ServiceRecordOctets1 == 0 || x.Octets[1] == query.Octets[1]) &&
		(mask&ServiceRecordOctets2 == 0 || x.Octets[2] == query.Octets[2]) &&
		(mask&ServiceRecordOctets3 == 0 || x.Octets[3] == query.Octets[3]) &&
		(mask&ServiceRecordOctets4 == 0 || x.Octets[4] == query.Octets[4]) &&
		(mask&ServiceRecordOctets5 == 0 || x.Octets[5] == query.Octets[5]) &&
		(mask&ServiceRecordOctets6 == 0 || x.Octets[6] == query.Octets[6]) &&
		(mask&ServiceRecordOctets7 == 0 || x.Octets[7] == query.Octets[7]) &&
		(mask&ServiceRecordOctets8 == 0 || x.Octets[8] == query.Octets[8]) &&
		(mask&ServiceRecordOctets9 == 0 || x.Octets[9] == query.Octets[9]) &&
		(mask&ServiceRecordOctets10 == 0 || x.Octets[10] == query.Octets[10]) &&
		(mask&ServiceRecordOctets11 == 0 || x.Octets[11] == query.Octets[11]) &&
		(mask&ServiceRecordOctets12 == 0 || x.Octets[12] == query.Octets[12]) &&
		(mask&ServiceRecordOctets13 == 0 || x.Octets[13] == query.Octets[13]) &&
		(mask&ServiceRecordOctets14 == 0 || x.Octets[14] == query.Octets[14]) &&
		(mask&ServiceRecordOctets15 == 0 || x.Octets[15] == query.Octets[15]) &&
		(mask&ServiceRecordShorts0 == 0 || x.Shorts[0] == query.Shorts[0]) &&
		(mask&ServiceRecordShorts1 == 0 || x.Shorts[1] == query.Shorts[1]) &&
		(mask&ServiceRecordShorts2 == 0 || x.Shorts[2] == query.Shorts[2]) &&
		(mask&ServiceRecordShorts3 == 0 || x.Shorts[3] == query.Shorts[3]) &&
		(mask&ServiceRecordShorts4 == 0 || x.Shorts[4] == query.Shorts[4]) &&
		(mask&ServiceRecordShorts5 == 0 || x.Shorts[5] == query.Shorts[5]) &&
		(mask&ServiceRecordShorts6 == 0 || x.Shorts[6] == query.Shorts[6]) &&
		(mask&ServiceRecordShorts7 == 0 || x.Shorts[7] == query.Shorts[7]) &&
		(mask&ServiceRecordWords0 == 0 || x.Words[0] == query.Words[0]) &&
		(mask&ServiceRecordWords1 == 0 || x.Words[1] == query.Words[1]) &&
		(mask&ServiceRecordWords2 == 0 || x.Words[2] == query.Words[2]) &&
		(mask&ServiceRecordWords3 == 0 || x.Words[3] == query.Words[3]) &&
		(mask&ServiceRecordLongs0 == 0 || x.Longs[0] == query.Longs[0]) &&
		(mask&ServiceRecordLongs1 == 0 || x.Longs[1] == query.Longs[1])
}

// InformInfoSize is the length of InformInfo on the wire.
const InformInfoSize = 36

// Decode fills x from the start of b.
func (x *InformInfo) Decode(b []byte) error {
	if len(b) < InformInfoSize {
		return ErrShort
	}
	x.load((*[InformInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *InformInfo) Append(b []byte) []byte {
	b, tail := extend(b, InformInfoSize)
	x.store((*[InformInfoSize]byte)(tail))
	return b
}

func (x InformInfo) String() string {
	return fmt.Sprintf("{GID:%v LIDRangeBegin:%v LIDRangeEnd:%v IsGeneric:%v Subscribe:%v Type:%v TrapNumber:%v QPN:%v RespTimeValue:%v ProducerType:%v}", x.GID, x.LIDRangeBegin, x.LIDRangeEnd, x.IsGeneric, x.Subscribe, x.Type, x.TrapNumber, x.QPN, x.RespTimeValue, x.ProducerType)
}

func (x *InformInfo) load(b *[InformInfoSize]byte) {
	x.GID = [16]byte(b[0:16])
	x.LIDRangeBegin = LID(be.Uint16(b[16:]))
	x.LIDRangeEnd = LID(be.Uint16(b[18:]))
	x.IsGeneric = uint8(b[22])
	x.Subscribe = uint8(b[23])
	x.Type = uint16(be.Uint16(b[24:]))
	x.TrapNumber = TrapNumber(be.Uint16(b[26:]))
	x.QPN = uint32(be.Uint32(b[28:]) >> 8 & 0xffffff)
	x.RespTimeValue = uint8(b[31] >> 0 & 0x1f)
	x.ProducerType = uint32(be.Uint32(b[32:]) >> 0 & 0xffffff)
}

func (x *InformInfo) store(b *[InformInfoSize]byte) {
	copy(b[0:16], x.GID[:])
	be.PutUint16(b[16:], uint16(x.LIDRangeBegin))
	be.PutUint16(b[18:], uint16(x.LIDRangeEnd))
	b[22] = uint8(x.IsGeneric)
	b[23] = uint8(x.Subscribe)
	be.PutUint16(b[24:], uint16(x.Type))
	be.PutUint16(b[26:], uint16(x.TrapNumber))
	be.PutUint32(b[28:], be.Uint32(b[28:])|uint32(x.QPN)&0xffffff<<8)
	b[31] = b[31] | uint8(x.RespTimeValue)&0x1f<<0
	be.PutUint32(b[32:], be.Uint32(b[32:])|uint32(x.ProducerType)&0xffffff<<0)
}

// InformInfoRecordSize is the length of InformInfoRecord on the wire.
const InformInfoRecordSize = 60

// Decode fills x from the start of b.
func (x *InformInfoRecord) Decode(b []byte) error {
	if len(b) < InformInfoRecordSize {
		return ErrShort
	}
	x.load((*[InformInfoRecordSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *InformInfoRecord) Append(b []byte) []byte {
	b, tail := extend(b, InformInfoRecordSize)
	x.store((*[InformInfoRecordSize]byte)(tail))
	return b
}

func (x InformInfoRecord) String() string {
	return fmt.Sprintf("{SubscriberGID:%v Enum:%v Info:%v}", x.SubscriberGID, x.Enum, x.Info)
}

func (x *InformInfoRecord) load(b *[InformInfoRecordSize]byte) {
	x.SubscriberGID = [16]byte(b[0:16])
	x.Enum = uint16(be.Uint16(b[16:]))
	x.Info.load((*[36]byte)(b[24:60]))
}

func (x *InformInfoRecord) store(b *[InformInfoRecordSize]byte) {
	copy(b[0:16], x.SubscriberGID[:])
	be.PutUint16(b[16:], uint16(x.Enum))
	x.Info.store((*[36]byte)(b[24:60]))
}

// The components of InformInfoRecord.
const (
	InformInfoRecordSubscriberGID ComponentMask = 0x1
	InformInfoRecordEnum          ComponentMask = 0x2
	InformInfoRecordGID           ComponentMask = 0x8
	InformInfoRecordLIDRangeBegin ComponentMask = 0x10
	InformInfoRecordLIDRangeEnd   ComponentMask = 0x20
	InformInfoRecordIsGeneric     ComponentMask = 0x80
	InformInfoRecordSubscribe     ComponentMask = 0x100
	InformInfoRecordType          ComponentMask = 0x200
	InformInfoRecordTrapNumber    ComponentMask = 0x400
	InformInfoRecordQPN           ComponentMask = 0x800
	InformInfoRecordRespTimeValue ComponentMask = 0x2000
	InformInfoRecordProducerType  ComponentMask = 0x8000
)

// Matches reports whether x equals query in every component that mask names.
func (x *InformInfoRecord) Matches(query *InformInfoRecord, mask ComponentMask) bool {
	return (mask&InformInfoRecordSubscriberGID == 0 || x.SubscriberGID == query.SubscriberGID) &&
		(mask&InformInfoRecordEnum == 0 || x.Enum == query.Enum) &&
		(mask&InformInfoRecordGID == 0 || x.Info.GID == query.Info.GID) &&
		(mask&InformInfoRecordLIDRangeBegin == 0 || x.Info.LIDRangeBegin == query.Info.LIDRangeBegin) &&
		(mask&InformInfoRecordLIDRangeEnd == 0 || x.Info.LIDRangeEnd == query.Info.LIDRangeEnd) &&
		(mask&InformInfoRecordIsGeneric == 0 || x.Info.IsGeneric == query.Info.IsGeneric) &&
		(mask&InformInfoRecordSubscribe == 0 || x.Info.Subscribe == query.Info.Subscribe) &&
		(mask&InformInfoRecordType == 0 || x.Info.Type == query.Info.Type) &&
		(mask&InformInfoRecordTrapNumber == 0 || x.Info.TrapNumber == query.Info.TrapNumber) &&
		(mask&InformInfoRecordQPN == 0 || x.Info.QPN == query.Info.QPN) &&
		(mask&InformInfoRecordRespTimeValue == 0 || x.Info.RespTimeValue == query.Info.RespTimeValue) &&
		(mask&InformInfoRecordProducerType == 0 || x.Info.ProducerType == query.Info.ProducerType)
}
