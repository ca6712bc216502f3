package topo

import (
	"cmp"
	"math/bits"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
)

// A rate is a link's width and speed. Either is zero where the file is silent.
type rate struct {
	width iba.Width
	speed iba.Speed
}

// parseRate reads a word such as "4xEDR". Any other word gives the zero rate.
func parseRate(word string) (r rate) {
	c := cursor(word)
	lanes, ok := c.number()
	if !ok || !c.take('x') && !c.take('X') {
		return r
	}
	for width := iba.Width1x; width <= iba.Width2x; width <<= 1 {
		if width.Lanes() == lanes {
			r.width = width
		}
	}
	for speed := iba.SDR; speed <= iba.XDR; speed++ {
		if strings.EqualFold(speed.String(), string(c)) {
			r.speed = speed
		}
	}
	return r
}

// rateOf reads a number of lanes, and a speed's name or a lane's Gb/s with or without the coding's overhead.
func rateOf(lanes, speed string) rate {
	r := parseRate(lanes + "x" + speed)
	gbps, _ := strconv.ParseFloat(speed, 64) // 0 for a name
	for known := iba.SDR; known <= iba.XDR; known++ {
		if known != iba.FDR10 && float64(known.LaneMbps()) <= gbps*1000 {
			r.speed = known
		}
	}
	return r
}

// enable applies one of ibsim's options, which give PortInfo's masks of
// enabled values: w or width, s or speed, e or extspeed.
func (r *rate) enable(option byte, mask uint64) {
	switch {
	case option == 'w':
		r.width = iba.Width(mask).Widest()
	case option == 's' && mask&7 != 0 && r.speed < iba.FDR:
		r.speed = iba.SDR + iba.Speed(bits.Len64(mask&7)-1)
	case option == 'e' && mask&15 != 0:
		r.speed = iba.FDR + iba.Speed(bits.Len64(mask&15)-1)
	}
}

// or fills the gaps in r.
func (r rate) or(other rate) rate {
	return rate{cmp.Or(r.width, other.width), cmp.Or(r.speed, other.speed)}
}

// agree returns the rate that two ends train to. Where both are silent it is ibsim's default.
func agree(a, b rate) rate {
	a = a.or(b).or(rate{iba.Width4x, iba.SDR})
	b = b.or(a)
	if b.width.Lanes() < a.width.Lanes() {
		a.width = b.width
	}
	return rate{a.width, min(a.speed, b.speed)}
}
