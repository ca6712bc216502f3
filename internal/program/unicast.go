package program

import (
	"cmp"
	"errors"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/order"
	"github.com/heddle-fabric/heddle/internal/smp"
)

const (
	blockSize = iba.LFTBlockSize
	// perSwitch is how many requests a writer keeps queued at a switch. The rest
	// are made when there is room, from what is wanted by then.
	perSwitch = 4
)

// Unicast keeps the linear forwarding tables in line with the routes.
//
// A table that traffic may be using is read, and then changed in the order that
// package order gives. Other blocks are simply written, before LinearFDBTop
// rises over them: old content survives in a switch, so unused LIDs are written too.
type Unicast struct {
	// Completed is told of a switch whose links may now go Active.
	Completed func(sw fabric.NodeIndex)
	// Paused keeps the routes that are in use from moving.
	Paused bool
	// Written counts the blocks that switches have taken.
	Written int

	s          *smp.Session
	f          *fabric.Fabric
	troubles   *Troubles
	transition order.Transition
	routes     *fabric.Routes
	lifetime   uint8

	switches map[fabric.NodeIndex]*lft
	due      []fabric.NodeIndex
	topsDue  []fabric.NodeIndex // wait for writes elsewhere
	unread   int                // switches
}

// An lft is the progress of one switch's table.
type lft struct {
	live        int   // how many blocks may be in use, and so are read rather than overwritten
	next        int   // the first block that has not been read or filled
	blocks      int   // of the row that was last aimed at
	failed      []int // before next
	unknown     int   // requests for those that are out
	out         int
	leisurely   bool // one of those that are out is
	setsTop     bool
	ownLifetime bool // it has taken a LifeTimeValue without showing it
	// topFirst marks a switch that would not take entries above its top. OpenSM
	// raises the top before it writes, so no switch is known to need the ability.
	topFirst                bool
	due, topDue             bool
	reading, complete, gone bool
}

// NewUnicast returns one that knows nothing of what the switches hold.
func NewUnicast(s *smp.Session, troubles *Troubles) *Unicast {
	return &Unicast{s: s, f: s.Fabric, troubles: troubles, switches: map[fabric.NodeIndex]*lft{}}
}

func lftOf(sw fabric.NodeIndex) Place { return Place{fabric.PortRef{Node: sw}, iba.AttrLFT} }

// Held is what the switches are confirmed to hold.
func (u *Unicast) Held() order.Held { return u.transition.Held(u.f) }

// Begin takes up a switch whose table is unknown, unless row is what it holds. It reports whether the table is in use.
func (u *Unicast) Begin(sw fabric.NodeIndex, row []uint8) (live bool) {
	u.forget(sw, false)
	n, t := u.f.Nodes[sw], new(lft)
	if top := min(n.Switch.LinearFDBTop, iba.LID(n.Switch.LinearFDBCap-1), iba.MaxUnicastLID); top > 0 && n.CarriesTraffic() {
		t.live, t.reading = int(top)/blockSize+1, true
		u.unread++
		if len(row) == t.live*blockSize {
			u.transition.Hold(sw, row)
		}
	}
	u.switches[sw] = t
	u.Wake(sw)
	return t.live > 0
}

// End drops a switch that has gone.
func (u *Unicast) End(sw fabric.NodeIndex) { u.forget(sw, true) }

func (u *Unicast) forget(sw fabric.NodeIndex, gone bool) {
	if t := u.switches[sw]; t != nil {
		u.setRead(t)
		t.gone = true
		delete(u.switches, sw)
		u.transition.Forget(sw, gone)
	}
}

func (u *Unicast) setRead(t *lft) {
	if t.reading {
		t.reading = false
		u.unread--
	}
}

// Reading reports whether some table that is in use has yet to be read, other than a stubborn switch's.
func (u *Unicast) Reading() bool { return u.unread > 0 }

// Aim makes the switches follow new routes. Unless it is urgent, that is background work.
func (u *Unicast) Aim(routes *fabric.Routes, lifetime uint8, urgent bool) {
	everywhere := u.routes == nil || routes.Top != u.routes.Top || lifetime != u.lifetime
	u.transition.Aim(u.f, routes, urgent)
	u.routes, u.lifetime = routes, lifetime
	for sw := range u.f.Switches() {
		if t := u.switches[sw]; t != nil && (everywhere || !t.complete) {
			// What was read beyond the last row's end has not been kept.
			blocks := len(u.Held().Wanted(sw)) / blockSize
			t.next, t.blocks = min(t.next, blocks, cmp.Or(t.blocks, blocks)), blocks
			u.Wake(sw)
		}
	}
}

// Resume ends Paused.
func (u *Unicast) Resume() {
	u.Paused = false
	for sw := range u.f.Switches() {
		u.Wake(sw)
	}
}

// Wake has a switch looked at, since something that it may wait for has happened.
func (u *Unicast) Wake(sw fabric.NodeIndex) {
	if t := u.switches[sw]; t != nil && !t.due {
		t.due, u.due = true, append(u.due, sw)
	}
}

