// Code generated from header.go by go generate. DO NOT EDIT.

package iba

import "fmt"

// HeaderSize is the length of Header on the wire.
const HeaderSize = 24

// Decode fills x from the start of b.
func (x *Header) Decode(b []byte) error {
	if len(b) < HeaderSize {
		return ErrShort
	}
	x.load((*[HeaderSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *Header) Append(b []byte) []byte {
	b, tail := extend(b, HeaderSize)
	x.store((*[HeaderSize]byte)(tail))
	return b
}

func (x Header) String() string {
	return fmt.Sprintf("{BaseVersion:%v Class:%v ClassVersion:%v Method:%v Status:%v HopPointer:%v HopCount:%v TID:%v Attribute:%v Modifier:%v}", x.BaseVersion, x.Class, x.ClassVersion, x.Method, x.Status, x.HopPointer, x.HopCount, x.TID, x.Attribute, x.Modifier)
}

func (x *Header) load(b *[HeaderSize]byte) {
	x.BaseVersion = uint8(b[0])
	x.Class = Class(b[1])
	x.ClassVersion = uint8(b[2])
	x.Method = Method(b[3])
	x.Status = Status(be.Uint16(b[4:]))
	x.HopPointer = uint8(b[6])
	x.HopCount = uint8(b[7])
	x.TID = uint64(be.Uint64(b[8:]))
	x.Attribute = AttributeID(be.Uint16(b[16:]))
	x.Modifier = uint32(be.Uint32(b[20:]))
}

func (x *Header) store(b *[HeaderSize]byte) {
	b[0] = uint8(x.BaseVersion)
	b[1] = uint8(x.Class)
	b[2] = uint8(x.ClassVersion)
	b[3] = uint8(x.Method)
	be.PutUint16(b[4:], uint16(x.Status))
	b[6] = uint8(x.HopPointer)
	b[7] = uint8(x.HopCount)
	be.PutUint64(b[8:], uint64(x.TID))
	be.PutUint16(b[16:], uint16(x.Attribute))
	be.PutUint32(b[20:], uint32(x.Modifier))
}

// SMPSize is the length of SMP on the wire.
const SMPSize = 256

// Decode fills x from the start of b.
func (x *SMP) Decode(b []byte) error {
	if len(b) < SMPSize {
		return ErrShort
	}
	x.load((*[SMPSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *SMP) Append(b []byte) []byte {
	b, tail := extend(b, SMPSize)
	x.store((*[SMPSize]byte)(tail))
	return b
}

func (x SMP) String() string {
	return fmt.Sprintf("{Header:%v MKey:%v DrSLID:%v DrDLID:%v Data:%x InitialPath:%x ReturnPath:%x}", x.Header, x.MKey, x.DrSLID, x.DrDLID, x.Data, x.InitialPath, x.ReturnPath)
}

func (x *SMP) load(b *[SMPSize]byte) {
	x.Header.load((*[24]byte)(b[0:24]))
	x.MKey = Key(be.Uint64(b[24:]))
	x.DrSLID = LID(be.Uint16(b[32:]))
	x.DrDLID = LID(be.Uint16(b[34:]))
	x.Data = [64]byte(b[64:128])
	x.InitialPath = [64]byte(b[128:192])
	x.ReturnPath = [64]byte(b[192:256])
}

func (x *SMP) store(b *[SMPSize]byte) {
	x.Header.store((*[24]byte)(b[0:24]))
	be.PutUint64(b[24:], uint64(x.MKey))
	be.PutUint16(b[32:], uint16(x.DrSLID))
	be.PutUint16(b[34:], uint16(x.DrDLID))
	copy(b[64:128], x.Data[:])
	copy(b[128:192], x.InitialPath[:])
	copy(b[192:256], x.ReturnPath[:])
}

// RMPPHeaderSize is the length of RMPPHeader on the wire.
const RMPPHeaderSize = 12

// Decode fills x from the start of b.
func (x *RMPPHeader) Decode(b []byte) error {
	if len(b) < RMPPHeaderSize {
		return ErrShort
	}
	x.load((*[RMPPHeaderSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *RMPPHeader) Append(b []byte) []byte {
	b, tail := extend(b, RMPPHeaderSize)
	x.store((*[RMPPHeaderSize]byte)(tail))
	return b
}

func (x RMPPHeader) String() string {
	return fmt.Sprintf("{Version:%v Type:%v ResponseTime:%v Flags:%v Status:%v Segment:%v Length:%v}", x.Version, x.Type, x.ResponseTime, x.Flags, x.Status, x.Segment, x.Length)
}

func (x *RMPPHeader) load(b *[RMPPHeaderSize]byte) {
	x.Version = uint8(b[0])
	x.Type = uint8(b[1])
	x.ResponseTime = uint8(b[2] >> 3 & 0x1f)
	x.Flags = uint8(b[2] >> 0 & 0x7)
	x.Status = uint8(b[3])
	x.Segment = uint32(be.Uint32(b[4:]))
	x.Length = uint32(be.Uint32(b[8:]))
}

func (x *RMPPHeader) store(b *[RMPPHeaderSize]byte) {
	b[0] = uint8(x.Version)
	b[1] = uint8(x.Type)
	b[2] = b[2] | uint8(x.ResponseTime)&0x1f<<3
	b[2] = b[2] | uint8(x.Flags)&0x7<<0
	b[3] = uint8(x.Status)
	be.PutUint32(b[4:], uint32(x.Segment))
	be.PutUint32(b[8:], uint32(x.Length))
}

// SAHeaderSize is the length of SAHeader on the wire.
const SAHeaderSize = 56

// Decode fills x from the start of b.
func (x *SAHeader) Decode(b []byte) error {
	if len(b) < SAHeaderSize {
		return ErrShort
	}
	x.load((*[SAHeaderSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *SAHeader) Append(b []byte) []byte {
	b, tail := extend(b, SAHeaderSize)
	x.store((*[SAHeaderSize]byte)(tail))
	return b
}

func (x SAHeader) String() string {
	return fmt.Sprintf("{Header:%v RMPP:%v SMKey:%v AttributeOffset:%v ComponentMask:%v}", x.Header, x.RMPP, x.SMKey, x.AttributeOffset, x.ComponentMask)
}

func (x *SAHeader) load(b *[SAHeaderSize]byte) {
	x.Header.load((*[24]byte)(b[0:24]))
	x.RMPP.load((*[12]byte)(b[24:36]))
	x.SMKey = Key(be.Uint64(b[36:]))
	x.AttributeOffset = uint16(be.Uint16(b[44:]))
	x.ComponentMask = ComponentMask(be.Uint64(b[48:]))
}

func (x *SAHeader) store(b *[SAHeaderSize]byte) {
	x.Header.store((*[24]byte)(b[0:24]))
	x.RMPP.store((*[12]byte)(b[24:36]))
	be.PutUint64(b[36:], uint64(x.SMKey))
	be.PutUint16(b[44:], uint16(x.AttributeOffset))
	be.PutUint64(b[48:], uint64(x.ComponentMask))
}

// PerfHeaderSize is the length of PerfHeader on the wire.
const PerfHeaderSize = 64

// Decode fills x from the start of b.
func (x *PerfHeader) Decode(b []byte) error {
	if len(b) < PerfHeaderSize {
		return ErrShort
	}
	x.load((*[PerfHeaderSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PerfHeader) Append(b []byte) []byte {
	b, tail := extend(b, PerfHeaderSize)
	x.store((*[PerfHeaderSize]byte)(tail))
	return b
}

func (x PerfHeader) String() string {
	return fmt.Sprintf("{Header:%v}", x.Header)
}

func (x *PerfHeader) load(b *[PerfHeaderSize]byte) {
	x.Header.load((*[24]byte)(b[0:24]))
}

func (x *PerfHeader) store(b *[PerfHeaderSize]byte) {
	x.Header.store((*[24]byte)(b[0:24]))
}

// Vendor2HeaderSize is the length of Vendor2Header on the wire.
const Vendor2HeaderSize = 40

// Decode fills x from the start of b.
func (x *Vendor2Header) Decode(b []byte) error {
	if len(b) < Vendor2HeaderSize {
		return ErrShort
	}
	x.load((*[Vendor2HeaderSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *Vendor2Header) Append(b []byte) []byte {
	b, tail := extend(b, Vendor2HeaderSize)
	x.store((*[Vendor2HeaderSize]byte)(tail))
	return b
}

func (x Vendor2Header) String() string {
	return fmt.Sprintf("{Header:%v RMPP:%v OUI:%v}", x.Header, x.RMPP, x.OUI)
}

func (x *Vendor2Header) load(b *[Vendor2HeaderSize]byte) {
	x.Header.load((*[24]byte)(b[0:24]))
	x.RMPP.load((*[12]byte)(b[24:36]))
	x.OUI = uint32(be.Uint32(b[36:]) >> 0 & 0xffffff)
}

func (x *Vendor2Header) store(b *[Vendor2HeaderSize]byte) {
	x.Header.store((*[24]byte)(b[0:24]))
	x.RMPP.store((*[12]byte)(b[24:36]))
	be.PutUint32(b[36:], be.Uint32(b[36:])|uint32(x.OUI)&0xffffff<<0)
}

// ClassPortInfoSize is the length of ClassPortInfo on the wire.
const ClassPortInfoSize = 72

// Decode fills x from the start of b.
func (x *ClassPortInfo) Decode(b []byte) error {
	if len(b) < ClassPortInfoSize {
		return ErrShort
	}
	x.load((*[ClassPortInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *ClassPortInfo) Append(b []byte) []byte {
	b, tail := extend(b, ClassPortInfoSize)
	x.store((*[ClassPortInfoSize]byte)(tail))
	return b
}

func (x ClassPortInfo) String() string {
	return fmt.Sprintf("{BaseVersion:%v ClassVersion:%v CapabilityMask:%v CapabilityMask2:%v RespTimeValue:%v RedirectGID:%v RedirectTClass:%v RedirectSL:%v RedirectFlowLabel:%v RedirectLID:%v RedirectPKey:%v RedirectQP:%v RedirectQKey:%v TrapGID:%v TrapTClass:%v TrapSL:%v TrapFlowLabel:%v TrapLID:%v TrapPKey:%v TrapHopLimit:%v TrapQP:%v TrapQKey:%v}", x.BaseVersion, x.ClassVersion, x.CapabilityMask, x.CapabilityMask2, x.RespTimeValue, x.RedirectGID, x.RedirectTClass, x.RedirectSL, x.RedirectFlowLabel, x.RedirectLID, x.RedirectPKey, x.RedirectQP, x.RedirectQKey, x.TrapGID, x.TrapTClass, x.TrapSL, x.TrapFlowLabel, x.TrapLID, x.TrapPKey, x.TrapHopLimit, x.TrapQP, x.TrapQKey)
}

func (x *ClassPortInfo) load(b *[ClassPortInfoSize]byte) {
	x.BaseVersion = uint8(b[0])
	x.ClassVersion = uint8(b[1])
	x.CapabilityMask = uint16(be.Uint16(b[2:]))
	x.CapabilityMask2 = uint32(be.Uint32(b[4:]) >> 5 & 0x7ffffff)
	x.RespTimeValue = uint8(b[7] >> 0 & 0x1f)
	x.RedirectGID = [16]byte(b[8:24])
	x.RedirectTClass = uint8(b[24])
	x.RedirectSL = SL(b[25] >> 4 & 0xf)
	x.RedirectFlowLabel = uint32(be.Uint32(b[24:]) >> 0 & 0xfffff)
	x.RedirectLID = LID(be.Uint16(b[28:]))
	x.RedirectPKey = PKey(be.Uint16(b[30:]))
	x.RedirectQP = uint32(be.Uint32(b[32:]) >> 0 & 0xffffff)
	x.RedirectQKey = uint32(be.Uint32(b[36:]))
	x.TrapGID = [16]byte(b[40:56])
	x.TrapTClass = uint8(b[56])
	x.TrapSL = SL(b[57] >> 4 & 0xf)
	x.TrapFlowLabel = uint32(be.Uint32(b[56:]) >> 0 & 0xfffff)
	x.TrapLID = LID(be.Uint16(b[60:]))
	x.TrapPKey = PKey(be.Uint16(b[62:]))
	x.TrapHopLimit = uint8(b[64])
	x.TrapQP = uint32(be.Uint32(b[64:]) >> 0 & 0xffffff)
	x.TrapQKey = uint32(be.Uint32(b[68:]))
}

func (x *ClassPortInfo) store(b *[ClassPortInfoSize]byte) {
	b[0] = uint8(x.BaseVersion)
	b[1] = uint8(x.ClassVersion)
	be.PutUint16(b[2:], uint16(x.CapabilityMask))
	be.PutUint32(b[4:], be.Uint32(b[4:])|uint32(x.CapabilityMask2)&0x7ffffff<<5)
	b[7] = b[7] | uint8(x.RespTimeValue)&0x1f<<0
	copy(b[8:24], x.RedirectGID[:])
	b[24] = uint8(x.RedirectTClass)
	b[25] = b[25] | uint8(x.RedirectSL)&0xf<<4
	be.PutUint32(b[24:], be.Uint32(b[24:])|uint32(x.RedirectFlowLabel)&0xfffff<<0)
	be.PutUint16(b[28:], uint16(x.RedirectLID))
	be.PutUint16(b[30:], uint16(x.RedirectPKey))
	be.PutUint32(b[32:], be.Uint32(b[32:])|uint32(x.RedirectQP)&0xffffff<<0)
	be.PutUint32(b[36:], uint32(x.RedirectQKey))
	copy(b[40:56], x.TrapGID[:])
	b[56] = uint8(x.TrapTClass)
	b[57] = b[57] | uint8(x.TrapSL)&0xf<<4
	be.PutUint32(b[56:], be.Uint32(b[56:])|uint32(x.TrapFlowLabel)&0xfffff<<0)
	be.PutUint16(b[60:], uint16(x.TrapLID))
	be.PutUint16(b[62:], uint16(x.TrapPKey))
	b[64] = uint8(x.TrapHopLimit)
	be.PutUint32(b[64:], be.Uint32(b[64:])|uint32(x.TrapQP)&0xffffff<<0)
	be.PutUint32(b[68:], uint32(x.TrapQKey))
}
