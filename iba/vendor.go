package iba

import (
	"bytes"
	"fmt"
)

// VendorNVIDIA is the VendorID of NVIDIA's devices, and of Mellanox's before them.
const VendorNVIDIA = 0x0002c9

// ClassNVIDIA is NVIDIA's class of diagnostics. Other vendors may give the same number another meaning.
const ClassNVIDIA Class = 0x0a

// NVIDIAVersion is the version of ClassNVIDIA.
const NVIDIAVersion = 1

// The attributes of ClassNVIDIA.
const (
	AttrGeneralInfo    AttributeID = 0x17
	AttrConfigSpace    AttributeID = 0x50
	AttrAccessRegister AttributeID = 0x51 // the modifier is a Register
)

// StatusUnsupportedRegister answers AttrAccessRegister for a register that the device lacks.
const StatusUnsupportedRegister Status = 0x0014

// NVIDIAHeader starts a MAD of ClassNVIDIA. The attribute follows.
type NVIDIAHeader struct {
	Header `iba:"0,192"`
	VSKey  Key `iba:"192,64"`
}

// GeneralCapAccessRegister, in GeneralInfo's CapabilityMask, says that the device has AttrAccessRegister.
const GeneralCapAccessRegister uint32 = 1 << 20

// GeneralInfo describes a device and its firmware.
type GeneralInfo struct {
	HWRevision       uint16   `iba:"0,16"`
	DeviceID         uint16   `iba:"16,16"`
	_                reserved `iba:"32,192"`
	Uptime           uint32   `iba:"224,32"` // seconds
	_                reserved `iba:"256,8"`
	Major            uint8    `iba:"264,8"`
	Minor            uint8    `iba:"272,8"`
	SubMinor         uint8    `iba:"280,8"`
	_                reserved `iba:"288,96"`
	PSID             [16]byte `iba:"384,128"`
	_                reserved `iba:"512,32"`
	ExtendedMajor    uint32   `iba:"544,32"`
	ExtendedMinor    uint32   `iba:"576,32"`
	ExtendedSubMinor uint32   `iba:"608,32"`
	_                reserved `iba:"640,384"`
	CapabilityMask   uint32   `iba:"1024,32"`
}

// A FirmwareVersion is major, minor and sub-minor.
type FirmwareVersion [3]uint32

func (v FirmwareVersion) String() string { return fmt.Sprintf("%d.%d.%04d", v[0], v[1], v[2]) }

// Firmware is the running version. Newer firmware leaves the narrow fields zero, and older the wide.
func (g *GeneralInfo) Firmware() FirmwareVersion {
	if wide := (FirmwareVersion{g.ExtendedMajor, g.ExtendedMinor, g.ExtendedSubMinor}); wide != (FirmwareVersion{}) {
		return wide
	}
	return FirmwareVersion{uint32(g.Major), uint32(g.Minor), uint32(g.SubMinor)}
}

// RegisterBlockSize is how much of a register one MAD carries.
const RegisterBlockSize = 220

// AccessRegister precedes one block of a register. A request carries the register's index fields.
type AccessRegister struct {
	Block uint16   `iba:"0,16"`
	_     reserved `iba:"16,16"`
}

// A Register is the ID of one of a device's registers.
type Register uint16

// The registers.
const (
	RegisterPPCNT Register = 0x5008
	RegisterPDDR  Register = 0x5031
	RegisterMFCR  Register = 0x9001
	RegisterMFSM  Register = 0x9003
	RegisterFORE  Register = 0x9007
	RegisterMTCAP Register = 0x9009
	RegisterMTMP  Register = 0x900a
	RegisterMGIR  Register = 0x9020 // GeneralInfo, up to its CapabilityMask
	RegisterMSGI  Register = 0x9021
)

// RegisterText is a string field without its padding of spaces or NULs. It may hold any byte.
func RegisterText(field []byte) string {
	text, _, _ := bytes.Cut(bytes.TrimLeft(field, "\x00"), []byte{0})
	return string(bytes.Trim(text, " "))
}
