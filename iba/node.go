package iba

import (
	"bytes"
	"fmt"
)

// The subnet management attributes.
const (
	AttrNodeDescription  AttributeID = 0x10
	AttrNodeInfo         AttributeID = 0x11
	AttrSwitchInfo       AttributeID = 0x12
	AttrGUIDInfo         AttributeID = 0x14
	AttrPortInfo         AttributeID = 0x15
	AttrPKeyTable        AttributeID = 0x16
	AttrSLtoVL           AttributeID = 0x17
	AttrVLArbitration    AttributeID = 0x18
	AttrLFT              AttributeID = 0x19
	AttrMFT              AttributeID = 0x1b
	AttrSMInfo           AttributeID = 0x20
	AttrMellanoxPortInfo AttributeID = 0xff90
)

var smAttributeNames = map[AttributeID]string{
	AttrNotice: "Notice", AttrNodeDescription: "NodeDescription", AttrNodeInfo: "NodeInfo",
	AttrSwitchInfo: "SwitchInfo", AttrGUIDInfo: "GUIDInfo", AttrPortInfo: "PortInfo",
	AttrPKeyTable: "P_KeyTable", AttrSLtoVL: "SLtoVLMappingTable", AttrVLArbitration: "VLArbitrationTable",
	AttrLFT: "LinearForwardingTable", AttrMFT: "MulticastForwardingTable", AttrSMInfo: "SMInfo",
	AttrMellanoxPortInfo: "MlnxExtPortInfo", AttrVirtualizationInfo: "VirtualizationInfo", AttrVPortInfo: "VPortInfo",
	AttrVNodeInfo: "VNodeInfo", AttrVPortState: "VPortState", AttrVNodeDescription: "VNodeDescription", AttrVPortPKeyTable: "VPortPKeyTable",
}

// SMName is the name that the attribute has in an SMP.
func (a AttributeID) SMName() string { return a.nameIn(smAttributeNames) }

func (a AttributeID) nameIn(names map[AttributeID]string) string {
	if name, ok := names[a]; ok {
		return name
	}
	return fmt.Sprintf("attribute 0x%04x", uint16(a))
}

// A NodeType says what a node is.
type NodeType uint8

// The node types.
const (
	NodeCA NodeType = iota + 1
	NodeSwitch
	NodeRouter
)

func (t NodeType) String() string { return named(t, "", "CA", "switch", "router") }

// NodeDescription is a node's name for itself. Any host can set its own.
type NodeDescription struct {
	Bytes [64]byte `iba:"0,512"`
}

// Describe makes a description of the first 64 bytes of text.
func Describe(text string) (d NodeDescription) {
	copy(d.Bytes[:], text)
	return d
}

// Text is the description up to its first NUL. It may hold any other byte.
func (d *NodeDescription) Text() string {
	text, _, _ := bytes.Cut(d.Bytes[:], []byte{0})
	return string(text)
}

// NodeInfo identifies a node, and the port by which the request came in.
type NodeInfo struct {
	BaseVersion     uint8    `iba:"0,8"`
	ClassVersion    uint8    `iba:"8,8"`
	NodeType        NodeType `iba:"16,8"`
	NumPorts        uint8    `iba:"24,8"`
	SystemImageGUID GUID     `iba:"32,64"`
	NodeGUID        GUID     `iba:"96,64"`
	PortGUID        GUID     `iba:"160,64"`
	PartitionCap    uint16   `iba:"224,16"`
	DeviceID        uint16   `iba:"240,16"`
	Revision        uint32   `iba:"256,32"`
	LocalPortNum    uint8    `iba:"288,8"`
	VendorID        uint32   `iba:"296,24"`
}

// SwitchInfo holds a switch's capacities and switch-wide settings.
type SwitchInfo struct {
	LinearFDBCap                   uint16   `iba:"0,16"`
	RandomFDBCap                   uint16   `iba:"16,16"`
	MulticastFDBCap                uint16   `iba:"32,16"`
	LinearFDBTop                   LID      `iba:"48,16"`
	DefaultPort                    uint8    `iba:"64,8"`
	DefaultMulticastPrimaryPort    uint8    `iba:"72,8"`
	DefaultMulticastNotPrimaryPort uint8    `iba:"80,8"`
	LifeTimeValue                  uint8    `iba:"88,5"`
	PortStateChange                bool     `iba:"93,1"` // writing true clears it
	OptimizedSLtoVL                uint8    `iba:"94,2"`
	LIDsPerPort                    uint16   `iba:"96,16"`
	PartitionEnforcementCap        uint16   `iba:"112,16"`
	InboundEnforcementCap          bool     `iba:"128,1"`
	OutboundEnforcementCap         bool     `iba:"129,1"`
	FilterRawInboundCap            bool     `iba:"130,1"`
	FilterRawOutboundCap           bool     `iba:"131,1"`
	EnhancedPort0                  bool     `iba:"132,1"`
	_                              reserved `iba:"133,11"`
	MulticastFDBTop                LID      `iba:"144,16"`
}

// An SMState is a state of a subnet manager.
type SMState uint8

// The states of a subnet manager.
const (
	SMNotActive SMState = iota
	SMDiscovering
	SMStandby
	SMMaster
)

func (s SMState) String() string { return named(s, "NOT-ACTIVE", "DISCOVERING", "STANDBY", "MASTER") }

// The modifiers of Set(SMInfo).
const (
	SMHandover uint32 = iota + 1
	SMAcknowledge
	SMDisable
	SMGoStandby
	SMGoDiscover
)

// SMInfo describes a subnet manager.
type SMInfo struct {
	GUID     GUID    `iba:"0,64"`
	SMKey    Key     `iba:"64,64"`
	ActCount uint32  `iba:"128,32"`
	Priority uint8   `iba:"160,4"`
	State    SMState `iba:"164,4"`
}
