package iba

// NodeRecord describes an end port and its node.
//
//iba:record
type NodeRecord struct {
	LID         LID             `iba:"0,16"`
	_           reserved        `iba:"16,16"`
	Info        NodeInfo        `iba:"32,320"`
	Description NodeDescription `iba:"352,512,components=1"`
}

// PortInfoRecordAtLeast, in the modifier of a PortInfoRecord query, matches
// the ports that have at least the capabilities named.
const PortInfoRecordAtLeast uint32 = 1 << 31

// PortInfoRecordExtendedSpeeds, in Options, says that the requester knows extended speeds.
const PortInfoRecordExtendedSpeeds = 0x80

// PortInfoRecord describes a port. Those of a switch share port 0's LID.
//
//iba:record
type PortInfoRecord struct {
	EndPortLID LID      `iba:"0,16"`
	PortNum    uint8    `iba:"16,8"`
	Options    uint8    `iba:"24,8"`
	Info       PortInfo `iba:"32,512"`
}

// SLtoVLRecord is the table for one pair of a switch's ports, or that of another end port.
//
//iba:record
type SLtoVLRecord struct {
	LID        LID      `iba:"0,16"`
	InputPort  uint8    `iba:"16,8"`
	OutputPort uint8    `iba:"24,8"`
	_          reserved `iba:"32,32"`
	Table      SLtoVL   `iba:"64,64,components=1"`
}

// SwitchInfoRecord describes a switch.
//
//iba:record
type SwitchInfoRecord struct {
	LID  LID        `iba:"0,16"`
	_    reserved   `iba:"16,16"`
	Info SwitchInfo `iba:"32,160"`
}

// LFTRecord is one block of a switch's unicast routes.
//
//iba:record
type LFTRecord struct {
	LID   LID                   `iba:"0,16"`
	Block uint16                `iba:"16,16"`
	_     reserved              `iba:"32,32"`
	Table LinearForwardingTable `iba:"64,512,components=1"`
}

// MFTRecord is one block of a switch's multicast forwarding, for sixteen ports.
//
//iba:record
type MFTRecord struct {
	LID      LID                      `iba:"0,16"`
	Position uint8                    `iba:"16,4"`
	_        reserved                 `iba:"20,3"`
	Block    uint16                   `iba:"23,9"`
	_        reserved                 `iba:"32,32"`
	Table    MulticastForwardingTable `iba:"64,512,components=1"`
}

// SMInfoRecord describes a subnet manager.
//
//iba:record
type SMInfoRecord struct {
	LID  LID      `iba:"0,16"`
	_    reserved `iba:"16,16"`
	Info SMInfo   `iba:"32,168"`
}

// LinkRecord is one direction of a cable.
//
//iba:record
type LinkRecord struct {
	FromLID  LID   `iba:"0,16"`
	FromPort uint8 `iba:"16,8"`
	ToPort   uint8 `iba:"24,8"`
	ToLID    LID   `iba:"32,16"`
}

// GUIDInfoRecord is one block of a port's GUIDs. The first of block 0 is its own, the rest are aliases.
//
//iba:record
type GUIDInfoRecord struct {
	LID   LID      `iba:"0,16"`
	Block uint8    `iba:"16,8"`
	_     reserved `iba:"24,40,components=2"`
	GUIDs [8]GUID  `iba:"64,512,components=8"`
}

// PKeyTableRecord is one block of a port's P_Keys.
//
//iba:record
type PKeyTableRecord struct {
	LID     LID       `iba:"0,16"`
	Block   uint16    `iba:"16,16"`
	PortNum uint8     `iba:"32,8"`
	_       reserved  `iba:"40,24"`
	Table   PKeyTable `iba:"64,512,components=1"`
}

// VLArbitrationRecord is one block, from 1 to 4, of a port's arbitration tables.
//
//iba:record
type VLArbitrationRecord struct {
	LID        LID           `iba:"0,16"`
	OutputPort uint8         `iba:"16,8"`
	Block      uint8         `iba:"24,8"`
	_          reserved      `iba:"32,32"`
	Table      VLArbitration `iba:"64,512,components=1"`
}
