// Package doctor says what is wrong with a fabric, where, and what to do about
// it. It reads what the manager already knows, and sends nothing.
package doctor

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/doctor/cabling"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/sa"
	"github.com/heddle-fabric/heddle/internal/sa/group"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// A Severity says how soon a finding needs a person.
type Severity string

// The severities, the worst first.
const (
	Critical Severity = "critical" // something is out of service
	Warning  Severity = "warning"  // something is slower or less safe than it should be
	Notice   Severity = "notice"   // it may well be intended, or over
	Advice   Severity = "advice"   // nothing is wrong, but the site could be safer
)

func (s Severity) rank() int { return slices.Index([]Severity{Critical, Warning, Notice, Advice}, s) }

// A Finding is one thing that is wrong. Its text is safe to print.
type Finding struct {
	Kind     string         `json:"kind" example:"link_errors"`
	Severity Severity       `json:"severity" enum:"critical,warning,notice,advice"`
	Place    *inspect.Place `json:"place,omitempty"`
	Peer     *inspect.Place `json:"peer,omitempty" doc:"The other end of the cable"`
	Summary  string         `json:"summary"`
	Evidence string         `json:"evidence"`
	List     []string       `json:"list,omitempty" doc:"What the finding covers, or the links of a loop in their order"`
	Remedy   string         `json:"remedy"`

	Acknowledged *history.Acknowledgement `json:"acknowledged,omitempty" doc:"Somebody knows of it, so it raises no alarm"`

	weight float64 // how bad it is beside others of its kind
}

// Alarming reports whether a finding needs a person.
func (f *Finding) Alarming() bool { return f.Severity != Notice && f.Acknowledged == nil }

// Identity names a finding for as long as it is the same one, on any manager.
func (f *Finding) Identity() string {
	var ends []string
	for _, p := range [...]*inspect.Place{f.Place, f.Peer} {
		if p != nil {
			ends = append(ends, fmt.Sprintf("%v:%d", p.NodeGUID, p.Port))
		}
	}
	slices.Sort(ends)
	// Which loop is found, and from where, changes with any route.
	if f.Kind == string(inspect.CreditLoop) {
		return f.Kind
	}
	return fmt.Sprintf("%s %s %s %08x", f.Kind, f.Severity, ends, crc32.ChecksumIEEE([]byte(strings.Join(f.List, "\n"))))
}

// Line says what, where and why in one line, with the start of the list.
func (f *Finding) Line() string {
	const shown = 8
	line := f.Summary
	if f.Place != nil {
		line += " at " + f.Place.String()
	}
	line += fmt.Sprintf(" [%s]: %s %s", f.Kind, f.Evidence, strings.Join(f.List[:min(len(f.List), shown)], "; "))
	if len(f.List) > shown {
		line += fmt.Sprintf("; and %d more", len(f.List)-shown)
	}
	return strings.TrimSpace(line)
}

// A Patient is everything that is examined.
type Patient struct {
	inspect.View
	Refusals     []group.Refusal
	Groups       []sa.Group
	Plan         cabling.Plan // nil if there is none
	Replacements []history.Replacement

	mender *mender
}

// Examine returns what is wrong with a subnet that is up.
func Examine(p Patient) []Finding {
	p.mender = &mender{view: p.View}
	findings := slices.Concat(p.deviceFaults(), p.observed(), p.routing(), p.skippedOptions(), p.unprotectedTenants(), p.losses(), p.keptDisabled(), p.links(), p.refusedJoins(),
		p.unevenUplinks(), p.wrongRails(), p.badNames(), p.missingFromIPoIB(), p.outdatedGroups(), p.replaced(), p.failingParts())
	if p.Plan != nil {
		findings = append(findings, Cabling(p.Plan, p.Fabric, p.Replacements)...)
	}
	AddPositions(findings, p.Settings.NodePositions)
	return findings
}

// Wiring returns what is wrong with a fabric's links and names, which takes no counters and no memory.
func Wiring(f *fabric.Fabric) (findings []Finding) {
	p := Patient{View: inspect.View{Snapshot: &subnet.Snapshot{Fabric: f}, Observation: new(inspect.Observation)}}
	p.mender = &mender{view: p.View}
	for a := range inspect.Cables(f) {
		findings = p.checkTraining(findings, a)
	}
	return slices.Concat(findings, p.unevenUplinks(), p.wrongRails(), p.badNames())
}

// AddPositions says in each finding where its nodes stand.
func AddPositions(findings []Finding, byNodeGUID map[iba.GUID]string) {
	for _, finding := range findings {
		for _, place := range [...]*inspect.Place{finding.Place, finding.Peer} {
			if place != nil {
				place.Position = byNodeGUID[place.NodeGUID]
			}
		}
	}
}

// Rank sorts findings by severity, then by kind, and then by how bad they are. The acknowledged come last.
func Rank(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.urgency(), b.urgency()), cmp.Compare(a.kindRank(), b.kindRank()), cmp.Compare(b.weight, a.weight))
	})
}

func (f *Finding) urgency() int {
	if f.Acknowledged != nil {
		return Advice.rank() + f.Severity.rank()
	}
	return f.Severity.rank()
}

// kindRank puts causes ahead of their symptoms.
func (f *Finding) kindRank() int {
	return slices.Index([]string{"no_master", "two_masters", "switch_lost", "duplicate_lid", "black_hole", "credit_loop", "flapping", "link_down",
		"switch_hot", "fan", "module_hot", "light_low", "light_falling", "light_uneven", "ber_high", "ber_rising",
		"link_errors", "link_narrow", "link_slow", "miscabled",
		"cable_missing", "cable_unplanned", "routing_fallback", "join_refused", "partition_violations", "discards", "congestion"}, f.Kind)
}

// at places a finding on the cable at a port. One that has no remedy of its own needs work on that cable.
func (p Patient) at(r fabric.PortRef, finding Finding) Finding {
	if finding.Remedy == "" {
		finding.Remedy = p.mender.remedy(r)
	}
	finding.Place = inspect.PlaceOf(p.Fabric, r)
	if r.Valid() {
		finding.Peer = inspect.PlaceOf(p.Fabric, cmp.Or(p.Fabric.Port(r).Peer, p.Links().FormerPeer(r)))
	}
	return finding
}
