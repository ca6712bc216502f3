package sim

import (
	"fmt"
	"math"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// The numbers here are plausible ones, and no measurement of hardware.
const (
	opticalLanes = 4
	// The modules' alarms, in dBm and °C.
	rxHighAlarm, rxLowAlarm   = 5, -8
	txHighAlarm, txLowAlarm   = 5, -6
	heatHighAlarm, heatLowest = 80, -5
	// Raw bit error rates: from fecFails on, FEC lets errors through, and at lockFails the link drops.
	fecFails  = 1e-4
	lockFails = 1e-2
)

// A module is one end of a cable. What is not stored follows from its serial number.
type module struct {
	kind   iba.CableType
	serial uint32
	side   uint8 // tells apart the ends of a cable that has one serial number
	wear   *wear
}

// wear is what has gone wrong with a module, and goes where it goes.
type wear struct {
	at             *port
	txFade, rxFade [opticalLanes]float64 // dB
	rawBER         [opticalLanes]float64 // added at its receiver
	heat           float64               // °C, if not 0
}

func (p *port) ownWear() *wear {
	m := p.module()
	if m.wear == nil {
		m.wear = &wear{at: p}
	}
	return m.wear
}

// factoryModule is what a port was built with: transceivers between switches, and active cables to hosts.
func factoryModule(p *port) *module {
	number := func(p *port) uint32 { return uint32(p.device.index)<<8 | uint32(p.num) }
	switch {
	case p.device.sw != nil && p.peer.device.sw != nil:
		return &module{kind: iba.CableTransceiver, serial: number(p)}
	case number(p) < number(p.peer):
		return &module{kind: iba.CableActive, serial: number(p)}
	}
	return &module{kind: iba.CableActive, serial: number(p.peer), side: 1}
}

func (m *module) serialNumber() string { return fmt.Sprintf("SM%08X", m.serial) }

// A trait is something in which healthy parts differ.
type trait uint64

const (
	traitPower trait = iota << 8
	traitLoss
	traitFloor
	traitHeat
	traitFan
)

// scatter maps a key to a number from -1 to 1.
func scatter(key uint64) float64 {
	key = (key ^ key>>30) * 0xbf58476d1ce4e5b9
	key = (key ^ key>>27) * 0x94d049bb133111eb
	return float64(int64(key^key>>31)) / (1 << 63)
}

// drift is noise from -1 to 1: half a swing over the day, and half that changes every second.
func drift(key uint64, now time.Time) float64 {
	const day = 24 * 60 * 60
	phase := float64((uint64(now.Unix())+key*7919)%day) / day
	return math.Abs(2*phase-1) - 0.5 + scatter(key*day+uint64(now.Unix()))/2
}

func (m *module) key(t trait, lane int) uint64 {
	return uint64(m.serial)<<16 | uint64(t) | uint64(m.side)<<4 | uint64(lane)
}

// vary is how a lane differs from others for good: by its module, and a little by itself.
func (m *module) vary(t trait, lane int) float64 {
	return 0.7*scatter(m.key(t, opticalLanes)) + 0.3*scatter(m.key(t, lane))
}

// sends is the light that leaves a lane, in dBm.
func (m *module) sends(lane int, now time.Time) float64 {
	power := 1 + m.vary(traitPower, lane) + 0.3*drift(m.key(traitPower, lane), now)
	if m.wear != nil {
		power -= m.wear.txFade[lane]
	}
	return power
}

// receives is the light that a lane gets from the far module, in dBm.
func (m *module) receives(far *module, lane int, now time.Time) float64 {
	power := far.sends(lane, now) - 1.5 + m.vary(traitLoss, lane) + 0.2*drift(m.key(traitLoss, lane), now)
	if m.wear != nil {
		power -= m.wear.rxFade[lane]
	}
	return power
}

func (m *module) celsius(now time.Time) float64 {
	if m.wear != nil && m.wear.heat != 0 {
		return m.wear.heat
	}
	return 52 + 8*m.vary(traitHeat, 0) + 4*drift(m.key(traitHeat, 0), now)
}

// rawBER is the share of a lane's bits that arrive wrong. It has a floor, and climbs steeply as the light fails.
func (m *module) rawBER(far *module, speed iba.Speed, lane int, now time.Time) float64 {
	exponent := -13.0
	if speed >= iba.HDR { // four levels to a symbol leave less margin
		exponent = -8
	}
	rate := math.Exp(math.Ln10 * (exponent + 1.5*m.vary(traitFloor, lane) + 0.5*drift(m.key(traitFloor, lane), now)))
	if m.wear != nil {
		rate += m.wear.rawBER[lane]
	}
	if m.kind != iba.CableCopper && (m.wear != nil || far.wear != nil) {
		rate += fecFails * math.Pow(10, 1.2*(rxLowAlarm-m.receives(far, lane, now)))
	}
	return min(rate, 0.5)
}

// afterFEC is what is left of the worst lane's raw errors by FEC, and then by retransmission.
func afterFEC(raw float64) (effective, symbol float64) {
	const bursts = 1e-16 // a healthy link has a few in a day
	if raw < fecFails/4 {
		return bursts, 0
	}
	effective = min(1e-13*math.Pow(raw/fecFails, 6), raw/opticalLanes)
	if raw < 2*fecFails {
		return bursts + effective, 0
	}
	return effective, effective / 100
}

// moduleInfo is the page that describes what is plugged into p.
func moduleInfo(p *port, microwatts bool, now time.Time) iba.ModuleInfo {
	if p.peer == nil || p.unplugged {
		return iba.ModuleInfo{CableType: iba.CableUnplugged}
	}
	m, far := p.module(), p.peer.module()
	info := iba.ModuleInfo{CableType: m.kind, CableLength: [...]uint8{iba.CableActive: 10, iba.CableCopper: 2}[m.kind]}
	if p.fastest >= iba.NDR {
		info.CableIdentifier, info.CableLength = iba.ModuleOSFP, info.CableLength|1<<6
	}
	pad := func(field []byte, text string) { copy(field, fmt.Sprintf("%-*s", len(field), text)) }
	pad(info.VendorName[:], "Simulated")
	pad(info.VendorPN[:], [...]string{iba.CableActive: "AOC-", iba.CableTransceiver: "SR4-", iba.CableCopper: "DAC-"}[m.kind]+p.fastest.String())
	pad(info.VendorSN[:], m.serialNumber())
	copy(info.VendorRev[2:], "A1")
	if m.kind == iba.CableCopper {
		return info
	}
	light := func(dBm float64) uint16 {
		if microwatts {
			return uint16(math.Round(1000 * math.Exp(math.Ln10*dBm/10)))
		}
		return uint16(int16(max(math.Round(dBm), -40)))
	}
	info.Temperature, info.TemperatureHighTh, info.TemperatureLowTh = int16(256*m.celsius(now)), 256*heatHighAlarm, 256*heatLowest
	info.RxPowerHighTh, info.RxPowerLowTh = light(rxHighAlarm), light(rxLowAlarm)
	info.TxPowerHighTh, info.TxPowerLowTh = light(txHighAlarm), light(txLowAlarm)
	for lane := range opticalLanes {
		info.RxPower[lane], info.TxPower[lane] = light(m.receives(far, lane, now)), light(m.sends(lane, now))
	}
	return info
}