// LinksChanged says that a link between switches has become Active, or has gone.
func (u *Unicast) LinksChanged(gone bool) { u.transition.LinksChanged(gone) }

// MayActivate reports whether a switch's table is fit for the traffic of one of its links.
func (u *Unicast) MayActivate(r fabric.PortRef) bool {
	t := u.switches[r.Node]
	if t == nil || !t.complete {
		return false
	}
	return !u.f.IsTrunk(r) || u.transition.Untangle(u.f, r)
}

// Complete reports whether all of a switch's table is known, and in effect.
func (u *Unicast) Complete(sw fabric.NodeIndex) bool {
	t := u.switches[sw]
	return t != nil && t.complete
}

// Audit reads a block again, and has it mended if it is not as it was confirmed.
func (u *Unicast) Audit(sw fabric.NodeIndex, index int, urgency smp.Urgency) {
	t, written := u.switches[sw], u.Written
	if t == nil || u.Held().Settled(sw, index) == nil {
		return
	}
	u.s.Do(iba.MethodGet, blockOp(sw, index, urgency), nil, func(data []byte, err error) {
		switch held := u.Held().Settled(sw, index); {
		case err != nil || t.gone || held == nil || *held == order.Ports(data):
		case written != u.Written: // the answer may be older than a write
			u.Audit(sw, index, urgency)
		default:
			u.transition.Confirm(sw, index, (*order.Ports)(data))
		}
	})
}

// Advance sends what has become possible, and reports whether there was anything to look at.
func (u *Unicast) Advance() (progress bool) {
	for {
		for _, sw := range u.transition.Wake(u.f) {
			u.Wake(sw)
		}
		if len(u.due) == 0 {
			break
		}
		due := u.due
		u.due, progress = nil, true
		for _, sw := range due {
			if t := u.switches[sw]; t != nil {
				t.due = false
				u.pump(sw, t)
			}
		}
	}
	if progress && len(u.topsDue) > 0 && !u.Held().Moving(int(u.routes.Top)/blockSize) {
		due := u.topsDue
		u.topsDue = nil
		for _, sw := range due {
			if t := u.switches[sw]; t != nil {
				t.topDue = false
				u.pump(sw, t)
			}
		}
	}
	return progress
}

func blockOp(sw fabric.NodeIndex, index int, u smp.Urgency) smp.Op {
	return smp.Op{Port: fabric.PortRef{Node: sw}, Attribute: iba.AttrLFT, Modifier: uint32(index), Urgency: u}
}

func (u *Unicast) pump(sw fabric.NodeIndex, t *lft) {
	at := lftOf(sw)
	u.transition.SetStalled(sw, u.troubles.Failing(at) || u.s.Late(at.Port))
	if u.troubles.Stubborn(at) {
		u.setRead(t)
	}
	if u.troubles.backingOff(at) {
		return
	}
	u.move(sw, t, order.Traffic, smp.Repair)
	if !(t.topFirst && u.setTop(sw, t)) {
		u.fill(sw, t)
	}
	u.move(sw, t, order.Spare, smp.Rebalance)
	u.move(sw, t, order.Leisurely, smp.Rebalance)
	if t.unknown+len(t.failed) > 0 || t.next < t.live {
		return
	}
	u.setRead(t)
	wanted := u.Held().Wanted(sw)
	if wanted == nil || t.next < len(wanted)/blockSize || u.setTop(sw, t) {
		return
	}
	if t.out == 0 && (!u.Held().Pending(sw) || !u.troubles.Stubborn(at)) {
		u.troubles.clear(at)
		u.transition.SetStalled(sw, u.s.Late(at.Port))
	}
	if !t.complete || t.out == 0 {
		t.complete = true
		u.Completed(sw)
	}
}

// mayFill keeps a cold switch waiting for its LID and an armed link, by which a restart would show.
func (u *Unicast) mayFill(sw fabric.NodeIndex) bool {
	n := u.f.Nodes[sw]
	return n.Ports[0].Info.LID == n.Ports[0].LID && (sw == u.f.Origin.Node ||
		slices.ContainsFunc(n.Ports[1:], func(p fabric.Port) bool { return p.Info.PortState > iba.PortInit }))
}

// fill reads or writes the blocks that are unknown.
func (u *Unicast) fill(sw fabric.NodeIndex, t *lft) {
	wanted, urgency := u.Held().Wanted(sw), u.troubles.urgency(lftOf(sw), smp.Activate)
	for t.out < perSwitch {
		index := t.next
		if len(t.failed) > 0 {
			index = t.failed[0]
		}
		write := index >= t.live
		if write && index >= len(wanted)/blockSize && len(t.failed) == 0 || write && !t.complete && !u.mayFill(sw) {
			return
		}
		if len(t.failed) > 0 {
			t.failed = t.failed[1:]
		} else {
			t.next++
		}
		switch {
		case u.Held().Knows(sw, index) || write && index >= len(wanted)/blockSize:
		case write:
			u.send(t, blockOp(sw, index, urgency), (*order.Ports)(wanted[index*blockSize:]), true)
		default:
			u.send(t, blockOp(sw, index, urgency), nil, true)
		}
	}
}

