// Code generated from notice.go by go generate. DO NOT EDIT.

package iba

import "fmt"

// NoticeSize is the length of Notice on the wire.
const NoticeSize = 80

// Decode fills x from the start of b.
func (x *Notice) Decode(b []byte) error {
	if len(b) < NoticeSize {
		return ErrShort
	}
	x.load((*[NoticeSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *Notice) Append(b []byte) []byte {
	b, tail := extend(b, NoticeSize)
	x.store((*[NoticeSize]byte)(tail))
	return b
}

func (x Notice) String() string {
	return fmt.Sprintf("{IsGeneric:%v Type:%v ProducerType:%v TrapNumber:%v IssuerLID:%v Toggle:%v Count:%v Details:%x IssuerGID:%v}", x.IsGeneric, x.Type, x.ProducerType, x.TrapNumber, x.IssuerLID, x.Toggle, x.Count, x.Details, x.IssuerGID)
}

func (x *Notice) load(b *[NoticeSize]byte) {
	x.IsGeneric = b[0]>>7&0x1 != 0
	x.Type = uint8(b[0] >> 0 & 0x7f)
	x.ProducerType = uint32(be.Uint32(b[0:]) >> 0 & 0xffffff)
	x.TrapNumber = TrapNumber(be.Uint16(b[4:]))
	x.IssuerLID = LID(be.Uint16(b[6:]))
	x.Toggle = b[8]>>7&0x1 != 0
	x.Count = uint16(be.Uint16(b[8:]) >> 0 & 0x7fff)
	x.Details = [54]byte(b[10:64])
	x.IssuerGID = [16]byte(b[64:80])
}

func (x *Notice) store(b *[NoticeSize]byte) {
	b[0] = b[0] | bit(x.IsGeneric)&0x1<<7
	b[0] = b[0] | uint8(x.Type)&0x7f<<0
	be.PutUint32(b[0:], be.Uint32(b[0:])|uint32(x.ProducerType)&0xffffff<<0)
	be.PutUint16(b[4:], uint16(x.TrapNumber))
	be.PutUint16(b[6:], uint16(x.IssuerLID))
	b[8] = b[8] | bit(x.Toggle)&0x1<<7
	be.PutUint16(b[8:], be.Uint16(b[8:])|uint16(x.Count)&0x7fff<<0)
	copy(b[10:64], x.Details[:])
	copy(b[64:80], x.IssuerGID[:])
}

// GIDDetailsSize is the length of GIDDetails on the wire.
const GIDDetailsSize = 22

// Decode fills x from the start of b.
func (x *GIDDetails) Decode(b []byte) error {
	if len(b) < GIDDetailsSize {
		return ErrShort
	}
	x.load((*[GIDDetailsSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *GIDDetails) Append(b []byte) []byte {
	b, tail := extend(b, GIDDetailsSize)
	x.store((*[GIDDetailsSize]byte)(tail))
	return b
}

func (x GIDDetails) String() string {
	return fmt.Sprintf("{GID:%v}", x.GID)
}

func (x *GIDDetails) load(b *[GIDDetailsSize]byte) {
	x.GID = [16]byte(b[6:22])
}

func (x *GIDDetails) store(b *[GIDDetailsSize]byte) {
	copy(b[6:22], x.GID[:])
}

// LinkStateDetailsSize is the length of LinkStateDetails on the wire.
const LinkStateDetailsSize = 2

// Decode fills x from the start of b.
func (x *LinkStateDetails) Decode(b []byte) error {
	if len(b) < LinkStateDetailsSize {
		return ErrShort
	}
	x.load((*[LinkStateDetailsSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *LinkStateDetails) Append(b []byte) []byte {
	b, tail := extend(b, LinkStateDetailsSize)
	x.store((*[LinkStateDetailsSize]byte)(tail))
	return b
}

func (x LinkStateDetails) String() string {
	return fmt.Sprintf("{SwitchLID:%v}", x.SwitchLID)
}

func (x *LinkStateDetails) load(b *[LinkStateDetailsSize]byte) {
	x.SwitchLID = LID(be.Uint16(b[0:]))
}

func (x *LinkStateDetails) store(b *[LinkStateDetailsSize]byte) {
	be.PutUint16(b[0:], uint16(x.SwitchLID))
}

// PortDetailsSize is the length of PortDetails on the wire.
const PortDetailsSize = 5

// Decode fills x from the start of b.
func (x *PortDetails) Decode(b []byte) error {
	if len(b) < PortDetailsSize {
		return ErrShort
	}
	x.load((*[PortDetailsSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PortDetails) Append(b []byte) []byte {
	b, tail := extend(b, PortDetailsSize)
	x.store((*[PortDetailsSize]byte)(tail))
	return b
}

func (x PortDetails) String() string {
	return fmt.Sprintf("{LID:%v PortNum:%v}", x.LID, x.PortNum)
}

func (x *PortDetails) load(b *[PortDetailsSize]byte) {
	x.LID = LID(be.Uint16(b[2:]))
	x.PortNum = uint8(b[4])
}

func (x *PortDetails) store(b *[PortDetailsSize]byte) {
	be.PutUint16(b[2:], uint16(x.LID))
	b[4] = uint8(x.PortNum)
}

// LocalChangeDetailsSize is the length of LocalChangeDetails on the wire.
const LocalChangeDetailsSize = 14

// Decode fills x from the start of b.
func (x *LocalChangeDetails) Decode(b []byte) error {
	if len(b) < LocalChangeDetailsSize {
		return ErrShort
	}
	x.load((*[LocalChangeDetailsSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *LocalChangeDetails) Append(b []byte) []byte {
	b, tail := extend(b, LocalChangeDetailsSize)
	x.store((*[LocalChangeDetailsSize]byte)(tail))
	return b
}

func (x LocalChangeDetails) String() string {
	return fmt.Sprintf("{LID:%v OtherLocalChanges:%v CapabilityMask:%v ChangeFlags:%v CapabilityMask2:%v}", x.LID, x.OtherLocalChanges, x.CapabilityMask, x.ChangeFlags, x.CapabilityMask2)
}

func (x *LocalChangeDetails) load(b *[LocalChangeDetailsSize]byte) {
	x.LID = LID(be.Uint16(b[2:]))
	x.OtherLocalChanges = b[5]>>0&0x1 != 0
	x.CapabilityMask = Capabilities(be.Uint32(b[6:]))
	x.ChangeFlags = uint16(be.Uint16(b[10:]))
	x.CapabilityMask2 = uint16(be.Uint16(b[12:]))
}

func (x *LocalChangeDetails) store(b *[LocalChangeDetailsSize]byte) {
	be.PutUint16(b[2:], uint16(x.LID))
	b[5] = b[5] | bit(x.OtherLocalChanges)&0x1<<0
	be.PutUint32(b[6:], uint32(x.CapabilityMask))
	be.PutUint16(b[10:], uint16(x.ChangeFlags))
	be.PutUint16(b[12:], uint16(x.CapabilityMask2))
}

// BadMKeyDetailsSize is the length of BadMKeyDetails on the wire.
const BadMKeyDetailsSize = 22

// Decode fills x from the start of b.
func (x *BadMKeyDetails) Decode(b []byte) error {
	if len(b) < BadMKeyDetailsSize {
		return ErrShort
	}
	x.load((*[BadMKeyDetailsSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *BadMKeyDetails) Append(b []byte) []byte {
	b, tail := extend(b, BadMKeyDetailsSize)
	x.store((*[BadMKeyDetailsSize]byte)(tail))
	return b
}

func (x BadMKeyDetails) String() string {
	return fmt.Sprintf("{LID:%v DrSLID:%v Method:%v Attribute:%v Modifier:%v MKey:%v}", x.LID, x.DrSLID, x.Method, x.Attribute, x.Modifier, x.MKey)
}

func (x *BadMKeyDetails) load(b *[BadMKeyDetailsSize]byte) {
	x.LID = LID(be.Uint16(b[2:]))
	x.DrSLID = LID(be.Uint16(b[4:]))
	x.Method = Method(b[6])
	x.Attribute = AttributeID(be.Uint16(b[8:]))
	x.Modifier = uint32(be.Uint32(b[10:]))
	x.MKey = Key(be.Uint64(b[14:]))
}

func (x *BadMKeyDetails) store(b *[BadMKeyDetailsSize]byte) {
	be.PutUint16(b[2:], uint16(x.LID))
	be.PutUint16(b[4:], uint16(x.DrSLID))
	b[6] = uint8(x.Method)
	be.PutUint16(b[8:], uint16(x.Attribute))
	be.PutUint32(b[10:], uint32(x.Modifier))
	be.PutUint64(b[14:], uint64(x.MKey))
}

// BadKeyDetailsSize is the length of BadKeyDetails on the wire.
const BadKeyDetailsSize = 50

// Decode fills x from the start of b.
func (x *BadKeyDetails) Decode(b []byte) error {
	if len(b) < BadKeyDetailsSize {
		return ErrShort
	}
	x.load((*[BadKeyDetailsSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *BadKeyDetails) Append(b []byte) []byte {
	b, tail := extend(b, BadKeyDetailsSize)
	x.store((*[BadKeyDetailsSize]byte)(tail))
	return b
}

func (x BadKeyDetails) String() string {
	return fmt.Sprintf("{LID1:%v LID2:%v Key:%v SL:%v QP1:%v QP2:%v GID1:%v GID2:%v}", x.LID1, x.LID2, x.Key, x.SL, x.QP1, x.QP2, x.GID1, x.GID2)
}

func (x *BadKeyDetails) load(b *[BadKeyDetailsSize]byte) {
	x.LID1 = LID(be.Uint16(b[2:]))
	x.LID2 = LID(be.Uint16(b[4:]))
	x.Key = uint32(be.Uint32(b[6:]))
	x.SL = SL(b[10] >> 4 & 0xf)
	x.QP1 = uint32(be.Uint32(b[11:]) >> 8 & 0xffffff)
	x.QP2 = uint32(be.Uint32(b[15:]) >> 8 & 0xffffff)
	x.GID1 = [16]byte(b[18:34])
	x.GID2 = [16]byte(b[34:50])
}

func (x *BadKeyDetails) store(b *[BadKeyDetailsSize]byte) {
	be.PutUint16(b[2:], uint16(x.LID1))
	be.PutUint16(b[4:], uint16(x.LID2))
	be.PutUint32(b[6:], uint32(x.Key))
	b[10] = b[10] | uint8(x.SL)&0xf<<4
	be.PutUint32(b[11:], be.Uint32(b[11:])|uint32(x.QP1)&0xffffff<<8)
	be.PutUint32(b[15:], be.Uint32(b[15:])|uint32(x.QP2)&0xffffff<<8)
	copy(b[18:34], x.GID1[:])
	copy(b[34:50], x.GID2[:])
}
