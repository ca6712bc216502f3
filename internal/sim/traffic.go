package sim

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Traffic makes the ports' counters count.
type Traffic struct {
	guard *guard
	meter *meter
}

// SetLoad has every host send that share of its link to the others, along the routes.
func (t *Traffic) SetLoad(share float64) {
	t.guard.lock()
	defer t.guard.unlock()
	t.meter.loads.share, t.meter.loads.on = share, true
	t.meter.loads.disturb()
}

// SetTraffic has a port send steadily, in unicast packets of 4 KiB, which the far end counts too.
// What a host sends goes on along the routes. Port number 0 stands for all of the node's.
func (t *Traffic) SetTraffic(at fabric.PortRef, bytesPerSecond float64) {
	t.guard.eachPort(at, func(p *port) {
		if p.peer == nil {
			return
		}
		for way, end := range [...]*port{sent: p, received: p.peer} {
			for i, counter := range trafficCounters[way] {
				t.meter.own(end).setRate(counter, bytesPerSecond/unitBytes[i])
			}
		}
		if p.isEndPort() {
			p.counters.offered, t.meter.loads.on = &bytesPerSecond, true
			t.meter.loads.disturb()
		}
	})
}

func (t *Traffic) editCounters(at fabric.PortRef, edit func(*counters)) {
	t.guard.editDevice(at.Node, func(d *device) {
		t.meter.loads.review()
		edit(t.meter.own(&d.ports[at.Num]))
	})
}

// SetCounter gives a counter a value, in PortCounters as far as it fits.
func (t *Traffic) SetCounter(at fabric.PortRef, counter iba.Counter, value uint64) {
	t.editCounters(at, func(c *counters) { c.narrow[counter], c.wide[counter] = value, value })
}

// AddCounter adds to a counter.
func (t *Traffic) AddCounter(at fabric.PortRef, counter iba.Counter, amount uint64) {
	t.editCounters(at, func(c *counters) { c.add(counter, amount) })
}

// SetRate makes a counter grow steadily while the link is up, until the node reboots.
func (t *Traffic) SetRate(at fabric.PortRef, counter iba.Counter, perSecond float64) {
	t.editCounters(at, func(c *counters) { c.setRate(counter, perSecond) })
}
