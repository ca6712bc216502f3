package doctor

import (
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
)

// failingParts reports the optics, cables, fans and firmware that the last reading found wanting.
func (p Patient) failingParts() (findings []Finding) {
	if p.Health == nil {
		return nil
	}
	for _, found := range p.Health.Findings(p.Fabric) {
		finding := Finding{Kind: found.Kind, Severity: Warning, Summary: found.Summary, Evidence: found.Evidence, Remedy: found.Remedy, weight: found.Weight}
		if found.Notice {
			finding.Severity = Notice
		}
		if found.Port.Num == 0 {
			finding.Place = inspect.PlaceOf(p.Fabric, found.Port)
		} else {
			finding.Remedy = p.mender.before(found.Port, found.Work)
			finding = p.at(found.Port, finding)
		}
		findings = append(findings, finding)
	}
	return findings
}

// whyDown is the firmware's reason for the loss of a link, as a further sentence, or empty.
func (p Patient) whyDown(ends ...fabric.PortRef) string {
	for _, end := range ends {
		if p.Health == nil {
			break
		}
		if why := p.Health.WhyDown(p.Fabric, end); why != "" {
			return " " + why
		}
	}
	return ""
}
