package iba

import "math/bits"

// A PortState is the logical state of a port.
type PortState uint8

// The logical states. Hardware reaches Init; the manager sets Armed and then Active.
const (
	PortStateNoChange PortState = iota
	PortDown
	PortInit
	PortArmed
	PortActive
)

func (s PortState) String() string { return named(s, "NoChange", "Down", "Init", "Armed", "Active") }

// A PhysicalState is the state of a port's link layer.
type PhysicalState uint8

// The physical states.
const (
	PhysicalNoChange PhysicalState = iota
	PhysicalSleep
	PhysicalPolling
	PhysicalDisabled
	PhysicalTraining
	PhysicalLinkUp
	PhysicalErrorRecovery
)

func (s PhysicalState) String() string {
	return named(s, "NoChange", "Sleep", "Polling", "Disabled", "Training", "LinkUp", "ErrorRecovery")
}

// Capabilities is PortInfo's CapabilityMask. A switch has it on port 0, for all ports.
type Capabilities uint32

// The capabilities.
const (
	CapIsSM              Capabilities = 0x00000002
	CapNotice            Capabilities = 0x00000004
	CapTrap              Capabilities = 0x00000008
	CapSLMapping         Capabilities = 0x00000040
	CapSMDisabled        Capabilities = 0x00000400
	CapSystemImageGUID   Capabilities = 0x00000800
	CapExtendedSpeeds    Capabilities = 0x00004000
	CapMask2             Capabilities = 0x00008000
	CapCommunicationMgmt Capabilities = 0x00010000
	CapVendorClass       Capabilities = 0x00100000
	CapMaskNotice        Capabilities = 0x00400000
	CapClientReregister  Capabilities = 0x02000000
	CapLocalChangeNotice Capabilities = 0x04000000
	CapMulticastFDBTop   Capabilities = 0x40000000
)

// Has reports whether all of want are set.
func (c Capabilities) Has(want Capabilities) bool { return c&want == want }

// The bits of CapabilityMask2, which is valid with CapMask2.
const (
	Cap2Width2x         uint16 = 0x0010
	Cap2HDR             uint16 = 0x0020
	Cap2NDR             uint16 = 0x0400
	Cap2ExtendedSpeeds2 uint16 = 0x0800
	Cap2XDR             uint16 = 0x1000
)

// PortInfoExtendedSpeeds, in a PortInfo modifier, says that the sender knows extended speeds.
const PortInfoExtendedSpeeds uint32 = 1 << 31

// PortInfo holds a port's state and settings. The modifier is the port's number. Reserved bits
// are kept, so that a Set carries them as they were read.
type PortInfo struct {
	MKey                         Key           `iba:"0,64"`
	GIDPrefix                    uint64        `iba:"64,64"`
	LID                          LID           `iba:"128,16"`
	MasterSMLID                  LID           `iba:"144,16"`
	CapabilityMask               Capabilities  `iba:"160,32"`
	DiagCode                     uint16        `iba:"192,16"`
	MKeyLeasePeriod              uint16        `iba:"208,16"`
	LocalPortNum                 uint8         `iba:"224,8"`
	LinkWidthEnabled             Width         `iba:"232,8"`
	LinkWidthSupported           Width         `iba:"240,8"`
	LinkWidthActive              Width         `iba:"248,8"`
	LinkSpeedSupported           uint8         `iba:"256,4"`
	PortState                    PortState     `iba:"260,4"`
	PhysicalState                PhysicalState `iba:"264,4"`
	LinkDownDefaultState         PhysicalState `iba:"268,4"`
	MKeyProtectBits              uint8         `iba:"272,2"`
	kept1                        uint8         `iba:"274,3"`
	LMC                          uint8         `iba:"277,3"`
	LinkSpeedActive              uint8         `iba:"280,4"`
	LinkSpeedEnabled             uint8         `iba:"284,4"`
	NeighborMTU                  MTU           `iba:"288,4"`
	MasterSMSL                   SL            `iba:"292,4"`
	VLCap                        VLs           `iba:"296,4"`
	InitType                     uint8         `iba:"300,4"`
	VLHighLimit                  uint8         `iba:"304,8"`
	VLArbitrationHighCap         uint8         `iba:"312,8"`
	VLArbitrationLowCap          uint8         `iba:"320,8"`
	InitTypeReply                uint8         `iba:"328,4"`
	MTUCap                       MTU           `iba:"332,4"`
	VLStallCount                 uint8         `iba:"336,3"`
	HOQLife                      uint8         `iba:"339,5"`
	OperationalVLs               VLs           `iba:"344,4"`
	PartitionEnforcementInbound  bool          `iba:"348,1"`
	PartitionEnforcementOutbound bool          `iba:"349,1"`
	FilterRawInbound             bool          `iba:"350,1"`
	FilterRawOutbound            bool          `iba:"351,1"`
	MKeyViolations               uint16        `iba:"352,16"`
	PKeyViolations               uint16        `iba:"368,16"`
	QKeyViolations               uint16        `iba:"384,16"`
	GUIDCap                      uint8         `iba:"400,8"`
	ClientReregister             bool          `iba:"408,1"`
	MulticastPKeyTrapSuppression uint8         `iba:"409,2"`
	SubnetTimeout                uint8         `iba:"411,5"`
	kept2                        uint8         `iba:"416,3"`
	RespTimeValue                uint8         `iba:"419,5"`
	LocalPhyErrors               uint8         `iba:"424,4"`
	OverrunErrors                uint8         `iba:"428,4"`
	MaxCreditHint                uint16        `iba:"432,16"`
	kept3                        uint8         `iba:"448,1"`
	LinkSpeedExtActive2          uint8         `iba:"449,2,components=0"`
	LinkSpeedExtSupported2       uint8         `iba:"451,2,components=0"`
	LinkSpeedExtEnabled2         uint8         `iba:"453,3,components=0"`
	LinkRoundTripLatency         uint32        `iba:"456,24"`
	CapabilityMask2              uint16        `iba:"480,16"`
	LinkSpeedExtActive           uint8         `iba:"496,4"`
	LinkSpeedExtSupported        uint8         `iba:"500,4"`
	kept4                        uint8         `iba:"504,3"`
	LinkSpeedExtEnabled          uint8         `iba:"507,5"`
}

