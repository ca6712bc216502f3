package health

import (
	"hash/fnv"
	"math"
	"slices"
	"time"
	"unique"

	"github.com/heddle-fabric/heddle/iba"
)

// maxLanes is the widest link of the devices that have these registers.
const maxLanes = 4

// A level is light in hundredths of a dBm, or a difference in hundredths of a dB.
type level int16

const (
	dB level = 100
	// No module reports light outside these.
	darkest, brightest = -40 * dB, 15 * dB
)

func (l level) float() float64 { return float64(l) / float64(dB) }

// light is one direction's level on each lane. The zero value is unknown.
type light struct {
	level [maxLanes]level
	lanes uint8
}

func (l *light) levels() []level { return l.level[:l.lanes] }

// weakest is for light that is known.
func (l *light) weakest() (lane int, at level) {
	at = slices.Min(l.levels())
	return slices.Index(l.levels(), at), at
}

func (l *light) spread() level { return slices.Max(l.levels()) - slices.Min(l.levels()) }

// fallFrom returns the lane that has lost most.
func (l *light) fallFrom(usual *light) (lane int, by level) {
	for i := range int(min(l.lanes, usual.lanes)) {
		if usual.level[i]-l.level[i] > by {
			lane, by = i, usual.level[i]-l.level[i]
		}
	}
	return lane, by
}

func (l *light) distance(other *light) level {
	_, down := l.fallFrom(other)
	_, up := other.fallFrom(l)
	return max(down, up)
}

// A product is what all modules of one part number have in common.
type product struct {
	vendor, number [16]byte
	revision       [4]byte
	metres         float64
	kind           iba.CableType
}

// An identity names a transceiver or a cable. Several ports can show the same:
// the ends of one cable, and the two ports of a twin module.
type identity struct {
	product unique.Handle[product]
	serial  [16]byte
}

// A tag is an identity in a form that outlasts the process. A module without a serial number has none.
type tag uint64

func (id *identity) tag() tag {
	if *id == (identity{}) || text(id.serial[:]) == "" {
		return 0
	}
	p, sum := id.product.Value(), fnv.New64a()
	sum.Write(slices.Concat(p.vendor[:], p.number[:], p.revision[:], id.serial[:]))
	return tag(sum.Sum64())
}

// limits are a module's own alarms.
type limits struct {
	rxLow, rxHigh, txLow, txHigh level
	celsius                      float64 // 0 if it has no thermometer
	wholeDBm                     bool
}

// A module is one reading of what is in a port. The zero value is none.
type module struct {
	identity
	limits      unique.Handle[limits]
	rx, tx      light
	readAt      stamp
	temperature int16
	doubted     bool // it is to be read again in this round
}

func (m *module) isPresent() bool { return m.identity != identity{} }
func (m *module) isTransceiver() bool {
	return m.isPresent() && m.product.Value().kind == iba.CableTransceiver
}
func (m *module) hasSensors() bool     { return m.isPresent() && m.limits.Value() != limits{} }
func (m *module) serialNumber() string { return text(m.serial[:]) }

func (m *module) celsius() (value float64, known bool) {
	return float64(m.temperature) / 256, m.isPresent() && m.temperature != 0
}

// agrees reports whether two readings can be of one module in one state.
func (m *module) agrees(other *module) bool {
	const degrees = 10 * 256
	return m.identity == other.identity && m.limits == other.limits && m.rx.distance(&other.rx) <= dB && m.tx.distance(&other.tx) <= dB &&
		max(int(m.temperature)-int(other.temperature), int(other.temperature)-int(m.temperature)) <= degrees
}

// decodeModule takes 0 lanes for a link that is down, whose light says nothing.
func decodeModule(info *iba.ModuleInfo, lanes int) (m module, err error) {
	if info.CableType == iba.CableUnplugged {
		return m, nil
	}
	if celsius := info.Temperature / 256; celsius < coldest || !isText(info.VendorName[:], info.VendorPN[:], info.VendorRev[:], info.VendorSN[:]) {
		return m, nonsense
	}
	// Firmware does not say whether it has honoured the request for microwatts,
	// but no alarm for too much light is as low as 100 µW, or as high as 100 dBm.
	highest := max(info.RxPowerHighTh, info.TxPowerHighTh)
	l := limits{celsius: max(float64(info.TemperatureHighTh)/256, 0)}
	if info.CableType != iba.CableCopper && highest|info.RxPowerLowTh|info.TxPowerLowTh != 0 {
		l.wholeDBm = int16(highest) < 100
		convert := func(power uint16) level {
			dBm := float64(int16(power))
			if !l.wholeDBm {
				dBm = 10 * math.Log10(float64(power)/1000)
			}
			if dBm > brightest.float() {
				err = nonsense
			}
			return level(math.Round(min(max(dBm, darkest.float()), brightest.float()) * float64(dB)))
		}
		l.rxLow, l.rxHigh = convert(info.RxPowerLowTh), convert(info.RxPowerHighTh)
		l.txLow, l.txHigh = convert(info.TxPowerLowTh), convert(info.TxPowerHighTh)
		m.rx, m.tx = lightOf(info.RxPower[:min(lanes, maxLanes)], convert), lightOf(info.TxPower[:min(lanes, maxLanes)], convert)
	}
	if err != nil || l.rxLow > l.rxHigh || l.txLow > l.txHigh {
		return module{}, nonsense
	}
	m.identity = identity{unique.Make(product{info.VendorName, info.VendorPN, info.VendorRev, info.Metres(), info.CableType}), info.VendorSN}
	m.limits, m.temperature, m.readAt = unique.Make(l), info.Temperature, stampOf(time.Now())
	return m, nil
}

func lightOf(powers []uint16, convert func(uint16) level) (l light) {
	for lane, power := range powers {
		l.level[lane] = convert(power)
	}
	l.lanes = uint8(len(powers))
	// A link that is up is not dark, so this module does not measure it.
	if l.lanes == 0 || slices.Max(l.levels()) == darkest {
		return light{}
	}
	return l
}

func (a *asker) module(port uint8, lanes int) (module, error) {
	var info iba.ModuleInfo
	index := iba.PDDR{LocalPort: port, PNAT: iba.PNATInfiniBand, ModuleInfoExt: iba.PowerInMicrowatts, PageSelect: iba.PageModuleInfo}
	if err := a.page(iba.RegisterPDDR, &index, &info); err != nil {
		return module{}, err
	}
	return decodeModule(&info, lanes)
}

// readModule believes a change only when a second reading agrees.
func (v *visit) readModule(e *end, port uint8, lanes int) error {
	if !e.link.up {
		lanes = 0
	}
	e.module.doubted = false
	now, err := v.ask.module(port, lanes)
	if err != nil {
		return err
	}
	if !now.agrees(&e.module) {
		again, err := v.ask.module(port, lanes)
		if err != nil {
			return err
		}
		if !again.agrees(&now) {
			return nonsense
		}
		if now.identity == e.module.identity {
			v.doubted = append(v.doubted, e.link.far())
		}
	}
	if here := (place{v.ask.node, port}); now.identity != e.module.identity {
		if e.module.isPresent() {
			v.departed = append(v.departed, e.shelved(here))
		}
		v.arrived = append(v.arrived, here)
		e.module, e.usual, e.history, e.since = now, baseline{}, nil, now.readAt
		e.restart() // an observer can miss a link that comes back at once
	}
	e.usual.rx.raise(&e.module.rx, &now.rx)
	e.usual.tx.raise(&e.module.tx, &now.tx)
	e.module = now
	return nil
}
