package doctor

import (
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/internal/doctor/cabling"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/inspect"
)

// Cabling compares a fabric with the plan of how it should be cabled.
func Cabling(plan cabling.Plan, f *fabric.Fabric, replacements []history.Replacement) []Finding {
	locator := cabling.NewLocator(f, replacements)
	var findings []Finding
	explained := map[fabric.PortRef]bool{}
	for _, cable := range plan {
		here, there, far := locator.Find(cable[0]), locator.Find(cable[1]), cable[1]
		// The switch's end is the one to walk to.
		if !here.Valid() || !f.Nodes[here.Node].IsSwitch() && f.Nodes[there.Node].IsSwitch() {
			here, there, far = there, here, cable[0]
		}
		if !here.Valid() {
			continue // the cables that lead to this part are reported
		}
		peer := f.Port(here).Peer
		explained[here], explained[peer] = true, true
		finding := Finding{
			Kind: "miscabled", Severity: Warning, Place: inspect.PlaceOf(f, here), Peer: inspect.PlaceOf(f, peer),
			Summary: "Cable differs from the plan", Remedy: "Move the cable, or correct the plan.",
			Evidence: fmt.Sprintf("The plan has this port cabled to %s.", far),
		}
		switch {
		case peer.Valid() && peer == there:
			continue
		case peer.Valid() && !there.Valid():
			finding.Evidence = fmt.Sprintf("The plan has this port cabled to %s, which is not on the fabric, or not alone in its name.", far)
		case peer.Valid():
		case there.Valid() && f.Port(there).Peer.Valid():
			explained[there], explained[f.Port(there).Peer] = true, true
			finding.Evidence = fmt.Sprintf("The plan has this port cabled to %s, whose cable leads to %s instead.", far, f.PortName(f.Port(there).Peer))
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

// UnreadablePlan is the finding for a plan that cannot be compared with.
func UnreadablePlan(cause error) Finding {
	return Finding{
		Kind: "cabling_plan", Severity: Warning, Summary: "The cabling plan cannot be read",
		Evidence: sentence(cause.Error()), Remedy: "Correct the file, or write a new one with heddle topology.",
	}
}

// replacementNotice is how long a replaced device is mentioned.
const replacementNotice = 7 * 24 * time.Hour

func (p Patient) replaced() (findings []Finding) {
	f := p.Fabric
	for _, r := range p.Replacements {
		if now := (fabric.PortRef{Node: f.ByNodeGUID(r.New)}); f.Has(now) && f.Nodes[f.ByNodeGUID(r.Old)].Absent && time.Since(r.Time) < replacementNotice {
			findings = append(findings, Finding{
				Kind: "replaced", Severity: Notice, Place: inspect.PlaceOf(f, now), Summary: "A device has been replaced",
				Evidence: fmt.Sprintf("Since %s, %v has the cables of %s, %v.", r.Time.Local().Format(time.DateTime), r.New, r.OldName, r.Old),
				Remedy:   "Put the new GUID into the files that have the old: partitions, roots, node names and the cabling plan.",
			})
		}
	}
	return findings
}
