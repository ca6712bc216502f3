package reconcile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// A PortAction is what an operator wants of a switch's port.
type PortAction uint8

// The actions.
const (
	Disable PortAction = iota
	Enable
	Reset
)

const (
	// clearingPatience bounds the wait for routes, directed ones too, to leave a link that is to be disabled.
	clearingPatience = 2 * time.Second
	// An order is stubborn after portTries. The wait between tries doubles up to longestPortRetry.
	portTries        = 3
	firstPortRetry   = 50 * time.Millisecond
	longestPortRetry = 16 * time.Second
	// excuseTime is how long after our Set the loss of a link is put down to it.
	excuseTime = 10 * time.Second

	portsAlarm = "ports"
)

var errOverruled = errors.New("a later command for that port has taken its place")

// A portOrder is one action at one port, until the port shows it. A reset that is stubborn is given up.
type portOrder struct {
	end    flap.End
	action PortAction
	asked  bool // by a command, which has checked what it cuts off

	clearing, retry *agenda.Timer
	failures        int
	err             error
	wentDown, over  bool
}

func (o *portOrder) stubborn() bool { return o.failures >= portTries }

// A shutter disables, enables and resets ports. It disables a port again whose
// switch has forgotten that, as one does that restarts.
type shutter struct {
	Config
	s        *smp.Session
	f        *fabric.Fabric
	explorer *discover.Explorer
	intake   *intake
	cleared  func() bool // no route crosses a drained link

	changes  changes.List
	disabled []flap.End // of those
	orders   []*portOrder
	busy     map[flap.End]bool
	lowered  map[fabric.PortRef]time.Time
	alarmed  bool
}

func newShutter(m *master) *shutter {
	cleared := func() bool { return !m.steering.due && m.quiet(smp.Join) && !m.groups.busy() && !m.usesDrains() }
	return &shutter{
		Config: m.Config, s: m.s, f: m.f, explorer: m.explorer, intake: m.intake, cleared: cleared,
		busy: map[flap.End]bool{}, lowered: map[fabric.PortRef]time.Time{},
	}
}

// locate returns no port while the switch is away, or is not yet ours to write to.
func (sh *shutter) locate(end flap.End) fabric.PortRef {
	r := fabric.PortRef{Node: sh.f.ByNodeGUID(end.Node), Num: end.Port}
	if !sh.f.Has(r) || r.Num == 0 || !sh.f.Nodes[r.Node].IsSwitch() || sh.intake.held[r.Node] {
		return fabric.PortRef{}
	}
	return r
}

func (sh *shutter) add(end flap.End, action PortAction, asked bool) *portOrder {
	for _, earlier := range sh.orders {
		earlier.over = earlier.over || earlier.end == end && earlier.stubborn()
	}
	o := &portOrder{end: end, action: action, asked: asked, clearing: sh.Agenda.After(clearingPatience, func() {})}
	sh.orders = append(sh.orders, o)
	return o
}

func (sh *shutter) advance(cs changes.List) {
	if sh.s.Withhold != nil { // in a dry run, no port would ever show it
		return
	}
	if !cs.Same(sh.changes) {
		sh.changes, sh.disabled = cs, nil
		for _, c := range cs.DisabledPorts() {
			sh.disabled = append(sh.disabled, flap.End{Node: c.GUID, Port: c.Port})
		}
	}
	for _, end := range sh.disabled {
		r := sh.locate(end)
		if r.Valid() && sh.f.Port(r).Info.PhysicalState != iba.PhysicalDisabled && !slices.ContainsFunc(sh.orders, func(o *portOrder) bool { return o.end == end }) {
			sh.add(end, Disable, false)
		}
	}
	for _, o := range sh.orders {
		sh.step(o)
	}
	sh.orders = slices.DeleteFunc(sh.orders, func(o *portOrder) bool { return o.over })
	sh.alarm()
}

func (sh *shutter) alarm() {
	var cause error
	if i := slices.IndexFunc(sh.orders, (*portOrder).stubborn); i >= 0 {
		o := sh.orders[i]
		cause = fmt.Errorf("%s port %d is not yet %s: %w", sh.nameOf(o.end), o.end.Port, [...]string{Disable: "disabled", Enable: "enabled"}[o.action], o.err)
	}
	if cause != nil || sh.alarmed {
		sh.alarmed = cause != nil
		sh.Board.Alarm(portsAlarm, cause)
	}
}

func (sh *shutter) nameOf(end flap.End) string {
	if i := sh.f.ByNodeGUID(end.Node); i != 0 {
		return sh.f.Name(i)
	}
	return end.Node.String()
}

func (sh *shutter) step(o *portOrder) {
	r := sh.locate(o.end)
	switch {
	case o.over || sh.busy[o.end]:
	case slices.Contains(sh.disabled, o.end) != (o.action == Disable):
		o.over, o.err = true, errOverruled
	case !r.Valid():
		// One that is to be disabled gets a new order when it is back.
		o.failures, o.over, o.err = portTries, o.action != Enable, errors.New(sh.nameOf(o.end)+" is unreachable")
	case o.retry.Pending():
	case o.action == Disable && o.clearing.Pending() && sh.f.IsTrunk(r) && sh.f.IsActive(r) && !sh.cleared():
	case o.action == Disable && sh.leadsIn(r) && !(o.asked && sh.f.Port(r).Peer == sh.f.Origin):
		if !o.clearing.Pending() { // a few lost SMPs put the other ways in doubt for a moment
			sh.fail(o, errors.New("the manager has no other way to that switch, and could never enable the port again"))
		}
	case o.action == Reset && sh.leadsIn(r) && sh.f.IsTrunk(r):
		sh.try(o, sh.f.Port(r).Peer) // or the answer would be lost with the link
	default:
		sh.try(o, r)
	}
}

