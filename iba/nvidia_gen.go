// Code generated from nvidia.go by go generate. DO NOT EDIT.

package iba

import "fmt"

// SwitchCongestionSize is the length of SwitchCongestion on the wire.
const SwitchCongestionSize = 1

// Decode fills x from the start of b.
func (x *SwitchCongestion) Decode(b []byte) error {
	if len(b) < SwitchCongestionSize {
		return ErrShort
	}
	x.load((*[SwitchCongestionSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *SwitchCongestion) Append(b []byte) []byte {
	b, tail := extend(b, SwitchCongestionSize)
	x.store((*[SwitchCongestionSize]byte)(tail))
	return b
}

func (x SwitchCongestion) String() string {
	return fmt.Sprintf("{Bit2:%v Bit0:%v}", x.Bit2, x.Bit0)
}

func (x *SwitchCongestion) load(b *[SwitchCongestionSize]byte) {
	x.Bit2 = b[0]>>2&0x1 != 0
	x.Bit0 = b[0]>>0&0x1 != 0
}

func (x *SwitchCongestion) store(b *[SwitchCongestionSize]byte) {
	b[0] = b[0] | bit(x.Bit2)&0x1<<2
	b[0] = b[0] | bit(x.Bit0)&0x1<<0
}

// SMPCapabilitiesSize is the length of SMPCapabilities on the wire.
const SMPCapabilitiesSize = 16

// Decode fills x from the start of b.
func (x *SMPCapabilities) Decode(b []byte) error {
	if len(b) < SMPCapabilitiesSize {
		return ErrShort
	}
	x.load((*[SMPCapabilitiesSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *SMPCapabilities) Append(b []byte) []byte {
	b, tail := extend(b, SMPCapabilitiesSize)
	x.store((*[SMPCapabilitiesSize]byte)(tail))
	return b
}

func (x SMPCapabilities) String() string {
	return fmt.Sprintf("{Words:%v}", x.Words)
}

func (x *SMPCapabilities) load(b *[SMPCapabilitiesSize]byte) {
	x.Words[0] = uint32(be.Uint32(b[0:]))
	x.Words[1] = uint32(be.Uint32(b[4:]))
	x.Words[2] = uint32(be.Uint32(b[8:]))
	x.Words[3] = uint32(be.Uint32(b[12:]))
}

func (x *SMPCapabilities) store(b *[SMPCapabilitiesSize]byte) {
	be.PutUint32(b[0:], uint32(x.Words[0]))
	be.PutUint32(b[4:], uint32(x.Words[1]))
	be.PutUint32(b[8:], uint32(x.Words[2]))
	be.PutUint32(b[12:], uint32(x.Words[3]))
}

// AdaptiveRoutingInfoSize is the length of AdaptiveRoutingInfo on the wire.
const AdaptiveRoutingInfoSize = 23

// Decode fills x from the start of b.
func (x *AdaptiveRoutingInfo) Decode(b []byte) error {
	if len(b) < AdaptiveRoutingInfoSize {
		return ErrShort
	}
	x.load((*[AdaptiveRoutingInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *AdaptiveRoutingInfo) Append(b []byte) []byte {
	b, tail := extend(b, AdaptiveRoutingInfoSize)
	x.store((*[AdaptiveRoutingInfoSize]byte)(tail))
	return b
}

func (x AdaptiveRoutingInfo) String() string {
	return fmt.Sprintf("{Notifications:%v FaultRecovery:%v Adaptive:%v Hashing:%v WeightedHashing:%v EarlyNotification:%v}", x.Notifications, x.FaultRecovery, x.Adaptive, x.Hashing, x.WeightedHashing, x.EarlyNotification)
}

func (x *AdaptiveRoutingInfo) load(b *[AdaptiveRoutingInfoSize]byte) {
	x.Notifications = b[3]>>5&0x1 != 0
	x.FaultRecovery = b[3]>>4&0x1 != 0
	x.Adaptive = b[3]>>0&0x1 != 0
	x.Hashing = b[22]>>7&0x1 != 0
	x.WeightedHashing = b[22]>>6&0x1 != 0
	x.EarlyNotification = b[22]>>4&0x1 != 0
}

func (x *AdaptiveRoutingInfo) store(b *[AdaptiveRoutingInfoSize]byte) {
	b[3] = b[3] | bit(x.Notifications)&0x1<<5
	b[3] = b[3] | bit(x.FaultRecovery)&0x1<<4
	b[3] = b[3] | bit(x.Adaptive)&0x1<<0
	b[22] = b[22] | bit(x.Hashing)&0x1<<7
	b[22] = b[22] | bit(x.WeightedHashing)&0x1<<6
	b[22] = b[22] | bit(x.EarlyNotification)&0x1<<4
}

// PrivateLFTInfoSize is the length of PrivateLFTInfo on the wire.
const PrivateLFTInfoSize = 4

// Decode fills x from the start of b.
func (x *PrivateLFTInfo) Decode(b []byte) error {
	if len(b) < PrivateLFTInfoSize {
		return ErrShort
	}
	x.load((*[PrivateLFTInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *PrivateLFTInfo) Append(b []byte) []byte {
	b, tail := extend(b, PrivateLFTInfoSize)
	x.store((*[PrivateLFTInfoSize]byte)(tail))
	return b
}

func (x PrivateLFTInfo) String() string {
	return fmt.Sprintf("{ActiveMode:%v}", x.ActiveMode)
}

func (x *PrivateLFTInfo) load(b *[PrivateLFTInfoSize]byte) {
	x.ActiveMode = uint8(b[3])
}

func (x *PrivateLFTInfo) store(b *[PrivateLFTInfoSize]byte) {
	b[3] = uint8(x.ActiveMode)
}

// ExtendedNodeInfoSize is the length of ExtendedNodeInfo on the wire.
const ExtendedNodeInfoSize = 20

// Decode fills x from the start of b.
func (x *ExtendedNodeInfo) Decode(b []byte) error {
	if len(b) < ExtendedNodeInfoSize {
		return ErrShort
	}
	x.load((*[ExtendedNodeInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *ExtendedNodeInfo) Append(b []byte) []byte {
	b, tail := extend(b, ExtendedNodeInfoSize)
	x.store((*[ExtendedNodeInfoSize]byte)(tail))
	return b
}

func (x ExtendedNodeInfo) String() string {
	return fmt.Sprintf("{MostPlanes:%v}", x.MostPlanes)
}

func (x *ExtendedNodeInfo) load(b *[ExtendedNodeInfoSize]byte) {
	x.MostPlanes = uint8(b[19])
}

func (x *ExtendedNodeInfo) store(b *[ExtendedNodeInfoSize]byte) {
	b[19] = uint8(x.MostPlanes)
}

// HierarchyInfoSize is the length of HierarchyInfo on the wire.
const HierarchyInfoSize = 8

// Decode fills x from the start of b.
func (x *HierarchyInfo) Decode(b []byte) error {
	if len(b) < HierarchyInfoSize {
		return ErrShort
	}
	x.load((*[HierarchyInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *HierarchyInfo) Append(b []byte) []byte {
	b, tail := extend(b, HierarchyInfoSize)
	x.store((*[HierarchyInfoSize]byte)(tail))
	return b
}

func (x HierarchyInfo) String() string {
	return fmt.Sprintf("{Template:%v}", x.Template)
}

func (x *HierarchyInfo) load(b *[HierarchyInfoSize]byte) {
	x.Template = uint64(be.Uint64(b[0:]))
}

func (x *HierarchyInfo) store(b *[HierarchyInfoSize]byte) {
	be.PutUint64(b[0:], uint64(x.Template))
}

// ExtendedPortInfoSize is the length of ExtendedPortInfo on the wire.
const ExtendedPortInfoSize = 48

// Decode fills x from the start of b.
func (x *ExtendedPortInfo) Decode(b []byte) error {
	if len(b) < ExtendedPortInfoSize {
		return ErrShort
	}
	x.load((*[ExtendedPortInfoSize]byte)(b))
	return nil
}

// Append appends the wire form of x to b.
func (x *ExtendedPortInfo) Append(b []byte) []byte {
	b, tail := extend(b, ExtendedPortInfoSize)
	x.store((*[ExtendedPortInfoSize]byte)(tail))
	return b
}

func (x ExtendedPortInfo) String() string {
	return fmt.Sprintf("{SHARP:%v Special:%v SpecialKind:%v}", x.SHARP, x.Special, x.SpecialKind)
}

func (x *ExtendedPortInfo) load(b *[ExtendedPortInfoSize]byte) {
	x.SHARP = b[0]>>6&0x1 != 0
	x.Special = b[47]>>7&0x1 != 0
	x.SpecialKind = uint8(b[47] >> 0 & 0xf)
}

func (x *ExtendedPortInfo) store(b *[ExtendedPortInfoSize]byte) {
	b[0] = b[0] | bit(x.SHARP)&0x1<<6
	b[47] = b[47] | bit(x.Special)&0x1<<7
	b[47] = b[47] | uint8(x.SpecialKind)&0xf<<0
}
