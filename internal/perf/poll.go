package perf

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/mad"
)

// reportsPerPoll keeps a fabric full of errors from burying every other event.
const reportsPerPoll = 20

// mostDeferred bounds the switch ports that wait for their agent's ClassPortInfo, since the batch counts each agent as one request.
const mostDeferred = 1024

// A poll is one goroutine's round of queries.
type poll struct {
	*subnet.Snapshot
	monitor     *Monitor
	options     config.CounterOptions
	batch       *mad.Batch
	defaultSlot uint16
	buffer      [iba.MADSize]byte
	ports       [math.MaxUint8]fabric.PortRef
	idle        []*visit

	read, failed, reports, deferred int
}

func (m *Monitor) newPoll(ctx context.Context, snapshot *subnet.Snapshot) *poll {
	p := &poll{Snapshot: snapshot, monitor: m, options: m.Options(), batch: m.client.NewBatch(ctx)}
	p.defaultSlot, _ = p.slotOf(iba.DefaultPKey)
	return p
}

func (p *poll) finish() error {
	err := p.batch.Wait()
	if p.reports > reportsPerPoll {
		p.monitor.cfg.Log.Warn(fmt.Sprintf("Counters rose on %d more ports; see heddle counters --errors", p.reports-reportsPerPoll), "event", "port_errors")
	}
	return err
}

// state returns a node's state, which it creates if need be. The caller holds the lock.
func (m *Monitor) state(device *fabric.Node) *node {
	n := m.nodes[device.Info.NodeGUID]
	ports, agents := len(device.Ports)-1, len(device.Ports)-1
	if device.IsSwitch() {
		agents = 1
	}
	if n == nil || len(n.ports) != ports || len(n.agents) != agents {
		n = &node{ports: make([]tally, ports), agents: make([]agent, agents)}
		m.nodes[device.Info.NodeGUID] = n
	}
	return n
}

func (n *node) target(f *fabric.Fabric, r fabric.PortRef) target {
	if f.Nodes[r.Node].IsSwitch() {
		return target{&n.agents[0], fabric.PortRef{Node: r.Node}}
	}
	return target{&n.agents[min(int(r.Num), len(n.agents))-1], r}
}

// node queues the queries for a node's linked ports, unless it was polled within maxAge or is being polled.
func (p *poll) node(i fabric.NodeIndex, maxAge time.Duration) {
	device := p.Fabric.Nodes[i]
	if device.Absent || p.options.PerfMgrIgnoreCAs && !device.IsSwitch() {
		return
	}
	ports := p.ports[:0]
	for num := 1; num < len(device.Ports); num++ {
		if port := &device.Ports[num]; port.Peer.Valid() && (device.Ports[0].LID != 0 || port.LID != 0 && port.Info.PortState == iba.PortActive) {
			ports = append(ports, fabric.PortRef{Node: i, Num: uint8(num)})
		}
	}
	p.monitor.mu.Lock()
	n := p.monitor.state(device)
	if n.open > 0 || time.Since(n.lastSeen) < maxAge {
		ports = nil
	} else {
		n.open, n.lastSeen = len(ports), time.Now()
	}
	p.monitor.mu.Unlock()

	if device.IsSwitch() && len(ports) > 0 {
		p.readAgent(n, ports)
		return
	}
	for i := range ports {
		p.readAgent(n, ports[i:i+1])
	}
}

// readAgent reads ports that share an agent, having asked it once what counters it has.
func (p *poll) readAgent(n *node, ports []fabric.PortRef) {
	t := n.target(p.Fabric, ports[0])
	p.monitor.mu.RLock()
	known := t.abilities
	p.monitor.mu.RUnlock()
	switch {
	case !p.options.PerfMgrQueryCPI:
		p.readPorts(n, ports, abilities{valid: basicCounters}, nil)
	case known.valid != 0:
		p.readPorts(n, ports, known, nil)
	default:
		info, ports := new(iba.ClassPortInfo), slices.Clone(ports)
		if p.deferred > mostDeferred {
			_ = p.batch.Wait() // finish has the same error
		}
		p.deferred += len(ports) - 1
		p.newExchange(t).ask(iba.MethodGet, iba.AttrClassPortInfo, info, func(err error) {
			p.deferred -= len(ports) - 1
			// An agent that will not say what it has still has the mandatory counters.
			if _, refused := errors.AsType[iba.Status](err); err == nil || refused {
				p.monitor.mu.Lock()
				t.abilities, err = abilitiesOf(info), nil
				p.monitor.mu.Unlock()
			}
			p.readPorts(n, ports, abilitiesOf(info), err)
		})
	}
}