// Speed is the active speed. The capabilities are those of managed, which is
// the port itself, or port 0 of its switch. FDR10 shows as QDR.
func (p *PortInfo) Speed(managed *PortInfo) Speed {
	return fastest(managed, p.LinkSpeedActive, p.LinkSpeedExtActive, p.LinkSpeedExtActive2)
}

// FastestSupported is the best speed that the port can run at; see Speed.
func (p *PortInfo) FastestSupported(managed *PortInfo) Speed {
	return fastest(managed, p.LinkSpeedSupported, p.LinkSpeedExtSupported, p.LinkSpeedExtSupported2)
}

func fastest(managed *PortInfo, base, ext, ext2 uint8) Speed {
	switch caps := managed.CapabilityMask; {
	case ext2&1 != 0 && caps.Has(CapMask2) && managed.CapabilityMask2&Cap2ExtendedSpeeds2 != 0:
		return XDR
	case ext&15 != 0 && caps.Has(CapExtendedSpeeds):
		return FDR10 + Speed(bits.Len8(ext&15))
	}
	return Speed(bits.Len8(base & 7))
}

// Codes returns the values that s has in LinkSpeedActive, LinkSpeedExtActive and LinkSpeedExtActive2.
func (s Speed) Codes() (base, ext, ext2 uint8) {
	switch {
	case s == 0:
		return 0, 0, 0
	case s <= FDR10:
		return 1 << (min(s, QDR) - SDR), 0, 0
	case s <= NDR:
		return 4, 1 << (s - FDR), 0
	}
	return 4, 0, 1
}

// ForSet returns a copy that changes nothing when it is written back. What was
// read cannot be: its states would be refused, and a host would register again.
func (p *PortInfo) ForSet() PortInfo {
	set := *p
	set.PortState, set.PhysicalState, set.LinkDownDefaultState = PortStateNoChange, PhysicalNoChange, PhysicalNoChange
	set.LinkWidthEnabled, set.LinkSpeedEnabled, set.LinkSpeedExtEnabled, set.LinkSpeedExtEnabled2 = 0, 0, 0, 0
	set.ClientReregister = false
	return set
}

// MellanoxFDR10 is the bit of FDR10 in MellanoxPortInfo's speeds.
const MellanoxFDR10 = 1

// MellanoxPortInfo is a vendor attribute, the only one that shows FDR10. The modifier is the port's number.
type MellanoxPortInfo struct {
	_                  reserved `iba:"0,24"`
	StateChangeEnable  uint8    `iba:"24,8"`
	_                  reserved `iba:"32,24"`
	LinkSpeedSupported uint8    `iba:"56,8"`
	_                  reserved `iba:"64,24"`
	LinkSpeedEnabled   uint8    `iba:"88,8"`
	_                  reserved `iba:"96,24"`
	LinkSpeedActive    uint8    `iba:"120,8"`
}
