package iba

import "encoding/binary"

// These SMP attributes manage the virtual ports of NVIDIA's adapters, and are sent to the physical port.
// Where a modifier has the index of a virtual port is inferred: no hardware has confirmed it.
const (
	AttrVirtualizationInfo AttributeID = 0xffb0
	AttrVPortInfo          AttributeID = 0xffb1
	AttrVNodeInfo          AttributeID = 0xffb2
	AttrVPortState         AttributeID = 0xffb3 // the modifier is the block
	AttrVNodeDescription   AttributeID = 0xffb4 // a NodeDescription
	AttrVPortPKeyTable     AttributeID = 0xffb6 // a PKeyTable
)

// Cap2Virtualization, in CapabilityMask2, says that a port has those attributes.
const Cap2Virtualization uint16 = 0x0004

// HasVirtualPorts reports whether a port claims them.
func (p *PortInfo) HasVirtualPorts() bool {
	return p.CapabilityMask.Has(CapMask2) && p.CapabilityMask2&Cap2Virtualization != 0
}

// VPortModifier names a virtual port, and a block of one of its tables.
func VPortModifier(index uint16, block int) uint32 { return uint32(index)<<16 | uint32(block) }

// SAGUID is the GUID by which a port that needs a GRH addresses the subnet administrator.
const SAGUID GUID = 0x0200000000000002

// VirtualizationInfo is about all virtual ports of a physical one.
type VirtualizationInfo struct {
	Capacity         uint16   `iba:"0,16"`
	Top              uint16   `iba:"16,16"` // the highest index in use, which may equal Capacity
	Enabled          bool     `iba:"32,1"`
	ClientReregister bool     `iba:"33,1"`
	StateChange      bool     `iba:"34,1"`
	_                reserved `iba:"35,13"`
	Revision         uint8    `iba:"48,8"`
	Capabilities     uint8    `iba:"56,8"`
}

// VPortStateBlockSize is how many virtual ports a VPortState covers.
const VPortStateBlockSize = 128

// VPortState is one block of states.
type VPortState struct {
	States [128]PortState `iba:"0,512"`
}

// VPortInfo describes a virtual port.
type VPortInfo struct {
	State            PortState `iba:"0,4"`
	ClientReregister bool      `iba:"4,1"`
	NeedsLID         bool      `iba:"5,1"`
	_                reserved  `iba:"6,2"`
	GUIDCap          uint8     `iba:"8,8"`
	Capabilities     uint16    `iba:"16,16"`
	PKeyViolations   uint16    `iba:"32,16"`
	QKeyViolations   uint16    `iba:"48,16"`
	LID              LID       `iba:"64,16"`
	LIDIndex         uint16    `iba:"80,16"` // unless NeedsLID, the virtual port whose LID it shares
	PortGUID         GUID      `iba:"96,64"`
	Profile          uint64    `iba:"160,64"`
}

// VNodeInfo describes the virtual adapter that a virtual port belongs to.
type VNodeInfo struct {
	PartitionCap uint16 `iba:"0,16"`
	LocalPortNum uint8  `iba:"16,8"`
	NumPorts     uint8  `iba:"24,8"`
	NodeGUID     GUID   `iba:"32,64"`
}

// The traps about virtual ports. They have the vendor's form; see [Notice.VendorTrap].
const (
	TrapVPortLocalChange TrapNumber = 1144
	TrapVPortState       TrapNumber = 1146
	TrapVPortBadPKey     TrapNumber = 1257
	TrapVPortBadQKey     TrapNumber = 1258
)

// VendorTrap returns the number that NVIDIA's devices put at the end of a notice, or 0 for a generic one.
func (n *Notice) VendorTrap() TrapNumber {
	if n.IsGeneric {
		return 0
	}
	return TrapNumber(binary.BigEndian.Uint16(n.Details[len(n.Details)-2:]))
}
