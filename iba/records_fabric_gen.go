// Code generated from records_fabric.go by go generate. DO NOT EDIT.

package iba

import "fmt"

// NodeRecordSize is the length of NodeRecord on the wire.
const NodeRecordSize = 108

// Decode fills x from the start of b.
func (x *NodeRecord) Decode(b []byte) error {
	if len(b) < NodeRecordSize {
		return ErrShort
	}
	x.load((*[NodeRecordSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *NodeRecord) Append(b []byte) []byte {
	b, tail := extend(b, NodeRecordSize)
	x.store((*[NodeRecordSize]byte)(tail))
	return b
}

func (x NodeRecord) String() string {
	return fmt.Sprintf("{LID:%v Info:%v Description:%v}", x.LID, x.Info, x.Description)
}

func (x *NodeRecord) load(b *[NodeRecordSize]byte) {
	x.LID = LID(be.Uint16(b[0:]))
	x.Info.load((*[40]byte)(b[4:44]))
	x.Description.load((*[64]byte)(b[44:108]))
}

func (x *NodeRecord) store(b *[NodeRecordSize]byte) {
	be.PutUint16(b[0:], uint16(x.LID))
	x.Info.store((*[40]byte)(b[4:44]))
	x.Description.store((*[64]byte)(b[44:108]))
}

// The components of NodeRecord.
const (
	NodeRecordLID             ComponentMask = 0x1
	NodeRecordBaseVersion     ComponentMask = 0x4
	NodeRecordClassVersion    ComponentMask = 0x8
	NodeRecordNodeType        ComponentMask = 0x10
	NodeRecordNumPorts        ComponentMask = 0x20
	NodeRecordSystemImageGUID ComponentMask = 0x40
	NodeRecordNodeGUID        ComponentMask = 0x80
	NodeRecordPortGUID        ComponentMask = 0x100
	NodeRecordPartitionCap    ComponentMask = 0x200
	NodeRecordDeviceID        ComponentMask = 0x400
	NodeRecordRevision        ComponentMask = 0x800
	NodeRecordLocalPortNum    ComponentMask = 0x1000
	NodeRecordVendorID        ComponentMask = 0x2000
	NodeRecordDescription     ComponentMask = 0x4000
)

// Matches reports whether x equals query in every component that mask names.
func (x *NodeRecord) Matches(query *NodeRecord, mask ComponentMask) bool {
	return (mask&NodeRecordLID == 0 || x.LID == query.LID) &&
		(mask&NodeRecordBaseVersion == 0 || x.Info.BaseVersion == query.Info.BaseVersion) &&
		(mask&NodeRecordClassVersion == 0 || x.Info.ClassVersion == query.Info.ClassVersion) &&
		(mask&NodeRecordNodeType == 0 || x.Info.NodeType == query.Info.NodeType) &&
		(mask&NodeRecordNumPorts == 0 || x.Info.NumPorts == query.Info.NumPorts) &&
		(mask&NodeRecordSystemImageGUID == 0 || x.Info.SystemImageGUID == query.Info.SystemImageGUID) &&
		(mask&NodeRecordNodeGUID == 0 || x.Info.NodeGUID == query.Info.NodeGUID) &&
		(mask&NodeRecordPortGUID == 0 || x.Info.PortGUID == query.Info.PortGUID) &&
		(mask&NodeRecordPartitionCap == 0 || x.Info.PartitionCap == query.Info.PartitionCap) &&
		(mask&NodeRecordDeviceID == 0 || x.Info.DeviceID == query.Info.DeviceID) &&
		(mask&NodeRecordRevision == 0 || x.Info.Revision == query.Info.Revision) &&
		(mask&NodeRecordLocalPortNum == 0 || x.Info.LocalPortNum == query.Info.LocalPortNum) &&
		(mask&NodeRecordVendorID == 0 || x.Info.VendorID == query.Info.VendorID) &&
		(mask&NodeRecordDescription == 0 || x.Description == query.Description)
}

// PortInfoRecordSize is the length of PortInfoRecord on the wire.
const PortInfoRecordSize = 68

// Decode fills x from the start of b.
func (x *PortInfoRecord) Decode(b []byte) error {
	if len(b) < PortInfoRecordSize {
		return ErrShort
	}
	x.load((*[PortInfoRecordSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PortInfoRecord) Append(b []byte) []byte {
	b, tail := extend(b, PortInfoRecordSize)
	x.store((*[PortInfoRecordSize]byte)(tail))
	return b
}

func (x PortInfoRecord) String() string {
	return fmt.Sprintf("{EndPortLID:%v PortNum:%v Options:%v Info:%v}", x.EndPortLID, x.PortNum, x.Options, x.Info)
}

func (x *PortInfoRecord) load(b *[PortInfoRecordSize]byte) {
	x.EndPortLID = LID(be.Uint16(b[0:]))
	x.PortNum = uint8(b[2])
	x.Options = uint8(b[3])
	x.Info.load((*[64]byte)(b[4:68]))
}

func (x *PortInfoRecord) store(b *[PortInfoRecordSize]byte) {
	be.PutUint16(b[0:], uint16(x.EndPortLID))
	b[2] = uint8(x.PortNum)
	b[3] = uint8(x.Options)
	x.Info.store((*[64]byte)(b[4:68]))
}

// The components of PortInfoRecord.
const (
	PortInfoRecordEndPortLID                   ComponentMask = 0x1
	PortInfoRecordPortNum                      ComponentMask = 0x2
	PortInfoRecordOptions                      ComponentMask = 0x4
	PortInfoRecordMKey                         ComponentMask = 0x8
	PortInfoRecordGIDPrefix                    ComponentMask = 0x10
	PortInfoRecordLID                          ComponentMask = 0x20
	PortInfoRecordMasterSMLID                  ComponentMask = 0x40
	PortInfoRecordCapabilityMask               ComponentMask = 0x80
	PortInfoRecordDiagCode                     ComponentMask = 0x100
	PortInfoRecordMKeyLeasePeriod              ComponentMask = 0x200
	PortInfoRecordLocalPortNum                 ComponentMask = 0x400
	PortInfoRecordLinkWidthEnabled             ComponentMask = 0x800
	PortInfoRecordLinkWidthSupported           ComponentMask = 0x1000
	PortInfoRecordLinkWidthActive              ComponentMask = 0x2000
	PortInfoRecordLinkSpeedSupported           ComponentMask = 0x4000
	PortInfoRecordPortState                    ComponentMask = 0x8000
	PortInfoRecordPhysicalState                ComponentMask = 0x10000
	PortInfoRecordLinkDownDefaultState         ComponentMask = 0x20000
	PortInfoRecordMKeyProtectBits              ComponentMask = 0x40000
	PortInfoRecordLMC                          ComponentMask = 0x100000
	PortInfoRecordLinkSpeedActive              ComponentMask = 0x200000
	PortInfoRecordLinkSpeedEnabled             ComponentMask = 0x400000
	PortInfoRecordNeighborMTU                  ComponentMask = 0x800000
	PortInfoRecordMasterSMSL                   ComponentMask = 0x1000000
	PortInfoRecordVLCap                        ComponentMask = 0x2000000
	PortInfoRecordInitType                     ComponentMask = 0x4000000
	PortInfoRecordVLHighLimit                  ComponentMask = 0x8000000
	PortInfoRecordVLArbitrationHighCap         ComponentMask = 0x10000000
	PortInfoRecordVLArbitrationLowCap          ComponentMask = 0x20000000
	PortInfoRecordInitTypeReply                ComponentMask = 0x40000000
	PortInfoRecordMTUCap                       ComponentMask = 0x80000000
	PortInfoRecordVLStallCount                 ComponentMask = 0x100000000
	PortInfoRecordHOQLife                      ComponentMask = 0x200000000
	PortInfoRecordOperationalVLs               ComponentMask = 0x400000000
	PortInfoRecordPartitionEnforcementInbound  ComponentMask = 0x800000000
	PortInfoRecordPartitionEnforcementOutbound ComponentMask = 0x1000000000
	PortInfoRecordFilterRawInbound             ComponentMask = 0x2000000000
	PortInfoRecordFilterRawOutbound            ComponentMask = 0x4000000000
	PortInfoRecordMKeyViolations               ComponentMask = 0x8000000000
	PortInfoRecordPKeyViolations               ComponentMask = 0x10000000000
	PortInfoRecordQKeyViolations               ComponentMask = 0x20000000000
	PortInfoRecordGUIDCap                      ComponentMask = 0x40000000000
	PortInfoRecordClientReregister             ComponentMask = 0x80000000000
	PortInfoRecordMulticastPKeyTrapSuppression ComponentMask = 0x100000000000
	PortInfoRecordSubnetTimeout                ComponentMask = 0x200000000000
	PortInfoRecordRespTimeValue                ComponentMask = 0x800000000000
	PortInfoRecordLocalPhyErrors               ComponentMask = 0x1000000000000
	PortInfoRecordOverrunErrors                ComponentMask = 0x2000000000000
	PortInfoRecordMaxCreditHint                ComponentMask = 0x4000000000000
	PortInfoRecordLinkRoundTripLatency         ComponentMask = 0x10000000000000
	PortInfoRecordCapabilityMask2              ComponentMask = 0x20000000000000
	PortInfoRecordLinkSpeedExtActive           ComponentMask = 0x40000000000000
	PortInfoRecordLinkSpeedExtSupported        ComponentMask = 0x80000000000000
	PortInfoRecordLinkSpeedExtEnabled          ComponentMask = 0x200000000000000
)

// Matches reports whether x equals query in every component that mask names.
func (x *PortInfoRecord) Matches(query *PortInfoRecord, mask ComponentMask) bool {
	return (mask&PortInfoRecordEndPortLID == 0 || x.EndPortLID == query.EndPortLID) &&
		(mask&PortInfoRecordPortNum == 0 || x.PortNum == query.PortNum) &&
		(mask&PortInfoRecordOptions == 0 || x.Options == query.Options) &&
		(mask&PortInfoRecordMKey == 0 || x.Info.MKey == query.Info.MKey) &&
		(mask&PortInfoRecordGIDPrefix == 0 || x.Info.GIDPrefix == query.Info.GIDPrefix) &&
		(mask&PortInfoRecordLID == 0 || x.Info.LID == query.Info.LID) &&
		(mask&PortInfoRecordMasterSMLID == 0 || x.Info.MasterSMLID == query.Info.MasterSMLID) &&
		(mask&PortInfoRecordCapabilityMask == 0 || x.Info.CapabilityMask == query.Info.CapabilityMask) &&
		(mask&PortInfoRecordDiagCode == 0 || x.Info.DiagCode == query.Info.DiagCode) &&
		(mask&PortInfoRecordMKeyLeasePeriod == 0 || x.Info.MKeyLeasePeriod == query.Info.MKeyLeasePeriod) &&
		(mask&PortInfoRecordLocalPortNum == 0 || x.Info.LocalPortNum == query.Info.LocalPortNum) &&
		(mask&PortInfoRecordLinkWidthEnabled == 0 || x.Info.LinkWidthEnabled == query.Info.LinkWidthEnabled) &&
		(mask&PortInfoRecordLinkWidthSupported == 0 || x.Info.LinkWidthSupported == query.Info.LinkWidthSupported) &&
		(mask&PortInfoRecordLinkWidthActive == 0 || x.Info.LinkWidthActive == query.Info.LinkWidthActive) &&
		(mask&PortInfoRecordLinkSpeedSupported == 0 || x.Info.LinkSpeedSupported == query.Info.LinkSpeedSupported) &&
		(mask&PortInfoRecordPortState == 0 || x.Info.PortState == query.Info.PortState) &&
		(mask&PortInfoRecordPhysicalState == 0 || x.Info.PhysicalState == query.Info.PhysicalState) &&
		(mask&PortInfoRecordLinkDownDefaultState == 0 || x.Info.LinkDownDefaultState == query.Info.LinkDownDefaultState) &&
		(mask&PortInfoRecordMKeyProtectBits == 0 || x.Info.MKeyProtectBits == query.Info.MKeyProtectBits) &&
		(mask&PortInfoRecordLMC == 0 || x.Info.LMC == query.Info.LMC) &&
		(mask&PortInfoRecordLinkSpeedActive == 0 || x.Info.LinkSpeedActive == query.Info.LinkSpeedActive) &&
		(mask&PortInfoRecordLinkSpeedEnabled == 0 || x.Info.LinkSpeedEnabled == query.Info.LinkSpeedEnabled) &&
		(mask&PortInfoRecordNeighborMTU == 0 || x.Info.NeighborMTU == query.Info.NeighborMTU) &&
		(mask&PortInfoRecordMasterSMSL == 0 || x.Info.MasterSMSL == query.Info.MasterSMSL) &&
		(mask&PortInfoRecordVLCap == 0 || x.Info.VLCap == query.Info.VLCap) &&
		(mask&PortInfoRecordInitType == 0 || x.Info.InitType == query.Info.InitType) &&
		(mask&PortInfoRecordVLHighLimit == 0 || x.Info.VLHighLimit == query.Info.VLHighLimit) &&
		(mask&PortInfoRecordVLArbitrationHighCap == 0 || x.Info.VLArbitrationHighCap == query.Info.VLArbitrationHighCap) &&
		(mask&PortInfoRecordVLArbitrationLowCap == 0 || x.Info.VLArbitrationLowCap == query.Info.VLArbitrationLowCap) &&
		(mask&PortInfoRecordInitTypeReply == 0 || x.Info.InitTypeReply == query.Info.InitTypeReply) &&
		(mask&PortInfoRecordMTUCap == 0 || x.Info.MTUCap == query.Info.MTUCap) &&
		(mask&PortInfoRecordVLStallCount == 0 || x.Info.VLStallCount == query.Info.VLStallCount) &&
		(mask&PortInfoRecordHOQLife == 0 || x.Info.HOQLife == query.Info.HOQLife) &&
		(mask&PortInfoRecordOperationalVLs == 0 || x.Info.OperationalVLs == query.Info.OperationalVLs) &&
		(mask&PortInfoRecordPartitionEnforcementInbound == 0 || x.Info.PartitionEnforcementInbound == query.Info.PartitionEnforcementInbound) &&
		(mask&PortInfoRecordPartitionEnforcementOutbound == 0 || x.Info.PartitionEnforcementOutbound == query.Info.PartitionEnforcementOutbound) &&
		(mask&PortInfoRecordFilterRawInbound == 0 || x.Info.FilterRawInbound == query.Info.FilterRawInbound) &&
		(mask&PortInfoRecordFilterRawOutbound == 0 || x.Info.FilterRawOutbound == query.Info.FilterRawOutbound) &&
		(mask&PortInfoRecordMKeyViolations == 0 || x.Info.MKeyViolations == query.Info.MKeyViolations) &&
		(mask&PortInfoRecordPKeyViolations == 0 || x.Info.PKeyViolations == query.Info.PKeyViolations) &&
		(mask&PortInfoRecordQKeyViolations == 0 || x.Info.QKeyViolations == query.Info.QKeyViolations) &&
		(mask&PortInfoRecordGUIDCap == 0 || x.Info.GUIDCap == query.Info.GUIDCap) &&
		(mask&PortInfoRecordClientReregister == 0 || x.Info.ClientReregister == query.Info.ClientReregister) &&
		(mask&PortInfoRecordMulticastPKeyTrapSuppression == 0 || x.Info.MulticastPKeyTrapSuppression == query.Info.MulticastPKeyTrapSuppression) &&
		(mask&PortInfoRecordSubnetTimeout == 0 || x.Info.SubnetTimeout == query.Info.SubnetTimeout) &&
		(mask&PortInfoRecordRespTimeValue == 0 || x.Info.RespTimeValue == query.Info.RespTimeValue) &&
		(mask&PortInfoRecordLocalPhyErrors == 0 || x.Info.LocalPhyErrors == query.Info.LocalPhyErrors) &&
		(mask&PortInfoRecordOverrunErrors == 0 || x.Info.OverrunErrors == query.Info.OverrunErrors) &&
		(mask&PortInfoRecordMaxCreditHint == 0 || x.Info.MaxCreditHint == query.Info.MaxCreditHint) &&
		(mask&PortInfoRecordLinkRoundTripLatency == 0 || x.Info.LinkRoundTripLatency == query.Info.LinkRoundTripLatency) &&
		(mask&PortInfoRecordCapabilityMask2 == 0 || x.Info.CapabilityMask2 == query.Info.CapabilityMask2) &&
		(mask&PortInfoRecordLinkSpeedExtActive == 0 || x.Info.LinkSpeedExtActive == query.Info.LinkSpeedExtActive) &&
		(mask&PortInfoRecordLinkSpeedExtSupported == 0 || x.Info.LinkSpeedExtSupported == query.Info.LinkSpeedExtSupported) &&
		(mask&PortInfoRecordLinkSpeedExtEnabled == 0 || x.Info.LinkSpeedExtEnabled == query.Info.LinkSpeedExtEnabled)
}

// SLtoVLRecordSize is the length of SLtoVLRecord on the wire.
const SLtoVLRecordSize = 16

// Decode fills x from the start of b.
func (x *SLtoVLRecord) Decode(b []byte) error {
	if len(b) < SLtoVLRecordSize {
		return ErrShort
	}
	x.load((*[SLtoVLRecordSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *SLtoVLRecord) Append(b []byte) []byte {
	b, tail := extend(b, SLtoVLRecordSize)
	x.store((*[SLtoVLRecordSize]byte)(tail))
	return b
}

func (x SLtoVLRecord) String() string {
	return fmt.Sprintf("{LID:%v InputPort:%v OutputPort:%v Table:%v}", x.LID, x.InputPort, x.OutputPort, x.Table)
}

func (x *SLtoVLRecord) load(b *[SLtoVLRecordSize]byte) {
	x.LID = LID(be.Uint16(b[0:]))
	x.InputPort = uint8(b[2])
	x.OutputPort = uint8(b[3])
	x.Table.load((*[8]byte)(b[8:16]))
}

func (x *SLtoVLRecord) store(b *[SLtoVLRecordSize]byte) {
	be.PutUint16(b[0:], uint16(x.LID))
	b[2] = uint8(x.InputPort)
	b[3] = uint8(x.OutputPort)
	x.Table.store((*[8]byte)(b[8:16]))
}

// The components of SLtoVLRecord.
const (
	SLtoVLRecordLID        ComponentMask = 0x1
	SLtoVLRecordInputPort  ComponentMask = 0x2
	SLtoVLRecordOutputPort ComponentMask = 0x4
	SLtoVLRecordTable      ComponentMask = 0x10
)

// Matches reports whether x equals query in every component that mask names.
func (x *SLtoVLRecord) Matches(query *SLtoVLRecord, mask ComponentMask) bool {
	return (mask&SLtoVLRecordLID == 0 || x.LID == query.LID) &&
		(mask&SLtoVLRecordInputPort == 0 || x.InputPort == query.InputPort) &&
		(mask&SLtoVLRecordOutputPort == 0 || x.OutputPort == query.OutputPort) &&
		(mask&SLtoVLRecordTable == 0 || x.Table == query.Table)
}

// SwitchInfoRecordSize is the length of SwitchInfoRecord on the wire.
const SwitchInfoRecordSize = 24

// Decode fills x from the start of b.
func (x *SwitchInfoRecord) Decode(b []byte) error {
	if len(b) < SwitchInfoRecordSize {
		return ErrShort
	}
	x.load((*[SwitchInfoRecordSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *SwitchInfoRecord) Append(b []byte) []byte {
	b, tail := extend(b, SwitchInfoRecordSize)
	x.store((*[SwitchInfoRecordSize]byte)(tail))
	return b
}

func (x SwitchInfoRecord) String() string {
	return fmt.Sprintf("{LID:%v Info:%v}", x.LID, x.Info)
}

func (x *SwitchInfoRecord) load(b *[SwitchInfoRecordSize]byte) {
	x.LID = LID(be.Uint16(b[0:]))
	x.Info.load((*[20]byte)(b[4:24]))
}

func (x *SwitchInfoRecord) store(b *[SwitchInfoRecordSize]byte) {
	be.PutUint16(b[0:], uint16(x.LID))
	x.Info.store((*[20]byte)(b[4:24]))
}

// The components of SwitchInfoRecord.
const (
	SwitchInfoRecordLID                            ComponentMask = 0x1
	SwitchInfoRecordLinearFDBCap                   ComponentMask = 0x4
	SwitchInfoRecordRandomFDBCap                   ComponentMask = 0x8
	SwitchInfoRecordMulticastFDBCap                ComponentMask = 0x10
	SwitchInfoRecordLinearFDBTop                   ComponentMask = 0x20
	SwitchInfoRecordDefaultPort                    ComponentMask = 0x40
	SwitchInfoRecordDefaultMulticastPrimaryPort    ComponentMask = 0x80
	SwitchInfoRecordDefaultMulticastNotPrimaryPort ComponentMask = 0x100
	SwitchInfoRecordLifeTimeValue                  ComponentMask = 0x200
	SwitchInfoRecordPortStateChange                ComponentMask = 0x400
	SwitchInfoRecordOptimizedSLtoVL                ComponentMask = 0x800
	SwitchInfoRecordLIDsPerPort                    ComponentMask = 0x1000
	SwitchInfoRecordPartitionEnforcementCap        ComponentMask = 0x2000
	SwitchInfoRecordInboundEnforcementCap          ComponentMask = 0x4000
	SwitchInfoRecordOutboundEnforcementCap         ComponentMask = 0x8000
	SwitchInfoRecordFilterRawInboundCap            ComponentMask = 0x10000
	SwitchInfoRecordFilterRawOutboundCap           ComponentMask = 0x20000
	SwitchInfoRecordEnhancedPort0                  ComponentMask = 0x40000
	SwitchInfoRecordMulticastFDBTop                ComponentMask = 0x100000
)

// Matches reports whether x equals query in every component that mask names.
func (x *SwitchInfoRecord) Matches(query *SwitchInfoRecord, mask ComponentMask) bool {
	return (mask&SwitchInfoRecordLID == 0 || x.LID == query.LID) &&
		(mask&SwitchInfoRecordLinearFDBCap == 0 || x.Info.LinearFDBCap == query.Info.LinearFDBCap) &&
		(mask&SwitchInfoRecordRandomFDBCap == 0 || x.Info.RandomFDBCap == query.Info.RandomFDBCap) &&
		(mask&SwitchInfoRecordMulticastFDBCap == 0 || x.Info.MulticastFDBCap == query.Info.MulticastFDBCap) &&
		(mask&SwitchInfoRecordLinearFDBTop == 0 || x.Info.LinearFDBTop == query.Info.LinearFDBTop) &&
		(mask&SwitchInfoRecordDefaultPort == 0 || x.Info.DefaultPort == query.Info.DefaultPort) &&
		(mask&SwitchInfoRecordDefaultMulticastPrimaryPort == 0 || x.Info.DefaultMulticastPrimaryPort == query.Info.DefaultMulticastPrimaryPort) &&
		(mask&SwitchInfoRecordDefaultMulticastNotPrimaryPort == 0 || x.Info.DefaultMulticastNotPrimaryPort == query.Info.DefaultMulticastNotPrimaryPort) &&
		(mask&SwitchInfoRecordLifeTimeValue == 0 || x.Info.LifeTimeValue == query.Info.LifeTimeValue) &&
		(mask&SwitchInfoRecordPortStateChange == 0 || x.Info.PortStateChange == query.Info.PortStateChange) &&
		(mask&SwitchInfoRecordOptimizedSLtoVL == 0 || x.Info.OptimizedSLtoVL == query.Info.OptimizedSLtoVL) &&
		(mask&SwitchInfoRecordLIDsPerPort == 0 || x.Info.LIDsPerPort == query.Info.LIDsPerPort) &&
		(mask&SwitchInfoRecordPartitionEnforcementCap == 0 || x.Info.PartitionEnforcementCap == query.Info.PartitionEnforcementCap) &&
		(mask&SwitchInfoRecordInboundEnforcementCap == 0 || x.Info.InboundEnforcementCap == query.Info.InboundEnforcementCap) &&
		(mask&SwitchInfoRecordOutboundEnforcementCap == 0 || x.Info.OutboundEnforcementCap == query.Info.OutboundEnforcementCap) &&
		(mask&SwitchInfoRecordFilterRawInboundCap == 0 || x.Info.FilterRawInboundCap == query.Info.FilterRawInboundCap) &&
		(mask&SwitchInfoRecordFilterRawOutboundCap == 0 || x.Info.FilterRawOutboundCap == query.Info.FilterRawOutboundCap) &&
		(mask&SwitchInfoRecordEnhancedPort0 == 0 || x.Info.EnhancedPort0 == query.Info.EnhancedPort0) &&
		(mask&SwitchInfoRecordMulticastFDBTop == 0 || x.Info.MulticastFDBTop == query.Info.MulticastFDBTop)
}

// LFTRecordSize is the length of LFTRecord on the wire.
const LFTRecordSize = 72

// Decode fills x from the start of b.
func (x *LFTRecord) Decode(b []byte) error {
	if len(b) < LFTRecordSize {
		return ErrShort
	}
	x.load((*[LFTRecordSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *LFTRecord) Append(b []byte) []byte {
	b, tail := extend(b, LFTRecordSize)
	x.store((*[LFTRecordSize]byte)(tail))
	return b
}

func (x LFTRecord) String() string {
	return fmt.Sprintf("{LID:%v Block:%v Table:%v}", x.LID, x.Block, x.Table)
}

func (x *LFTRecord) load(b *[LFTRecordSize]byte) {
	x.LID = LID(be.Uint16(b[0:]))
	x.Block = uint16(be.Uint16(b[2:]))
	x.Table.load((*[64]byte)(b[8:72]))
}

func (x *LFTRecord) store(b *[LFTRecordSize]byte) {
	be.PutUint16(b[0:], uint16(x.LID))
	be.PutUint16(b[2:], uint16(x.Block))
	x.Table.store((*[64]byte)(b[8:72]))
}

// The components of LFTRecord.
const (
	LFTRecordLID   ComponentMask = 0x1
	LFTRecordBlock ComponentMask = 0x2
	LFTRecordTable ComponentMask = 0x8
)

// Matches reports whether x equals query in every component that mask names.
func (x *LFTRecord) Matches(query *LFTRecord, mask ComponentMask) bool {
	return (mask&LFTRecordLID == 0 || x.LID == query.LID) &&
		(mask&LFTRecordBlock == 0 || x.Block == query.Block) &&
		(mask&LFTRecordTable == 0 || x.Table == query.Table)
}

// MFTRecordSize is the length of MFTRecord on the wire.
const MFTRecordSize = 72

// Decode fills x from the start of b.
func (x *MFTRecord) Decode(b []byte) error {
	if len(b) < MFTRecordSize {
		return ErrShort
	}
	x.load((*[MFTRecordSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *MFTRecord) Append(b []byte) []byte {
	b, tail := extend(b, MFTRecordSize)
	x.store((*[MFTRecordSize]byte)(tail))
	return b
}

func (x MFTRecord) String() string {
	return fmt.Sprintf("{LID:%v Position:%v Block:%v Table:%v}", x.LID, x.Position, x.Block, x.Table)
}

func (x *MFTRecord) load(b *[MFTRecordSize]byte) {
	x.LID = LID(be.Uint16(b[0:]))
	x.Position = uint8(b[2] >> 4 & 0xf)
	x.Block = uint16(be.Uint16(b[2:]) >> 0 & 0x1ff)
	x.Table.load((*[64]byte)(b[8:72]))
}

func (x *MFTRecord) store(b *[MFTRecordSize]byte) {
	be.PutUint16(b[0:], uint16(x.LID))
	b[2] = b[2] | uint8(x.Position)&0xf<<4
	be.PutUint16(b[2:], be.Uint16(b[2:])|uint16(x.Block)&0x1ff<<0)
	x.Table.store((*[64]byte)(b[8:72]))
}

// The components of MFTRecord.
const (
	MFTRecordLID      ComponentMask = 0x1
	MFTRecordPosition ComponentMask = 0x2
	MFTRecordBlock    ComponentMask = 0x8
	MFTRecordTable    ComponentMask = 0x20
)

// Matches reports whether x equals query in every component that mask names.
func (x *MFTRecord) Matches(query *MFTRecord, mask ComponentMask) bool {
	return (mask&MFTRecordLID == 0 || x.LID == query.LID) &&
		(mask&MFTRecordPosition == 0 || x.Position == query.Position) &&
		(mask&MFTRecordBlock == 0 || x.Block == query.Block) &&
		(mask&MFTRecordTable == 0 || x.Table == query.Table)
}

// SMInfoRecordSize is the length of SMInfoRecord on the wire.
const SMInfoRecordSize = 25

// Decode fills x from the start of b.
func (x *SMInfoRecord) Decode(b []byte) error {
	if len(b) < SMInfoRecordSize {
		return ErrShort
	}
	x.load((*[SMInfoRecordSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *SMInfoRecord) Append(b []byte) []byte {
	b, tail := extend(b, SMInfoRecordSize)
	x.store((*[SMInfoRecordSize]byte)(tail))
	return b
}

func (x SMInfoRecord) String() string {
	return fmt.Sprintf("{LID:%v Info:%v}", x.LID, x.Info)
}

func (x *SMInfoRecord) load(b *[SMInfoRecordSize]byte) {
	x.LID = LID(be.Uint16(b[0:]))
	x.Info.load((*[21]byte)(b[4:25]))
}

func (x *SMInfoRecord) store(b *[SMInfoRecordSize]byte) {
	be.PutUint16(b[0:], uint16(x.LID))
	x.Info.store((*[21]byte)(b[4:25]))
}

// The components of SMInfoRecord.
const (
	SMInfoRecordLID      ComponentMask = 0x1
	SMInfoRecordGUID     ComponentMask = 0x4
	SMInfoRecordSMKey    ComponentMask = 0x8
	SMInfoRecordActCount ComponentMask = 0x10
	SMInfoRecordPriority ComponentMask = 0x20
	SMInfoRecordState    ComponentMask = 0x40
)

// Matches reports whether x equals query in every component that mask names.
func (x *SMInfoRecord) Matches(query *SMInfoRecord, mask ComponentMask) bool {
	return (mask&SMInfoRecordLID == 0 || x.LID == query.LID) &&
		(mask&SMInfoRecordGUID == 0 || x.Info.GUID == query.Info.GUID) &&
		(mask&SMInfoRecordSMKey == 0 || x.Info.SMKey == query.Info.SMKey) &&
		(mask&SMInfoRecordActCount == 0 || x.Info.ActCount == query.Info.ActCount) &&
		(mask&SMInfoRecordPriority == 0 || x.Info.Priority == query.Info.Priority) &&
		(mask&SMInfoRecordState == 0 || x.Info.State == query.Info.State)
}

// LinkRecordSize is the length of LinkRecord on the wire.
const LinkRecordSize = 6

// Decode fills x from the start of b.
func (x *LinkRecord) Decode(b []byte) error {
	if len(b) < LinkRecordSize {
		return ErrShort
	}
	x.load((*[LinkRecordSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *LinkRecord) Append(b []byte) []byte {
	b, tail := extend(b, LinkRecordSize)
	x.store((*[LinkRecordSize]byte)(tail))
	return b
}

func (x LinkRecord) String() string {
	return fmt.Sprintf("{FromLID:%v FromPort:%v ToPort:%v ToLID:%v}", x.FromLID, x.FromPort, x.ToPort, x.ToLID)
}

func (x *LinkRecord) load(b *[LinkRecordSize]byte) {
	x.FromLID = LID(be.Uint16(b[0:]))
	x.FromPort = uint8(b[2])
	x.ToPort = uint8(b[3])
	x.ToLID = LID(be.Uint16(b[4:]))
}

func (x *LinkRecord) store(b *[LinkRecordSize]byte) {
	be.PutUint16(b[0:], uint16(x.FromLID))
	b[2] = uint8(x.FromPort)
	b[3] = uint8(x.ToPort)
	be.PutUint16(b[4:], uint16(x.ToLID))
}

// The components of LinkRecord.
const (
	LinkRecordFromLID  ComponentMask = 0x1
	LinkRecordFromPort ComponentMask = 0x2
	LinkRecordToPort   ComponentMask = 0x4
	LinkRecordToLID    ComponentMask = 0x8
)

// Matches reports whether x equals query in every component that mask names.
func (x *LinkRecord) Matches(query *LinkRecord, mask ComponentMask) bool {
	return (mask&LinkRecordFromLID == 0 || x.FromLID == query.FromLID) &&
		(mask&LinkRecordFromPort == 0 || x.FromPort == query.FromPort) &&
		(mask&LinkRecordToPort == 0 || x.ToPort == query.ToPort) &&
		(mask&LinkRecordToLID == 0 || x.ToLID == query.ToLID)
}

// GUIDInfoRecordSize is the length of GUIDInfoRecord on the wire.
const GUIDInfoRecordSize = 72

// Decode fills x from the start of b.
func (x *GUIDInfoRecord) Decode(b []byte) error {
	if len(b) < GUIDInfoRecordSize {
		return ErrShort
	}
	x.load((*[GUIDInfoRecordSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *GUIDInfoRecord) Append(b []byte) []byte {
	b, tail := extend(b, GUIDInfoRecordSize)
	x.store((*[GUIDInfoRecordSize]byte)(tail))
	return b
}

func (x GUIDInfoRecord) String() string {
	return fmt.Sprintf("{LID:%v Block:%v GUIDs:%v}", x.LID, x.Block, x.GUIDs)
}

func (x *GUIDInfoRecord) load(b *[GUIDInfoRecordSize]byte) {
	x.LID = LID(be.Uint16(b[0:]))
	x.Block = uint8(b[2])
	x.GUIDs[0] = GUID(be.Uint64(b[8:]))
	x.GUIDs[1] = GUID(be.Uint64(b[16:]))
	x.GUIDs[2] = GUID(be.Uint64(b[24:]))
	x.GUIDs[3] = GUID(be.Uint64(b[32:]))
	x.GUIDs[4] = GUID(be.Uint64(b[40:]))
	x.GUIDs[5] = GUID(be.Uint64(b[48:]))
	x.GUIDs[6] = GUID(be.Uint64(b[56:]))
	x.GUIDs[7] = GUID(be.Uint64(b[64:]))
}

func (x *GUIDInfoRecord) store(b *[GUIDInfoRecordSize]byte) {
	be.PutUint16(b[0:], uint16(x.LID))
	b[2] = uint8(x.Block)
	be.PutUint64(b[8:], uint64(x.GUIDs[0]))
	be.PutUint64(b[16:], uint64(x.GUIDs[1]))
	be.PutUint64(b[24:], uint64(x.GUIDs[2]))
	be.PutUint64(b[32:], uint64(x.GUIDs[3]))
	be.PutUint64(b[40:], uint64(x.GUIDs[4]))
	be.PutUint64(b[48:], uint64(x.GUIDs[5]))
	be.PutUint64(b[56:], uint64(x.GUIDs[6]))
	be.PutUint64(b[64:], uint64(x.GUIDs[7]))
}

// The components of GUIDInfoRecord.
const (
	GUIDInfoRecordLID    ComponentMask = 0x1
	GUIDInfoRecordBlock  ComponentMask = 0x2
	GUIDInfoRecordGUIDs0 ComponentMask = 0x10
	GUIDInfoRecordGUIDs1 ComponentMask = 0x20
	GUIDInfoRecordGUIDs2 ComponentMask = 0x40
	GUIDInfoRecordGUIDs3 ComponentMask = 0x80
	GUIDInfoRecordGUIDs4 ComponentMask = 0x100
	GUIDInfoRecordGUIDs5 ComponentMask = 0x200
	GUIDInfoRecordGUIDs6 ComponentMask = 0x400
	GUIDInfoRecordGUIDs7 ComponentMask = 0x800
)

// Matches reports whether x equals query in every component that mask names.
func (x *GUIDInfoRecord) Matches(query *GUIDInfoRecord, mask ComponentMask) bool {
	return (mask&GUIDInfoRecordLID == 0 || x.LID == query.LID) &&
		(mask&GUIDInfoRecordBlock == 0 || x.Block == query.Block) &&
		(mask&GUIDInfoRecordGUIDs0 == 0 || x.GUIDs[0] == query.GUIDs[0]) &&
		(mask&GUIDInfoRecordGUIDs1 == 0 || x.GUIDs[1] == query.GUIDs[1]) &&
		(mask&GUIDInfoRecordGUIDs2 == 0 || x.GUIDs[2] == query.GUIDs[2]) &&
		(mask&GUIDInfoRecordGUIDs3 == 0 || x.GUIDs[3] == query.GUIDs[3]) &&
		(mask&GUIDInfoRecordGUIDs4 == 0 || x.GUIDs[4] == query.GUIDs[4]) &&
		(mask&GUIDInfoRecordGUIDs5 == 0 || x.GUIDs[5] == query.GUIDs[5]) &&
		(mask&GUIDInfoRecordGUIDs6 == 0 || x.GUIDs[6] == query.GUIDs[6]) &&
		(mask&GUIDInfoRecordGUIDs7 == 0 || x.GUIDs[7] == query.GUIDs[7])
}

// PKeyTableRecordSize is the length of PKeyTableRecord on the wire.
const PKeyTableRecordSize = 72

// Decode fills x from the start of b.
func (x *PKeyTableRecord) Decode(b []byte) error {
	if len(b) < PKeyTableRecordSize {
		return ErrShort
	}
	x.load((*[PKeyTableRecordSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PKeyTableRecord) Append(b []byte) []byte {
	b, tail := extend(b, PKeyTableRecordSize)
	x.store((*[PKeyTableRecordSize]byte)(tail))
	return b
}

func (x PKeyTableRecord) String() string {
	return fmt.Sprintf("{LID:%v Block:%v PortNum:%v Table:%v}", x.LID, x.Block, x.PortNum, x.Table)
}

func (x *PKeyTableRecord) load(b *[PKeyTableRecordSize]byte) {
	x.LID = LID(be.Uint16(b[0:]))
	x.Block = uint16(be.Uint16(b[2:]))
	x.PortNum = uint8(b[4])
	x.Table.load((*[64]byte)(b[8:72]))
}

func (x *PKeyTableRecord) store(b *[PKeyTableRecordSize]byte) {
	be.PutUint16(b[0:], uint16(x.LID))
	be.PutUint16(b[2:], uint16(x.Block))
	b[4] = uint8(x.PortNum)
	x.Table.store((*[64]byte)(b[8:72]))
}

// The components of PKeyTableRecord.
const (
	PKeyTableRecordLID     ComponentMask = 0x1
	PKeyTableRecordBlock   ComponentMask = 0x2
	PKeyTableRecordPortNum ComponentMask = 0x4
	PKeyTableRecordTable   ComponentMask = 0x10
)

// Matches reports whether x equals query in every component that mask names.
func (x *PKeyTableRecord) Matches(query *PKeyTableRecord, mask ComponentMask) bool {
	return (mask&PKeyTableRecordLID == 0 || x.LID == query.LID) &&
		(mask&PKeyTableRecordBlock == 0 || x.Block == query.Block) &&
		(mask&PKeyTableRecordPortNum == 0 || x.PortNum == query.PortNum) &&
		(mask&PKeyTableRecordTable == 0 || x.Table == query.Table)
}

// VLArbitrationRecordSize is the length of VLArbitrationRecord on the wire.
const VLArbitrationRecordSize = 72

// Decode fills x from the start of b.
func (x *VLArbitrationRecord) Decode(b []byte) error {
	if len(b) < VLArbitrationRecordSize {
		return ErrShort
	}
	x.load((*[VLArbitrationRecordSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *VLArbitrationRecord) Append(b []byte) []byte {
	b, tail := extend(b, VLArbitrationRecordSize)
	x.store((*[VLArbitrationRecordSize]byte)(tail))
	return b
}

func (x VLArbitrationRecord) String() string {
	return fmt.Sprintf("{LID:%v OutputPort:%v Block:%v Table:%v}", x.LID, x.OutputPort, x.Block, x.Table)
}

func (x *VLArbitrationRecord) load(b *[VLArbitrationRecordSize]byte) {
	x.LID = LID(be.Uint16(b[0:]))
	x.OutputPort = uint8(b[2])
	x.Block = uint8(b[3])
	x.Table.load((*[64]byte)(b[8:72]))
}

func (x *VLArbitrationRecord) store(b *[VLArbitrationRecordSize]byte) {
	be.PutUint16(b[0:], uint16(x.LID))
	b[2] = uint8(x.OutputPort)
	b[3] = uint8(x.Block)
	x.Table.store((*[64]byte)(b[8:72]))
}

// The components of VLArbitrationRecord.
const (
	VLArbitrationRecordLID        ComponentMask = 0x1
	VLArbitrationRecordOutputPort ComponentMask = 0x2
	VLArbitrationRecordBlock      ComponentMask = 0x4
	VLArbitrationRecordTable      ComponentMask = 0x10
)

// Matches reports whether x equals query in every component that mask names.
func (x *VLArbitrationRecord) Matches(query *VLArbitrationRecord, mask ComponentMask) bool {
	return (mask&VLArbitrationRecordLID == 0 || x.LID == query.LID) &&
		(mask&VLArbitrationRecordOutputPort == 0 || x.OutputPort == query.OutputPort) &&
		(mask&VLArbitrationRecordBlock == 0 || x.Block == query.Block) &&
		(mask&VLArbitrationRecordTable == 0 || x.Table == query.Table)
}
