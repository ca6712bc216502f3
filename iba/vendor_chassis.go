package iba

// MSGI is what a device's label says.
type MSGI struct {
	SerialNumber [24]byte `iba:"0,192"`
	_            reserved `iba:"192,64"`
	PartNumber   [20]byte `iba:"256,160"`
	_            reserved `iba:"416,32"`
	Revision     [4]byte  `iba:"448,32"`
	_            reserved `iba:"480,32"`
	ProductName  [64]byte `iba:"512,512"`
}

// MTCAP lists a device's temperature sensors.
type MTCAP struct {
	_           reserved `iba:"0,25"`
	SensorCount uint8    `iba:"25,7"`
	_           reserved `iba:"32,32"`
	SensorMap   uint64   `iba:"64,64"` // a bit for each SensorIndex
}

// MTMP is one temperature sensor, in 1/8 °C. Sensor 0 is the chip.
type MTMP struct {
	_                      reserved `iba:"0,20"`
	SensorIndex            uint16   `iba:"20,12"`
	_                      reserved `iba:"32,16"`
	Temperature            int16    `iba:"48,16"`
	_                      reserved `iba:"64,48"`
	TemperatureThresholdHi int16    `iba:"112,16"`
	_                      reserved `iba:"128,64"`
	SensorName             [8]byte  `iba:"192,64"`
}

// MFCR lists a switch's fans.
type MFCR struct {
	_           reserved `iba:"0,32"`
	TachoActive uint16   `iba:"32,16"` // a bit for each Tacho
	_           reserved `iba:"48,16"`
}

// MFSM is the speed of one fan.
type MFSM struct {
	_     reserved `iba:"0,4"`
	Tacho uint8    `iba:"4,4"`
	_     reserved `iba:"8,40"`
	RPM   uint16   `iba:"48,16"`
}

// FORE has a bit for each Tacho that is outside the switch's limits.
type FORE struct {
	FanUnderLimit uint16   `iba:"0,16"`
	_             reserved `iba:"16,16"`
	FanOverLimit  uint16   `iba:"32,16"`
	_             reserved `iba:"48,48"`
}
