// Package doctortest has the faults that every examiner of a fabric must find:
// a manager, and an observer beside any manager. It is for tests.
package doctortest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/doctor"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/sim"
)

// A Fault is planted by steps, a second or two apart.
type Fault struct {
	Finding string // as Named gives it
	// Prepare, unless nil, comes before the counters are first read.
	Prepare func(*sim.Network)
	Steps   []string // for the simulator's console
}

// Named writes each finding as its kind and the ends of its cable.
func Named(findings []doctor.Finding) string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, name(f.Kind, f.Place, f.Peer))
	}
	return strings.Join(lines, "; ")
}

func name(kind string, places ...*inspect.Place) string {
	var ends []string
	for _, place := range places {
		if place != nil {
			ends = append(ends, place.String())
		}
	}
	// Errors are counted at one end, and the finding must name that one first.
	if !slices.Contains([]string{"link_errors", "discards", "congestion", "partition_violations", "counter_saturated"}, kind) {
		slices.Sort(ends)
	}
	return strings.TrimSpace(kind + " " + strings.Join(ends, ", "))
}

// A leaf is a switch's port to one host, and one to a spine.
type leaf struct{ down, up fabric.PortRef }

// survey leaves out the leaves of the first and the last host, and links to the spine.
func survey(f *fabric.Fabric) (leaves []leaf, spine fabric.PortRef, hosts []fabric.PortRef) {
	for r := range f.Hosts() {
		if !f.Nodes[r.Node].IsAggregator() {
			hosts = append(hosts, r)
		}
	}
	taken := map[fabric.NodeIndex]bool{f.Port(hosts[0]).Peer.Node: true, f.Port(hosts[len(hosts)-1]).Peer.Node: true}
	for _, host := range hosts {
		down := f.Port(host).Peer
		for up, p := range f.PortsOf(down.Node) {
			switch {
			case !f.IsTrunk(up) || taken[down.Node] || p.Peer.Node == spine.Node:
			case !spine.Valid():
				spine.Node = p.Peer.Node
			default:
				leaves, taken[down.Node] = append(leaves, leaf{down, up}), true
			}
		}
	}
	return leaves, spine, hosts
}

// Faults are for a tree of two levels, which is read from its first or its last host. With 16 leaves, all can be planted at once.
func Faults(f *fabric.Fabric) (faults []Fault) {
	leaves, spine, hosts := survey(f)
	add := func(kind string, at fabric.PortRef, steps ...string) {
		place := fmt.Sprintf("%q", f.Nodes[at.Node].Label)
		fault := Fault{Finding: name(kind, inspect.PlaceOf(f, at), inspect.PlaceOf(f, f.Port(at).Peer))}
		for _, step := range steps {
			fault.Steps = append(fault.Steps, strings.NewReplacer("NODE", place, "PORT", fmt.Sprintf("%s[%d]", place, at.Num)).Replace(step))
		}
		faults = append(faults, fault)
	}
	next := func() leaf { return leaves[len(faults)%len(leaves)] }
	host := func() fabric.PortRef { return f.Port(next().down).Peer }
	const cut, mend = "Unlink PORT", "ReLink PORT"

	add("link_errors", next().up, "Rate PORT SymbolErrorCounter 200")
	add("link_errors", host(), "Rate PORT PortRcvErrors 20")
	add("discards", next().down, "Rate PORT PortXmitDiscards 300")
	add("partition_violations", next().down, "Rate PORT PortRcvConstraintErrors 20")
	add("congestion", next().down, "Traffic PORT 2e9", "Rate PORT PortXmitWait 2e9")
	add("link_narrow", next().up, "Degrade PORT 1x")
	add("link_slow", host(), "Degrade PORT QDR")
	add("link_down", next().up, cut)
	add("flapping", next().up, cut, mend, cut, mend, cut, mend)
	add("switch_lost", fabric.PortRef{Node: next().up.Node}, "PowerOff NODE")
	add("host_lost", host(), "PowerOff NODE")
	add("silent_port", host(), "PowerOff NODE", "PowerOn NODE", "Silence NODE on", cut, mend)
	add("duplicate_guid", host(), cut, fmt.Sprint("Guid PORT ", f.Port(hosts[1]).GUID), mend)
	narrow := next().down
	add("counter_saturated", narrow)
	faults[len(faults)-1].Prepare = func(n *sim.Network) {
		n.Setup.SetPerfAgent(narrow.Node, sim.PerfAgent{Level: sim.PerfExtended})
		n.Traffic.SetCounter(narrow, iba.SymbolErrorCounter, 1<<20)
	}
	add("switch_lost", spine, "PowerOff NODE")
	return faults
}