func (p *poll) readPorts(n *node, ports []fabric.PortRef, has abilities, failure error) {
	for _, r := range ports {
		switch v := p.newVisit(n, r, has); {
		case failure != nil:
			v.end(failure)
		case has.wide == has.valid:
			v.readExtended(nil)
		default:
			v.wire.ask(iba.MethodGet, iba.AttrPortCounters, &v.narrow, v.afterNarrow)
		}
	}
}

// A visit reads one port. Visits are reused, so a poll leaves little garbage.
type visit struct {
	*poll
	wire                       *exchange
	afterNarrow, afterExtended func(error)

	state *node
	port  fabric.PortRef
	abilities
	narrow   iba.PortCounters
	extended iba.PortCountersExtended
}

func (p *poll) newVisit(n *node, r fabric.PortRef, has abilities) *visit {
	if len(p.idle) == 0 {
		v := &visit{poll: p, wire: p.newExchange(target{})}
		v.afterNarrow, v.afterExtended = v.readExtended, v.record
		p.idle = append(p.idle, v)
	}
	v := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	v.state, v.port, v.abilities, v.wire.target = n, r, has, n.target(p.Fabric, r)
	v.narrow, v.extended = iba.PortCounters{PortSelect: r.Num}, iba.PortCountersExtended{PortSelect: r.Num}
	return v
}

func (v *visit) readExtended(err error) {
	if err != nil || v.wide == 0 {
		v.record(err)
		return
	}
	v.wire.ask(iba.MethodGet, iba.AttrPortCountersExtended, &v.extended, v.afterExtended)
}

func (v *visit) record(err error) {
	if err != nil {
		v.end(err)
		return
	}
	s := sample{values: v.narrow.Values(), valid: v.valid, wide: v.wide, at: time.Now(), mbps: v.Fabric.Port(v.port).Mbps()}
	for c, value := range v.extended.Values() {
		if v.wide.Has(iba.Counter(c)) {
			s.values[c] = value
		}
	}
	t := &v.state.ports[v.port.Num-1]
	v.monitor.mu.Lock()
	rise, full := v.monitor.recordKept(v.Fabric.Nodes[v.port.Node].Info.NodeGUID, v.port.Num, t, &s), CounterSet(0)
	if v.options.PerfMgr {
		full = t.nearlyFull()
	}
	risen := v.describeRise(&rise)
	report := risen != "" && t.mayReport(s.at)
	v.monitor.mu.Unlock()
	if report {
		v.report(risen)
	}
	if full != 0 {
		v.clear(t, full)
		return
	}
	v.end(nil)
}

func (v *visit) clear(t *tally, counters CounterSet) {
	v.narrow = iba.PortCounters{PortSelect: v.port.Num}
	for c := range iba.NumCounters {
		if counters.Has(c) {
			v.narrow.Select(c)
		}
	}
	v.wire.ask(iba.MethodSet, iba.AttrPortCounters, &v.narrow, func(err error) {
		// Without an answer, the next sample shows whether the counters fell.
		if err == nil {
			v.monitor.mu.Lock()
			t.cleared(counters)
			v.monitor.keep(v.Fabric.Nodes[v.port.Node].Info.NodeGUID, v.port.Num, t)
			v.monitor.mu.Unlock()
		}
		v.end(nil)
	})
}

func (v *visit) end(err error) {
	v.monitor.mu.Lock()
	v.state.open--
	if err != nil {
		*v.wire.agent = agent{} // the device may have changed, or a redirection lapsed
	}
	v.monitor.mu.Unlock()
	if err != nil {
		v.failed++
		v.monitor.cfg.Log.Debug("Cannot read counters", "port", v.Fabric.PortName(v.port), "error", err)
	} else {
		v.read++
	}
	v.idle = append(v.idle, v)
}

// describeRise names the counters whose rise the options want logged.
func (v *visit) describeRise(rise *iba.CounterValues) string {
	var risen []string
	for c := range iba.NumCounters {
		waits := c == iba.PortXmitWait && v.options.PerfMgrXmitWaitLog && rise[c] > uint64(v.options.PerfMgrXmitWaitThreshold)
		// VL15 has no flow control, so it drops packets whenever a manager is in a hurry.
		if waits || rise[c] > 0 && IsError(c) && c != iba.VL15Dropped && v.options.PerfMgrLogErrors {
			risen = append(risen, fmt.Sprintf("%v +%d", c, rise[c]))
		}
	}
	return strings.Join(risen, ", ")
}

func (v *visit) report(risen string) {
	v.reports++
	if v.reports <= reportsPerPoll {
		v.monitor.cfg.Log.Warn(v.Fabric.PortName(v.port)+": "+risen,
			"event", "port_errors", "node", v.Fabric.Name(v.port.Node), "port", v.port.Num)
	}
}
