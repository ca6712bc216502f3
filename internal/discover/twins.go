package discover

import (
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// undisputed reports whether an arrival may be recorded. Where its GUID is
// already somewhere else, the cable has moved or there are two such devices:
// the older link is checked, and if it holds, the newcomer stays out.
func (w *walk) undisputed(a arrival) bool {
	rival := w.rival(&a)
	if !rival.Valid() {
		return true
	}
	old := w.f.Port(rival).Peer
	if !a.disputed && old.Valid() && !w.visit(rival.Node).confirmed.has(rival.Num) {
		// Whatever the outcome, the probe's own port has been heard. Without that,
		// two cables that have changed places would each wait for the other.
		w.cut(a.from)
		w.visit(a.from.Node).confirmed.add(a.from.Num)
		a.disputed = true
		w.disputes = append(w.disputes, a)
		w.readPort(old, probeAlways)
		return false
	}
	if _, reachable := w.s.Paths.To(w.f, old); old.Valid() && !reachable {
		w.cut(old) // the older link is in a part that has gone
		if !w.rival(&a).Valid() {
			return true
		}
	}
	w.report(fabric.DuplicateGUID, a.from, fmt.Sprintf("the device on %s has GUID %v, and so has %s",
		w.f.PortName(a.from), a.info.PortGUID, w.whereIs(rival)))
	w.unmix(rival.Node)
	return false
}

// rival returns a known port that cannot exist together with the arrival.
func (w *walk) rival(a *arrival) fabric.PortRef {
	i := w.f.ByNodeGUID(a.info.NodeGUID)
	if holder := w.f.ByPortGUID(a.info.PortGUID); holder.Valid() && w.f.IsEndPort(holder) &&
		(holder.Node != i || holder.Num != 0 && holder.Num != a.info.LocalPortNum) {
		return holder
	}
	n := w.f.Nodes[i]
	if n.Absent {
		return fabric.PortRef{}
	}
	if n.Info.NodeType != a.info.NodeType || n.Info.NumPorts != a.info.NumPorts {
		return fabric.PortRef{Node: i, Num: n.Info.LocalPortNum}
	}
	to := fabric.PortRef{Node: i, Num: a.info.LocalPortNum}
	if peer := w.f.Port(to).Peer; to == a.from || peer != a.from && (peer.Valid() || to == w.f.Origin) {
		return to
	}
	return fabric.PortRef{}
}

func (w *walk) whereIs(r fabric.PortRef) string {
	if peer := w.f.Port(r).Peer; peer.Valid() {
		return w.f.Name(r.Node) + " on " + w.f.PortName(peer)
	}
	return w.f.Name(r.Node)
}

// unmix crosses all of a switch's links from its own side. Some of those
// recorded from the far side may belong to its twin.
func (w *walk) unmix(sw fabric.NodeIndex) {
	v := w.visit(sw)
	if v.twin || !w.s.Paths.Has(sw) {
		return
	}
	v.twin, v.confirmed, w.stale = true, portSet{}, true
	for num := 1; num < len(w.f.Nodes[sw].Ports); num++ {
		r := fabric.PortRef{Node: sw, Num: uint8(num)}
		w.getPort(r, func() {
			if w.f.Port(r).Info.PortState < iba.PortInit {
				w.disown(r, fabric.PortRef{})
				return
			}
			w.cross(probe{from: r, patient: true}, 0, func() {})
		})
	}
}

// disown reports the link recorded at r, if it is not the one to peer and r's
// switch has a twin: that link leads to the twin.
func (w *walk) disown(r, peer fabric.PortRef) {
	if recorded := w.f.Port(r).Peer; w.visit(r.Node).twin && recorded.Valid() && recorded != peer {
		w.report(fabric.DuplicateGUID, recorded, fmt.Sprintf("the switch on %s has GUID %v, and so has %s",
			w.f.PortName(recorded), w.f.Nodes[r.Node].Info.NodeGUID, w.f.Name(r.Node)))
	}
}
