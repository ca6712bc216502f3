package sim

import (
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A Rule is something that real devices demand of a manager.
type Rule string

// The rules. docs/simulator.md says what each demands.
const (
	RuleAddress          Rule = "address"
	RuleModifier         Rule = "modifier"
	RulePortState        Rule = "port state"
	RulePhysicalState    Rule = "physical state"
	RulePortInfoValue    Rule = "PortInfo value"
	RuleLID              Rule = "LID"
	RuleLinkAgreement    Rule = "link agreement"
	RuleSwitchPort0      Rule = "switch port 0"
	RuleLinearFDBTop     Rule = "LinearFDBTop"
	RuleMulticastFDBTop  Rule = "MulticastFDBTop"
	RulePortStateChange  Rule = "PortStateChange"
	RuleLifetime         Rule = "lifetime"
	RuleMKey             Rule = "M_Key"
	RuleClientReregister Rule = "ClientReregister"
	RulePKeyEnforcement  Rule = "P_Key enforcement"
	RuleExtendedSpeeds   Rule = "extended speeds"
)

// maxViolations bounds the record, which a flood of bad requests would otherwise grow for ever.
const maxViolations = 1000

// A Violation is one breach of a rule.
type Violation struct {
	Rule  Rule
	Port  fabric.PortRef
	Place string
	Text  string
}

func (v Violation) String() string { return fmt.Sprintf("%s: %s (rule: %s)", v.Place, v.Text, v.Rule) }

func violation(p *port, rule Rule, text string) Violation {
	return Violation{rule, p.ref(), p.String(), text}
}

// A record is what has happened in a network.
type record struct {
	stats      Stats
	violations []Violation
	// unreliable is set once a MAD was lost, repeated or late. From then on a
	// state change that arrives twice is no fault of the manager's.
	unreliable bool
}

func (r *record) violate(p *port, rule Rule, text string) {
	if len(r.violations) < maxViolations {
		r.violations = append(r.violations, violation(p, rule, text))
	}
}

// Violations returns the first rules that requests broke, followed by what is
// wrong right now with the switches that carry traffic.
func (n *Network) Violations() []Violation {
	n.guard.lock()
	defer n.guard.unlock()
	all := slices.Clone(n.record.violations)
	for _, d := range n.guard.devices[1:] {
		if d.sw != nil {
			all = append(all, d.standingViolations()...)
		}
	}
	return all
}

func (d *device) standingViolations() (found []Violation) {
	var active, hangs *port
	for p := range d.physicalPorts() {
		if p.info.PortState == iba.PortActive {
			active = p
			if min(p.info.HOQLife, d.sw.info.LifeTimeValue) > longestLifetime {
				hangs = p
			}
		}
	}
	if hangs != nil {
		found = append(found, violation(hangs, RuleLifetime, "packets never expire, so a credit loop would hang for good"))
	}
	for i := 0; active != nil && i*iba.LFTBlockSize <= int(d.sw.info.LinearFDBTop); i++ {
		if d.sw.lft.written(i) == nil {
			return append(found, violation(&d.ports[0], RuleLinearFDBTop, fmt.Sprintf("block %d is in use but was never written", i)))
		}
	}
	return found
}
