package iba

import "slices"

// The entries in one block of each table.
const (
	LFTBlockSize  = 64
	MFTBlockSize  = 32
	PKeyBlockSize = 32
	GUIDBlockSize = 8
)

// LinearForwardingTable holds the exit ports of 64 LIDs. The modifier is the block's number.
type LinearForwardingTable struct {
	Ports [64]byte `iba:"0,512"`
}

// MulticastForwardingTable holds 16 ports' bits for each of 32 multicast LIDs. The modifier is
// position<<28 | block, where position counts ports in sixteens.
type MulticastForwardingTable struct {
	Masks [32]uint16 `iba:"0,512"`
}

// PKeyTable holds 32 slots. The modifier is the block's number, plus port<<16 on a switch.
type PKeyTable struct {
	Keys [32]PKey `iba:"0,512"`
}

// DefaultSlot is the slot of the default partition in a port's keys, or 0 if it has none.
func DefaultSlot(keys []PKey) uint16 {
	return uint16(max(slices.IndexFunc(keys, func(key PKey) bool { return key.Base() == DefaultPKey }), 0))
}

// GUIDInfo holds 8 of a port's GUIDs. The modifier is the block's number.
type GUIDInfo struct {
	GUIDs [8]GUID `iba:"0,512"`
}

// The bits of an SLtoVL modifier that address all ports, where SwitchInfo.OptimizedSLtoVL allows.
const (
	SLtoVLAllOutputs uint32 = 1 << 16
	SLtoVLAllInputs  uint32 = 1 << 17
)

// SLtoVL gives the lane of each SL. On a switch the modifier is input<<8 | output.
type SLtoVL struct {
	VL [16]VL `iba:"0,64"`
}

// VLArbitration holds 32 entries. The modifier is block<<16 | port, where
// blocks 1 and 2 are the low-priority table and 3 and 4 the high.
type VLArbitration struct {
	Entries [32]VLWeight `iba:"0,512"`
}

// VLWeight is one turn in an arbitration table, in units of 64 bytes.
type VLWeight struct {
	_      reserved `iba:"0,4"`
	VL     VL       `iba:"4,4"`
	Weight uint8    `iba:"8,8"`
}
