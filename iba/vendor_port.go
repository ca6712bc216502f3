package iba

import "math"

// PNATInfiniBand says that a register's LocalPort is the port's InfiniBand number.
const PNATInfiniBand = 1

// The pages of PDDR.
const (
	PageModuleInfo   = 3
	PageLinkDownInfo = 6
)

// PowerInMicrowatts, as ModuleInfoExt, asks for light in µW. Older firmware answers in whole dBm all the same.
const PowerInMicrowatts = 1

// PDDR selects a page of a port's diagnostics, which follows it.
type PDDR struct {
	_             reserved `iba:"0,8"`
	LocalPort     uint8    `iba:"8,8"`
	PNAT          uint8    `iba:"16,2"`
	_             reserved `iba:"18,15"`
	ModuleInfoExt uint8    `iba:"33,2"`
	_             reserved `iba:"35,21"`
	PageSelect    uint8    `iba:"56,8"`
}

// A CableType says what is plugged into a port.
type CableType uint8

// The types of cable. Both ends of an active or a copper cable have its one serial number.
const (
	CableUnidentified CableType = iota
	CableActive
	CableTransceiver // its fibre can be unplugged
	CableCopper
	CableUnplugged
)

func (t CableType) String() string {
	return named(t, "unidentified", "active", "transceiver", "copper", "unplugged")
}

// Two values of ModuleInfo's CableIdentifier.
const (
	ModuleQSFP28 = 0
	ModuleOSFP   = 8
)

// ModuleInfo is the page of PDDR that describes the cable's end. The limits are the module's own alarms.
type ModuleInfo struct {
	_                 reserved  `iba:"0,32"`
	CableType         CableType `iba:"32,4"`
	_                 reserved  `iba:"36,4"`
	CableLength       uint8     `iba:"40,8"`
	CableIdentifier   uint8     `iba:"48,8"`
	_                 reserved  `iba:"56,104"`
	VendorName        [16]byte  `iba:"160,128"`
	VendorPN          [16]byte  `iba:"288,128"`
	VendorRev         [4]byte   `iba:"416,32"`
	_                 reserved  `iba:"448,32"`
	VendorSN          [16]byte  `iba:"480,128"`
	Temperature       int16     `iba:"608,16"` // in 1/256 °C; 0 may mean that there is no sensor
	_                 reserved  `iba:"624,16"`
	RxPower           [8]uint16 `iba:"640,128"`
	TxPower           [8]uint16 `iba:"768,128"`
	_                 reserved  `iba:"896,128"`
	TemperatureHighTh int16     `iba:"1024,16"`
	TemperatureLowTh  int16     `iba:"1040,16"`
	_                 reserved  `iba:"1056,32"`
	RxPowerHighTh     uint16    `iba:"1088,16"`
	RxPowerLowTh      uint16    `iba:"1104,16"`
	TxPowerHighTh     uint16    `iba:"1120,16"`
	TxPowerLowTh      uint16    `iba:"1136,16"`
}

// Metres is the cable's length. Modules that follow CMIS give it with a multiplier.
func (m *ModuleInfo) Metres() float64 {
	switch m.CableIdentifier {
	case 5, 6, 7, ModuleOSFP, 10:
		return float64(m.CableLength&0x3f) * math.Pow10(int(m.CableLength>>6)) / 10
	}
	return float64(m.CableLength)
}

// The values of DownBlame: whose receiver took the link down.
const (
	BlameUnknown = iota
	BlameLocal
	BlameRemote
)

// A LinkDownReason is the firmware's account of why a link last went down.
type LinkDownReason uint8

// Some of the reasons.
const (
	DownNever        LinkDownReason = 0
	DownUnknown      LinkDownReason = 1
	DownHighBER      LinkDownReason = 2
	DownAlignment    LinkDownReason = 4
	DownRemoteFault  LinkDownReason = 20
	DownByManagement LinkDownReason = 22
	DownUnplugged    LinkDownReason = 23
	DownPeerDisabled LinkDownReason = 33
)

var linkDownReasons = []string{
	"none", "unknown", "high bit error rate", "loss of block lock", "loss of alignment", "loss of FEC sync", "loss of PLL lock",
	"FIFO overflow", "false SKIP", "too many minor errors", "retransmission timeout", "heartbeat errors", "credit watchdog",
	"link integrity errors", "buffer overrun", "out-of-band command", "out-of-band command, with a high bit error rate",
	"in-band command", "in-band command, with a high bit error rate", 20: "remote fault", "the peer began training",
	"management command", "cable unplugged", "cable unreadable", "cable too hot", "cable draws too much current",
	"over the power budget", "fast recovery for raw bit errors", "fast recovery for effective bit errors",
	"fast recovery for symbol errors", "fast recovery for the credit watchdog", "the peer went to sleep", "the peer was disabled",
	"the peer was locked", "the peer overheated", "the peer was forced down", "the peer was reset",
}

func (r LinkDownReason) String() string { return named(r, linkDownReasons...) }

// LinkDownInfo is the page of PDDR that explains the last loss of the link.
type LinkDownInfo struct {
	_                  reserved       `iba:"0,28"`
	DownBlame          uint8          `iba:"28,4"`
	_                  reserved       `iba:"32,24"`
	LocalReasonOpcode  LinkDownReason `iba:"56,8"`
	_                  reserved       `iba:"64,24"`
	RemoteReasonOpcode LinkDownReason `iba:"88,8"`
}

// GroupPhyStatistics is the group of PPCNT that PhyStatistics describes.
const GroupPhyStatistics = 0x16

// PPCNT selects a group of a port's counters, which follows it.
type PPCNT struct {
	_         reserved `iba:"0,8"`
	LocalPort uint8    `iba:"8,8"`
	PNAT      uint8    `iba:"16,2"`
	_         reserved `iba:"18,8"`
	Group     uint8    `iba:"26,6"`
	Clear     bool     `iba:"32,1"` // acts in a Get too
	_         reserved `iba:"33,31"`
}

// A BER is a bit error rate as firmware gives it: Coef times ten to the minus Magnitude.
type BER struct {
	_         reserved `iba:"0,16"`
	Magnitude uint8    `iba:"16,8"`
	_         reserved `iba:"24,4"`
	Coef      uint8    `iba:"28,4"`
}

// PhyStatistics count the bits that a port received wrong since they were last cleared:
// raw errors before FEC, effective errors after it, and symbol errors after retransmission too.
type PhyStatistics struct {
	TimeSinceLastClear uint64    `iba:"0,64"` // ms
	ReceivedBits       uint64    `iba:"64,64"`
	SymbolErrors       uint64    `iba:"128,64"`
	CorrectedBits      uint64    `iba:"192,64"`
	RawErrors          [8]uint64 `iba:"256,512"` // by lane
	RawBER             BER       `iba:"768,32"`
	EffectiveBER       BER       `iba:"800,32"`
	SymbolBER          BER       `iba:"832,32"`
	_                  reserved  `iba:"864,128"`
	EffectiveErrors    uint64    `iba:"992,64"`
}
