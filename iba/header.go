package iba

import "fmt"

// MADSize is the length of every MAD on the wire.
const MADSize = 256

// BaseVersion is the version of the common header.
const BaseVersion = 1

// A Class is a management class.
type Class uint8

// The classes.
const (
	ClassSMP          Class = 0x01 // routed by LID
	ClassSA           Class = 0x03
	ClassPerf         Class = 0x04
	ClassVendor1First Class = 0x09
	ClassVendor1Last  Class = 0x0f
	ClassVendor2First Class = 0x30 // these carry an RMPP header and an OUI
	ClassVendor2Last  Class = 0x4f
	ClassDirectedSMP  Class = 0x81
)

// The class versions that heddle speaks.
const (
	SMPVersion  = 1
	SAVersion   = 2
	PerfVersion = 1
)

// IsSMP reports whether the class travels on QP0 and VL15.
func (c Class) IsSMP() bool { return c == ClassSMP || c == ClassDirectedSMP }

// IsVendor2 reports whether the class is in the second vendor range.
func (c Class) IsVendor2() bool { return c >= ClassVendor2First && c <= ClassVendor2Last }

// A Method is what a MAD asks for or answers.
type Method uint8

// The methods.
const (
	MethodGet           Method = 0x01
	MethodSet           Method = 0x02
	MethodSend          Method = 0x03
	MethodTrap          Method = 0x05
	MethodReport        Method = 0x06
	MethodTrapRepress   Method = 0x07
	MethodGetTable      Method = 0x12
	MethodGetTraceTable Method = 0x13
	MethodGetMulti      Method = 0x14
	MethodDelete        Method = 0x15
	MethodGetResp       Method = 0x81
	MethodReportResp    Method = 0x86
	MethodGetTableResp  Method = 0x92
	MethodGetMultiResp  Method = 0x94
	MethodDeleteResp    Method = 0x95
)

// IsResponse reports whether the method answers another, and so keeps its transaction ID.
func (m Method) IsResponse() bool { return m&0x80 != 0 || m == MethodTrapRepress }

// Response is the method that answers m.
func (m Method) Response() Method {
	switch m {
	case MethodSet:
		return MethodGetResp
	case MethodTrap:
		return MethodTrapRepress
	case MethodGetTraceTable:
		return MethodGetTableResp
	}
	return m | 0x80
}

var methodNames = [...]string{
	MethodGet: "Get", MethodSet: "Set", MethodSend: "Send", MethodTrap: "Trap", MethodReport: "Report",
	MethodTrapRepress: "TrapRepress", MethodGetTable: "GetTable", MethodGetTraceTable: "GetTraceTable",
	MethodGetMulti: "GetMulti", MethodDelete: "Delete",
}

func (m Method) String() string {
	if m&0x80 != 0 {
		return named(m&0x7f, methodNames[:]...) + "Resp"
	}
	return named(m, methodNames[:]...)
}

// A Status is the outcome in a response. The upper byte belongs to the class.
type Status uint16

// The statuses common to all classes.
const (
	StatusBusy                 Status = 0x0001
	StatusRedirect             Status = 0x0002
	StatusBadVersion           Status = 0x0004
	StatusUnsupportedMethod    Status = 0x0008
	StatusUnsupportedAttribute Status = 0x000c
	StatusInvalidField         Status = 0x001c
	// StatusReturning is the direction bit of a directed SMP, and no error.
	StatusReturning Status = 0x8000
)

// Error makes a status other than 0 usable as an error.
func (s Status) Error() string {
	switch s {
	case 0:
		return "success"
	case StatusBusy:
		return "busy"
	case StatusRedirect:
		return "redirected"
	case StatusBadVersion:
		return "unsupported class version"
	case StatusUnsupportedMethod:
		return "unsupported method"
	case StatusUnsupportedAttribute:
		return "unsupported attribute"
	case StatusInvalidField:
		return "invalid field"
	}
	return fmt.Sprintf("status 0x%04x", uint16(s))
}

// An AttributeID names an attribute within a class.
type AttributeID uint16

// The attributes that every general class has.
const (
	AttrClassPortInfo AttributeID = 0x01
	AttrNotice        AttributeID = 0x02
	AttrInformInfo    AttributeID = 0x03
)

// A ComponentMask has a bit for each field of an SA record that a query names.
type ComponentMask uint64

// Has reports whether all of bits are set.
func (m ComponentMask) Has(bits ComponentMask) bool { return m&bits == bits }

// Header starts every MAD. In the first vendor range, data follows at once.
type Header struct {
	BaseVersion  uint8       `iba:"0,8"`
	Class        Class       `iba:"8,8"`
	ClassVersion uint8       `iba:"16,8"`
	Method       Method      `iba:"24,8"`
	Status       Status      `iba:"32,16"`
	HopPointer   uint8       `iba:"48,8"` // of a directed SMP
	HopCount     uint8       `iba:"56,8"` // of a directed SMP
	TID          uint64      `iba:"64,64"`
	Attribute    AttributeID `iba:"128,16"`
	_            reserved    `iba:"144,16"`
	Modifier     uint32      `iba:"160,32"`
}

