// Code generated from node.go by go generate. DO NOT EDIT.

package iba

import "fmt"

// NodeDescriptionSize is the length of NodeDescription on the wire.
const NodeDescriptionSize = 64

// Decode fills x from the start of b.
func (x *NodeDescription) Decode(b []byte) error {
	if len(b) < NodeDescriptionSize {
		return ErrShort
	}
	x.load((*[NodeDescriptionSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *NodeDescription) Append(b []byte) []byte {
	b, tail := extend(b, NodeDescriptionSize)
	x.store((*[NodeDescriptionSize]byte)(tail))
	return b
}

func (x NodeDescription) String() string {
	return fmt.Sprintf("{Bytes:%x}", x.Bytes)
}

func (x *NodeDescription) load(b *[NodeDescriptionSize]byte) {
	x.Bytes = [64]byte(b[0:64])
}

func (x *NodeDescription) store(b *[NodeDescriptionSize]byte) {
	copy(b[0:64], x.Bytes[:])
}

// NodeInfoSize is the length of NodeInfo on the wire.
const NodeInfoSize = 40

// Decode fills x from the start of b.
func (x *NodeInfo) Decode(b []byte) error {
	if len(b) < NodeInfoSize {
		return ErrShort
	}
	x.load((*[NodeInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *NodeInfo) Append(b []byte) []byte {
	b, tail := extend(b, NodeInfoSize)
	x.store((*[NodeInfoSize]byte)(tail))
	return b
}

func (x NodeInfo) String() string {
	return fmt.Sprintf("{BaseVersion:%v ClassVersion:%v NodeType:%v NumPorts:%v SystemImageGUID:%v NodeGUID:%v PortGUID:%v PartitionCap:%v DeviceID:%v Revision:%v LocalPortNum:%v VendorID:%v}", x.BaseVersion, x.ClassVersion, x.NodeType, x.NumPorts, x.SystemImageGUID, x.NodeGUID, x.PortGUID, x.PartitionCap, x.DeviceID, x.Revision, x.LocalPortNum, x.VendorID)
}

func (x *NodeInfo) load(b *[NodeInfoSize]byte) {
	x.BaseVersion = uint8(b[0])
	x.ClassVersion = uint8(b[1])
	x.NodeType = NodeType(b[2])
	x.NumPorts = uint8(b[3])
	x.SystemImageGUID = GUID(be.Uint64(b[4:]))
	x.NodeGUID = GUID(be.Uint64(b[12:]))
	x.PortGUID = GUID(be.Uint64(b[20:]))
	x.PartitionCap = uint16(be.Uint16(b[28:]))
	x.DeviceID = uint16(be.Uint16(b[30:]))
	x.Revision = uint32(be.Uint32(b[32:]))
	x.LocalPortNum = uint8(b[36])
	x.VendorID = uint32(be.Uint32(b[36:]) >> 0 & 0xffffff)
}

func (x *NodeInfo) store(b *[NodeInfoSize]byte) {
	b[0] = uint8(x.BaseVersion)
	b[1] = uint8(x.ClassVersion)
	b[2] = uint8(x.NodeType)
	b[3] = uint8(x.NumPorts)
	be.PutUint64(b[4:], uint64(x.SystemImageGUID))
	be.PutUint64(b[12:], uint64(x.NodeGUID))
	be.PutUint64(b[20:], uint64(x.PortGUID))
	be.PutUint16(b[28:], uint16(x.PartitionCap))
	be.PutUint16(b[30:], uint16(x.DeviceID))
	be.PutUint32(b[32:], uint32(x.Revision))
	b[36] = uint8(x.LocalPortNum)
	be.PutUint32(b[36:], be.Uint32(b[36:])|uint32(x.VendorID)&0xffffff<<0)
}

// SwitchInfoSize is the length of SwitchInfo on the wire.
const SwitchInfoSize = 20

// Decode fills x from the start of b.
func (x *SwitchInfo) Decode(b []byte) error {
	if len(b) < SwitchInfoSize {
		return ErrShort
	}
	x.load((*[SwitchInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *SwitchInfo) Append(b []byte) []byte {
	b, tail := extend(b, SwitchInfoSize)
	x.store((*[SwitchInfoSize]byte)(tail))
	return b
}

func (x SwitchInfo) String() string {
	return fmt.Sprintf("{LinearFDBCap:%v RandomFDBCap:%v MulticastFDBCap:%v LinearFDBTop:%v DefaultPort:%v DefaultMulticastPrimaryPort:%v DefaultMulticastNotPrimaryPort:%v LifeTimeValue:%v PortStateChange:%v OptimizedSLtoVL:%v LIDsPerPort:%v PartitionEnforcementCap:%v InboundEnforcementCap:%v OutboundEnforcementCap:%v FilterRawInboundCap:%v FilterRawOutboundCap:%v EnhancedPort0:%v MulticastFDBTop:%v}", x.LinearFDBCap, x.RandomFDBCap, x.MulticastFDBCap, x.LinearFDBTop, x.DefaultPort, x.DefaultMulticastPrimaryPort, x.DefaultMulticastNotPrimaryPort, x.LifeTimeValue, x.PortStateChange, x.OptimizedSLtoVL, x.LIDsPerPort, x.PartitionEnforcementCap, x.InboundEnforcementCap, x.OutboundEnforcementCap, x.FilterRawInboundCap, x.FilterRawOutboundCap, x.EnhancedPort0, x.MulticastFDBTop)
}

func (x *SwitchInfo) load(b *[SwitchInfoSize]byte) {
	x.LinearFDBCap = uint16(be.Uint16(b[0:]))
	x.RandomFDBCap = uint16(be.Uint16(b[2:]))
	x.MulticastFDBCap = uint16(be.Uint16(b[4:]))
	x.LinearFDBTop = LID(be.Uint16(b[6:]))
	x.DefaultPort = uint8(b[8])
	x.DefaultMulticastPrimaryPort = uint8(b[9])
	x.DefaultMulticastNotPrimaryPort = uint8(b[10])
	x.LifeTimeValue = uint8(b[11] >> 3 & 0x1f)
	x.PortStateChange = b[11]>>2&0x1 != 0
	x.OptimizedSLtoVL = uint8(b[11] >> 0 & 0x3)
	x.LIDsPerPort = uint16(be.Uint16(b[12:]))
	x.PartitionEnforcementCap = uint16(be.Uint16(b[14:]))
	x.InboundEnforcementCap = b[16]>>7&0x1 != 0
	x.OutboundEnforcementCap = b[16]>>6&0x1 != 0
	x.FilterRawInboundCap = b[16]>>5&0x1 != 0
	x.FilterRawOutboundCap = b[16]>>4&0x1 != 0
	x.EnhancedPort0 = b[16]>>3&0x1 != 0
	x.MulticastFDBTop = LID(be.Uint16(b[18:]))
}

func (x *SwitchInfo) store(b *[SwitchInfoSize]byte) {
	be.PutUint16(b[0:], uint16(x.LinearFDBCap))
	be.PutUint16(b[2:], uint16(x.RandomFDBCap))
	be.PutUint16(b[4:], uint16(x.MulticastFDBCap))
	be.PutUint16(b[6:], uint16(x.LinearFDBTop))
	b[8] = uint8(x.DefaultPort)
	b[9] = uint8(x.DefaultMulticastPrimaryPort)
	b[10] = uint8(x.DefaultMulticastNotPrimaryPort)
	b[11] = b[11] | uint8(x.LifeTimeValue)&0x1f<<3
	b[11] = b[11] | bit(x.PortStateChange)&0x1<<2
	b[11] = b[11] | uint8(x.OptimizedSLtoVL)&0x3<<0
	be.PutUint16(b[12:], uint16(x.LIDsPerPort))
	be.PutUint16(b[14:], uint16(x.PartitionEnforcementCap))
	b[16] = b[16] | bit(x.InboundEnforcementCap)&0x1<<7
	b[16] = b[16] | bit(x.OutboundEnforcementCap)&0x1<<6
	b[16] = b[16] | bit(x.FilterRawInboundCap)&0x1<<5
	b[16] = b[16] | bit(x.FilterRawOutboundCap)&0x1<<4
	b[16] = b[16] | bit(x.EnhancedPort0)&0x1<<3
	be.PutUint16(b[18:], uint16(x.MulticastFDBTop))
}

// SMInfoSize is the length of SMInfo on the wire.
const SMInfoSize = 21

// Decode fills x from the start of b.
func (x *SMInfo) Decode(b []byte) error {
	if len(b) < SMInfoSize {
		return ErrShort
	}
	x.load((*[SMInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *SMInfo) Append(b []byte) []byte {
	b, tail := extend(b, SMInfoSize)
	x.store((*[SMInfoSize]byte)(tail))
	return b
}

func (x SMInfo) String() string {
	return fmt.Sprintf("{GUID:%v SMKey:%v ActCount:%v Priority:%v State:%v}", x.GUID, x.SMKey, x.ActCount, x.Priority, x.State)
}

func (x *SMInfo) load(b *[SMInfoSize]byte) {
	x.GUID = GUID(be.Uint64(b[0:]))
	x.SMKey = Key(be.Uint64(b[8:]))
	x.ActCount = uint32(be.Uint32(b[16:]))
	x.Priority = uint8(b[20] >> 4 & 0xf)
	x.State = SMState(b[20] >> 0 & 0xf)
}

func (x *SMInfo) store(b *[SMInfoSize]byte) {
	be.PutUint64(b[0:], uint64(x.GUID))
	be.PutUint64(b[8:], uint64(x.SMKey))
	be.PutUint32(b[16:], uint32(x.ActCount))
	b[20] = b[20] | uint8(x.Priority)&0xf<<4
	b[20] = b[20] | uint8(x.State)&0xf<<0
}
