package reconcile

import (
	"errors"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// failed has a place looked at before it is tried again. A link that will not
// come up is left out, and any other stubborn place stays in service as a finding.
func (m *master) failed(at program.Place, err error, news bool) {
	r := at.Port
	m.steering.due, m.publisher.dirty = true, m.publisher.dirty || news
	m.Log.Debug(err.Error())
	switch {
	case errors.Is(err, smp.ErrNoPath) || m.rehearsal != nil:
		return
	case r.Num == 0 && at.Attribute != iba.AttrPortInfo:
		m.explorer.Check(r.Node, smp.Urgency{Priority: smp.Activate.Priority, Unawaited: m.troubles.Stubborn(at)})
	case !m.troubles.Stubborn(at):
		m.explorer.Recheck(r, smp.Activate)
	}
	if !m.troubles.Stubborn(at) {
		return
	}
	found, excluded := fabric.Finding{Kind: fabric.Refused, Port: r, Text: err.Error()}, false
	for _, link := range m.keptDownBy(at) {
		if m.f.Port(link).Peer.Valid() && !m.f.IsActive(link) && link != m.f.Origin && m.f.Port(link).Peer != m.f.Origin {
			found.Port, excluded = link, true
			m.explorer.Exclude(found)
		}
	}
	if news && !excluded {
		m.reporter.findings([]fabric.Finding{found})
	}
}

// keptDownBy lists the ports whose links cannot go Active while a place fails.
func (m *master) keptDownBy(at program.Place) (ports []fabric.PortRef) {
	switch at.Attribute {
	case iba.AttrPortInfo:
		if at.Port.Num != 0 {
			return []fabric.PortRef{at.Port}
		}
	case iba.AttrPKeyTable:
		if m.keys.Plan().Isolates() {
			return []fabric.PortRef{at.Port}
		}
		return nil
	case iba.AttrSLtoVL:
		if m.ports.Lanes != nil {
			return []fabric.PortRef{at.Port}
		}
		return nil
	case iba.AttrLFT:
	default:
		return nil
	}
	for r := range m.f.PortsOf(at.Port.Node) {
		if !m.unicast.Complete(r.Node) && !m.f.Nodes[r.Node].CarriesTraffic() {
			ports = append(ports, r)
		}
	}
	return ports
}
