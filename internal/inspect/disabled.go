package inspect

import (
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A DisabledPort is one that the manager keeps disabled.
type DisabledPort struct {
	Place
	Beyond string    `json:"beyond,omitempty" doc:"The node that was cabled to it"`
	Since  time.Time `json:"since"`
	Note   string    `json:"note,omitempty"`
	State  string    `json:"state" doc:"Disabled, unless the port has yet to obey, or its switch is Unreachable"`
}

// DisabledPorts includes those of switches that are away.
func (v View) DisabledPorts() []DisabledPort {
	ports := []DisabledPort{}
	for _, c := range v.Changes.DisabledPorts() {
		port := DisabledPort{Place: Place{Node: nameOf(v.Fabric, c.GUID), NodeGUID: c.GUID, Port: c.Port}, Since: c.Time, Note: textfile.Printable(c.Note), State: "Unreachable"}
		if c.Host != 0 {
			port.Beyond = nameOf(v.Fabric, c.Host)
		}
		if r := (fabric.PortRef{Node: v.Fabric.ByNodeGUID(c.GUID), Num: c.Port}); v.Fabric.Has(r) {
			port.State = v.Port(r).State
		}
		ports = append(ports, port)
	}
	return ports
}

// nameOf names a node that may be forgotten.
func nameOf(f *fabric.Fabric, guid iba.GUID) string {
	if i := f.ByNodeGUID(guid); i != 0 {
		return f.Name(i)
	}
	return guid.String()
}

// KeptDisabled returns the change that keeps a port disabled.
func (l Links) KeptDisabled(r fabric.PortRef) (changes.Change, bool) {
	return l.Changes.Find(changes.DisabledAt(l.Fabric, r))
}

// disabledEnds returns those of a link that are disabled, or are to be.
func (l Links) disabledEnds(r fabric.PortRef) (ends []flap.End) {
	for _, end := range [...]fabric.PortRef{r, l.neighbour(r)} {
		if _, kept := l.KeptDisabled(end); kept || l.Fabric.Has(end) && l.Fabric.Port(end).Info.PhysicalState == iba.PhysicalDisabled {
			ends = append(ends, flap.EndOf(l.Fabric, end))
		}
	}
	return ends
}

func (l Links) isDisabled(r fabric.PortRef) bool { return l.disabledEnds(r) != nil }

// DisabledLinks returns the disabled ends of each link at some places.
func (l Links) DisabledLinks(places []fabric.PortRef) (links [][]flap.End) {
	for r := range PortsIn(l.Fabric, places) {
		if ends := l.disabledEnds(r); ends != nil {
			links = append(links, ends)
		}
	}
	if links != nil {
		return links
	}
	// A lost link is forgotten in time, but the change still knows the node beyond.
	for _, c := range l.Changes.DisabledPorts() {
		if slices.Contains(places, fabric.PortRef{Node: l.Fabric.ByNodeGUID(c.Host)}) {
			links = append(links, []flap.End{{Node: c.GUID, Port: c.Port}})
		}
	}
	return links
}
