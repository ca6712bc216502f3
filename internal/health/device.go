package health

import (
	"math/bits"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// No working part is outside these temperatures.
const coldest, hottest = -55, 200

type general struct {
	psid     [16]byte
	firmware iba.FirmwareVersion
	uptime   uint32
	readAt   stamp
	deviceID uint16
}

type label struct{ serial, part, product string }

// A chassis is a switch's sensors and fans. It is replaced, never edited.
type chassis struct {
	sensors []Sensor
	fans    []Fan
}

// A Sensor is one of a switch's thermometers.
type Sensor struct {
	Index   int     `json:"index" doc:"0 is the chip"`
	Name    string  `json:"name"`
	Celsius float64 `json:"celsius"`
	Limit   float64 `json:"limit_celsius,omitempty" doc:"The switch's own"`
}

// A Fan is one of a switch's tachometers.
type Fan struct {
	Index int    `json:"index"`
	RPM   int    `json:"rpm"`
	State string `json:"state" enum:"ok,slow,fast"`
}

// isText reports whether fields hold printable ASCII, as each string of a register does.
func isText(fields ...[]byte) bool {
	for _, field := range fields {
		for _, c := range []byte(iba.RegisterText(field)) {
			if c < ' ' || c > '~' {
				return false
			}
		}
	}
	return true
}

func text(field []byte) string { return textfile.Printable(iba.RegisterText(field)) }

func (d *device) readGeneral(a *asker) error {
	var info iba.GeneralInfo
	if err := a.generalInfo(&info); err != nil {
		return err
	}
	now := general{psid: info.PSID, firmware: info.Firmware(), uptime: info.Uptime, readAt: stampOf(time.Now()), deviceID: info.DeviceID}
	if !isText(info.PSID[:]) || now.firmware == (iba.FirmwareVersion{}) || max(now.firmware[0], now.firmware[1], now.firmware[2]) > 0xffff {
		return nonsense
	}
	if now.uptime < d.general.uptime || now.firmware != d.general.firmware {
		d.progress, d.lacks, d.chassis = progress{}, 0, nil
	}
	if info.CapabilityMask&iba.GeneralCapAccessRegister == 0 {
		d.lacks |= registerParts
	}
	d.general, d.known = now, d.known|generalPart
	return nil
}

func (l *label) read(a *asker) error {
	var info iba.MSGI
	if err := a.register(iba.RegisterMSGI, &info); err != nil {
		return err
	}
	if !isText(info.SerialNumber[:], info.PartNumber[:], info.ProductName[:]) {
		return nonsense
	}
	*l = label{text(info.SerialNumber[:]), text(info.PartNumber[:]), text(info.ProductName[:])}
	return nil
}

// ownChassis returns a copy to change.
func (d *device) ownChassis() *chassis {
	own := new(chassis)
	if d.chassis != nil {
		*own = *d.chassis
	}
	d.chassis = own
	return own
}

func (d *device) readSensors(a *asker) error {
	c := d.ownChassis()
	var present iba.MTCAP
	if !d.knows(sensorsPart) {
		if err := a.register(iba.RegisterMTCAP, &present); err != nil {
			return err
		}
	} else {
		for _, s := range c.sensors {
			present.SensorMap |= 1 << s.Index
		}
	}
	c.sensors = nil
	for left := present.SensorMap; left != 0; left &= left - 1 {
		index := bits.TrailingZeros64(left)
		s := iba.MTMP{SensorIndex: uint16(index)}
		if err := a.register(iba.RegisterMTMP, &s); err != nil {
			return err
		}
		celsius := float64(s.Temperature) / 8
		if celsius < coldest || celsius > hottest || !isText(s.SensorName[:]) {
			return nonsense
		}
		c.sensors = append(c.sensors, Sensor{index, text(s.SensorName[:]), celsius, max(float64(s.TemperatureThresholdHi)/8, 0)})
	}
	return nil
}

func (d *device) readFans(a *asker) error {
	c := d.ownChassis()
	var present iba.MFCR
	if !d.knows(fansPart) {
		if err := a.register(iba.RegisterMFCR, &present); err != nil {
			return err
		}
	} else {
		for _, fan := range c.fans {
			present.TachoActive |= 1 << fan.Index
		}
	}
	c.fans = nil
	if present.TachoActive == 0 {
		return nil
	}
	var outside iba.FORE
	if err := a.register(iba.RegisterFORE, &outside); err != nil {
		return err
	}
	for left := present.TachoActive; left != 0; left &= left - 1 {
		index := bits.TrailingZeros16(left)
		speed := iba.MFSM{Tacho: uint8(index)}
		if err := a.register(iba.RegisterMFSM, &speed); err != nil {
			return err
		}
		fan := Fan{Index: index, RPM: int(speed.RPM), State: "ok"}
		switch {
		case outside.FanUnderLimit>>index&1 != 0 || speed.RPM == 0:
			fan.State = "slow"
		case outside.FanOverLimit>>index&1 != 0:
			fan.State = "fast"
		}
		c.fans = append(c.fans, fan)
	}
	return nil
}
