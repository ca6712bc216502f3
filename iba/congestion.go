package iba

// ClassCongestion is congestion control. Its MADs have their key and data where an SMP has
// them, and the data runs to the end of the MAD.
const ClassCongestion Class = 0x21

// CongestionVersion is its class version.
const CongestionVersion = 2

// The standard attributes of that class.
const (
	AttrCongestionInfo          AttributeID = 0x11
	AttrCongestionKeyInfo       AttributeID = 0x12
	AttrSwitchCongestionSetting AttributeID = 0x14
	AttrCACongestionSetting     AttributeID = 0x16
	AttrCongestionControlTable  AttributeID = 0x17
)

var congestionAttributeNames = map[AttributeID]string{
	AttrCongestionInfo: "CongestionInfo", AttrCongestionKeyInfo: "CongestionKeyInfo", AttrSwitchCongestionSetting: "SwitchCongestionSetting",
	AttrCACongestionSetting: "CACongestionSetting", AttrCongestionControlTable: "CongestionControlTable",
}

// CongestionName is the name that the attribute has in that class.
func (a AttributeID) CongestionName() string { return a.nameIn(congestionAttributeNames) }

// CongestionInfo says what a device can do.
type CongestionInfo struct {
	Capabilities    uint16   `iba:"0,16"`
	ControlTableCap uint8    `iba:"16,8"` // in blocks
	_               reserved `iba:"24,8"`
}

// CongestionKeyInfo holds the key of the class.
type CongestionKeyInfo struct {
	CCKey       Key      `iba:"0,64"`
	ProtectBit  bool     `iba:"64,1"` // a Get needs the key too
	_           reserved `iba:"65,15"`
	LeasePeriod uint16   `iba:"80,16"`
	Violations  uint16   `iba:"96,16"`
	_           reserved `iba:"112,16"`
}

// A CongestionDelay is an entry of an adapter's table, or a switch's delay of credits.
type CongestionDelay struct {
	Shift      uint8  `iba:"0,2"`
	Multiplier uint16 `iba:"2,14"`
}

// The bits of a switch's ControlMap. Each says that a Set changes those fields.
const (
	ControlVictimMask = 1 << iota
	ControlCreditMask
	ControlThreshold  // and PacketSize
	ControlStarvation // both of its fields
	ControlMarkingRate
)

// SwitchCongestionSetting says when a switch marks packets. Each mask is one big-endian number, with a bit for each port.
type SwitchCongestionSetting struct {
	ControlMap          uint32          `iba:"0,32"`
	VictimMask          [32]byte        `iba:"32,256"`
	CreditMask          [32]byte        `iba:"288,256"`
	Threshold           uint8           `iba:"544,4"`
	_                   reserved        `iba:"548,4"`
	PacketSize          uint8           `iba:"552,8"`
	StarvationThreshold uint8           `iba:"560,4"`
	_                   reserved        `iba:"564,12"`
	StarvationDelay     CongestionDelay `iba:"576,16"`
	MarkingRate         uint16          `iba:"592,16"`
}

// CACongestionSetting says how an adapter's port slows down. A Set changes the SLs that have their bit in ControlMap.
type CACongestionSetting struct {
	PortControl uint16                `iba:"0,16"`
	ControlMap  uint16                `iba:"16,16"`
	Entries     [16]CACongestionEntry `iba:"32,1024"`
}

// CACongestionEntry moves one SL's index into the table, the CCTI.
type CACongestionEntry struct {
	Timer            uint16   `iba:"0,16"`
	Increase         uint8    `iba:"16,8"`
	TriggerThreshold uint8    `iba:"24,8"`
	Min              uint8    `iba:"32,8"`
	_                reserved `iba:"40,24"`
}

// CongestionBlockSize is the number of entries in a CongestionControlTable.
const CongestionBlockSize = 64

// CongestionControlTable holds a block of the delays between an adapter's packets. The modifier is the block's number.
type CongestionControlTable struct {
	Limit   uint16              `iba:"0,16"` // the highest index of the whole table
	_       reserved            `iba:"16,16"`
	Entries [64]CongestionDelay `iba:"32,1024"`
}
