package doctor

import (
	"fmt"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
)

// Cabling compares a fabric with the plan of how it should be cabled.
func Cabling(plan, f *fabric.Fabric) []Finding {
	actual := matchNodes(plan, f)
	var findings []Finding
	explained := map[fabric.PortRef]bool{}
	for a, b := range inspect.Cables(plan) {
		// The switch's end is the one to walk to.
		if !plan.Nodes[a.Node].IsSwitch() || actual[a.Node] == 0 {
			a, b = b, a
		}
		here, there := counterpart(f, actual, a), counterpart(f, actual, b)
		if !here.Valid() {
			here, there, a, b = there, here, b, a
		}
		if !here.Valid() {
			continue // the cables that lead to this part are reported
		}
		peer := f.Port(here).Peer
		explained[here], explained[peer] = true, true
		finding := Finding{
			Kind: "miscabled", Severity: Warning, Place: inspect.PlaceOf(f, here), Peer: inspect.PlaceOf(f, peer),
			Summary: "Cable differs from the plan", Remedy: "Move the cable, or correct the plan.",
			Evidence: fmt.Sprintf("The plan has this port cabled to %s.", plan.PortName(b)),
		}
		switch {
		case peer.Valid() && peer == there:
			continue
		case peer.Valid():
		case there.Valid() && f.Port(there).Peer.Valid():
			explained[there], explained[f.Port(there).Peer] = true, true
			finding.Evidence = fmt.Sprintf("The plan has this port cabled to %s, whose cable leads to %s instead.", plan.PortName(b), f.PortName(f.Port(there).Peer))
		default:
			finding.Kind, finding.Summary = "cable_missing", "Planned cable is missing"
			finding.Remedy = "Check the cable and the power at the far end, or correct the plan."
		}
		findings = append(findings, finding)
	}
	for a, b := range inspect.Cables(f) {
		if !f.Nodes[a.Node].IsSwitch() {
			a, b = b, a
		}
		if !explained[a] && !explained[b] && !f.Nodes[b.Node].IsAggregator() {
			findings = append(findings, Finding{
				Kind: "cable_unplanned", Severity: Warning, Place: inspect.PlaceOf(f, a), Peer: inspect.PlaceOf(f, b),
				Summary: "Cable is not in the plan", Evidence: "The plan has no cable between these ports.",
				Remedy: "Remove the cable, or add it to the plan.",
			})
		}
	}
	return findings
}

// matchNodes finds each planned node in f: by a name that is unique on both
// sides, so that a plan may predate the hardware and outlive it, or else by GUID.
func matchNodes(plan, f *fabric.Fabric) []fabric.NodeIndex {
	planned, found := uniqueNames(plan), uniqueNames(f)
	actual := make([]fabric.NodeIndex, len(plan.Nodes))
	for i, n := range plan.Present() {
		if name := plan.Name(i); planned[name] != 0 && found[name] != 0 {
			actual[i] = found[name]
		} else {
			actual[i] = f.ByNodeGUID(n.Info.NodeGUID)
		}
	}
	return actual
}

// uniqueNames maps names and descriptions to their node, or to 0 where several share one.
func uniqueNames(f *fabric.Fabric) map[string]fabric.NodeIndex {
	nodes := map[string]fabric.NodeIndex{}
	for i, n := range f.Present() {
		for _, name := range []string{f.Name(i), n.Description} {
			if other, taken := nodes[name]; taken && other != i {
				nodes[name] = 0
			} else {
				nodes[name] = i
			}
		}
	}
	return nodes
}

func counterpart(f *fabric.Fabric, actual []fabric.NodeIndex, planned fabric.PortRef) fabric.PortRef {
	node := f.Nodes[actual[planned.Node]]
	if node.Absent || int(planned.Num) >= len(node.Ports) {
		return fabric.PortRef{}
	}
	return fabric.PortRef{Node: actual[planned.Node], Num: planned.Num}
}

// UnreadablePlan is the finding for a plan that cannot be compared with.
func UnreadablePlan(cause error) Finding {
	return Finding{
		Kind: "cabling_plan", Severity: Warning, Summary: "The cabling plan cannot be read",
		Evidence: sentence(cause.Error()), Remedy: "Correct the file, or write a new one with heddle topology.",
	}
}
