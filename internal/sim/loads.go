package sim

import (
	"math"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

const (
	// flowBudget is about how many flows are followed through the tables, however large the fabric.
	flowBudget     = 1 << 16
	fewestPartners = 4
	// spacingPerFlow keeps a fabric that is read while it changes from being walked for every read.
	spacingPerFlow = 5 * time.Microsecond

	bytesPerWord, bytesPerPacket = 4, 4096
)

// A direction is one of a port's two.
type direction int

const (
	sent direction = iota
	received
)

// trafficCounters are the data counter of each direction, and then those of packets.
var trafficCounters = [2][3]iba.Counter{
	sent:     {iba.PortXmitData, iba.PortXmitPkts, iba.PortUnicastXmitPkts},
	received: {iba.PortRcvData, iba.PortRcvPkts, iba.PortUnicastRcvPkts},
}

// unitBytes is how many bytes each of those counts as one.
var unitBytes = [3]float64{bytesPerWord, bytesPerPacket, bytesPerPacket}

// loads are what hosts send each other through the tables that the switches hold.
// Nothing is worked out until a counter is read: the rates then change as of the first change since the last read.
type loads struct {
	clock   *clock
	devices devices

	share  float64 // of its link, that each host sends
	on     bool
	byPort [][]load // by node and port; nil until first needed

	since     time.Time // from when the rates hold
	disturbed time.Time // zero while they are current
	nextWalk  time.Time
}

// A load is small beside a port's counters, which most ports then never need.
type load struct {
	rate  [2]float32 // bytes a second
	bytes [2]float64 // at loads.since, less what the counters have taken
}

// disturb is told of whatever may move a flow.
func (t *loads) disturb() {
	if t.on && t.disturbed.IsZero() {
		t.disturbed = t.clock.now
	}
}

// review comes before a read of traffic counters.
func (t *loads) review() {
	switch {
	case t.disturbed.IsZero():
		return
	case t.clock.now.Before(t.nextWalk):
		t.disturbed = t.clock.now // the old rates are being shown, so they hold until now
		return
	case t.byPort == nil:
		t.byPort = make([][]load, len(t.devices))
		for _, d := range t.devices[1:] {
			t.byPort[d.index] = make([]load, len(d.ports))
		}
	}
	elapsed := t.disturbed.Sub(t.since).Seconds()
	for _, ofNode := range t.byPort {
		for i := range ofNode {
			l := &ofNode[i]
			*l = load{bytes: [2]float64{l.after(sent, elapsed), l.after(received, elapsed)}}
		}
	}
	t.since, t.disturbed = t.disturbed, time.Time{}
	t.nextWalk = t.clock.now.Add(time.Duration(t.spreadFlows()) * spacingPerFlow)
}

func (l *load) after(way direction, seconds float64) float64 {
	return l.bytes[way] + float64(l.rate[way])*seconds
}

// spreadFlows has each host send to all others or, on a large fabric, to some that are evenly spaced. It returns how many flows there are.
func (t *loads) spreadFlows() int {
	var hosts []*port
	for _, d := range t.devices[1:] {
		for p := range d.physicalPorts() {
			if p.isEndPort() && p.info.PortState == iba.PortActive && d.info.DeviceID != iba.DeviceAggregationNode {
				hosts = append(hosts, p)
			}
		}
	}
	others := len(hosts) - 1
	partners := min(others, max(fewestPartners, flowBudget/max(others, 1)))
	for i, from := range hosts {
		rate := t.share * from.capacity()
		if from.counters != nil && from.counters.offered != nil {
			rate = *from.counters.offered
		}
		for k := 0; k < partners && rate > 0; k++ {
			to := hosts[(i+1+(2*k+1)*others/(2*partners))%len(hosts)]
			t.addFlow(from, to.info.LID, rate/float64(partners))
		}
	}
	return len(hosts) * partners
}

// capacity is in bytes a second.
func (p *port) capacity() float64 {
	return float64(p.info.LinkWidthActive.Lanes()*p.speed.LaneMbps()) * 1e6 / 8
}

// addFlow loads each link as far as the tables lead. A full link passes on no more.
func (t *loads) addFlow(out *port, dlid iba.LID, rate float64) {
	for range iba.MaxHops {
		if out == nil || out.info.PortState != iba.PortActive {
			return
		}
		in, near := out.peer, t.at(out)
		rate = max(min(rate, out.capacity()-float64(near.rate[sent])), 0)
		near.rate[sent] += float32(rate)
		t.at(in).rate[received] = near.rate[sent]
		if in.device.sw == nil {
			return
		}
		out = in.device.physicalPort(in.device.exit(dlid))
	}
}

func (t *loads) at(p *port) *load { return &t.byPort[p.device.index][p.num] }

// routedRate is how fast the hosts' traffic makes a counter grow.
func (t *loads) routedRate(p *port, c *counters, counter iba.Counter) float64 {
	for way, counters := range trafficCounters {
		for i := range counters {
			if counters[i] == counter && t.byPort != nil && !c.byHand[way] {
				return float64(t.at(p).rate[way]) / unitBytes[i]
			}
		}
	}
	return 0
}

// addRouted adds to c the whole packets that have passed a port. With take, they are not added again.
func (t *loads) addRouted(p *port, c *counters, take bool) {
	if t.byPort == nil {
		return
	}
	l, elapsed := t.at(p), t.knownUntil().Sub(t.since).Seconds()
	for way, counters := range trafficCounters {
		bytes := max(math.Floor(l.after(direction(way), elapsed)/bytesPerPacket), 0) * bytesPerPacket
		for i := 0; i < len(counters) && !c.byHand[way]; i++ {
			c.add(counters[i], uint64(bytes/unitBytes[i]))
		}
		if take {
			l.bytes[way] -= bytes
		}
	}
}

// knownUntil is up to when the rates are known to hold.
func (t *loads) knownUntil() time.Time {
	if t.disturbed.IsZero() {
		return t.clock.now
	}
	return t.disturbed
}

// forget is for a port whose counters start again from nothing.
func (t *loads) forget(p *port) { t.addRouted(p, new(counters), true) }
