package group

import (
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
)

// A difference is a parameter in which a request and a group disagree.
type difference struct {
	name        string
	asked, have any
}

func (d *difference) explain(group string) string {
	return fmt.Sprintf("it asks for %s %v, and %s has %v", d.name, d.asked, group, d.have)
}

// differsInFields compares the components that have no selector.
func (r *request) differsInFields(g *iba.MCMemberRecord) *difference {
	a := &r.asked
	differs := func(component iba.ComponentMask) bool { return !g.Matches(a, r.ComponentMask&component) }
	switch {
	case differs(iba.MCMemberRecordQKey):
		return &difference{"Q_Key", hex(a.QKey), hex(g.QKey)}
	case r.ComponentMask.Has(iba.MCMemberRecordPKey) && !a.PKey.Admits(g.PKey):
		return &difference{"P_Key", a.PKey, g.PKey}
	case differs(iba.MCMemberRecordTClass):
		return &difference{"TClass", a.TClass, g.TClass}
	case differs(iba.MCMemberRecordSL):
		return &difference{"SL", a.SL, g.SL}
	case differs(iba.MCMemberRecordFlowLabel):
		return &difference{"FlowLabel", a.FlowLabel, g.FlowLabel}
	case differs(iba.MCMemberRecordHopLimit):
		return &difference{"HopLimit", a.HopLimit, g.HopLimit}
	}
	return nil
}

type hex uint32

func (h hex) String() string { return fmt.Sprintf("%#x", uint32(h)) }

// differsInSelectors compares the MTU, the rate and the packet lifetime.
func (r *request) differsInSelectors(g *iba.MCMemberRecord) *difference {
	switch w := &r.wishes; {
	case !w.MTUSelector.Holds(g.MTU.Bytes(), w.MTU.Bytes()):
		return &difference{"an MTU of " + w.MTUSelector.String(), w.MTU, g.MTU}
	case !w.RateSelector.Holds(g.Rate.Mbps(), w.Rate.Mbps()):
		return &difference{"a rate of " + w.RateSelector.String(), w.Rate, g.Rate}
	case !w.LifeSelector.Holds(int(g.PacketLifeTime), int(w.Life)):
		return &difference{"a packet lifetime of " + w.LifeSelector.String(), w.Life, g.PacketLifeTime}
	}
	return nil
}