// Outcome is the status without a directed SMP's direction bit.
func (h *Header) Outcome() Status {
	if h.Class == ClassDirectedSMP {
		return h.Status &^ StatusReturning
	}
	return h.Status
}

// MaxHops is the longest directed route.
const MaxHops = 63

// Where an SMP's attribute lies.
const (
	SMPDataOffset = 64
	SMPDataSize   = 64
)

// SMP is a whole subnet management packet. One that is routed by LID leaves
// the directed LIDs and both paths zero. Element 0 of a path is unused.
type SMP struct {
	Header      `iba:"0,192"`
	MKey        Key      `iba:"192,64"`
	DrSLID      LID      `iba:"256,16"`
	DrDLID      LID      `iba:"272,16"`
	_           reserved `iba:"288,224"`
	Data        [64]byte `iba:"512,512"`
	InitialPath [64]byte `iba:"1024,512"`
	ReturnPath  [64]byte `iba:"1536,512"`
}

// Address makes s an empty request that follows path, a string of exit ports.
func (s *SMP) Address(method Method, attribute AttributeID, modifier uint32, path string) {
	*s = SMP{DrSLID: PermissiveLID, DrDLID: PermissiveLID}
	s.Header = Header{
		BaseVersion: BaseVersion, Class: ClassDirectedSMP, ClassVersion: SMPVersion, Method: method,
		HopCount: uint8(copy(s.InitialPath[1:], path)), Attribute: attribute, Modifier: modifier,
	}
}

// Answer turns a request, as it was received, into its response.
func (s *SMP) Answer(status Status) {
	s.Method, s.Status = s.Method.Response(), status
	if s.Class == ClassDirectedSMP {
		s.Status |= StatusReturning
	}
}

// The RMPP version, packet types and flags.
const (
	RMPPVersion = 1

	RMPPData  = 1
	RMPPAck   = 2
	RMPPStop  = 3
	RMPPAbort = 4

	RMPPActive = 1
	RMPPFirst  = 2
	RMPPLast   = 4
)

// RMPPHeader follows Header in the classes that have multi-packet messages.
type RMPPHeader struct {
	Version      uint8  `iba:"0,8"`
	Type         uint8  `iba:"8,8"`
	ResponseTime uint8  `iba:"16,5"`
	Flags        uint8  `iba:"21,3"`
	Status       uint8  `iba:"24,8"`
	Segment      uint32 `iba:"32,32"`
	Length       uint32 `iba:"64,32"` // of the payload; in an ACK, the last segment of the new window
}

// SAHeader starts a subnet administration MAD. Records follow.
type SAHeader struct {
	Header          `iba:"0,192"`
	RMPP            RMPPHeader    `iba:"192,96"`
	SMKey           Key           `iba:"288,64"`
	AttributeOffset uint16        `iba:"352,16"` // from one record to the next, in units of 8 bytes
	_               reserved      `iba:"368,16"`
	ComponentMask   ComponentMask `iba:"384,64"`
}

// PerfHeader starts a performance management MAD. The attribute follows.
type PerfHeader struct {
	Header `iba:"0,192"`
	_      reserved `iba:"192,320"`
}

// Vendor2Header starts a MAD of the second vendor range. Data follows.
type Vendor2Header struct {
	Header `iba:"0,192"`
	RMPP   RMPPHeader `iba:"192,96"`
	_      reserved   `iba:"288,8"`
	OUI    uint32     `iba:"296,24"`
}

// ClassPortInfo describes a class's agent, and where to go instead after StatusRedirect.
type ClassPortInfo struct {
	BaseVersion       uint8    `iba:"0,8"`
	ClassVersion      uint8    `iba:"8,8"`
	CapabilityMask    uint16   `iba:"16,16"`
	CapabilityMask2   uint32   `iba:"32,27"`
	RespTimeValue     uint8    `iba:"59,5"`
	RedirectGID       GID      `iba:"64,128"`
	RedirectTClass    uint8    `iba:"192,8"`
	RedirectSL        SL       `iba:"200,4"`
	RedirectFlowLabel uint32   `iba:"204,20"`
	RedirectLID       LID      `iba:"224,16"`
	RedirectPKey      PKey     `iba:"240,16"`
	_                 reserved `iba:"256,8"`
	RedirectQP        uint32   `iba:"264,24"`
	RedirectQKey      uint32   `iba:"288,32"`
	TrapGID           GID      `iba:"320,128"`
	TrapTClass        uint8    `iba:"448,8"`
	TrapSL            SL       `iba:"456,4"`
	TrapFlowLabel     uint32   `iba:"460,20"`
	TrapLID           LID      `iba:"480,16"`
	TrapPKey          PKey     `iba:"496,16"`
	TrapHopLimit      uint8    `iba:"512,8"`
	TrapQP            uint32   `iba:"520,24"`
	TrapQKey          uint32   `iba:"544,32"`
}
