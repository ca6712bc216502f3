package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/perf"
)

// A limit is how many of one error a port may count within perf.RecentPeriod.
type limit struct {
	counter iba.Counter
	from    uint64
}

// A symptom is a family of error counters that point to one cause.
type symptom struct {
	kind, summary string
	remedy        string // empty for work on the cable
	limits        []limit
}

// symptoms leaves out the counters that rise on a healthy fabric, or far from the cause.
var symptoms = []symptom{
	{"link_errors", "A port receives damaged data", "", []limit{
		{iba.SymbolErrorCounter, 100}, {iba.PortRcvErrors, 10}, {iba.LinkErrorRecoveryCounter, 3},
		{iba.LocalLinkIntegrityErrors, 1}, {iba.ExcessiveBufferOverrunErrors, 1},
	}},
	{"discards", "A port drops packets that it should send", "Look at the far end, which is not taking packets: a hung host, or congestion beyond it.", []limit{
		{iba.PortXmitDiscards, 100},
	}},
	{"partition_violations", "Packets carry a P_Key that the port may not use", "Check the host's interfaces against heddle partitions.", []limit{
		{iba.PortRcvConstraintErrors, 10}, {iba.PortXmitConstraintErrors, 10},
	}},
}

const (
	// congested is the share of its sending time that a port may spend waiting.
	congested = 0.25
	// unseenFlaps is how often a port may count its link down within perf.RecentPeriod.
	unseenFlaps = 10
)

// links examines every cable that is up, and the counters at both of its ends.
func (p Patient) links() (findings []Finding) {
	for a, b := range inspect.Cables(p.Fabric) {
		// Each manager numbers the nodes in its own way, and all must name the same end first.
		if near, far := p.Fabric.Nodes[a.Node], p.Fabric.Nodes[b.Node]; !near.IsSwitch() || far.IsSwitch() && far.Info.NodeGUID > near.Info.NodeGUID {
			a, b = b, a
		}
		findings = p.checkTraining(findings, a)
		var downs uint64
		for _, end := range [...]fabric.PortRef{a, b} {
			if reading, polled := p.Monitor.Read(p.Fabric, end); polled {
				findings = p.checkCounters(findings, end, &reading)
				downs = max(downs, reading.Recent[iba.LinkDownedCounter])
			}
		}
		if loss := p.Losses.At(p.Fabric, a); (downs >= unseenFlaps+loss.IntendedSince(time.Now().Add(-perf.RecentPeriod)) || p.flapsBetweenRounds(a, b, downs)) && !loss.IsFlapping() {
			findings = append(findings, p.at(a, Finding{
				Kind: "flapping", Severity: Warning, Summary: "A link keeps going down", weight: float64(downs),
				Evidence: fmt.Sprintf("LinkDownedCounter rose by %d within the last hour.", downs),
			}))
		}
	}
	return findings
}

func (p Patient) checkTraining(findings []Finding, r fabric.PortRef) []Finding {
	port := p.Fabric.Port(r)
	width, speed := inspect.BestLink(p.Fabric, r)
	finding := Finding{Severity: Warning}
	switch {
	case port.Width.Lanes() < width.Lanes():
		finding.Kind, finding.Summary = "link_narrow", "A link is narrower than both ends allow"
	case port.Speed < speed:
		finding.Kind, finding.Summary = "link_slow", "A link is slower than both ends allow"
		finding.Remedy = fmt.Sprintf("Check that the cable is rated for %v, and reseat both ends.", speed)
	default:
		return findings
	}
	finding.Evidence = fmt.Sprintf("It runs at %v %v, and could at %v %v.", port.Width, port.Speed, width, speed)
	finding.weight = float64(width.Lanes()*speed.LaneMbps() - port.Mbps())
	return append(findings, p.at(r, finding))
}

