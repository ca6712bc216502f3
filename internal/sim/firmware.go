package sim

import (
	"cmp"
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// A Manner is how a device's firmware treats requests for its registers.
type Manner uint8

// The manners.
const (
	Answers  Manner = iota
	WholeDBm        // it answers, but cannot give light in microwatts
	Lacks           // it has GeneralInfo, and no registers
	Busy
	Rejects
	Hangs
)

func (m Manner) String() string {
	return [...]string{"answers", "coarse", "lacks", "busy", "refuses", "ignores"}[m]
}

const (
	switchSensors = 3
	switchFans    = 6
	// The switch's own limits.
	sensorLimit = 105
	slowestFan  = 3000
)

// firmware is what one of NVIDIA's devices knows of itself.
type firmware struct {
	chip    *chip
	version iba.FirmwareVersion
	key     iba.Key
	booted  time.Time
	heat    float64 // of the chip in °C, if not 0
	fans    map[uint8]uint16
	manner  Manner
}

// A chip is a generation of switch or adapter.
type chip struct {
	upTo             iba.Speed
	deviceID, chipID uint16
	version          iba.FirmwareVersion
}

var (
	switchChips = []chip{
		{iba.EDR, 0xcf08, 0x24b, iba.FirmwareVersion{15, 2010, 5108}},
		{iba.HDR, 0xd2f0, 0x24d, iba.FirmwareVersion{27, 2012, 1010}},
		{iba.NDR, 0xd2f2, 0x257, iba.FirmwareVersion{31, 2012, 1024}},
		{iba.XDR, 0xd2f4, 0x25b, iba.FirmwareVersion{35, 2014, 2012}},
	}
	adapterChips = []chip{
		{iba.EDR, 0x1017, 0x20d, iba.FirmwareVersion{16, 35, 4030}},
		{iba.HDR, 0x101b, 0x20f, iba.FirmwareVersion{20, 39, 1002}},
		{iba.NDR, 0x1021, 0x218, iba.FirmwareVersion{28, 39, 1002}},
		{iba.XDR, 0x1023, 0x21e, iba.FirmwareVersion{40, 44, 1036}},
	}
)

// newFirmware picks the chip that a device says it has, or else the oldest that is fast enough.
func newFirmware(d *device, fastest iba.Speed) firmware {
	chips := adapterChips
	if d.sw != nil {
		chips = switchChips
	}
	i := 0
	for i < len(chips)-1 && chips[i].upTo < fastest {
		i++
	}
	for named := range chips {
		if chips[named].deviceID == d.info.DeviceID {
			i = named
		}
	}
	return firmware{chip: &chips[i], version: chips[i].version}
}

func vendorAttribute(d *device, h *iba.Header, data []byte, now time.Time) iba.Status {
	const chipIDWord = 1<<16 | 0x0f<<24 | 0x14 // one word at 0xf0014, by which mstflint tells what it talks to
	switch {
	case h.BaseVersion != iba.BaseVersion || h.ClassVersion != iba.NVIDIAVersion:
		return iba.StatusBadVersion
	case h.Method != iba.MethodGet:
		return iba.StatusUnsupportedAttribute
	case h.Attribute == iba.AttrClassPortInfo:
		return fill(data, &iba.ClassPortInfo{BaseVersion: iba.BaseVersion, ClassVersion: iba.NVIDIAVersion, RespTimeValue: 18})
	case h.Attribute == iba.AttrGeneralInfo:
		return fill(data, generalInfo(d, now))
	case h.Attribute == iba.AttrConfigSpace && h.Modifier == chipIDWord:
		be.PutUint32(data, uint32(d.firmware.chip.chipID))
		return 0
	case h.Attribute != iba.AttrAccessRegister || d.firmware.manner == Lacks:
		return iba.StatusUnsupportedAttribute
	case d.firmware.manner == Busy:
		return iba.StatusBusy
	case d.firmware.manner == Rejects || h.Modifier > 0xffff:
		return iba.StatusInvalidField
	}
	var access iba.AccessRegister
	access.Decode(data)
	block := data[iba.AccessRegisterSize:]
	status := readRegister(d, iba.Register(h.Modifier), block, now)
	if access.Block > 0 { // every field that is simulated lies in the first
		clear(block)
	}
	return status
}

// fill puts a layout in place of what was asked.
func fill(data []byte, value interface{ Append([]byte) []byte }) iba.Status {
	clear(data)
	value.Append(data[:0])
	return 0
}

func generalInfo(d *device, now time.Time) *iba.GeneralInfo {
	fw := &d.firmware
	info := &iba.GeneralInfo{
		HWRevision: uint16(d.info.Revision), DeviceID: cmp.Or(d.info.DeviceID, fw.chip.deviceID), Uptime: uint32(now.Sub(fw.booted).Seconds()),
		ExtendedMajor: fw.version[0], ExtendedMinor: fw.version[1], ExtendedSubMinor: fw.version[2],
	}
	copy(info.PSID[:], fmt.Sprintf("SIM_%09d", info.DeviceID))
	if fw.manner != Lacks {
		info.CapabilityMask = iba.GeneralCapAccessRegister
	}
	return info
}

func readRegister(d *device, id iba.Register, data []byte, now time.Time) iba.Status {
	switch {
	case id == iba.RegisterPDDR:
		return readPDDR(d, data, now)
	case id == iba.RegisterPPCNT:
		return readPPCNT(d, data, now)
	case id == iba.RegisterMGIR:
		info := generalInfo(d, now)
		info.CapabilityMask = 0
		return fill(data, info)
	case id == iba.RegisterMSGI:
		var label iba.MSGI
		copy(label.SerialNumber[:], fmt.Sprintf("SD%08X", d.index))
		copy(label.PartNumber[:], fmt.Sprintf("SIM-%04X", generalInfo(d, now).DeviceID))
		copy(label.Revision[:], "A1")
		copy(label.ProductName[:], "Simulated "+d.firmware.chip.upTo.String()+" "+d.info.NodeType.String())
		return fill(data, &label)
	case d.sw != nil:
		return readChassis(d, id, data, now)
	}
	return iba.StatusUnsupportedRegister
}

func readPDDR(d *device, data []byte, now time.Time) iba.Status {
	var index iba.PDDR
	index.Decode(data)
	p, page := d.physicalPort(index.LocalPort), data[iba.PDDRSize:]
	switch {
	case p == nil || index.PNAT > iba.PNATInfiniBand:
	case index.PageSelect == iba.PageModuleInfo:
		return fill(page, new(moduleInfo(p, index.ModuleInfoExt == iba.PowerInMicrowatts && d.firmware.manner != WholeDBm, now)))
	case index.PageSelect == iba.PageLinkDownInfo:
		return fill(page, &p.lastDown)
	}
	return iba.StatusInvalidField
}

func readPPCNT(d *device, data []byte, now time.Time) iba.Status {
	var index iba.PPCNT
	index.Decode(data)
	p := d.physicalPort(index.LocalPort)
	if p == nil || index.PNAT > iba.PNATInfiniBand || index.Group != iba.GroupPhyStatistics {
		return iba.StatusInvalidField
	}
	y := settledPhy(p, now)
	fill(data[iba.PPCNTSize:], new(y.phyStatistics(now)))
	if index.Clear {
		y.statistics, y.cleared = bitCounts{}, now
	}
	return 0
}

func readChassis(d *device, id iba.Register, data []byte, now time.Time) iba.Status {
	switch id {
	case iba.RegisterMTCAP:
		return fill(data, &iba.MTCAP{SensorCount: switchSensors, SensorMap: 1<<switchSensors - 1})
	case iba.RegisterMFCR:
		return fill(data, &iba.MFCR{TachoActive: (1<<switchFans - 1) << 1})
	case iba.RegisterMTMP:
		var sensor iba.MTMP
		sensor.Decode(data)
		if sensor.SensorIndex >= switchSensors {
			return iba.StatusInvalidField
		}
		sensor = iba.MTMP{SensorIndex: sensor.SensorIndex, Temperature: int16(8 * sensorCelsius(d, sensor.SensorIndex, now)), TemperatureThresholdHi: 8 * sensorLimit}
		copy(sensor.SensorName[:], [switchSensors]string{"asic", "inlet", "outlet"}[sensor.SensorIndex])
		return fill(data, &sensor)
	case iba.RegisterMFSM:
		var fan iba.MFSM
		fan.Decode(data)
		if fan.Tacho < 1 || fan.Tacho > switchFans {
			return iba.StatusInvalidField
		}
		return fill(data, &iba.MFSM{Tacho: fan.Tacho, RPM: fanRPM(d, fan.Tacho, now)})
	case iba.RegisterFORE:
		var outside iba.FORE
		for tacho := uint8(1); tacho <= switchFans; tacho++ {
			if fanRPM(d, tacho, now) < slowestFan {
				outside.FanUnderLimit |= 1 << tacho
			}
		}
		return fill(data, &outside)
	}
	return iba.StatusUnsupportedRegister
}

func sensorCelsius(d *device, sensor uint16, now time.Time) float64 {
	if sensor == 0 && d.firmware.heat != 0 {
		return d.firmware.heat
	}
	key := uint64(d.index)<<16 | uint64(traitHeat) | uint64(sensor)
	return [switchSensors]float64{62, 26, 38}[sensor] + 5*scatter(key) + 4*drift(key, now)
}

func fanRPM(d *device, tacho uint8, now time.Time) uint16 {
	if rpm, set := d.firmware.fans[tacho]; set {
		return rpm
	}
	key := uint64(d.index)<<16 | uint64(traitFan) | uint64(tacho)
	return uint16(7000 + 600*scatter(key) + 400*drift(key, now))
}
