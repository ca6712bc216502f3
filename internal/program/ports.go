package program

import (
	"maps"
	"math"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// A PortPolicy is what ports' settings follow from. After a change, every port has to be touched.
type PortPolicy struct {
	Settings *config.Settings
	Lanes    fabric.Lanes
	// Unrecorded says that the cabling is not on disk. No port is then raised to a
	// protection level at which a restart could not find out who it is.
	Unrecorded bool
}

// Gates are the prerequisites of a port that lie with others.
type Gates interface {
	// Routed reports whether there are routes, and so whether Lanes is known.
	Routed() bool
	// MayActivate reports whether the link at a port may carry traffic.
	MayActivate(r fabric.PortRef) bool
	// Served reports whether the SA would answer an end port.
	Served(r fabric.PortRef) bool
	// Resetting is told of a host whose link we take down for a moment, and Declined of a port that refuses an optional setting.
	Resetting(host fabric.PortRef)
	Declined()
	// Advanced is told of a host with guests whenever it or its switch port has been taken as far as it can go.
	Advanced(host fabric.PortRef)
	// Confirmed is told of each port that has shown a new PortInfo, with the state that it had.
	Confirmed(r fabric.PortRef, was iba.PortState)
}

// Ports takes each port through its stages, one request or one table at a time.
type Ports struct {
	PortPolicy

	s        *smp.Session
	f        *fabric.Fabric
	troubles *Troubles
	stages   stages
	onEnd    func(Place, error) // ended, bound once

	nodes  []nodeState
	ready  []fabric.PortRef
	parked []fabric.NodeIndex
}

type nodeState struct {
	ports  []portState
	queued uint8 // a bit for each priority at which a visit waits
	parked bool
}

type portState struct {
	stage      stage
	busy       bool
	touched    bool // while it was busy
	background bool
}

// NewPorts returns one that has touched no port.
func NewPorts(s *smp.Session, troubles *Troubles, keys *PKeys, gates Gates) *Ports {
	w := &Ports{s: s, f: s.Fabric, troubles: troubles}
	w.onEnd = w.ended
	w.stages = stages{
		f: w.f, troubles: troubles, keys: keys, gates: gates, state: w.state, unasked: map[iba.GUID]bool{}, reset: map[iba.GUID]bool{},
		info:  portInfo{PortPolicy: &w.PortPolicy, s: s, keys: keys, settled: map[fabric.PortRef]uint64{}, picky: map[fabric.PortRef]*picky{}},
		lanes: laneWriter{&w.PortPolicy, s, map[[4]iba.VLArbitration]*[4]iba.VLArbitration{}, map[iba.SLtoVL][]iba.SLtoVL{}},
	}
	return w
}

func (w *Ports) node(i fabric.NodeIndex) *nodeState {
	if int(i) >= len(w.nodes) {
		w.nodes = append(w.nodes, make([]nodeState, len(w.f.Nodes)-len(w.nodes))...)
	}
	n := &w.nodes[i]
	if len(n.ports) != len(w.f.Nodes[i].Ports) {
		n.ports = make([]portState, len(w.f.Nodes[i].Ports))
	}
	return n
}

func (w *Ports) state(r fabric.PortRef) *portState { return &w.node(r.Node).ports[r.Num] }

// Touch has a port compared with what is wanted, from its first stage on.
func (w *Ports) Touch(r fabric.PortRef) {
	if w.f.Has(r) {
		st := w.state(r)
		st.stage, st.touched, st.background = 0, true, false
		w.ready = append(w.ready, r)
	}
}

// TouchNode is Touch for all of a node's ports, once the scheduler has room for work of that urgency.
func (w *Ports) TouchNode(i fabric.NodeIndex, u smp.Urgency) {
	for num, ports := 0, w.node(i).ports; num < len(ports); num++ {
		st := &ports[num]
		st.background = u != smp.Activate && (st.background || st.stage == atRest)
		st.stage, st.touched = 0, true
	}
	w.visitLater(i, u)
}

// Forget drops what is known of a port whose link has gone.
func (w *Ports) Forget(r fabric.PortRef) {
	delete(w.stages.info.settled, r)
	delete(w.stages.info.picky, r)
	if !w.f.Has(r) && int(r.Node) < len(w.nodes) {
		w.nodes[r.Node].ports = nil
	}
}

// Reregister has an Active end port asked to register its groups and services again, once it is touched.
func (w *Ports) Reregister(r fabric.PortRef) { w.stages.unasked[w.f.Port(r).GUID] = true }

// Unasked lists the ports for which that has yet to happen, those that have gone too.
func (w *Ports) Unasked() map[iba.GUID]bool { return maps.Clone(w.stages.unasked) }

// Wake has a node's ports that wait at a gate try again.
func (w *Ports) Wake(i fabric.NodeIndex) {
	if n := w.node(i); n.parked {
		n.parked = false
		w.visitLater(i, smp.Activate)
	}
}

// WakeAll is Wake for every node.
func (w *Ports) WakeAll() {
	parked := w.parked
	w.parked = nil
	for _, i := range parked {
		w.Wake(i)
	}
}

func (w *Ports) visitLater(i fabric.NodeIndex, u smp.Urgency) {
	n, bit := w.node(i), uint8(1)<<u.Priority
	if n.queued&bit != 0 {
		return
	}
	n.queued |= bit
	w.s.Later(u, func() {
		w.node(i).queued &^= bit
		for r := range w.f.PortsOf(i) {
			w.advanceLink(r)
		}
	})
}

// Audit reads a port's tables again, all of them or only the first block of P_Keys, and has them mended if they are not as confirmed.
func (w *Ports) Audit(r fabric.PortRef, whole bool, u smp.Urgency) {
	if w.f.Port(r).Tables == nil || w.state(r).busy {
		return
	}
	touch, size := func() { w.Touch(r) }, iba.PKeyBlockSize
	if whole {
		size = math.MaxInt
		w.stages.lanes.audit(r, u, touch)
	}
	w.stages.keys.audit(r, size, u, touch)
}

// Advance takes the ports further that have been answered, and reports whether
// there were any. late says that some device has become late.
func (w *Ports) Advance(late bool) (progress bool) {
	for _, r := range w.stages.keys.leavers.release(late) {
		w.Touch(r)
	}
	for i := 0; i < len(w.ready); i++ {
		w.advanceLink(w.ready[i])
	}
	progress, w.ready = len(w.ready) > 0, w.ready[:0]
	if cap(w.ready) > 1024 {
		w.ready = nil
	}
	return progress
}

// advanceLink takes both ends of a link as far as they can go. Each has stages that wait for the other.
func (w *Ports) advanceLink(r fabric.PortRef) {
	if !w.f.Has(r) || !w.managed(r) {
		return
	}
	peer := w.f.Port(r).Peer
	w.advance(r)
	if peer.Valid() && w.advance(peer) {
		w.advance(r)
	}
	for _, end := range [...]fabric.PortRef{r, peer} {
		if end.Valid() && w.f.Port(end).Guests != nil {
			w.stages.gates.Advanced(end)
		}
	}
}

// managed reports whether a port is ours to set. One on a link to a node without a LID is not: it stays in Init.
func (w *Ports) managed(r fabric.PortRef) bool {
	addressed := func(r fabric.PortRef) bool { return w.f.Port(w.f.EndPort(r)).LID != 0 }
	if peer := w.f.Port(r).Peer; peer.Valid() {
		return addressed(r) && addressed(peer)
	}
	return w.f.IsEndPort(r) && addressed(r)
}

// advance reports whether the port has got any further.
func (w *Ports) advance(r fabric.PortRef) (moved bool) {
	st := w.state(r)
	for ; !st.busy && st.stage < atRest; st.stage, moved = st.stage+1, true {
		at, u := Place{r, st.stage.attribute()}, smp.Activate
		if st.background {
			u = smp.Rebalance
		}
		st.touched = false
		switch w.stages.step(st.stage, r, w.troubles.urgency(at, u), w.onEnd) {
		case busy:
			st.busy = true
			return moved
		case parked:
			if n := w.node(r.Node); !n.parked {
				n.parked, w.parked = true, append(w.parked, r.Node)
			}
			return moved
		}
	}
	return moved
}

// ended takes the outcome of a stage's request.
func (w *Ports) ended(at Place, err error) {
	r := at.Port
	if !w.f.Has(r) {
		return
	}
	st := w.state(r)
	st.busy, w.ready = false, append(w.ready, r)
	switch {
	case err == errPicky:
		st.stage = min(st.stage, settingsStage)
	case err == nil && at.Attribute == iba.AttrPortInfo:
		w.troubles.clear(at)
		if !st.touched {
			w.stages.info.settle(r)
		}
	case err != nil && err != smp.ErrStale:
		w.troubles.fail(at, err, func() { w.Touch(r) })
	}
}
