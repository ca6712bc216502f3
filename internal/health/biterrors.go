package health

import (
	"math"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

const (
	// shortestWindow and fewestErrors keep one burst from passing for a rate.
	shortestWindow = 10
	fewestErrors   = 10
	// A raw rate is rising once it is risenBy times its lowest, and within nearLimit of its limit.
	risenBy, nearLimit = 100, 50
)

// counts are a port's counters as last read. Firmware's own rates are averages
// since they were cleared, in which months of health would hide a bad hour.
type counts struct {
	bits, effective, symbol uint64
	raw                     [maxLanes]uint64
}

// since is false if a counter has fallen.
func (c counts) since(before *counts) (rise counts, ok bool) {
	ok = c.bits >= before.bits && c.effective >= before.effective && c.symbol >= before.symbol
	c.bits, c.effective, c.symbol = c.bits-before.bits, c.effective-before.effective, c.symbol-before.symbol
	for lane := range c.raw {
		ok = ok && c.raw[lane] >= before.raw[lane]
		c.raw[lane] -= before.raw[lane]
	}
	return c, ok
}

// rates are over one window. The zero value is unknown.
type rates struct {
	raw, worst, effective, symbol float32
	seconds                       uint32
	lane                          uint8 // the worst
	lifetime                      bool  // the window is from before our time
	many                          bool  // FEC left at least fewestErrors
}

func ratesOf(rise *counts, lanes int, seconds uint32) (r rates, err error) {
	if rise.bits == 0 {
		return r, nil
	}
	bits := float64(rise.bits)
	r = rates{
		effective: float32(float64(rise.effective) / bits), symbol: float32(float64(rise.symbol) / bits),
		seconds: max(seconds, 1), many: max(rise.effective, rise.symbol) >= fewestErrors,
	}
	for lane, errors := range rise.raw {
		share := float32(float64(errors) / bits)
		r.raw += share
		if onLane := share * float32(lanes); onLane > r.worst {
			r.worst, r.lane = onLane, uint8(lane)
		}
	}
	if max(r.raw, r.effective, r.symbol) > 0.5 {
		return rates{}, nonsense
	}
	return r, nil
}

func (r *rates) passesFEC(o *Options) bool {
	return r.many && float64(max(r.effective, r.symbol)) > o.BERLimit
}

func (r *rates) isHigh(o *Options) bool { return r.passesFEC(o) || float64(r.worst) > o.RawBERLimit }

// bitErrors follow one port's receiver.
type bitErrors struct {
	counts
	rates
	readAt stamp // 0 if the counts are not a window's start
	// high and rising count the windows in a row.
	high, rising uint8
	// relinked says that what was counted before the first reading is another link's.
	relinked bool
}

func (b *bitErrors) isDue() bool { return stampOf(time.Now())-b.readAt >= shortestWindow }

// window returns the rates that new counts show, which were cleared that many seconds ago.
func (b *bitErrors) window(now *counts, age uint32, lanes int) (rates, error) {
	elapsed := uint32(stampOf(time.Now()) - b.readAt)
	rise, steady := now.since(&b.counts)
	switch {
	case b.readAt == 0 && b.relinked:
	case b.readAt == 0:
		r, err := ratesOf(now, lanes, age)
		r.lifetime = true
		return r, err
	case age+1 < elapsed: // another program has cleared them
		return ratesOf(now, lanes, age)
	case steady:
		return ratesOf(&rise, lanes, elapsed)
	}
	return rates{}, nil
}

func (a *asker) counts(port uint8) (c counts, age uint32, err error) {
	var s iba.PhyStatistics
	err = a.page(iba.RegisterPPCNT, &iba.PPCNT{LocalPort: port, PNAT: iba.PNATInfiniBand, Group: iba.GroupPhyStatistics}, &s)
	c = counts{s.ReceivedBits, s.EffectiveErrors, s.SymbolErrors, [maxLanes]uint64(s.RawErrors[:])}
	return c, uint32(min(s.TimeSinceLastClear/1000, math.MaxInt32)), err
}

func (v *visit) readBitErrors(e *end, port uint8, lanes int) error {
	now, age, err := v.ask.counts(port)
	if err != nil {
		return err
	}
	r, err := e.errors.window(&now, age, min(lanes, maxLanes))
	if err != nil {
		return err
	}
	high := r.isHigh(v.options)
	rising := e.usual.hasRaw && r.worst > risenBy*e.usual.raw && float64(r.worst) > v.options.RawBERLimit/nearLimit
	// A count that is too high would accuse the link now, and one too low at the end of the window that it starts.
	if high || rising || r.seconds == 0 {
		again, _, err := v.ask.counts(port)
		if err != nil {
			return err
		}
		if _, steady := again.since(&now); !steady {
			return nonsense
		}
		now = again
	}
	e.usual.lowerRaw(&e.errors.rates, &r)
	e.errors.counts, e.errors.rates, e.errors.readAt = now, r, stampOf(time.Now())
	e.errors.high, e.errors.rising = inARow(e.errors.high, high && !r.lifetime), inARow(e.errors.rising, rising)
	return nil
}

func inARow(before uint8, holds bool) uint8 {
	if !holds {
		return 0
	}
	return max(before, before+1)
}

// fecBlocks are the standard counters, which any vendor's port may have. Each sticks at its largest value.
type fecBlocks struct {
	corrected, uncorrectable uint32
	rise                     uint32 // of uncorrectable, since the reading before
}

func (b *fecBlocks) read(a *asker, port uint8, continues bool) error {
	var counters iba.PortExtendedSpeedsCounters
	if err := a.fecCounters(port, &counters); err != nil {
		return err
	}
	corrected, uncorrectable := counters.Blocks()
	now := fecBlocks{corrected: uint32(min(corrected, math.MaxUint32)), uncorrectable: uint32(min(uncorrectable, math.MaxUint32))}
	if continues && now.uncorrectable > b.uncorrectable {
		now.rise = now.uncorrectable - b.uncorrectable
	}
	*b = now
	return nil
}
