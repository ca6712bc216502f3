package iba

// These attributes are NVIDIA's. Only the fields that heddle uses are declared, so a
// Set has to carry the other bytes as they were read; see Undeclared.

// DeviceAggregationNode is the DeviceID of the SHARP engine inside a switch.
const DeviceAggregationNode = 0xcf09

// The SMP attributes. All but HierarchyInfo are the vendor's.
const (
	AttrHierarchyInfo       AttributeID = 0x001e
	AttrPrivateLFTInfo      AttributeID = 0xff10
	AttrSMPCapabilities     AttributeID = 0xff17
	AttrAdaptiveRoutingInfo AttributeID = 0xff20
	AttrExtendedNodeInfo    AttributeID = 0xff91
)

// AttrSwitchCongestion is NVIDIA's, in ClassCongestion.
const AttrSwitchCongestion AttributeID = 0xff08

// SwitchCongestion says whether a switch marks congested packets. The sources disagree on the bit, so either counts.
type SwitchCongestion struct {
	_    reserved `iba:"0,5"`
	Bit2 bool     `iba:"5,1"`
	_    reserved `iba:"6,1"`
	Bit0 bool     `iba:"7,1"`
}

// CapHierarchyInfo says that a port has that attribute.
const CapHierarchyInfo Capabilities = 0x00080000

// SMPCapabilitiesModifier selects SMPCapabilities from the pages of the attribute GeneralInfo.
const SMPCapabilitiesModifier = 4

// SMPCapabilities say which vendor attributes a device has.
type SMPCapabilities struct {
	Words [4]uint32 `iba:"0,128"`
}

// A Feature is a bit of SMPCapabilities.
type Feature uint8

// The features.
const (
	FeaturePrivateLFT       Feature = 0
	FeatureAdaptiveRouting  Feature = 1
	FeatureAdaptiveRouting2 Feature = 2
	FeatureExtendedPortInfo Feature = 9
	FeatureExtendedNodeInfo Feature = 13
	FeatureVirtualPorts     Feature = 15
	FeatureSHARP            Feature = 18
	FeatureCongestion       Feature = 44
	FeaturePlaneFilter      Feature = 64
)

// Has reports whether the device has a feature.
func (c *SMPCapabilities) Has(f Feature) bool { return c.Words[f/32]>>(f%32)&1 != 0 }

// Add gives it one.
func (c *SMPCapabilities) Add(f Feature) { c.Words[f/32] |= 1 << (f % 32) }

// AdaptiveRoutingInfo says which ways of leaving the forwarding table a switch uses.
type AdaptiveRoutingInfo struct {
	_                 reserved `iba:"0,26"`
	Notifications     bool     `iba:"26,1"`
	FaultRecovery     bool     `iba:"27,1"`
	_                 reserved `iba:"28,3"`
	Adaptive          bool     `iba:"31,1"`
	_                 reserved `iba:"32,144"`
	Hashing           bool     `iba:"176,1"`
	WeightedHashing   bool     `iba:"177,1"`
	_                 reserved `iba:"178,1"`
	EarlyNotification bool     `iba:"179,1"`
	_                 reserved `iba:"180,4"`
}

// On reports whether any of them is in use.
func (a *AdaptiveRoutingInfo) On() bool { return *a != AdaptiveRoutingInfo{} }

// PrivateLFTInfo says whether a switch has several forwarding tables.
type PrivateLFTInfo struct {
	_          reserved `iba:"0,24"`
	ActiveMode uint8    `iba:"24,8"` // 0 is one table
}

// ExtendedNodeInfo describes a chip.
type ExtendedNodeInfo struct {
	_          reserved `iba:"0,152"`
	MostPlanes uint8    `iba:"152,8"`
}

// HierarchyInfo places a port within its system. On a switch, the modifier is the port's number.
type HierarchyInfo struct {
	Template uint64 `iba:"0,64"`
}

// HasPlanes reports whether the template is one of those for ports with planes.
func (h *HierarchyInfo) HasPlanes() bool { return h.Template >= 4 && h.Template <= 6 }

// ExtendedPortInfo is another view of MellanoxPortInfo's attribute.
type ExtendedPortInfo struct {
	_           reserved `iba:"0,1"`
	SHARP       bool     `iba:"1,1"`
	_           reserved `iba:"2,374"`
	Special     bool     `iba:"376,1"`
	_           reserved `iba:"377,3"`
	SpecialKind uint8    `iba:"380,4"`
}

// IsAggregationNode reports whether the port is a SHARP engine's.
func (e *ExtendedPortInfo) IsAggregationNode() bool { return e.Special && e.SpecialKind == 1 }

// MellanoxRecovered, in the first byte of that attribute, may be read but must be written as 0.
const MellanoxRecovered = 0x10
