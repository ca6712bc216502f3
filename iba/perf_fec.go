package iba

// AttrPortExtendedSpeedsCounters is a performance attribute of ports that can run at FDR or above.
const AttrPortExtendedSpeedsCounters AttributeID = 0x1f

// PerfCapRSFEC, in a performance agent's CapabilityMask, says that it has the Reed-Solomon counters.
const PerfCapRSFEC uint16 = 1 << 14

// PortExtendedSpeedsCounters count the work of forward error correction. They have two forms.
// Under Reed-Solomon, FECCorrectable counts symbols, and the counters of the whole port take the
// place of the other two arrays. Each sticks at its largest value.
type PortExtendedSpeedsCounters struct {
	_                          reserved   `iba:"0,8"`
	PortSelect                 uint8      `iba:"8,8"`
	_                          reserved   `iba:"16,48"`
	CounterSelect              uint64     `iba:"64,64"`
	SyncHeaderErrorCounter     uint16     `iba:"128,16"`
	UnknownBlockCounter        uint16     `iba:"144,16"`
	ErrorDetection             [12]uint16 `iba:"160,192"` // by lane, as the next two are
	FECCorrectable             [12]uint32 `iba:"352,384"`
	FECUncorrectable           [12]uint32 `iba:"736,384"`
	PortFECCorrectableBlocks   uint32     `iba:"1120,32"`
	PortFECUncorrectableBlocks uint32     `iba:"1152,32"`
	PortFECCorrectedSymbols    uint32     `iba:"1184,32"`
}

// Blocks returns how many blocks FEC corrected, and how many it could not. It tells
// the form from the counters, since each form leaves zero what only the other has.
func (c *PortExtendedSpeedsCounters) Blocks() (corrected, uncorrectable uint64) {
	if c.PortFECCorrectableBlocks|c.PortFECUncorrectableBlocks|c.PortFECCorrectedSymbols != 0 {
		return uint64(c.PortFECCorrectableBlocks), uint64(c.PortFECUncorrectableBlocks)
	}
	for lane := range c.FECCorrectable {
		corrected += uint64(c.FECCorrectable[lane])
		uncorrectable += uint64(c.FECUncorrectable[lane])
	}
	return corrected, uncorrectable
}

// AttrPortInfoExtended is a subnet management attribute of ports that have Cap2PortInfoExtended.
const AttrPortInfoExtended AttributeID = 0x33

// Cap2PortInfoExtended is a bit of PortInfo's CapabilityMask2.
const Cap2PortInfoExtended uint16 = 0x0002

// PortExtCapFECMode, in PortInfoExtended's CapabilityMask, makes FECModeActive valid.
const PortExtCapFECMode uint32 = 1

// FECModeRS544 is the Reed-Solomon code of HDR and faster links.
const FECModeRS544 uint16 = 4

// PortInfoExtended says which FEC a link uses. The modifier is the port's number.
type PortInfoExtended struct {
	CapabilityMask uint32 `iba:"0,32"`
	FECModeActive  uint16 `iba:"32,16"`
}
