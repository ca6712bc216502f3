package sim

import (
	"math"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// counters are a port's two sets, which are cleared separately. The narrow set is cut to size when it is read.
type counters struct {
	narrow, wide iba.CounterValues
	flows        []flow
	settled      time.Time
	byHand       [2]bool  // by direction; see pin
	offered      *float64 // bytes a second that a host sends, in place of its share
}

func newCounters(p *port) *counters {
	c := new(counters)
	c.narrow[iba.LinkDownedCounter], c.wide[iba.LinkDownedCounter] = uint64(p.downed), uint64(p.downed)
	return c
}

// A flow makes a counter grow with time, while the link is up.
type flow struct {
	counter   iba.Counter
	perSecond float64
	fraction  float64
}

func (c *counters) add(counter iba.Counter, amount uint64) {
	c.narrow[counter] += min(amount, math.MaxUint64-c.narrow[counter])
	c.wide[counter] += min(amount, math.MaxUint64-c.wide[counter])
}

func (c *counters) setRate(counter iba.Counter, perSecond float64) {
	c.pin(counter)
	c.flows = slices.DeleteFunc(c.flows, func(f flow) bool { return f.counter == counter })
	if perSecond > 0 {
		c.flows = append(c.flows, flow{counter: counter, perSecond: perSecond})
	}
}

// pin keeps the hosts' traffic out of a direction whose counters are given by hand.
func (c *counters) pin(counter iba.Counter) {
	for way, counters := range trafficCounters {
		c.byHand[way] = c.byHand[way] || slices.Contains(counters[:], counter)
	}
	c.byHand[sent] = c.byHand[sent] || counter == iba.PortXmitWait
}

// A meter keeps the ports' counters up to date.
type meter struct {
	clock *clock
	loads *loads
}

// settle adds what has flowed since the last call.
func (m *meter) settle(p *port) {
	c := p.counters
	if c == nil {
		return
	}
	for i := 0; i < len(c.flows) && p.isUp(); i++ {
		f := &c.flows[i]
		whole, fraction := math.Modf(f.fraction + f.perSecond*m.clock.now.Sub(c.settled).Seconds())
		c.add(f.counter, uint64(whole))
		f.fraction = fraction
	}
	c.settled = m.clock.now
	m.loads.addRouted(p, c, true)
}

func (m *meter) own(p *port) *counters {
	if p.counters == nil {
		p.counters = newCounters(p)
	}
	m.settle(p)
	return p.counters
}

func (m *meter) count(p *port, counter iba.Counter, amount uint64) {
	m.own(p).add(counter, amount)
}

// countDown spares a port the counters that a reset of its link alone would give it.
func (m *meter) countDown(p *port) {
	if p.counters == nil && p.downed < math.MaxUint16 {
		p.downed++
		return
	}
	m.count(p, iba.LinkDownedCounter, 1)
}

func (m *meter) countPacket(out *port, bytes int, multicast bool) {
	const headerBytes = 32 // LRH, BTH, DETH and ICRC
	words := uint64(bytes+headerBytes+3) / 4
	sent, received := iba.PortUnicastXmitPkts, iba.PortUnicastRcvPkts
	if multicast {
		sent, received = iba.PortMulticastXmitPkts, iba.PortMulticastRcvPkts
	}
	from, to := m.own(out), m.own(out.peer)
	from.add(iba.PortXmitData, words)
	from.add(iba.PortXmitPkts, 1)
	from.add(sent, 1)
	to.add(iba.PortRcvData, words)
	to.add(iba.PortRcvPkts, 1)
	to.add(received, 1)
}

// read sums one set over the selected ports, after clearing what a Set selects.
func (m *meter) read(ports []port, wide, set bool, selects func(iba.Counter) bool) (sum iba.CounterValues, status iba.Status) {
	if ports == nil {
		return sum, iba.StatusInvalidField
	}
	m.loads.review()
	for i := range ports {
		p := &ports[i]
		held := newCounters(p)
		if p.counters != nil || set && (m.loads.on || p.downed > 0) {
			held = m.own(p)
		} else {
			m.loads.addRouted(p, held, false)
		}
		values := &held.narrow
		if wide {
			values = &held.wide
		}
		for c := range iba.NumCounters {
			if set && selects(c) {
				values[c] = 0
			}
			sum[c] += min(values[c], math.MaxUint64-sum[c])
		}
	}
	return sum, 0
}
