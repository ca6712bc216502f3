package sim

import (
	"math"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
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

// traffic is what hosts send each other through the tables that the switches hold.
// Nothing is worked out until a counter is read: the rates then change as of the first change since the last read.
type traffic struct {
	share float64 // of its link, that each host sends
	on    bool
	loads [][]load // by node and port; nil until first needed

	since     time.Time // from when the rates hold
	disturbed time.Time // zero while they are current
	nextWalk  time.Time
}

// A load is small beside a port's counters, which most ports then never need.
type load struct {
	rate  [2]float32 // bytes a second
	bytes [2]float64 // at traffic.since, less what the counters have taken
}

// SetLoad has every host send that share of its link to the others, along the routes.
func (n *Network) SetLoad(share float64) {
	n.lock()
	defer n.unlock()
	n.traffic.share, n.traffic.on = share, true
	n.disturbTraffic()
}

// SetTraffic has a port send steadily, in unicast packets of 4 KiB, which the far end counts too.
// What a host sends goes on along the routes. Port number 0 stands for all of the node's.
func (n *Network) SetTraffic(at fabric.PortRef, bytesPerSecond float64) {
	n.eachPort(at, func(p *port) {
		if p.peer == nil {
			return
		}
		for way, end := range [...]*port{sent: p, received: p.peer} {
			for i, counter := range trafficCounters[way] {
				n.ownCounters(end).setRate(counter, bytesPerSecond/unitBytes[i])
			}
		}
		if p.isEndPort() {
			p.counters.offered, n.traffic.on = &bytesPerSecond, true
			n.disturbTraffic()
		}
	})
}

// disturbTraffic is told of whatever may move a flow.
func (n *Network) disturbTraffic() {
	if t := &n.traffic; t.on && t.disturbed.IsZero() {
		t.disturbed = n.now
	}
}

// reviewTraffic comes before a read of traffic counters.
func (n *Network) reviewTraffic() {
	t := &n.traffic
	switch {
	case t.disturbed.IsZero():
		return
	case n.now.Before(t.nextWalk):
		t.disturbed = n.now // the old rates are being shown, so they hold until now
		return
	case t.loads == nil:
		t.loads = make([][]load, len(n.devices))
		for _, d := range n.devices[1:] {
			t.loads[d.index] = make([]load, len(d.ports))
		}
	}
	elapsed := t.disturbed.Sub(t.since).Seconds()
	for _, loads := range t.loads {
		for i := range loads {
			l := &loads[i]
			*l = load{bytes: [2]float64{l.after(sent, elapsed), l.after(received, elapsed)}}
		}
	}
	t.since, t.disturbed = t.disturbed, time.Time{}
	t.nextWalk = n.now.Add(time.Duration(n.spreadFlows()) * spacingPerFlow)
}

func (l *load) after(way direction, seconds float64) float64 {
	return l.bytes[way] + float64(l.rate[way])*seconds
}

// spreadFlows has each host send to all others or, on a large fabric, to some that are evenly spaced. It returns how many flows there are.
func (n *Network) spreadFlows() int {
	var hosts []*port
	for _, d := range n.devices[1:] {
		for p := range d.physicalPorts() {
			if p.isEndPort() && p.info.PortState == iba.PortActive && d.info.DeviceID != iba.DeviceAggregationNode {
				hosts = append(hosts, p)
			}
		}
	}
	others := len(hosts) - 1
	partners := min(others, max(fewestPartners, flowBudget/max(others, 1)))
	for i, from := range hosts {
		rate := n.traffic.share * from.capacity()
		if from.counters != nil && from.counters.offered != nil {
			rate = *from.counters.offered
		}
		for k := 0; k < partners && rate > 0; k++ {
			to := hosts[(i+1+(2*k+1)*others/(2*partners))%len(hosts)]
			n.addFlow(from, to.info.LID, rate/float64(partners))
		}
	}
	return len(hosts) * partners
}

// capacity is in bytes a second.
func (p *port) capacity() float64 {
	return float64(p.info.LinkWidthActive.Lanes()*p.speed.LaneMbps()) * 1e6 / 8
}

// addFlow loads each link as far as the tables lead. A full link passes on no more.
func (n *Network) addFlow(out *port, dlid iba.LID, rate float64) {
	for range iba.MaxHops {
		if out == nil || out.info.PortState != iba.PortActive {
			return
		}
		in, near := out.peer, n.loadAt(out)
		rate = max(min(rate, out.capacity()-float64(near.rate[sent])), 0)
		near.rate[sent] += float32(rate)
		n.loadAt(in).rate[received] = near.rate[sent]
		if in.device.sw == nil {
			return
		}
		out = in.device.physicalPort(in.device.exit(dlid))
	}
}

func (n *Network) loadAt(p *port) *load { return &n.traffic.loads[p.device.index][p.num] }

// routedRate is how fast the hosts' traffic makes a counter grow.
func (n *Network) routedRate(p *port, counter iba.Counter) float64 {
	n.reviewTraffic()
	for way, counters := range trafficCounters {
		for i := range counters {
			if counters[i] == counter && n.traffic.loads != nil && !n.ownCounters(p).byHand[way] {
				return float64(n.loadAt(p).rate[way]) / unitBytes[i]
			}
		}
	}
	return 0
}

// addRouted adds to c the whole packets that have passed a port. With take, they are not added again.
func (n *Network) addRouted(p *port, c *counters, take bool) {
	if n.traffic.loads == nil {
		return
	}
	l, elapsed := n.loadAt(p), n.trafficTime().Sub(n.traffic.since).Seconds()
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

// trafficTime is up to when the rates are known to hold.
func (n *Network) trafficTime() time.Time {
	if n.traffic.disturbed.IsZero() {
		return n.now
	}
	return n.traffic.disturbed
}

// forgetTraffic is for a port whose counters start again from nothing.
func (n *Network) forgetTraffic(p *port) { n.addRouted(p, new(counters), true) }

// pin keeps the hosts' traffic out of a direction whose counters are given by hand.
func (c *counters) pin(counter iba.Counter) {
	for way, counters := range trafficCounters {
		c.byHand[way] = c.byHand[way] || slices.Contains(counters[:], counter)
	}
	c.byHand[sent] = c.byHand[sent] || counter == iba.PortXmitWait
}
