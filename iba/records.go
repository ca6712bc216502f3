package iba

import "fmt"

// The attributes of subnet administration.
const (
	AttrNodeRecord          AttributeID = 0x11
	AttrPortInfoRecord      AttributeID = 0x12
	AttrSLtoVLRecord        AttributeID = 0x13
	AttrSwitchInfoRecord    AttributeID = 0x14
	AttrLFTRecord           AttributeID = 0x15
	AttrMFTRecord           AttributeID = 0x17
	AttrSMInfoRecord        AttributeID = 0x18
	AttrLinkRecord          AttributeID = 0x20
	AttrGUIDInfoRecord      AttributeID = 0x30
	AttrServiceRecord       AttributeID = 0x31
	AttrPKeyTableRecord     AttributeID = 0x33
	AttrPathRecord          AttributeID = 0x35
	AttrVLArbitrationRecord AttributeID = 0x36
	AttrMCMemberRecord      AttributeID = 0x38
	AttrMultiPathRecord     AttributeID = 0x3a
	AttrInformInfoRecord    AttributeID = 0xf3
)

var saAttributeNames = [...]string{
	AttrClassPortInfo: "ClassPortInfo", AttrNotice: "Notice", AttrInformInfo: "InformInfo",
	AttrNodeRecord: "NodeRecord", AttrPortInfoRecord: "PortInfoRecord", AttrSLtoVLRecord: "SLtoVLMappingTableRecord",
	AttrSwitchInfoRecord: "SwitchInfoRecord", AttrLFTRecord: "LinearForwardingTableRecord",
	AttrMFTRecord: "MulticastForwardingTableRecord", AttrSMInfoRecord: "SMInfoRecord", AttrLinkRecord: "LinkRecord",
	AttrGUIDInfoRecord: "GUIDInfoRecord", AttrServiceRecord: "ServiceRecord", AttrPKeyTableRecord: "P_KeyTableRecord",
	AttrPathRecord: "PathRecord", AttrVLArbitrationRecord: "VLArbitrationTableRecord",
	AttrMCMemberRecord: "MCMemberRecord", AttrMultiPathRecord: "MultiPathRecord", AttrInformInfoRecord: "InformInfoRecord",
}

// IsSA reports whether the attribute is one of subnet administration's above.
func (a AttributeID) IsSA() bool { return int(a) < len(saAttributeNames) && saAttributeNames[a] != "" }

// SAName is the name that the attribute has in subnet administration.
func (a AttributeID) SAName() string {
	if a.IsSA() {
		return saAttributeNames[a]
	}
	return fmt.Sprintf("attribute 0x%04x", uint16(a))
}

// The statuses of subnet administration.
const (
	SANoResources            Status = 0x0100
	SARequestInvalid         Status = 0x0200
	SANoRecords              Status = 0x0300
	SATooManyRecords         Status = 0x0400
	SAInvalidGID             Status = 0x0500
	SAInsufficientComponents Status = 0x0600
	SADenied                 Status = 0x0700
)

// The bits of the SA's ClassPortInfo.CapabilityMask.
const (
	SACapNotice              uint16 = 1 << 1
	SACapMulticast           uint16 = 1 << 9
	SACapMultiPath           uint16 = 1 << 10
	SACapCapabilityMaskMatch uint16 = 1 << 13
)

// The bits of the SA's ClassPortInfo.CapabilityMask2.
const (
	SACap2QoS                  uint32 = 1 << 1
	SACap2MulticastFDBTop      uint32 = 1 << 3
	SACap2AliasGUIDs           uint32 = 1 << 5
	SACap2FullPortInfoRecord   uint32 = 1 << 6
	SACap2ExtendedSpeeds       uint32 = 1 << 7
	SACap2MulticastServices    uint32 = 1 << 8
	SACap2CapabilityMask2Match uint32 = 1 << 10
	SACap2SendOnlyFullMember   uint32 = 1 << 12
	SACap2Width2x              uint32 = 1 << 13
	SACap2HDR                  uint32 = 1 << 15
	SACap2NDR                  uint32 = 1 << 17
)
