package perf

import (
	"math"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

const (
	// RecentPeriod is the most that Reading.Recent looks back. It looks back at least half as far.
	RecentPeriod = time.Hour
	// shortestRate keeps two polls in quick succession from making a rate out of noise.
	shortestRate  = 50 * time.Millisecond
	historyLength = 30
	bytesPerWord  = 4
)

// A CounterSet has a bit for each iba.Counter.
type CounterSet uint32

// Has reports whether c is in the set.
func (s CounterSet) Has(c iba.Counter) bool { return s>>c&1 != 0 }

var trafficCounters = [...]iba.Counter{
	iba.PortXmitData, iba.PortRcvData, iba.PortXmitPkts, iba.PortRcvPkts, iba.PortXmitWait,
	iba.PortUnicastXmitPkts, iba.PortUnicastRcvPkts, iba.PortMulticastXmitPkts, iba.PortMulticastRcvPkts,
}

// IsError reports whether a counter stays at zero on a port where nothing goes wrong.
func IsError(c iba.Counter) bool { return c <= iba.VL15Dropped || c == iba.QP1Dropped }

// A tally follows one port's counters. There is one for every port of the
// fabric, so what a healthy, idle port does not need is behind pointers.
type tally struct {
	traffic             [len(trafficCounters)]uint64 // as last read
	readAt              int64                        // Unix nanoseconds; 0 before the first reading
	xmit, rcv           float32                      // bytes a second
	stalled             float32
	valid, wide, pegged CounterSet
	rare                *rareCounts
	history             *[historyLength]loadPoint // the latest first
}

type rareCounts struct {
	errors      iba.CounterValues // as last read
	offset      iba.CounterValues // a total, less the value read; it may wrap
	recent      [2][iba.VL15Dropped + 1]uint32
	inherited   CounterSet
	keptAt      int64 // the readAt of what the memory has, or 0
	reportedAt  time.Time
	recentSince time.Time // when recent[0] began; recent[1] is the half period before
}

// A loadPoint is the share of the link that was used, in 255ths, for some seconds.
type loadPoint struct {
	seconds   uint16
	xmit, rcv uint8
}

// A sample is what a port answered.
type sample struct {
	values      iba.CounterValues
	valid, wide CounterSet
	at          time.Time
	mbps        int
}

func (t *tally) lastRead() (values iba.CounterValues) {
	if t.rare != nil {
		values = t.rare.errors
	}
	for i, c := range trafficCounters {
		values[c] = t.traffic[i]
	}
	return values
}

func (t *tally) needRare() *rareCounts {
	if t.rare == nil {
		t.rare = &rareCounts{}
	}
	return t.rare
}

// store notes what a counter holds now. Its total grows by rise, whatever it held before.
func (t *tally) store(c iba.Counter, before, now, rise uint64) {
	if shift := before + rise - now; shift != 0 {
		t.needRare().offset[c] += shift
	}
	if !IsError(c) {
		t.traffic[slices.Index(trafficCounters[:], c)] = now
	} else if now != before {
		t.needRare().errors[c] = now
	}
}

// record takes in a sample and returns how far each counter has risen since the last.
func (t *tally) record(s *sample) (rise iba.CounterValues) {
	before, first := t.lastRead(), t.readAt == 0
	alike := s.valid & t.valid &^ (s.wide ^ t.wide)
	t.pegged = 0
	for c := range iba.NumCounters {
		now := s.values[c]
		switch {
		case !s.valid.Has(c):
			continue
		case first:
			t.store(c, 0, now, now)
			if now > 0 && IsError(c) {
				t.rare.inherited |= 1 << c
			}
		case !alike.Has(c):
			t.store(c, before[c], now, 0)
		case now < before[c]:
			// Counters never wrap: this one was cleared, or its device has restarted.
			rise[c] = now
			t.store(c, before[c], now, now)
		case now > before[c]:
			rise[c] = now - before[c]
			t.store(c, before[c], now, rise[c])
		}
		if !s.wide.Has(c) && now == c.NarrowLimit() {
			t.pegged |= 1 << c
		}
	}
	if elapsed := s.at.Sub(time.Unix(0, t.readAt)); !first && elapsed >= shortestRate {
		t.recordRates(&rise, elapsed, s.mbps)
	}
	t.recordErrors(&rise, s.at)
	t.readAt, t.valid, t.wide = s.at.UnixNano(), s.valid, s.wide
	return rise
}

func (t *tally) recordRates(rise *iba.CounterValues, elapsed time.Duration, mbps int) {
	perSecond := func(c iba.Counter) float64 { return float64(rise[c]) / elapsed.Seconds() }
	sent, waited := perSecond(iba.PortXmitData), perSecond(iba.PortXmitWait)
	t.xmit, t.rcv, t.stalled = float32(sent*bytesPerWord), float32(perSecond(iba.PortRcvData)*bytesPerWord), 0
	// A tick lasts at least as long as sending a word on four lanes, so this errs on the low side.
	// Below a million ticks a second, a port waits too little to matter however idle it is.
	if waited > 1e6 && !t.pegged.Has(iba.PortXmitData) {
		t.stalled = float32(waited / (waited + sent))
	}

	point := loadPoint{
		seconds: uint16(min(math.Round(elapsed.Seconds()), math.MaxUint16)),
		xmit:    uint8(share(t.xmit, mbps) * math.MaxUint8), rcv: uint8(share(t.rcv, mbps) * math.MaxUint8),
	}
	if t.history == nil && (point.xmit > 0 || point.rcv > 0) {
		t.history = new([historyLength]loadPoint)
	}
	if t.history != nil && point.seconds > 0 {
		copy(t.history[1:], t.history[:])
		t.history[0] = point
	}
}

// share is the part of a link that a flow takes.
func share(bytesPerSecond float32, mbps int) float64 {
	return min(float64(bytesPerSecond)*8/1e6/float64(max(mbps, 1)), 1)
}

func (t *tally) recordErrors(rise *iba.CounterValues, now time.Time) {
	for c := range iba.VL15Dropped + 1 {
		// A link that goes down counts errors as it does so. They say nothing of the cable.
		if rise[c] == 0 || rise[iba.LinkDownedCounter] > 0 && c != iba.LinkDownedCounter {
			continue
		}
		r := t.needRare()
		r.age(now)
		r.recent[0][c] = uint32(min(uint64(r.recent[0][c])+min(rise[c], math.MaxUint32), math.MaxUint32))
	}
}

// age drops the errors that are no longer recent.
func (r *rareCounts) age(now time.Time) {
	switch age := now.Sub(r.recentSince); {
	case age >= RecentPeriod:
		clear(r.recent[:])
		r.recentSince = now
	case age >= RecentPeriod/2:
		r.recent[1] = r.recent[0]
		clear(r.recent[0][:])
		r.recentSince = r.recentSince.Add(RecentPeriod / 2)
	}
}

// mayReport keeps a port from being logged more than once a minute, however often it is polled.
func (t *tally) mayReport(now time.Time) bool {
	r := t.needRare()
	if now.Sub(r.reportedAt) < time.Minute {
		return false
	}
	r.reportedAt = now
	return true
}

// nearlyFull lists the narrow counters that have passed half of their range.
func (t *tally) nearlyFull() (set CounterSet) {
	for c, value := range t.lastRead() {
		if c := iba.Counter(c); (t.valid &^ t.wide).Has(c) && value > c.NarrowLimit()/2 {
			set |= 1 << c
		}
	}
	return set
}

// cleared notes that we have set some counters to zero.
func (t *tally) cleared(set CounterSet) {
	for c, value := range t.lastRead() {
		if c := iba.Counter(c); set.Has(c) {
			t.store(c, value, 0, 0)
		}
	}
	t.pegged &^= set
}

// restart makes every total zero.
func (t *tally) restart() {
	for c, value := range t.lastRead() {
		if value != 0 || t.rare != nil {
			t.needRare().offset[c] = -value
			clear(t.rare.recent[:])
			t.rare.inherited = 0
		}
	}
}

// A Reading is what is known of a port's counters.
type Reading struct {
	At     time.Time
	Totals iba.CounterValues // they outlast clearing and restarts of the device
	Recent iba.CounterValues // errors within RecentPeriod, while the link stayed up
	// Valid are the counters that the port has. Saturated ones have stopped counting.
	Valid, Saturated CounterSet
	Inherited        CounterSet // errors that had been counted before the first poll
	Xmit, Rcv        float64    // bytes a second between the last two polls
	Stalled          float64    // of the time that the port had data to send, the least share that it could not

	history [historyLength]loadPoint
}

func (t *tally) reading(now time.Time) Reading {
	r := Reading{
		At: time.Unix(0, t.readAt), Totals: t.lastRead(), Valid: t.valid, Saturated: t.pegged,
		Xmit: float64(t.xmit), Rcv: float64(t.rcv), Stalled: float64(t.stalled),
	}
	if t.history != nil {
		r.history = *t.history
	}
	if t.rare != nil {
		rare := *t.rare
		rare.age(now)
		r.Inherited = rare.inherited
		for c := range r.Totals {
			r.Totals[c] += rare.offset[c]
		}
		for c := range rare.recent[0] {
			r.Recent[c] = uint64(rare.recent[0][c]) + uint64(rare.recent[1][c])
		}
	}
	return r
}

// A Load is the share of a link that was used in the time up to one poll.
type Load struct {
	Time time.Time `json:"time"`
	Xmit float64   `json:"xmit"`
	Rcv  float64   `json:"rcv"`
}

// History returns the loads at the latest polls, oldest first, once the port has carried traffic.
func (r *Reading) History() []Load {
	var loads []Load
	at := r.At
	for _, point := range r.history {
		if point.seconds == 0 {
			break
		}
		loads = append(loads, Load{at, float64(point.xmit) / math.MaxUint8, float64(point.rcv) / math.MaxUint8})
		at = at.Add(-time.Duration(point.seconds) * time.Second)
	}
	slices.Reverse(loads)
	return loads
}
