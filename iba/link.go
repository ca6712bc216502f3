package iba

import (
	"strconv"
	"time"
)

// A Width is a link width, or in PortInfo's Supported and Enabled fields a set of them.
type Width uint8

// The widths. Their codes are not in order: compare Lanes.
const (
	Width1x  Width = 1
	Width4x  Width = 2
	Width8x  Width = 4
	Width12x Width = 8
	Width2x  Width = 16
)

var lanes = [256]uint8{Width1x: 1, Width2x: 2, Width4x: 4, Width8x: 8, Width12x: 12}

// Lanes is the number of physical lanes, or 0 for anything but one width.
func (w Width) Lanes() int { return int(lanes[w]) }

// Widest picks from a set of widths. It is 0 for an empty set.
func (w Width) Widest() Width {
	for _, one := range [...]Width{Width12x, Width8x, Width4x, Width2x, Width1x} {
		if w&one != 0 {
			return one
		}
	}
	return 0
}

func (w Width) String() string {
	if w.Lanes() == 0 {
		return strconv.Itoa(int(w))
	}
	return strconv.Itoa(w.Lanes()) + "x"
}

// A Speed is the signalling rate of a lane. PortInfo spreads it over three
// fields; see [PortInfo.Speed]. A greater value is a faster one.
type Speed uint8

// The speeds. The zero Speed is unknown.
const (
	SDR Speed = iota + 1
	DDR
	QDR
	FDR10
	FDR
	EDR
	HDR
	NDR
	XDR
)

var laneMbps = [256]int32{SDR: 2500, DDR: 5000, QDR: 10000, FDR10: 10000, FDR: 14000, EDR: 25000, HDR: 50000, NDR: 100000, XDR: 200000}

// LaneMbps is the nominal rate of one lane, as rate codes count it.
func (s Speed) LaneMbps() int { return int(laneMbps[s]) }

var speedNames = []string{"unknown", "SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR"}

func (s Speed) String() string { return named(s, speedNames...) }

// A Rate is the code of a path's rate. Codes are not in order: compare Mbps.
type Rate uint8

// MaxRate is the highest code that is defined.
const MaxRate Rate = 25

var rateMbps = [256]int32{
	2: 2500, 3: 10000, 4: 30000, 5: 5000, 6: 20000, 7: 40000, 8: 60000, 9: 80000, 10: 120000,
	11: 14000, 12: 56000, 13: 112000, 14: 168000, 15: 25000, 16: 100000, 17: 200000, 18: 300000,
	19: 28000, 20: 50000, 21: 400000, 22: 600000, 23: 800000, 24: 1200000, 25: 1600000,
}

// Mbps is the rate's value, or 0 for an undefined code.
func (r Rate) Mbps() int { return int(rateMbps[r]) }

// RateAtMost returns the fastest rate not above mbps, among the codes up to
// highest. It is 0 where there is none.
func RateAtMost(mbps int, highest Rate) (best Rate) {
	for r := range min(highest, MaxRate) + 1 {
		if r.Mbps() <= mbps && r.Mbps() > best.Mbps() {
			best = r
		}
	}
	return best
}

func (r Rate) String() string {
	if r.Mbps() == 0 {
		return "rate code " + strconv.Itoa(int(r))
	}
	return strconv.FormatFloat(float64(r.Mbps())/1000, 'f', -1, 64) + " Gb/s"
}

// An MTU is the code of a largest payload.
type MTU uint8

// The MTUs.
const (
	MTU256 MTU = iota + 1
	MTU512
	MTU1024
	MTU2048
	MTU4096
)

// Bytes is the MTU's value, or 0 for an undefined code.
func (m MTU) Bytes() int {
	if m < MTU256 || m > MTU4096 {
		return 0
	}
	return 128 << m
}

func (m MTU) String() string {
	if m.Bytes() == 0 {
		return "MTU code " + strconv.Itoa(int(m))
	}
	return strconv.Itoa(m.Bytes())
}

// VLs is the code of a number of data lanes: 1, 2, 4, 8 or 15.
type VLs uint8

// Count is the number of data lanes, or 0 for an undefined code.
func (v VLs) Count() int {
	if v < 1 || v > 5 {
		return 0
	}
	return min(1<<(v-1), 15)
}

// Lifetime converts the code of a timeout or a lifetime, which is 4.096 µs times 2^code.
func Lifetime(code uint8) time.Duration { return 4096 * time.Nanosecond << min(code, 50) }

// A Selector says how the MTU, rate or lifetime beside it is to be compared.
type Selector uint8

// The selectors.
const (
	GreaterThan Selector = iota
	LessThan
	Exactly
	Best // the largest MTU or rate, the smallest lifetime
)

// Holds reports whether have satisfies the selector. Both are values, not codes.
func (s Selector) Holds(have, asked int) bool {
	switch s {
	case GreaterThan:
		return have > asked
	case LessThan:
		return have < asked
	case Exactly:
		return have == asked
	}
	return true
}

func (s Selector) String() string { return named(s, "more than", "less than", "exactly", "the best") }
