// Code generated from vendor.go by go generate. DO NOT EDIT.

package iba

import "fmt"

// NVIDIAHeaderSize is the length of NVIDIAHeader on the wire.
const NVIDIAHeaderSize = 32

// Decode fills x from the start of b.
func (x *NVIDIAHeader) Decode(b []byte) error {
	if len(b) < NVIDIAHeaderSize {
		return ErrShort
	}
	x.load((*[NVIDIAHeaderSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *NVIDIAHeader) Append(b []byte) []byte {
	b, tail := extend(b, NVIDIAHeaderSize)
	x.store((*[NVIDIAHeaderSize]byte)(tail))
	return b
}

func (x NVIDIAHeader) String() string {
	return fmt.Sprintf("{Header:%v VSKey:%v}", x.Header, x.VSKey)
}

func (x *NVIDIAHeader) load(b *[NVIDIAHeaderSize]byte) {
	x.Header.load((*[24]byte)(b[0:24]))
	x.VSKey = Key(be.Uint64(b[24:]))
}

func (x *NVIDIAHeader) store(b *[NVIDIAHeaderSize]byte) {
	x.Header.store((*[24]byte)(b[0:24]))
	be.PutUint64(b[24:], uint64(x.VSKey))
}

// GeneralInfoSize is the length of GeneralInfo on the wire.
const GeneralInfoSize = 132

// Decode fills x from the start of b.
func (x *GeneralInfo) Decode(b []byte) error {
	if len(b) < GeneralInfoSize {
		return ErrShort
	}
	x.load((*[GeneralInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *GeneralInfo) Append(b []byte) []byte {
	b, tail := extend(b, GeneralInfoSize)
	x.store((*[GeneralInfoSize]byte)(tail))
	return b
}

func (x GeneralInfo) String() string {
	return fmt.Sprintf("{HWRevision:%v DeviceID:%v Uptime:%v Major:%v Minor:%v SubMinor:%v PSID:%x ExtendedMajor:%v ExtendedMinor:%v ExtendedSubMinor:%v CapabilityMask:%v}", x.HWRevision, x.DeviceID, x.Uptime, x.Major, x.Minor, x.SubMinor, x.PSID, x.ExtendedMajor, x.ExtendedMinor, x.ExtendedSubMinor, x.CapabilityMask)
}

func (x *GeneralInfo) load(b *[GeneralInfoSize]byte) {
	x.HWRevision = uint16(be.Uint16(b[0:]))
	x.DeviceID = uint16(be.Uint16(b[2:]))
	x.Uptime = uint32(be.Uint32(b[28:]))
	x.Major = uint8(b[33])
	x.Minor = uint8(b[34])
	x.SubMinor = uint8(b[35])
	x.PSID = [16]byte(b[48:64])
	x.ExtendedMajor = uint32(be.Uint32(b[68:]))
	x.ExtendedMinor = uint32(be.Uint32(b[72:]))
	x.ExtendedSubMinor = uint32(be.Uint32(b[76:]))
	x.CapabilityMask = uint32(be.Uint32(b[128:]))
}

func (x *GeneralInfo) store(b *[GeneralInfoSize]byte) {
	be.PutUint16(b[0:], uint16(x.HWRevision))
	be.PutUint16(b[2:], uint16(x.DeviceID))
	be.PutUint32(b[28:], uint32(x.Uptime))
	b[33] = uint8(x.Major)
	b[34] = uint8(x.Minor)
	b[35] = uint8(x.SubMinor)
	copy(b[48:64], x.PSID[:])
	be.PutUint32(b[68:], uint32(x.ExtendedMajor))
	be.PutUint32(b[72:], uint32(x.ExtendedMinor))
	be.PutUint32(b[76:], uint32(x.ExtendedSubMinor))
	be.PutUint32(b[128:], uint32(x.CapabilityMask))
}

// AccessRegisterSize is the length of AccessRegister on the wire.
const AccessRegisterSize = 4

// Decode fills x from the start of b.
func (x *AccessRegister) Decode(b []byte) error {
	if len(b) < AccessRegisterSize {
		return ErrShort
	}
	x.load((*[AccessRegisterSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *AccessRegister) Append(b []byte) []byte {
	b, tail := extend(b, AccessRegisterSize)
	x.store((*[AccessRegisterSize]byte)(tail))
	return b
}

func (x AccessRegister) String() string {
	return fmt.Sprintf("{Block:%v}", x.Block)
}

func (x *AccessRegister) load(b *[AccessRegisterSize]byte) {
	x.Block = uint16(be.Uint16(b[0:]))
}

func (x *AccessRegister) store(b *[AccessRegisterSize]byte) {
	be.PutUint16(b[0:], uint16(x.Block))
}
