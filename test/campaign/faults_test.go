package campaign

import (
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// An event is one thing that happens to a world. One that does not apply does nothing.
type event func(*world, dice)

func mix(kinds ...[]event) []event { return slices.Concat(kinds...) }

var (
	cableEvents   = []event{pullCable, pullCable, plugCable, plugCable, flapCable, degradeCable, swapHosts}
	nodeEvents    = []event{powerOffNode, powerOffNode, powerOnNode, powerOnNode, rebootNode, rebootNode}
	managerEvents = []event{killManager, stopManager, startManager, startManager, restartManager, stallManager, split, merge}
	wireEvents    = []event{spoilWire, spoilWire, spoilCable}
	lieEvents     = []event{hangNode, loseTraps, garbleReplies, refuseRequests, changeBehindBack}
)

// fail notes an event after which managers may be out of touch with each other.
func (w *world) fail(format string, args ...any) {
	w.disturbed.Store(true)
	w.note(format, args...)
}

func (w *world) anyCable(d dice) fabric.PortRef {
	if d.oneIn(4) {
		return pick(d, w.ports...)
	}
	return pick(d, w.trunks...)
}

func (w *world) anyNode(d dice) fabric.PortRef {
	if d.oneIn(3) {
		return fabric.PortRef{Node: pick(d, w.ports...).Node}
	}
	return fabric.PortRef{Node: pick(d, w.switches...)}
}

func (w *world) pull(r fabric.PortRef) {
	if !slices.Contains(w.pulled, r) {
		w.fail("pull the cable at %s", w.name(r))
		w.pulled = append(w.pulled, r)
		w.net.Unlink(r)
	}
}

func (w *world) plug(r fabric.PortRef) {
	w.fail("plug in the cable at %s", w.name(r))
	w.pulled = slices.DeleteFunc(w.pulled, func(other fabric.PortRef) bool { return other == r })
	w.net.Relink(r)
}

func pullCable(w *world, d dice) { w.pull(w.anyCable(d)) }

func plugCable(w *world, d dice) {
	if len(w.pulled) > 0 {
		w.plug(pick(d, w.pulled...))
	}
}

func flapCable(w *world, d dice) {
	r := w.anyCable(d)
	for range 1 + d.IntN(4) {
		w.pull(r)
		w.sleep(d.between(time.Microsecond, 300*time.Millisecond))
		w.plug(r)
		w.sleep(d.between(time.Microsecond, 300*time.Millisecond))
	}
}

func degradeCable(w *world, d dice) {
	r, speed := w.anyCable(d), pick(d, 0, iba.QDR, iba.FDR)
	w.fail("retrain %s to at most %v", w.name(r), speed)
	w.net.Defects.Degrade(r, 0, speed)
}

func swapHosts(w *world, d dice) {
	a, b, f := pick(d, w.ports...), pick(d, w.ports...), w.cabling.Load().Clone()
	if a == b || slices.Contains(w.pulled, a) || slices.Contains(w.pulled, b) {
		return
	}
	w.fail("swap the cables of %s and %s", w.name(a), w.name(b))
	w.net.Unlink(a)
	w.net.Unlink(b)
	w.sleep(d.between(time.Microsecond, time.Second))
	for _, cable := range [][2]fabric.PortRef{{a, f.Port(b).Peer}, {b, f.Port(a).Peer}} {
		f.Link(cable[0], cable[1])
		if w.net.Link(cable[0], cable[1]) != nil {
			w.t.Fatalf("cannot cable %s", w.name(cable[0]))
		}
	}
	w.cabling.Store(f.Clone())
	w.unlike[a.Node], w.unlike[b.Node] = true, true
	if slices.ContainsFunc(w.managers, func(m *manager) bool { return m.port == a || m.port == b }) {
		for node := range f.Present() { // each of its directed routes now leads elsewhere
			w.unlike[node] = true
		}
	}
}

func (w *world) powerOff(node fabric.NodeIndex) {
	if slices.Contains(w.off, node) {
		return
	}
	w.fail("power off %s", w.name(fabric.PortRef{Node: node}))
	w.off, w.unlike[node] = append(w.off, node), true
	w.net.PowerOff(node)
	for _, m := range w.managers {
		if m.port.Node == node {
			m.kill()
		}
	}
}

func (w *world) powerOn(node fabric.NodeIndex) {
	w.fail("power on %s", w.name(fabric.PortRef{Node: node}))
	w.off = slices.DeleteFunc(w.off, func(other fabric.NodeIndex) bool { return other == node })
	w.net.PowerOn(node)
}

func powerOffNode(w *world, d dice) { w.powerOff(w.anyNode(d).Node) }

func powerOnNode(w *world, d dice) {
	if len(w.off) > 0 {
		w.powerOn(pick(d, w.off...))
	}
}

func rebootNode(w *world, d dice) {
	node := w.anyNode(d).Node
	w.powerOff(node)
	w.sleep(d.between(time.Microsecond, time.Second))
	w.powerOn(node)
}

func killManager(w *world, d dice) {
	m := pick(d, w.managers...)
	w.fail("kill the manager on %v", m)
	m.kill()
}

func stopManager(w *world, d dice) {
	m := pick(d, w.managers...)
	w.fail("stop the manager on %v", m)
	m.stop()
}

func startManager(w *world, d dice) {
	w.disturbed.Store(true)
	w.revive(pick(d, w.managers...))
}

func restartManager(w *world, d dice) {
	m := pick(d, w.managers...)
	w.fail("kill the manager on %v, for a restart", m)
	m.kill()
	w.sleep(d.between(time.Millisecond, 2*time.Second))
	w.revive(m)
}

func stallManager(w *world, d dice) {
	m, length := pick(d, w.managers...), d.between(300*time.Millisecond, 10*time.Second)
	if wire := m.wire; m.Manager != nil {
		w.fail("stall the manager on %v for %v", m, length)
		wire.Stall(true)
		began := time.Now()
		resume := time.AfterFunc(length, func() { w.note("%v resumes", m); wire.Stall(false) })
		w.cures = append(w.cures, func() { w.sleep(length - time.Since(began)); resume.Stop() })
	}
}

// split cuts off some connected switches, starting at a manager's.
func split(w *world, d dice) {
	f := w.cabling.Load()
	inside := []fabric.NodeIndex{f.Port(pick(d, w.managers...).port).Peer.Node}
	crosses := func(r fabric.PortRef) bool {
		return slices.Contains(inside, r.Node) != slices.Contains(inside, f.Port(r).Peer.Node)
	}
	for size := 1 + d.IntN(len(w.switches)-1); len(inside) < size; {
		if r := pick(d, w.trunks...); crosses(r) && slices.Contains(inside, r.Node) {
			inside = append(inside, f.Port(r).Peer.Node)
		} else if crosses(r) {
			inside = append(inside, r.Node)
		}
	}
	for _, r := range w.trunks {
		if crosses(r) {
			w.pull(r)
		}
	}
}

func merge(w *world, _ dice) {
	for len(w.pulled) > 0 {
		w.plug(w.pulled[0])
	}
}

func spoilWire(w *world, d dice) {
	loss, duplicate, delay := pick(d, 0, 0.01, 0.05, 0.2), pick(d, 0, 0.05, 0.3), pick(d, 0, time.Millisecond, 30*time.Millisecond)
	w.fail("the wire loses %v, repeats %v and delays up to %v", loss, duplicate, delay)
	w.net.Defects.SetUnreliability(loss, duplicate, delay)
	w.needsAudit = w.needsAudit || duplicate > 0 || delay > 0 // a late Set undoes a newer one
}

func spoilCable(w *world, d dice) {
	r, rate := w.anyCable(d), pick(d, 0.3, 1)
	w.fail("%s loses %v of its packets", w.name(r), rate)
	w.net.Defects.SetLossRate(r, rate, 0)
	w.cures = append(w.cures, func() { w.net.Defects.SetLossRate(r, 0, 0) })
}

func hangNode(w *world, d dice) {
	r := w.anyNode(d)
	w.fail("the agent of %s hangs", w.name(r))
	w.net.Defects.Silence(r.Node, true)
	w.cures = append(w.cures, func() { w.net.Defects.Silence(r.Node, false) })
}

func loseTraps(w *world, _ dice) {
	w.fail("all switches lose their traps")
	for _, sw := range w.switches {
		w.net.Defects.LoseTraps(sw, true)
		w.cures = append(w.cures, func() { w.net.Defects.LoseTraps(sw, false) })
	}
}

// lie has a device misbehave, and raise a trap so that it is read meanwhile.
func (w *world) lie(node fabric.NodeIndex, how string, begin func()) {
	w.fail("%s %s", w.name(fabric.PortRef{Node: node}), how)
	begin()
	w.net.Defects.RaiseTrap(fabric.PortRef{Node: node}, iba.TrapLocalChange)
	w.cures = append(w.cures, func() { w.net.Defects.SetTamper(node, nil) })
}

func garbleReplies(w *world, d dice) {
	node := w.anyNode(d).Node
	if !w.partitioned {
		return // without a partition file, a manager that is shown a strange key refuses to start
	}
	w.unlike[node] = true
	w.lie(node, "garbles replies", func() { w.net.Defects.Garble(node, pick(d, 0.05, 0.5)) })
	// Nobody can know that a plausible answer was false without asking again, and
	// an MTU that was agreed on false grounds stands until its link retrains.
	w.afterCures = append(w.afterCures, func() {
		w.net.Defects.Degrade(fabric.PortRef{Node: node}, 0, 0)
		for _, m := range w.managers {
			if m.Manager != nil {
				m.Resweep(true)
			}
		}
	})
}

func refuseRequests(w *world, d dice) {
	node := w.anyNode(d).Node
	attribute := pick(d, iba.AttrPortInfo, iba.AttrLFT, iba.AttrMFT, iba.AttrPKeyTable, iba.AttrSwitchInfo)
	w.lie(node, "reports an error for each "+attribute.SMName(), func() {
		w.net.Defects.SetTamper(node, func(request iba.Header, reply []byte) bool {
			const statusLowByte = 5
			if request.Attribute == attribute {
				reply[statusLowByte] = byte(iba.StatusInvalidField)
			}
			return true
		})
	})
}

// auditTime is two of the periodic sweeps, which alone find what raises no trap.
const auditTime = 21 * time.Second

// changeBehindBack is what an administrator's tools, or a bit that flips, can do.
func changeBehindBack(w *world, d dice) {
	sw, host := pick(d, w.switches...), pick(d, w.ports...)
	lid := w.net.PortStatus(pick(d, w.ports...)).Info.LID
	w.needsAudit = true
	switch d.IntN(3) {
	case 0:
		w.fail("%s forwards LID %d to port 1", w.name(fabric.PortRef{Node: sw}), lid)
		w.net.Setup.SetExit(sw, lid, 1)
	case 1:
		w.fail("%s takes LID %d", w.name(host), lid)
		w.net.Setup.EditPortInfo(host, func(info *iba.PortInfo) { info.LID = lid })
	case 2:
		if !w.partitioned {
			return // as in garbleReplies
		}
		w.fail("%s takes a key", w.name(host))
		w.net.Setup.SetPKeys(host, append(w.net.PortStatus(host).PKeys[:8], strayKey)...)
	}
}
