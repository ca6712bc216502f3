package iba

import "time"

// The performance management attributes.
const (
	AttrPortSamplesControl   AttributeID = 0x10
	AttrPortSamplesResult    AttributeID = 0x11
	AttrPortCounters         AttributeID = 0x12
	AttrPortCountersExtended AttributeID = 0x1d
)

// The bits of CapabilityMask in a performance agent's ClassPortInfo.
const (
	PerfCapAllPortSelect  uint16 = 1 << 8
	PerfCapExtended       uint16 = 1 << 9
	PerfCapExtendedNoIETF uint16 = 1 << 10 // PortCountersExtended without its unicast and multicast counters
	PerfCapXmitWait       uint16 = 1 << 12
	PerfCapQP1Dropped     uint16 = 1 << 15
)

// PerfCap2AdditionalExtended, in CapabilityMask2, says that PortCountersExtended has the error counters too.
const PerfCap2AdditionalExtended uint32 = 1 << 1

// AllPorts, as PortSelect, asks for the sum over a node's ports where PerfCapAllPortSelect allows.
const AllPorts = 0xff

// PortCounters are a port's narrow counters. Each sticks at its largest value.
// A Set clears those that the two selects name. Data counts words of 4 bytes.
type PortCounters struct {
	_                            reserved `iba:"0,8"`
	PortSelect                   uint8    `iba:"8,8"`
	CounterSelect                uint16   `iba:"16,16"`
	SymbolErrorCounter           uint16   `iba:"32,16"`
	LinkErrorRecoveryCounter     uint8    `iba:"48,8"`
	LinkDownedCounter            uint8    `iba:"56,8"`
	PortRcvErrors                uint16   `iba:"64,16"`
	PortRcvRemotePhysicalErrors  uint16   `iba:"80,16"`
	PortRcvSwitchRelayErrors     uint16   `iba:"96,16"`
	PortXmitDiscards             uint16   `iba:"112,16"`
	PortXmitConstraintErrors     uint8    `iba:"128,8"`
	PortRcvConstraintErrors      uint8    `iba:"136,8"`
	CounterSelect2               uint8    `iba:"144,8"`
	LocalLinkIntegrityErrors     uint8    `iba:"152,4"`
	ExcessiveBufferOverrunErrors uint8    `iba:"156,4"`
	QP1Dropped                   uint16   `iba:"160,16"`
	VL15Dropped                  uint16   `iba:"176,16"`
	PortXmitData                 uint32   `iba:"192,32"`
	PortRcvData                  uint32   `iba:"224,32"`
	PortXmitPkts                 uint32   `iba:"256,32"`
	PortRcvPkts                  uint32   `iba:"288,32"`
	PortXmitWait                 uint32   `iba:"320,32"`
}

// PortCountersExtended are a port's 64-bit counters. Those from
// SymbolErrorCounter on are valid only with PerfCap2AdditionalExtended.
type PortCountersExtended struct {
	_                            reserved `iba:"0,8"`
	PortSelect                   uint8    `iba:"8,8"`
	CounterSelect                uint16   `iba:"16,16"`
	CounterSelect2               uint32   `iba:"32,32"`
	PortXmitData                 uint64   `iba:"64,64"`
	PortRcvData                  uint64   `iba:"128,64"`
	PortXmitPkts                 uint64   `iba:"192,64"`
	PortRcvPkts                  uint64   `iba:"256,64"`
	PortUnicastXmitPkts          uint64   `iba:"320,64"`
	PortUnicastRcvPkts           uint64   `iba:"384,64"`
	PortMulticastXmitPkts        uint64   `iba:"448,64"`
	PortMulticastRcvPkts         uint64   `iba:"512,64"`
	SymbolErrorCounter           uint64   `iba:"576,64"`
	LinkErrorRecoveryCounter     uint64   `iba:"640,64"`
	LinkDownedCounter            uint64   `iba:"704,64"`
	PortRcvErrors                uint64   `iba:"768,64"`
	PortRcvRemotePhysicalErrors  uint64   `iba:"832,64"`
	PortRcvSwitchRelayErrors     uint64   `iba:"896,64"`
	PortXmitDiscards             uint64   `iba:"960,64"`
	PortXmitConstraintErrors     uint64   `iba:"1024,64"`
	PortRcvConstraintErrors      uint64   `iba:"1088,64"`
	LocalLinkIntegrityErrors     uint64   `iba:"1152,64"`
	ExcessiveBufferOverrunErrors uint64   `iba:"1216,64"`
	VL15Dropped                  uint64   `iba:"1280,64"`
	PortXmitWait                 uint64   `iba:"1344,64"`
	QP1Dropped                   uint64   `iba:"1408,64"`
}

// A SampleStatus is the state of a node's sampling mechanism.
type SampleStatus uint8

// The states of sampling. A Set starts a sample only while the last one is done.
const (
	SampleDone SampleStatus = iota
	SampleStarted
	SampleRunning
)

func (s SampleStatus) String() string { return named(s, "done", "started", "running") }

// The quantities that PortSamplesControl.CounterSelect can name.
const (
	SampleXmitData uint16 = iota + 1
	SampleRcvData
	SampleXmitPkts
	SampleRcvPkts
	SampleXmitWait
)

// PortSamplesControl starts one sample of a port. Times are in ticks.
type PortSamplesControl struct {
	OpCode                uint8        `iba:"0,8"`
	PortSelect            uint8        `iba:"8,8"`
	Tick                  uint8        `iba:"16,8"`
	_                     reserved     `iba:"24,5"`
	CounterWidth          uint8        `iba:"29,3"` // 16 + 4*CounterWidth bits
	_                     reserved     `iba:"32,2"`
	CounterMask0          uint8        `iba:"34,3"` // 0 where the counter is missing
	CounterMasks1to9      uint32       `iba:"37,27"`
	_                     reserved     `iba:"64,1"`
	CounterMasks10to14    uint16       `iba:"65,15"`
	SampleMechanisms      uint8        `iba:"80,8"`
	_                     reserved     `iba:"88,6"`
	SampleStatus          SampleStatus `iba:"94,2"`
	OptionMask            uint64       `iba:"96,64"`
	VendorMask            uint64       `iba:"160,64"`
	SampleStart           uint32       `iba:"224,32"`
	SampleInterval        uint32       `iba:"256,32"`
	Tag                   uint16       `iba:"288,16"`
	CounterSelect         [15]uint16   `iba:"304,240"`
	_                     reserved     `iba:"544,32"`
	SamplesOnlyOptionMask uint64       `iba:"576,64"`
}

// TickTime is the length of a tick as Linux's qib driver defines it, in steps of 4 ns.
func (c *PortSamplesControl) TickTime() time.Duration {
	return (time.Duration(c.Tick) + 1) * 4 * time.Nanosecond
}

// PortSamplesResult holds a sample. It is valid when SampleStatus is done and Tag is the sender's own.
type PortSamplesResult struct {
	Tag          uint16       `iba:"0,16"`
	_            reserved     `iba:"16,14"`
	SampleStatus SampleStatus `iba:"30,2"`
	Counter      [15]uint32   `iba:"32,480"`
}
