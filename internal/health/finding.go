package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// The kinds of finding.
const (
	BERHigh         = "ber_high"
	BERRising       = "ber_rising"
	LightLow        = "light_low"
	LightFalling    = "light_falling"
	LightUneven     = "light_uneven"
	ModuleHot       = "module_hot"
	SwitchHot       = "switch_hot"
	FanFault        = "fan"
	FirmwareDiffers = "firmware_differs"
)

// Kinds lists them, causes ahead of their symptoms.
var Kinds = []string{SwitchHot, FanFault, ModuleHot, LightLow, LightFalling, LightUneven, BERHigh, BERRising, FirmwareDiffers}

// A Finding is one part that is failing. Its text is safe to print.
type Finding struct {
	Kind string
	// Notice says that it may well be intended, or over.
	Notice bool
	// Port is the end to work on. Its number is 0 for a whole device.
	Port              fabric.PortRef
	Summary, Evidence string
	// Remedy is a sentence, unless the finding has Work: what to do once the link is out of use, as a clause.
	Remedy, Work string
	Weight       float64 // how bad it is beside others of its kind

	at place
}

// A verdict is the findings of one round. It is never edited.
type verdict struct {
	findings []Finding
	kinds    map[place][]string // of the warnings
}

func judge(f *fabric.Fabric, s *state, options Options) *verdict {
	findings := judgeFirmware(f, s)
	for i, n := range f.Present() {
		d := s.device(n.Info.NodeGUID)
		findings = append(findings, judgeChassis(i, d)...)
		for num := range d.ends {
			r := fabric.PortRef{Node: i, Num: uint8(num + 1)}
			if f.Has(r) && hasCable(f, r) {
				far := f.Port(r).Peer
				findings = append(findings, direction{f, &options, side{far, s.end(placeOf(f, far))}, side{r, &d.ends[num]}}.judge()...)
			}
		}
	}
	for i := range findings {
		findings[i].at = placeOf(f, findings[i].Port)
	}
	return newVerdict(findings)
}

func newVerdict(findings []Finding) *verdict {
	v := &verdict{findings: findings, kinds: map[place][]string{}}
	for _, found := range findings {
		if !found.Notice && !slices.Contains(v.kinds[found.at], found.Kind) {
			v.kinds[found.at] = append(v.kinds[found.at], found.Kind)
		}
	}
	slices.SortFunc(v.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(slices.Index(Kinds, a.Kind), slices.Index(Kinds, b.Kind)), cmp.Compare(b.Weight, a.Weight), a.at.compare(b.at))
	})
	return v
}

// reportsPerRound keeps a fabric full of faults from burying every other event.
const reportsPerRound = 20

// publish puts a verdict in force, logs what is new in it, and holds that against the modules.
func (m *Monitor) publish(f *fabric.Fabric, v *verdict) {
	before, edit, reports := m.state.judged(), m.state.edit(), 0
	for _, found := range v.findings {
		if found.Notice || slices.Contains(before.kinds[found.at], found.Kind) {
			continue
		}
		if e := m.state.end(found.at); e.knows(modulePart) && !e.history.hasFault(found.Kind) {
			edit.end(found.at).history = edit.end(found.at).history.withFault(fault{found.Kind, found.at, stampOf(time.Now())})
		}
		reports++
		if reports <= reportsPerRound {
			m.cfg.Log.Warn(fmt.Sprintf("%s: %s. %s", nameOf(f, found.Port), found.Summary, found.Evidence),
				"event", found.Kind, "node", f.Name(found.Port.Node), "port", found.Port.Num)
		}
	}
	if reports > reportsPerRound {
		m.cfg.Log.Warn(fmt.Sprintf("%d more parts are failing; see heddle doctor", reports-reportsPerRound), "event", "health")
	}
	edit.commit()
	m.state.setVerdict(v)
}

func nameOf(f *fabric.Fabric, r fabric.PortRef) string {
	if r.Num == 0 {
		return f.Name(r.Node)
	}
	return f.PortName(r)
}

// Findings returns what the last round found, at the places that f still has.
func (m *Monitor) Findings(f *fabric.Fabric) (findings []Finding) {
	for _, found := range m.state.judged().findings {
		found.Port = found.at.in(f)
		if found.Port.Valid() && (found.Port.Num == 0 || hasCable(f, found.Port)) {
			findings = append(findings, found)
		}
	}
	return findings
}

// WhyDown gives the firmware's reason for the last loss of the link at a port, as a sentence. It is empty if there is none.
func (m *Monitor) WhyDown(f *fabric.Fabric, r fabric.PortRef) string {
	e := m.state.end(placeOf(f, r))
	why := e.lastDown
	if !e.knows(lastDownPart) || why.LocalReasonOpcode == iba.DownNever && why.RemoteReasonOpcode == iba.DownNever {
		return ""
	}
	sentence := fmt.Sprintf("The firmware's reason at %s: %v; at the other end: %v.", f.PortName(r), why.LocalReasonOpcode, why.RemoteReasonOpcode)
	for _, at := range [...]place{placeOf(f, r), e.link.far()} {
		if worn := m.state.end(at); worn.history != nil && len(worn.history.faults) > 0 && at.in(f).Valid() {
			last := worn.history.faults[len(worn.history.faults)-1]
			sentence += fmt.Sprintf(" Module %s at %s has had %s since %s.", worn.module.serialNumber(), f.PortName(at.in(f)), last.kind, last.since.time().Format(time.DateTime))
		}
	}
	return sentence
}