func (p Patient) checkCounters(findings []Finding, r fabric.PortRef, reading *perf.Reading) []Finding {
	for i := range symptoms {
		if finding, found := symptoms[i].check(reading); found {
			findings = append(findings, p.at(r, finding))
		}
	}
	if reading.Stalled >= congested {
		finding := Finding{
			Kind: "congestion", Severity: Warning, Summary: "A port waits for room at the far end", weight: reading.Stalled,
			Evidence: fmt.Sprintf("It could not send for at least %.0f%% of the time that it had data, and sent %.3g Gb/s.", 100*reading.Stalled, reading.Xmit*8/1e9),
			Remedy:   "Follow the waiting ports downstream: the last one faces the cause.",
		}
		if !p.Fabric.Nodes[p.Fabric.Port(r).Peer.Node].IsSwitch() {
			finding.Remedy, finding.weight = "The host takes data more slowly than its link: check its PCIe width and speed, and its load.", 1+reading.Stalled
		}
		findings = append(findings, p.at(r, finding))
	}
	return findings
}

func (s *symptom) check(reading *perf.Reading) (finding Finding, found bool) {
	var rising, stuck, old []string
	for _, l := range s.limits {
		switch recent, total := reading.Recent[l.counter], reading.Totals[l.counter]; {
		case recent >= l.from:
			rising = append(rising, fmt.Sprintf("%v rose by %d", l.counter, recent))
			finding.weight += float64(recent) / float64(l.from)
		case reading.Saturated.Has(l.counter):
			stuck = append(stuck, l.counter.String())
		case reading.Inherited.Has(l.counter) && total >= 10*l.from:
			old = append(old, fmt.Sprintf("%v stands at %d", l.counter, total))
		}
	}
	finding.Kind, finding.Severity, finding.Summary, finding.Remedy = s.kind, Warning, s.summary, s.remedy
	switch {
	case len(rising) > 0:
		finding.Evidence = strings.Join(rising, ", ") + " within the last hour."
	case len(stuck) > 0:
		finding.Kind, finding.Summary = "counter_saturated", "An error counter is full, and hides new errors"
		finding.Evidence = "Stuck at the limit: " + strings.Join(stuck, ", ") + "."
		finding.Remedy = "Clear it with perfquery -R, or set perfmgr TRUE, and see whether it rises again."
	case len(old) > 0:
		finding.Severity, finding.Summary = Notice, "A port has counted errors in the past"
		finding.Evidence = strings.Join(old, ", ") + ", from before this manager's first poll."
		finding.Remedy = "Nothing, unless they rise. heddle counters clear sets this aside."
	default:
		return finding, false
	}
	return finding, true
}

// losses reports flapping links, and what is remembered to have gone. Of a
// part that is cut off, it names the switches at the edge.
func (p Patient) losses() (findings []Finding) {
	f := p.Fabric
	var lostSwitches []fabric.NodeIndex
	since := map[fabric.NodeIndex]*flap.Loss{}
	for _, loss := range p.Losses.All() {
		a, b := loss.Ends(f)
		if !a.Valid() || !b.Valid() {
			continue
		}
		if f.Nodes[a.Node].Absent || !f.Nodes[a.Node].IsSwitch() && !f.Nodes[b.Node].Absent {
			a, b = b, a
		}
		far := f.Nodes[b.Node]
		switch when := lostWhen(loss); {
		case f.Nodes[a.Node].Absent || p.Changes.Drains(f, a) || p.Changes.Drains(f, b):
		case slices.ContainsFunc(p.Findings, func(found fabric.Finding) bool { return found.Port == a }):
		case loss.IsDown(f) && p.disabledEnd(a, b).Valid():
			findings = append(findings, p.disabledPort(p.disabledEnd(a, b), far))
		case far.IsAggregator():
		case far.Absent && far.IsSwitch():
			if since[b.Node] == nil {
				lostSwitches = append(lostSwitches, b.Node)
			}
			if since[b.Node] == nil || loss.Last.After(since[b.Node].Last) {
				since[b.Node] = loss
			}
		case loss.IsFlapping():
			findings = append(findings, p.at(a, p.flapping(loss)))
		case loss.IsDown(f) && far.IsSwitch():
			findings = append(findings, p.at(a, Finding{
				Kind: "link_down", Severity: Warning, Summary: "A link between switches is down",
				Evidence: when + "." + p.whyDown(a, b), Remedy: "Reseat or replace the cable. If it has gone for good, run heddle forget on the port.",
			}))
		case loss.IsDown(f):
			findings = append(findings, p.at(a, Finding{
				Kind: "host_lost", Severity: Notice, Summary: "A host has lost its link",
				Evidence: when + "." + p.whyDown(a), Remedy: "Unless the host was shut down, check it and its cable.",
			}))
		}
	}
	for _, sw := range lostSwitches {
		findings = append(findings, p.lostSwitch(sw, since[sw]))
	}
	return findings
}