// leadsIn reports whether our directed route enters a switch by that port.
func (sh *shutter) leadsIn(r fabric.PortRef) bool {
	sh.s.Paths.Refresh(sh.f)
	return sh.f.Port(r).Peer.Valid() && sh.s.Paths.Via(r.Node) == sh.f.Port(r).Peer
}

// try reads the port before it writes, since enabling one that is up would reset it, and believes only a read afterwards.
func (sh *shutter) try(o *portOrder, r fabric.PortRef) {
	op := smp.Op{Port: r, Attribute: iba.AttrPortInfo, Modifier: sh.f.PortInfoModifier(r), Urgency: smp.Repair, Looks: true}
	op.Unawaited = o.stubborn()
	sh.busy[o.end] = true
	smp.Get(sh.s, op, func(before iba.PortInfo, err error) {
		if err != nil || o.isShown(&before) {
			sh.finish(o, r, err)
			return
		}
		sh.write(o, op, before, func(setErr error) {
			smp.Get(sh.s, op, func(after iba.PortInfo, err error) {
				o.wentDown = o.wentDown || err == nil && (after.PortState < before.PortState || setErr == nil && before.PortState <= iba.PortInit)
				if err == nil && !o.isShown(&after) {
					delete(sh.lowered, r)
					err = cmp.Or(setErr, sh.s.Failure(iba.MethodSet, op, fmt.Errorf("the port is %v and %v afterwards", after.PortState, after.PhysicalState)))
				}
				sh.finish(o, r, err)
			})
		})
	})
}

func (o *portOrder) isShown(info *iba.PortInfo) bool {
	if o.action == Reset {
		return o.wentDown
	}
	return (info.PhysicalState == iba.PhysicalDisabled) == (o.action == Disable)
}

func (sh *shutter) write(o *portOrder, op smp.Op, held iba.PortInfo, done func(error)) {
	r, peer, info := op.Port, sh.f.Port(op.Port).Peer, held.ForSet()
	info.PortState, info.PhysicalState = iba.PortDown, iba.PhysicalPolling
	if o.action == Disable {
		info.PhysicalState = iba.PhysicalDisabled
	} else {
		op.Once = true // each copy would take the link down again
	}
	delete(sh.lowered, r)
	if held.PortState > iba.PortDown {
		sh.lowered[r] = sh.Agenda.Now()
	}
	smp.Set(sh.s, op, &info, func(_ iba.PortInfo, err error) {
		if peer == sh.f.Origin || sh.f.Nodes[peer.Node].IsSwitch() { // no trap may come
			sh.explorer.Recheck(peer, op.Urgency)
		}
		sh.explorer.Recheck(r, op.Urgency)
		done(err)
	})
}

func (sh *shutter) finish(o *portOrder, r fabric.PortRef, err error) {
	delete(sh.busy, o.end)
	if err != nil {
		sh.fail(o, err)
		return
	}
	o.over, o.err = true, nil
	o.clearing.Stop()
	sh.explorer.Recheck(r, smp.Repair)
}

func (sh *shutter) fail(o *portOrder, err error) {
	o.failures++
	o.err, o.over = err, o.over || o.action == Reset && o.stubborn()
	o.retry = sh.Agenda.After(min(firstPortRetry<<min(o.failures, 10), longestPortRetry), func() {})
}

// caused reports whether a link that has gone did so at our Set, which excuses one loss.
func (sh *shutter) caused(link fabric.Link) (ours bool) {
	for _, r := range [...]fabric.PortRef{link.A, link.B} {
		ours = ours || sh.Agenda.Now().Sub(sh.lowered[r]) < excuseTime
		delete(sh.lowered, r)
	}
	for _, o := range sh.orders {
		o.wentDown = o.wentDown || ours && (o.end == flap.EndOf(sh.f, link.A) || o.end == flap.EndOf(sh.f, link.B))
	}
	return ours
}

// showPatience bounds a command's wait for the rest of the fabric, once its port has obeyed.
const showPatience = 2 * time.Second

// SetPorts calls done once some ports of switches show an action, or are stubborn.
func (g Goals) SetPorts(ends []flap.End, action PortAction, done func(error)) {
	var orders []*portOrder
	for _, end := range ends {
		orders = append(orders, g.m.shutter.add(end, action, true))
	}
	var showing *agenda.Timer
	g.await(done, func(m *master) (bool, error) {
		var errs []error
		for _, o := range orders {
			if !o.over && !o.stubborn() {
				return false, nil
			}
			errs = append(errs, o.err)
		}
		if showing == nil {
			showing = m.Agenda.After(showPatience, func() {})
		}
		return m.rested || !showing.Pending(), cmp.Or(errs...)
	})
}
