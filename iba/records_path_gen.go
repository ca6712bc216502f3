// Code generated from records_path.go by go generate. DO NOT EDIT.

package iba

import "fmt"

// PathRecordSize is the length of PathRecord on the wire.
const PathRecordSize = 64

// Decode fills x from the start of b.
func (x *PathRecord) Decode(b []byte) error {
	if len(b) < PathRecordSize {
		return ErrShort
	}
	x.load((*[PathRecordSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PathRecord) Append(b []byte) []byte {
	b, tail := extend(b, PathRecordSize)
	x.store((*[PathRecordSize]byte)(tail))
	return b
}

func (x PathRecord) String() string {
	return fmt.Sprintf("{ServiceID:%v DGID:%v SGID:%v DLID:%v SLID:%v RawTraffic:%v FlowLabel:%v HopLimit:%v TClass:%v Reversible:%v NumbPath:%v PKey:%v QoSClass:%v SL:%v MTUSelector:%v MTU:%v RateSelector:%v Rate:%v PacketLifeTimeSelector:%v PacketLifeTime:%v Preference:%v}", x.ServiceID, x.DGID, x.SGID, x.DLID, x.SLID, x.RawTraffic, x.FlowLabel, x.HopLimit, x.TClass, x.Reversible, x.NumbPath, x.PKey, x.QoSClass, x.SL, x.MTUSelector, x.MTU, x.RateSelector, x.Rate, x.PacketLifeTimeSelector, x.PacketLifeTime, x.Preference)
}

func (x *PathRecord) load(b *[PathRecordSize]byte) {
	x.ServiceID = uint64(be.Uint64(b[0:]))
	x.DGID = [16]byte(b[8:24])
	x.SGID = [16]byte(b[24:40])
	x.DLID = LID(be.Uint16(b[40:]))
	x.SLID = LID(be.Uint16(b[42:]))
	x.RawTraffic = b[44]>>7&0x1 != 0
	x.FlowLabel = uint32(be.Uint32(b[44:]) >> 8 & 0xfffff)
	x.HopLimit = uint8(b[47])
	x.TClass = uint8(b[48])
	x.Reversible = b[49]>>7&0x1 != 0
	x.NumbPath = uint8(b[49] >> 0 & 0x7f)
	x.PKey = PKey(be.Uint16(b[50:]))
	x.QoSClass = uint16(be.Uint16(b[52:]) >> 4 & 0xfff)
	x.SL = SL(b[53] >> 0 & 0xf)
	x.MTUSelector = Selector(b[54] >> 6 & 0x3)
	x.MTU = MTU(b[54] >> 0 & 0x3f)
	x.RateSelector = Selector(b[55] >> 6 & 0x3)
	x.Rate = Rate(b[55] >> 0 & 0x3f)
	x.PacketLifeTimeSelector = Selector(b[56] >> 6 & 0x3)
	x.PacketLifeTime = uint8(b[56] >> 0 & 0x3f)
	x.Preference = uint8(b[57])
}

func (x *PathRecord) store(b *[PathRecordSize]byte) {
	be.PutUint64(b[0:], uint64(x.ServiceID))
	copy(b[8:24], x.DGID[:])
	copy(b[24:40], x.SGID[:])
	be.PutUint16(b[40:], uint16(x.DLID))
	be.PutUint16(b[42:], uint16(x.SLID))
	b[44] = b[44] | bit(x.RawTraffic)&0x1<<7
	be.PutUint32(b[44:], be.Uint32(b[44:])|uint32(x.FlowLabel)&0xfffff<<8)
	b[47] = uint8(x.HopLimit)
	b[48] = uint8(x.TClass)
	b[49] = b[49] | bit(x.Reversible)&0x1<<7
	b[49] = b[49] | uint8(x.NumbPath)&0x7f<<0
	be.PutUint16(b[50:], uint16(x.PKey))
	be.PutUint16(b[52:], be.Uint16(b[52:])|uint16(x.QoSClass)&0xfff<<4)
	b[53] = b[53] | uint8(x.SL)&0xf<<0
	b[54] = b[54] | uint8(x.MTUSelector)&0x3<<6
	b[54] = b[54] | uint8(x.MTU)&0x3f<<0
	b[55] = b[55] | uint8(x.RateSelector)&0x3<<6
	b[55] = b[55] | uint8(x.Rate)&0x3f<<0
	b[56] = b[56] | uint8(x.PacketLifeTimeSelector)&0x3<<6
	b[56] = b[56] | uint8(x.PacketLifeTime)&0x3f<<0
	b[57] = uint8(x.Preference)
}

// The components of PathRecord.
const (
	PathRecordServiceID              ComponentMask = 0x3
	PathRecordDGID                   ComponentMask = 0x4
	PathRecordSGID                   ComponentMask = 0x8
	PathRecordDLID                   ComponentMask = 0x10
	PathRecordSLID                   ComponentMask = 0x20
	PathRecordRawTraffic             ComponentMask = 0x40
	PathRecordFlowLabel              ComponentMask = 0x100
	PathRecordHopLimit               ComponentMask = 0x200
	PathRecordTClass                 ComponentMask = 0x400
	PathRecordReversible             ComponentMask = 0x800
	PathRecordNumbPath               ComponentMask = 0x1000
	PathRecordPKey                   ComponentMask = 0x2000
	PathRecordQoSClass               ComponentMask = 0x4000
	PathRecordSL                     ComponentMask = 0x8000
	PathRecordMTUSelector            ComponentMask = 0x10000
	PathRecordMTU                    ComponentMask = 0x20000
	PathRecordRateSelector           ComponentMask = 0x40000
	PathRecordRate                   ComponentMask = 0x80000
	PathRecordPacketLifeTimeSelector ComponentMask = 0x100000
	PathRecordPacketLifeTime         ComponentMask = 0x200000
	PathRecordPreference             ComponentMask = 0x400000
)

// Matches reports whether x equals query in every component that mask names.
func (x *PathRecord) Matches(query *PathRecord, mask ComponentMask) bool {
	return (mask&PathRecordServiceID == 0 || x.ServiceID == query.ServiceID) &&
		(mask&PathRecordDGID == 0 || x.DGID == query.DGID) &&
		(mask&PathRecordSGID == 0 || x.SGID == query.SGID) &&
		(mask&PathRecordDLID == 0 || x.DLID == query.DLID) &&
		(mask&PathRecordSLID == 0 || x.SLID == query.SLID) &&
		(mask&PathRecordRawTraffic == 0 || x.RawTraffic == query.RawTraffic) &&
		(mask&PathRecordFlowLabel == 0 || x.FlowLabel == query.FlowLabel) &&
		(mask&PathRecordHopLimit == 0 || x.HopLimit == query.HopLimit) &&
		(mask&PathRecordTClass == 0 || x.TClass == query.TClass) &&
		(mask&PathRecordReversible == 0 || x.Reversible == query.Reversible) &&
		(mask&PathRecordNumbPath == 0 || x.NumbPath == query.NumbPath) &&
		(mask&PathRecordPKey == 0 || x.PKey == query.PKey) &&
		(mask&PathRecordQoSClass == 0 || x.QoSClass == query.QoSClass) &&
		(mask&PathRecordSL == 0 || x.SL == query.SL) &&
		(mask&PathRecordMTUSelector == 0 || x.MTUSelector == query.MTUSelector) &&
		(mask&PathRecordMTU == 0 || x.MTU == query.MTU) &&
		(mask&PathRecordRateSelector == 0 || x.RateSelector == query.RateSelector) &&
		(mask&PathRecordRate == 0 || x.Rate == query.Rate) &&
		(mask&PathRecordPacketLifeTimeSelector == 0 || x.PacketLifeTimeSelector == query.PacketLifeTimeSelector) &&
		(mask&PathRecordPacketLifeTime == 0 || x.PacketLifeTime == query.PacketLifeTime) &&
		(mask&PathRecordPreference == 0 || x.Preference == query.Preference)
}

// MultiPathRecordSize is the length of MultiPathRecord on the wire.
const MultiPathRecordSize = 24

// Decode fills x from the start of b.
func (x *MultiPathRecord) Decode(b []byte) error {
	if len(b) < MultiPathRecordSize {
		return ErrShort
	}
	x.load((*[MultiPathRecordSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *MultiPathRecord) Append(b []byte) []byte {
	b, tail := extend(b, MultiPathRecordSize)
	x.store((*[MultiPathRecordSize]byte)(tail))
	return b
}

func (x MultiPathRecord) String() string {
	return fmt.Sprintf("{RawTraffic:%v FlowLabel:%v HopLimit:%v TClass:%v Reversible:%v NumbPath:%v PKey:%v QoSClass:%v SL:%v MTUSelector:%v MTU:%v RateSelector:%v Rate:%v PacketLifeTimeSelector:%v PacketLifeTime:%v ServiceIDHigh:%v Independence:%v SGIDCount:%v DGIDCount:%v ServiceIDLow:%v}", x.RawTraffic, x.FlowLabel, x.HopLimit, x.TClass, x.Reversible, x.NumbPath, x.PKey, x.QoSClass, x.SL, x.MTUSelector, x.MTU, x.RateSelector, x.Rate, x.PacketLifeTimeSelector, x.PacketLifeTime, x.ServiceIDHigh, x.Independence, x.SGIDCount, x.DGIDCount, x.ServiceIDLow)
}

func (x *MultiPathRecord) load(b *[MultiPathRecordSize]byte) {
	x.RawTraffic = b[0]>>7&0x1 != 0
	x.FlowLabel = uint32(be.Uint32(b[0:]) >> 8 & 0xfffff)
	x.HopLimit = uint8(b[3])
	x.TClass = uint8(b[4])
	x.Reversible = b[5]>>7&0x1 != 0
	x.NumbPath = uint8(b[5] >> 0 & 0x7f)
	x.PKey = PKey(be.Uint16(b[6:]))
	x.QoSClass = uint16(be.Uint16(b[8:]) >> 4 & 0xfff)
	x.SL = SL(b[9] >> 0 & 0xf)
	x.MTUSelector = Selector(b[10] >> 6 & 0x3)
	x.MTU = MTU(b[10] >> 0 & 0x3f)
	x.RateSelector = Selector(b[11] >> 6 & 0x3)
	x.Rate = Rate(b[11] >> 0 & 0x3f)
	x.PacketLifeTimeSelector = Selector(b[12] >> 6 & 0x3)
	x.PacketLifeTime = uint8(b[12] >> 0 & 0x3f)
	x.ServiceIDHigh = uint8(b[13])
	x.Independence = uint8(b[14] >> 6 & 0x3)
	x.SGIDCount = uint8(b[15])
	x.DGIDCount = uint8(b[16])
	x.ServiceIDLow = uint64(be.Uint64(b[16:]) >> 0 & 0xffffffffffffff)
}

func (x *MultiPathRecord) store(b *[MultiPathRecordSize]byte) {
	b[0] = b[0] | bit(x.RawTraffic)&0x1<<7
	be.PutUint32(b[0:], be.Uint32(b[0:])|uint32(x.FlowLabel)&0xfffff<<8)
	b[3] = uint8(x.HopLimit)
	b[4] = uint8(x.TClass)
	b[5] = b[5] | bit(x.Reversible)&0x1<<7
	b[5] = b[5] | uint8(x.NumbPath)&0x7f<<0
	be.PutUint16(b[6:], uint16(x.PKey))
	be.PutUint16(b[8:], be.Uint16(b[8:])|uint16(x.QoSClass)&0xfff<<4)
	b[9] = b[9] | uint8(x.SL)&0xf<<0
	b[10] = b[10] | uint8(x.MTUSelector)&0x3<<6
	b[10] = b[10] | uint8(x.MTU)&0x3f<<0
	b[11] = b[11] | uint8(x.RateSelector)&0x3<<6
	b[11] = b[11] | uint8(x.Rate)&0x3f<<0
	b[12] = b[12] | uint8(x.PacketLifeTimeSelector)&0x3<<6
	b[12] = b[12] | uint8(x.PacketLifeTime)&0x3f<<0
	b[13] = uint8(x.ServiceIDHigh)
	b[14] = b[14] | uint8(x.Independence)&0x3<<6
	b[15] = uint8(x.SGIDCount)
	b[16] = uint8(x.DGIDCount)
	be.PutUint64(b[16:], be.Uint64(b[16:])|uint64(x.ServiceIDLow)&0xffffffffffffff<<0)
}

// The components of MultiPathRecord.
const (
	MultiPathRecordRawTraffic             ComponentMask = 0x1
	MultiPathRecordFlowLabel              ComponentMask = 0x4
	MultiPathRecordHopLimit               ComponentMask = 0x8
	MultiPathRecordTClass                 ComponentMask = 0x10
	MultiPathRecordReversible             ComponentMask = 0x20
	MultiPathRecordNumbPath               ComponentMask = 0x40
	MultiPathRecordPKey                   ComponentMask = 0x80
	MultiPathRecordQoSClass               ComponentMask = 0x100
	MultiPathRecordSL                     ComponentMask = 0x200
	MultiPathRecordMTUSelector            ComponentMask = 0x400
	MultiPathRecordMTU                    ComponentMask = 0x800
	MultiPathRecordRateSelector           ComponentMask = 0x1000
	MultiPathRecordRate                   ComponentMask = 0x2000
	MultiPathRecordPacketLifeTimeSelector ComponentMask = 0x4000
	MultiPathRecordPacketLifeTime         ComponentMask = 0x8000
	MultiPathRecordServiceIDHigh          ComponentMask = 0x10000
	MultiPathRecordIndependence           ComponentMask = 0x20000
	MultiPathRecordSGIDCount              ComponentMask = 0x80000
	MultiPathRecordDGIDCount              ComponentMask = 0x100000
	MultiPathRecordServiceIDLow           ComponentMask = 0x200000
)

// Matches reports whether x equals query in every component that mask names.
func (x *MultiPathRecord) Matches(query *MultiPathRecord, mask ComponentMask) bool {
	return (mask&MultiPathRecordRawTraffic == 0 || x.RawTraffic == query.RawTraffic) &&
		(mask&MultiPathRecordFlowLabel == 0 || x.FlowLabel == query.FlowLabel) &&
		(mask&MultiPathRecordHopLimit == 0 || x.HopLimit == query.HopLimit) &&
		(mask&MultiPathRecordTClass == 0 || x.TClass == query.TClass) &&
		(mask&MultiPathRecordReversible == 0 || x.Reversible == query.Reversible) &&
		(mask&MultiPathRecordNumbPath == 0 || x.NumbPath == query.NumbPath) &&
		(mask&MultiPathRecordPKey == 0 || x.PKey == query.PKey) &&
		(mask&MultiPathRecordQoSClass == 0 || x.QoSClass == query.QoSClass) &&
		(mask&MultiPathRecordSL == 0 || x.SL == query.SL) &&
		(mask&MultiPathRecordMTUSelector == 0 || x.MTUSelector == query.MTUSelector) &&
		(mask&MultiPathRecordMTU == 0 || x.MTU == query.MTU) &&
		(mask&MultiPathRecordRateSelector == 0 || x.RateSelector == query.RateSelector) &&
		(mask&MultiPathRecordRate == 0 || x.Rate == query.Rate) &&
		(mask&MultiPathRecordPacketLifeTimeSelector == 0 || x.PacketLifeTimeSelector == query.PacketLifeTimeSelector) &&
		(mask&MultiPathRecordPacketLifeTime == 0 || x.PacketLifeTime == query.PacketLifeTime) &&
		(mask&MultiPathRecordServiceIDHigh == 0 || x.ServiceIDHigh == query.ServiceIDHigh) &&
		(mask&MultiPathRecordIndependence == 0 || x.Independence == query.Independence) &&
		(mask&MultiPathRecordSGIDCount == 0 || x.SGIDCount == query.SGIDCount) &&
		(mask&MultiPathRecordDGIDCount == 0 || x.DGIDCount == query.DGIDCount) &&
		(mask&MultiPathRecordServiceIDLow == 0 || x.ServiceIDLow == query.ServiceIDLow)
}