func (u *Unicast) move(sw fabric.NodeIndex, t *lft, class order.Class, urgency smp.Urgency) {
	for t.out < perSwitch && !u.Paused && !(class != order.Traffic && t.leisurely) {
		b, ok := u.transition.Next(sw, class)
		if !ok {
			return
		}
		t.leisurely = t.leisurely || class != order.Traffic
		u.send(t, blockOp(sw, b.Index, u.troubles.urgency(lftOf(sw), urgency)), &b.Ports, false)
	}
}

var errOtherBlock = errors.New("the switch holds another block than was written")

// send writes a block, or with nil reads it.
func (u *Unicast) send(t *lft, op smp.Op, ports *order.Ports, unknown bool) {
	sw, index, method, data := op.Port.Node, int(op.Modifier), iba.MethodGet, []byte(nil)
	if ports != nil {
		method, data = iba.MethodSet, ports[:]
	}
	t.out++
	if unknown {
		t.unknown++
	}
	leisurely, top := op.Priority == smp.Rebalance.Priority, u.f.Nodes[sw].Switch.LinearFDBTop
	u.s.Do(method, op, data, func(reply []byte, err error) {
		if t.gone {
			return
		}
		t.out, t.leisurely = t.out-1, t.leisurely && !leisurely
		if unknown {
			t.unknown--
		}
		if err == nil && ports != nil && *ports != order.Ports(reply) {
			err = u.s.Failure(method, blockOp(sw, index, smp.Urgency{}), errOtherBlock)
		}
		switch {
		case err == nil:
			u.transition.Confirm(sw, index, (*order.Ports)(reply))
			if ports != nil {
				u.Written++
			}
		case unknown:
			t.failed = append(t.failed, index)
		case errors.Is(err, errOtherBlock):
			u.transition.Confirm(sw, index, (*order.Ports)(reply))
		default:
			u.transition.Fail(sw, index)
		}
		if err != nil {
			u.fail(sw, t, err, ports != nil && rejected(err) && index*blockSize+blockSize-1 > int(top) && top < u.routes.Top)
		}
		u.Wake(sw)
	})
}

// rejected reports whether a switch answered a block, but did not take it.
func rejected(err error) bool { return errors.Is(err, errOtherBlock) || smp.Refused(err) }

func (u *Unicast) fail(sw fabric.NodeIndex, t *lft, err error, aboveTop bool) {
	switch {
	case err == smp.ErrStale:
	case aboveTop && !u.troubles.Failing(lftOf(sw)):
		t.topFirst = true
	default:
		u.troubles.fail(lftOf(sw), err, func() { u.Wake(sw) })
	}
}

// setTop puts a table into effect, and reports whether that has yet to be confirmed.
func (u *Unicast) setTop(sw fabric.NodeIndex, t *lft) (pending bool) {
	info := &u.f.Nodes[sw].Switch
	switch {
	case t.setsTop:
		return true
	case u.routes == nil || info.LinearFDBTop == u.routes.Top && (info.LifeTimeValue == u.lifetime || t.ownLifetime):
		return false
	case !t.topFirst && u.f.Nodes[sw].CarriesTraffic() && !u.mayRaise(sw, info.LinearFDBTop):
		if !t.topDue {
			t.topDue, u.topsDue = true, append(u.topsDue, sw)
		}
		return true
	}
	top, lifetime := u.routes.Top, u.lifetime
	op := smp.Op{Port: fabric.PortRef{Node: sw}, Attribute: iba.AttrSwitchInfo, Urgency: u.troubles.urgency(lftOf(sw), smp.Activate)}
	t.setsTop = true
	u.s.SwitchInfo(op, func(info *iba.SwitchInfo) { info.LinearFDBTop, info.LifeTimeValue = top, lifetime }, func(_ iba.SwitchInfo, err error) {
		t.setsTop = false
		if t.gone {
			return
		}
		if info := &u.f.Nodes[sw].Switch; err == nil && info.LinearFDBTop != top {
			err = u.s.Failure(iba.MethodSet, op, errors.New("the switch keeps another LinearFDBTop"))
		} else if err == nil {
			t.ownLifetime = info.LifeTimeValue != lifetime
		}
		if err != nil {
			u.fail(sw, t, err, false)
		}
		u.Wake(sw)
	})
	return true
}

// mayRaise reports whether the entries above the top of a switch that carries traffic can take effect.
func (u *Unicast) mayRaise(sw fabric.NodeIndex, top iba.LID) bool {
	for lid := top + 1; lid <= u.routes.Top; lid++ {
		if (lid == top+1 || lid%blockSize == 0) && u.Held().Moving(int(lid)/blockSize) || u.Held().Loops(sw, lid) {
			return false
		}
	}
	return true
}