func lostWhen(loss *flap.Loss) string {
	if loss.Unseen {
		return "It was lost unseen, some time after " + loss.Last.Local().Format(time.DateTime)
	}
	return "It was lost at " + loss.Last.Local().Format(time.DateTime)
}

func (p Patient) flapping(loss *flap.Loss) Finding {
	finding := Finding{
		Kind: "flapping", Severity: Warning, Summary: "A link keeps going down", weight: float64(len(loss.Times)),
		Evidence: fmt.Sprintf("It was lost %s in ten minutes, last at %s.", count(len(loss.Times), "time"), loss.Last.Local().Format(time.DateTime)),
	}
	switch a, _ := loss.Ends(p.Fabric); {
	case p.Observation != nil:
	case p.Fabric.IsTrunk(a) && !p.Fabric.Port(a).Avoid:
		finding.Evidence += " It stays in use, since too many of its switch's links are as suspect."
	default:
		finding.Evidence += fmt.Sprintf(" Routes avoid it until %s if they can, or until heddle forget names it.", loss.HeldUntil.Local().Format(time.TimeOnly))
	}
	return finding
}

func (p Patient) disabledEnd(ends ...fabric.PortRef) fabric.PortRef {
	for _, end := range ends {
		if !p.Fabric.Nodes[end.Node].Absent && p.Fabric.Port(end).Info.PhysicalState == iba.PhysicalDisabled {
			return end
		}
	}
	return fabric.PortRef{}
}

func (p Patient) disabledPort(r fabric.PortRef, far *fabric.Node) Finding {
	finding := Finding{
		Kind: "port_disabled", Severity: Notice, Summary: "A port is disabled",
		Evidence: "Its link stays down, whatever is done to the cable.",
		Remedy:   fmt.Sprintf("If that is no longer wanted, run heddle port enable %v:%d.", p.Fabric.Nodes[r.Node].Info.NodeGUID, r.Num),
	}
	if kept, is := p.Links().KeptDisabled(r); is {
		finding.Evidence = fmt.Sprintf("It has been kept so since %s.", kept.Time.Local().Format(time.DateTime))
		if kept.Note != "" {
			finding.Evidence += " Note: " + sentence(kept.Note)
		}
	}
	if far.Absent && far.IsSwitch() {
		finding.Severity, finding.Evidence = Critical, finding.Evidence+" The switch beyond it is unreachable."
	}
	return p.at(r, finding)
}

// keptDisabled reports the ports that an operator has disabled, and of whose links no loss is remembered.
func (p Patient) keptDisabled() (findings []Finding) {
	for _, c := range p.Changes.DisabledPorts() {
		r := fabric.PortRef{Node: p.Fabric.ByNodeGUID(c.GUID), Num: c.Port}
		if p.Fabric.Has(r) && p.disabledEnd(r).Valid() && !p.Links().FormerPeer(r).Valid() {
			findings = append(findings, p.disabledPort(r, p.Fabric.Nodes[0]))
		}
	}
	return findings
}

func (p Patient) lostSwitch(sw fabric.NodeIndex, last *flap.Loss) Finding {
	hosts := 0
	for r := range inspect.PortsAt(p.Fabric, fabric.PortRef{Node: sw}) {
		if inspect.IsHost(p.Fabric, p.Links().FormerPeer(r)) {
			hosts++
		}
	}
	return Finding{
		Kind: "switch_lost", Severity: Critical, Place: inspect.PlaceOf(p.Fabric, fabric.PortRef{Node: sw}), weight: float64(hosts),
		Summary:  "A switch is unreachable",
		Evidence: fmt.Sprintf("%s, with %s.", lostWhen(last), count(hosts, "host port")),
		Remedy:   "Check its power and its uplinks. If it has gone for good, run heddle forget on it.",
	}
}
