package query

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/qos"
)

// Wishes are a request's conditions on MTU, rate and packet lifetime. A value
// counts only together with its selector; otherwise the selector here is Best.
type Wishes struct {
	MTUSelector, RateSelector, LifeSelector iba.Selector

	MTU  iba.MTU
	Rate iba.Rate
	Life uint8
}

// Named returns a record's selector if mask has the components, and otherwise Best.
func Named(selector iba.Selector, mask, components iba.ComponentMask) iba.Selector {
	if mask.Has(components) {
		return selector
	}
	return iba.Best
}

// Valid reports whether the MTU and the rate, where they matter, are defined codes.
func (w *Wishes) Valid() bool {
	return (w.MTUSelector == iba.Best || w.MTU.Bytes() > 0) && (w.RateSelector == iba.Best || w.Rate.Mbps() > 0)
}

// ChooseMTU returns the largest MTU up to most that is wished for, or 0.
func (w *Wishes) ChooseMTU(most iba.MTU) iba.MTU {
	for most > 0 && !w.MTUSelector.Holds(most.Bytes(), w.MTU.Bytes()) {
		most--
	}
	return most
}

// ChooseRate returns the fastest rate within c that is wished for, or 0.
func (w *Wishes) ChooseRate(c Capacity) iba.Rate {
	switch w.RateSelector {
	case iba.LessThan:
		c.Mbps = min(c.Mbps, int32(w.Rate.Mbps()-1))
	case iba.Exactly:
		c.Mbps = min(c.Mbps, int32(w.Rate.Mbps()))
	}
	if rate := c.Rate(); w.RateSelector.Holds(rate.Mbps(), w.Rate.Mbps()) {
		return rate
	}
	return 0
}

// Within lowers c to the limits of a QoS level.
func (c Capacity) Within(level *qos.Level) Capacity {
	if level.MTULimit != 0 {
		c.MTU = min(c.MTU, level.MTULimit)
	}
	if level.RateLimit != 0 {
		c.Mbps = min(c.Mbps, int32(level.RateLimit.Mbps()))
	}
	return c
}

// Lifetime is the packet lifetime of traffic at a QoS level.
func (v *View) Lifetime(level *qos.Level) uint8 {
	if level.HasPacketLife {
		return level.PacketLife
	}
	return v.Settings.SubnetTimeout
}
