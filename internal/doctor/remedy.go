package doctor

import (
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
)

// maxDrainTrials bounds the work, since each trial walks the fabric.
const maxDrainTrials = 100

// A mender says how to go about work on a cable, and never advises a drain that would be refused.
type mender struct {
	view   inspect.View
	trials int
}

func (m *mender) remedy(r fabric.PortRef) string {
	return m.before(r, "reseat and clean both ends, and replace the cable if that does not help.")
}

// before says how to take a link out of use for some work, which is a clause.
func (m *mender) before(r fabric.PortRef, work string) string {
	f := m.view.Fabric
	switch peer := f.Port(r).Peer; {
	case !peer.Valid():
		return "While it is down, " + work
	case m.view.Observation != nil && f.IsTrunk(r):
		return "Once the link is out of use, " + work
	case m.view.Observation == nil && (r == f.Origin || peer == f.Origin):
		return "This is the manager's own link. Let a standby take over; then " + work
	case !f.Nodes[r.Node].IsSwitch() || !f.Nodes[peer.Node].IsSwitch():
		return "Traffic to this host port has no other way. Take the host out of its jobs; then " + work
	case m.view.Changes.Drains(f, r):
		return "The link is drained: " + work
	case m.trials == maxDrainTrials:
		return "Once the link is out of use, " + work
	}
	m.trials++
	if m.view.Changes.Strands(f, changes.Change{Subject: changes.Subject{GUID: f.Nodes[r.Node].Info.NodeGUID, Port: r.Num}}) != nil {
		return "Some hosts have no other way than this link. Take them out of their jobs, or add a second cable; then " + work
	}
	return "Drain the link, " + work
}
