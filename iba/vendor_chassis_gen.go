// Code generated from vendor_chassis.go by go generate. DO NOT EDIT.

package iba

import "fmt"

// MSGISize is the length of MSGI on the wire.
const MSGISize = 128

// Decode fills x from the start of b.
func (x *MSGI) Decode(b []byte) error {
	if len(b) < MSGISize {
		return ErrShort
	}
	x.load((*[MSGISize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *MSGI) Append(b []byte) []byte {
	b, tail := extend(b, MSGISize)
	x.store((*[MSGISize]byte)(tail))
	return b
}

func (x MSGI) String() string {
	return fmt.Sprintf("{SerialNumber:%x PartNumber:%x Revision:%x ProductName:%x}", x.SerialNumber, x.PartNumber, x.Revision, x.ProductName)
}

func (x *MSGI) load(b *[MSGISize]byte) {
	x.SerialNumber = [24]byte(b[0:24])
	x.PartNumber = [20]byte(b[32:52])
	x.Revision = [4]byte(b[56:60])
	x.ProductName = [64]byte(b[64:128])
}

func (x *MSGI) store(b *[MSGISize]byte) {
	copy(b[0:24], x.SerialNumber[:])
	copy(b[32:52], x.PartNumber[:])
	copy(b[56:60], x.Revision[:])
	copy(b[64:128], x.ProductName[:])
}

// MTCAPSize is the length of MTCAP on the wire.
const MTCAPSize = 16

// Decode fills x from the start of b.
func (x *MTCAP) Decode(b []byte) error {
	if len(b) < MTCAPSize {
		return ErrShort
	}
	x.load((*[MTCAPSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *MTCAP) Append(b []byte) []byte {
	b, tail := extend(b, MTCAPSize)
	x.store((*[MTCAPSize]byte)(tail))
	return b
}

func (x MTCAP) String() string {
	return fmt.Sprintf("{SensorCount:%v SensorMap:%v}", x.SensorCount, x.SensorMap)
}

func (x *MTCAP) load(b *[MTCAPSize]byte) {
	x.SensorCount = uint8(b[3] >> 0 & 0x7f)
	x.SensorMap = uint64(be.Uint64(b[8:]))
}

func (x *MTCAP) store(b *[MTCAPSize]byte) {
	b[3] = b[3] | uint8(x.SensorCount)&0x7f<<0
	be.PutUint64(b[8:], uint64(x.SensorMap))
}

// MTMPSize is the length of MTMP on the wire.
const MTMPSize = 32

// Decode fills x from the start of b.
func (x *MTMP) Decode(b []byte) error {
	if len(b) < MTMPSize {
		return ErrShort
	}
	x.load((*[MTMPSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *MTMP) Append(b []byte) []byte {
	b, tail := extend(b, MTMPSize)
	x.store((*[MTMPSize]byte)(tail))
	return b
}

func (x MTMP) String() string {
	return fmt.Sprintf("{SensorIndex:%v Temperature:%v TemperatureThresholdHi:%v SensorName:%x}", x.SensorIndex, x.Temperature, x.TemperatureThresholdHi, x.SensorName)
}

func (x *MTMP) load(b *[MTMPSize]byte) {
	x.SensorIndex = uint16(be.Uint16(b[2:]) >> 0 & 0xfff)
	x.Temperature = int16(be.Uint16(b[6:]))
	x.TemperatureThresholdHi = int16(be.Uint16(b[14:]))
	x.SensorName = [8]byte(b[24:32])
}

func (x *MTMP) store(b *[MTMPSize]byte) {
	be.PutUint16(b[2:], be.Uint16(b[2:])|uint16(x.SensorIndex)&0xfff<<0)
	be.PutUint16(b[6:], uint16(x.Temperature))
	be.PutUint16(b[14:], uint16(x.TemperatureThresholdHi))
	copy(b[24:32], x.SensorName[:])
}

// MFCRSize is the length of MFCR on the wire.
const MFCRSize = 8

// Decode fills x from the start of b.
func (x *MFCR) Decode(b []byte) error {
	if len(b) < MFCRSize {
		return ErrShort
	}
	x.load((*[MFCRSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *MFCR) Append(b []byte) []byte {
	b, tail := extend(b, MFCRSize)
	x.store((*[MFCRSize]byte)(tail))
	return b
}

func (x MFCR) String() string {
	return fmt.Sprintf("{TachoActive:%v}", x.TachoActive)
}

func (x *MFCR) load(b *[MFCRSize]byte) {
	x.TachoActive = uint16(be.Uint16(b[4:]))
}

func (x *MFCR) store(b *[MFCRSize]byte) {
	be.PutUint16(b[4:], uint16(x.TachoActive))
}

// MFSMSize is the length of MFSM on the wire.
const MFSMSize = 8

// Decode fills x from the start of b.
func (x *MFSM) Decode(b []byte) error {
	if len(b) < MFSMSize {
		return ErrShort
	}
	x.load((*[MFSMSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *MFSM) Append(b []byte) []byte {
	b, tail := extend(b, MFSMSize)
	x.store((*[MFSMSize]byte)(tail))
	return b
}

func (x MFSM) String() string {
	return fmt.Sprintf("{Tacho:%v RPM:%v}", x.Tacho, x.RPM)
}

func (x *MFSM) load(b *[MFSMSize]byte) {
	x.Tacho = uint8(b[0] >> 0 & 0xf)
	x.RPM = uint16(be.Uint16(b[6:]))
}

func (x *MFSM) store(b *[MFSMSize]byte) {
	b[0] = b[0] | uint8(x.Tacho)&0xf<<0
	be.PutUint16(b[6:], uint16(x.RPM))
}

// FORESize is the length of FORE on the wire.
const FORESize = 12

// Decode fills x from the start of b.
func (x *FORE) Decode(b []byte) error {
	if len(b) < FORESize {
		return ErrShort
	}
	x.load((*[FORESize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *FORE) Append(b []byte) []byte {
	b, tail := extend(b, FORESize)
	x.store((*[FORESize]byte)(tail))
	return b
}

func (x FORE) String() string {
	return fmt.Sprintf("{FanUnderLimit:%v FanOverLimit:%v}", x.FanUnderLimit, x.FanOverLimit)
}

func (x *FORE) load(b *[FORESize]byte) {
	x.FanUnderLimit = uint16(be.Uint16(b[0:]))
	x.FanOverLimit = uint16(be.Uint16(b[4:]))
}

func (x *FORE) store(b *[FORESize]byte) {
	be.PutUint16(b[0:], uint16(x.FanUnderLimit))
	be.PutUint16(b[4:], uint16(x.FanOverLimit))
}
