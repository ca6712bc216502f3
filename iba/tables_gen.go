// Code generated from tables.go by go generate. DO NOT EDIT.

package iba

import "fmt"

// LinearForwardingTableSize is the length of LinearForwardingTable on the wire.
const LinearForwardingTableSize = 64

// Decode fills x from the start of b.
func (x *LinearForwardingTable) Decode(b []byte) error {
	if len(b) < LinearForwardingTableSize {
		return ErrShort
	}
	x.load((*[LinearForwardingTableSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *LinearForwardingTable) Append(b []byte) []byte {
	b, tail := extend(b, LinearForwardingTableSize)
	x.store((*[LinearForwardingTableSize]byte)(tail))
	return b
}

func (x LinearForwardingTable) String() string {
	return fmt.Sprintf("{Ports:%x}", x.Ports)
}

func (x *LinearForwardingTable) load(b *[LinearForwardingTableSize]byte) {
	x.Ports = [64]byte(b[0:64])
}

func (x *LinearForwardingTable) store(b *[LinearForwardingTableSize]byte) {
	copy(b[0:64], x.Ports[:])
}

// MulticastForwardingTableSize is the length of MulticastForwardingTable on the wire.
const MulticastForwardingTableSize = 64

// Decode fills x from the start of b.
func (x *MulticastForwardingTable) Decode(b []byte) error {
	if len(b) < MulticastForwardingTableSize {
		return ErrShort
	}
	x.load((*[MulticastForwardingTableSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *MulticastForwardingTable) Append(b []byte) []byte {
	b, tail := extend(b, MulticastForwardingTableSize)
	x.store((*[MulticastForwardingTableSize]byte)(tail))
	return b
}

func (x MulticastForwardingTable) String() string {
	return fmt.Sprintf("{Masks:%v}", x.Masks)
}

func (x *MulticastForwardingTable) load(b *[MulticastForwardingTableSize]byte) {
	x.Masks[0] = uint16(be.Uint16(b[0:]))
	x.Masks[1] = uint16(be.Uint16(b[2:]))
	x.Masks[2] = uint16(be.Uint16(b[4:]))
	x.Masks[3] = uint16(be.Uint16(b[6:]))
	x.Masks[4] = uint16(be.Uint16(b[8:]))
	x.Masks[5] = uint16(be.Uint16(b[10:]))
	x.Masks[6] = uint16(be.Uint16(b[12:]))
	x.Masks[7] = uint16(be.Uint16(b[14:]))
	x.Masks[8] = uint16(be.Uint16(b[16:]))
	x.Masks[9] = uint16(be.Uint16(b[18:]))
	x.Masks[10] = uint16(be.Uint16(b[20:]))
	x.Masks[11] = uint16(be.Uint16(b[22:]))
	x.Masks[12] = uint16(be.Uint16(b[24:]))
	x.Masks[13] = uint16(be.Uint16(b[26:]))
	x.Masks[14] = uint16(be.Uint16(b[28:]))
	x.Masks[15] = uint16(be.Uint16(b[30:]))
	x.Masks[16] = uint16(be.Uint16(b[32:]))
	x.Masks[17] = uint16(be.Uint16(b[34:]))
	x.Masks[18] = uint16(be.Uint16(b[36:]))
	x.Masks[19] = uint16(be.Uint16(b[38:]))
	x.Masks[20] = uint16(be.Uint16(b[40:]))
	x.Masks[21] = uint16(be.Uint16(b[42:]))
	x.Masks[22] = uint16(be.Uint16(b[44:]))
	x.Masks[23] = uint16(be.Uint16(b[46:]))
	x.Masks[24] = uint16(be.Uint16(b[48:]))
	x.Masks[25] = uint16(be.Uint16(b[50:]))
	x.Masks[26] = uint16(be.Uint16(b[52:]))
	x.Masks[27] = uint16(be.Uint16(b[54:]))
	x.Masks[28] = uint16(be.Uint16(b[56:]))
	x.Masks[29] = uint16(be.Uint16(b[58:]))
	x.Masks[30] = uint16(be.Uint16(b[60:]))
	x.Masks[31] = uint16(be.Uint16(b[62:]))
}

func (x *MulticastForwardingTable) store(b *[MulticastForwardingTableSize]byte) {
	be.PutUint16(b[0:], uint16(x.Masks[0]))
	be.PutUint16(b[2:], uint16(x.Masks[1]))
	be.PutUint16(b[4:], uint16(x.Masks[2]))
	be.PutUint16(b[6:], uint16(x.Masks[3]))
	be.PutUint16(b[8:], uint16(x.Masks[4]))
	be.PutUint16(b[10:], uint16(x.Masks[5]))
	be.PutUint16(b[12:], uint16(x.Masks[6]))
	be.PutUint16(b[14:], uint16(x.Masks[7]))
	be.PutUint16(b[16:], uint16(x.Masks[8]))
	be.PutUint16(b[18:], uint16(x.Masks[9]))
	be.PutUint16(b[20:], uint16(x.Masks[10]))
	be.PutUint16(b[22:], uint16(x.Masks[11]))
	be.PutUint16(b[24:], uint16(x.Masks[12]))
	be.PutUint16(b[26:], uint16(x.Masks[13]))
	be.PutUint16(b[28:], uint16(x.Masks[14]))
	be.PutUint16(b[30:], uint16(x.Masks[15]))
	be.PutUint16(b[32:], uint16(x.Masks[16]))
	be.PutUint16(b[34:], uint16(x.Masks[17]))
	be.PutUint16(b[36:], uint16(x.Masks[18]))
	be.PutUint16(b[38:], uint16(x.Masks[19]))
	be.PutUint16(b[40:], uint16(x.Masks[20]))
	be.PutUint16(b[42:], uint16(x.Masks[21]))
	be.PutUint16(b[44:], uint16(x.Masks[22]))
	be.PutUint16(b[46:], uint16(x.Masks[23]))
	be.PutUint16(b[48:], uint16(x.Masks[24]))
	be.PutUint16(b[50:], uint16(x.Masks[25]))
	be.PutUint16(b[52:], uint16(x.Masks[26]))
	be.PutUint16(b[54:], uint16(x.Masks[27]))
	be.PutUint16(b[56:], uint16(x.Masks[28]))
	be.PutUint16(b[58:], uint16(x.Masks[29]))
	be.PutUint16(b[60:], uint16(x.Masks[30]))
	be.PutUint16(b[62:], uint16(x.Masks[31]))
}

// PKeyTableSize is the length of PKeyTable on the wire.
const PKeyTableSize = 64

// Decode fills x from the start of b.
func (x *PKeyTable) Decode(b []byte) error {
	if len(b) < PKeyTableSize {
		return ErrShort
	}
	x.load((*[PKeyTableSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PKeyTable) Append(b []byte) []byte {
	b, tail := extend(b, PKeyTableSize)
	x.store((*[PKeyTableSize]byte)(tail))
	return b
}

func (x PKeyTable) String() string {
	return fmt.Sprintf("{Keys:%v}", x.Keys)
}

func (x *PKeyTable) load(b *[PKeyTableSize]byte) {
	x.Keys[0] = PKey(be.Uint16(b[0:]))
	x.Keys[1] = PKey(be.Uint16(b[2:]))
	x.Keys[2] = PKey(be.Uint16(b[4:]))
	x.Keys[3] = PKey(be.Uint16(b[6:]))
	x.Keys[4] = PKey(be.Uint16(b[8:]))
	x.Keys[5] = PKey(be.Uint16(b[10:]))
	x.Keys[6] = PKey(be.Uint16(b[12:]))
	x.Keys[7] = PKey(be.Uint16(b[14:]))
	x.Keys[8] = PKey(be.Uint16(b[16:]))
	x.Keys[9] = PKey(be.Uint16(b[18:]))
	x.Keys[10] = PKey(be.Uint16(b[20:]))
	x.Keys[11] = PKey(be.Uint16(b[22:]))
	x.Keys[12] = PKey(be.Uint16(b[24:]))
	x.Keys[13] = PKey(be.Uint16(b[26:]))
	x.Keys[14] = PKey(be.Uint16(b[28:]))
	x.Keys[15] = PKey(be.Uint16(b[30:]))
	x.Keys[16] = PKey(be.Uint16(b[32:]))
	x.Keys[17] = PKey(be.Uint16(b[34:]))
	x.Keys[18] = PKey(be.Uint16(b[36:]))
	x.Keys[19] = PKey(be.Uint16(b[38:]))
	x.Keys[20] = PKey(be.Uint16(b[40:]))
	x.Keys[21] = PKey(be.Uint16(b[42:]))
	x.Keys[22] = PKey(be.Uint16(b[44:]))
	x.Keys[23] = PKey(be.Uint16(b[46:]))
	x.Keys[24] = PKey(be.Uint16(b[48:]))
	x.Keys[25] = PKey(be.Uint16(b[50:]))
	x.Keys[26] = PKey(be.Uint16(b[52:]))
	x.Keys[27] = PKey(be.Uint16(b[54:]))
	x.Keys[28] = PKey(be.Uint16(b[56:]))
	x.Keys[29] = PKey(be.Uint16(b[58:]))
	x.Keys[30] = PKey(be.Uint16(b[60:]))
	x.Keys[31] = PKey(be.Uint16(b[62:]))
}

func (x *PKeyTable) store(b *[PKeyTableSize]byte) {
	be.PutUint16(b[0:], uint16(x.Keys[0]))
	be.PutUint16(b[2:], uint16(x.Keys[1]))
	be.PutUint16(b[4:], uint16(x.Keys[2]))
	be.PutUint16(b[6:], uint16(x.Keys[3]))
	be.PutUint16(b[8:], uint16(x.Keys[4]))
	be.PutUint16(b[10:], uint16(x.Keys[5]))
	be.PutUint16(b[12:], uint16(x.Keys[6]))
	be.PutUint16(b[14:], uint16(x.Keys[7]))
	be.PutUint16(b[16:], uint16(x.Keys[8]))
	be.PutUint16(b[18:], uint16(x.Keys[9]))
	be.PutUint16(b[20:], uint16(x.Keys[10]))
	be.PutUint16(b[22:], uint16(x.Keys[11]))
	be.PutUint16(b[24:], uint16(x.Keys[12]))
	be.PutUint16(b[26:], uint16(x.Keys[13]))
	be.PutUint16(b[28:], uint16(x.Keys[14]))
	be.PutUint16(b[30:], uint16(x.Keys[15]))
	be.PutUint16(b[32:], uint16(x.Keys[16]))
	be.PutUint16(b[34:], uint16(x.Keys[17]))
	be.PutUint16(b[36:], uint16(x.Keys[18]))
	be.PutUint16(b[38:], uint16(x.Keys[19]))
	be.PutUint16(b[40:], uint16(x.Keys[20]))
	be.PutUint16(b[42:], uint16(x.Keys[21]))
	be.PutUint16(b[44:], uint16(x.Keys[22]))
	be.PutUint16(b[46:], uint16(x.Keys[23]))
	be.PutUint16(b[48:], uint16(x.Keys[24]))
	be.PutUint16(b[50:], uint16(x.Keys[25]))
	be.PutUint16(b[52:], uint16(x.Keys[26]))
	be.PutUint16(b[54:], uint16(x.Keys[27]))
	be.PutUint16(b[56:], uint16(x.Keys[28]))
	be.PutUint16(b[58:], uint16(x.Keys[29]))
	be.PutUint16(b[60:], uint16(x.Keys[30]))
	be.PutUint16(b[62:], uint16(x.Keys[31]))
}

// GUIDInfoSize is the length of GUIDInfo on the wire.
const GUIDInfoSize = 64

// Decode fills x from the start of b.
func (x *GUIDInfo) Decode(b []byte) error {
	if len(b) < GUIDInfoSize {
		return ErrShort
	}
	x.load((*[GUIDInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *GUIDInfo) Append(b []byte) []byte {
	b, tail := extend(b, GUIDInfoSize)
	x.store((*[GUIDInfoSize]byte)(tail))
	return b
}

func (x GUIDInfo) String() string {
	return fmt.Sprintf("{GUIDs:%v}", x.GUIDs)
}

func (x *GUIDInfo) load(b *[GUIDInfoSize]byte) {
	x.GUIDs[0] = GUID(be.Uint64(b[0:]))
	x.GUIDs[1] = GUID(be.Uint64(b[8:]))
	x.GUIDs[2] = GUID(be.Uint64(b[16:]))
	x.GUIDs[3] = GUID(be.Uint64(b[24:]))
	x.GUIDs[4] = GUID(be.Uint64(b[32:]))
	x.GUIDs[5] = GUID(be.Uint64(b[40:]))
	x.GUIDs[6] = GUID(be.Uint64(b[48:]))
	x.GUIDs[7] = GUID(be.Uint64(b[56:]))
}

func (x *GUIDInfo) store(b *[GUIDInfoSize]byte) {
	be.PutUint64(b[0:], uint64(x.GUIDs[0]))
	be.PutUint64(b[8:], uint64(x.GUIDs[1]))
	be.PutUint64(b[16:], uint64(x.GUIDs[2]))
	be.PutUint64(b[24:], uint64(x.GUIDs[3]))
	be.PutUint64(b[32:], uint64(x.GUIDs[4]))
	be.PutUint64(b[40:], uint64(x.GUIDs[5]))
	be.PutUint64(b[48:], uint64(x.GUIDs[6]))
	be.PutUint64(b[56:], uint64(x.GUIDs[7]))
}

// SLtoVLSize is the length of SLtoVL on the wire.
const SLtoVLSize = 8

// Decode fills x from the start of b.
func (x *SLtoVL) Decode(b []byte) error {
	if len(b) < SLtoVLSize {
		return ErrShort
	}
	x.load((*[SLtoVLSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *SLtoVL) Append(b []byte) []byte {
	b, tail := extend(b, SLtoVLSize)
	x.store((*[SLtoVLSize]byte)(tail))
	return b
}

func (x SLtoVL) String() string {
	return fmt.Sprintf("{VL:%v}", x.VL)
}

func (x *SLtoVL) load(b *[SLtoVLSize]byte) {
	x.VL[0] = VL(b[0] >> 4 & 0xf)
	x.VL[1] = VL(b[0] >> 0 & 0xf)
	x.VL[2] = VL(b[1] >> 4 & 0xf)
	x.VL[3] = VL(b[1] >> 0 & 0xf)
	x.VL[4] = VL(b[2] >> 4 & 0xf)
	x.VL[5] = VL(b[2] >> 0 & 0xf)
	x.VL[6] = VL(b[3] >> 4 & 0xf)
	x.VL[7] = VL(b[3] >> 0 & 0xf)
	x.VL[8] = VL(b[4] >> 4 & 0xf)
	x.VL[9] = VL(b[4] >> 0 & 0xf)
	x.VL[10] = VL(b[5] >> 4 & 0xf)
	x.VL[11] = VL(b[5] >> 0 & 0xf)
	x.VL[12] = VL(b[6] >> 4 & 0xf)
	x.VL[13] = VL(b[6] >> 0 & 0xf)
	x.VL[14] = VL(b[7] >> 4 & 0xf)
	x.VL[15] = VL(b[7] >> 0 & 0xf)
}

func (x *SLtoVL) store(b *[SLtoVLSize]byte) {
	b[0] = b[0] | uint8(x.VL[0])&0xf<<4
	b[0] = b[0] | uint8(x.VL[1])&0xf<<0
	b[1] = b[1] | uint8(x.VL[2])&0xf<<4
	b[1] = b[1] | uint8(x.VL[3])&0xf<<0
	b[2] = b[2] | uint8(x.VL[4])&0xf<<4
	b[2] = b[2] | uint8(x.VL[5])&0xf<<0
	b[3] = b[3] | uint8(x.VL[6])&0xf<<4
	b[3] = b[3] | uint8(x.VL[7])&0xf<<0
	b[4] = b[4] | uint8(x.VL[8])&0xf<<4
	b[4] = b[4] | uint8(x.VL[9])&0xf<<0
	b[5] = b[5] | uint8(x.VL[10])&0xf<<4
	b[5] = b[5] | uint8(x.VL[11])&0xf<<0
	b[6] = b[6] | uint8(x.VL[12])&0xf<<4
	b[6] = b[6] | uint8(x.VL[13])&0xf<<0
	b[7] = b[7] | uint8(x.VL[14])&0xf<<4
	b[7] = b[7] | uint8(x.VL[15])&0xf<<0
}

// VLArbitrationSize is the length of VLArbitration on the wire.
const VLArbitrationSize = 64

// Decode fills x from the start of b.
func (x *VLArbitration) Decode(b []byte) error {
	if len(b) < VLArbitrationSize {
		return ErrShort
	}
	x.load((*[VLArbitrationSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *VLArbitration) Append(b []byte) []byte {
	b, tail := extend(b, VLArbitrationSize)
	x.store((*[VLArbitrationSize]byte)(tail))
	return b
}

func (x VLArbitration) String() string {
	return fmt.Sprintf("{Entries:%v}", x.Entries)
}

func (x *VLArbitration) load(b *[VLArbitrationSize]byte) {
	x.Entries[0].load((*[2]byte)(b[0:2]))
	x.Entries[1].load((*[2]byte)(b[2:4]))
	x.Entries[2].load((*[2]byte)(b[4:6]))
	x.Entries[3].load((*[2]byte)(b[6:8]))
	x.Entries[4].load((*[2]byte)(b[8:10]))
	x.Entries[5].load((*[2]byte)(b[10:12]))
	x.Entries[6].load((*[2]byte)(b[12:14]))
	x.Entries[7].load((*[2]byte)(b[14:16]))
	x.Entries[8].load((*[2]byte)(b[16:18]))
	x.Entries[9].load((*[2]byte)(b[18:20]))
	x.Entries[10].load((*[2]byte)(b[20:22]))
	x.Entries[11].load((*[2]byte)(b[22:24]))
	x.Entries[12].load((*[2]byte)(b[24:26]))
	x.Entries[13].load((*[2]byte)(b[26:28]))
	x.Entries[14].load((*[2]byte)(b[28:30]))
	x.Entries[15].load((*[2]byte)(b[30:32]))
	x.Entries[16].load((*[2]byte)(b[32:34]))
	x.Entries[17].load((*[2]byte)(b[34:36]))
	x.Entries[18].load((*[2]byte)(b[36:38]))
	x.Entries[19].load((*[2]byte)(b[38:40]))
	x.Entries[20].load((*[2]byte)(b[40:42]))
	x.Entries[21].load((*[2]byte)(b[42:44]))
	x.Entries[22].load((*[2]byte)(b[44:46]))
	x.Entries[23].load((*[2]byte)(b[46:48]))
	x.Entries[24].load((*[2]byte)(b[48:50]))
	x.Entries[25].load((*[2]byte)(b[50:52]))
	x.Entries[26].load((*[2]byte)(b[52:54]))
	x.Entries[27].load((*[2]byte)(b[54:56]))
	x.Entries[28].load((*[2]byte)(b[56:58]))
	x.Entries[29].load((*[2]byte)(b[58:60]))
	x.Entries[30].load((*[2]byte)(b[60:62]))
	x.Entries[31].load((*[2]byte)(b[62:64]))
}

func (x *VLArbitration) store(b *[VLArbitrationSize]byte) {
	x.Entries[0].store((*[2]byte)(b[0:2]))
	x.Entries[1].store((*[2]byte)(b[2:4]))
	x.Entries[2].store((*[2]byte)(b[4:6]))
	x.Entries[3].store((*[2]byte)(b[6:8]))
	x.Entries[4].store((*[2]byte)(b[8:10]))
	x.Entries[5].store((*[2]byte)(b[10:12]))
	x.Entries[6].store((*[2]byte)(b[12:14]))
	x.Entries[7].store((*[2]byte)(b[14:16]))
	x.Entries[8].store((*[2]byte)(b[16:18]))
	x.Entries[9].store((*[2]byte)(b[18:20]))
	x.Entries[10].store((*[2]byte)(b[20:22]))
	x.Entries[11].store((*[2]byte)(b[22:24]))
	x.Entries[12].store((*[2]byte)(b[24:26]))
	x.Entries[13].store((*[2]byte)(b[26:28]))
	x.Entries[14].store((*[2]byte)(b[28:30]))
	x.Entries[15].store((*[2]byte)(b[30:32]))
	x.Entries[16].store((*[2]byte)(b[32:34]))
	x.Entries[17].store((*[2]byte)(b[34:36]))
	x.Entries[18].store((*[2]byte)(b[36:38]))
	x.Entries[19].store((*[2]byte)(b[38:40]))
	x.Entries[20].store((*[2]byte)(b[40:42]))
	x.Entries[21].store((*[2]byte)(b[42:44]))
	x.Entries[22].store((*[2]byte)(b[44:46]))
	x.Entries[23].store((*[2]byte)(b[46:48]))
	x.Entries[24].store((*[2]byte)(b[48:50]))
	x.Entries[25].store((*[2]byte)(b[50:52]))
	x.Entries[26].store((*[2]byte)(b[52:54]))
	x.Entries[27].store((*[2]byte)(b[54:56]))
	x.Entries[28].store((*[2]byte)(b[56:58]))
	x.Entries[29].store((*[2]byte)(b[58:60]))
	x.Entries[30].store((*[2]byte)(b[60:62]))
	x.Entries[31].store((*[2]byte)(b[62:64]))
}

// VLWeightSize is the length of VLWeight on the wire.
const VLWeightSize = 2

// Decode fills x from the start of b.
func (x *VLWeight) Decode(b []byte) error {
	if len(b) < VLWeightSize {
		return ErrShort
	}
	x.load((*[VLWeightSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *VLWeight) Append(b []byte) []byte {
	b, tail := extend(b, VLWeightSize)
	x.store((*[VLWeightSize]byte)(tail))
	return b
}

func (x VLWeight) String() string {
	return fmt.Sprintf("{VL:%v Weight:%v}", x.VL, x.Weight)
}

func (x *VLWeight) load(b *[VLWeightSize]byte) {
	x.VL = VL(b[0] >> 0 & 0xf)
	x.Weight = uint8(b[1])
}

func (x *VLWeight) store(b *[VLWeightSize]byte) {
	b[0] = b[0] | uint8(x.VL)&0xf<<0
	b[1] = uint8(x.Weight)
}
