package core

import (
	"errors"
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/state"
	"github.com/heddle-fabric/heddle/internal/sm/election"
	"github.com/heddle-fabric/heddle/internal/sm/peers"
	"github.com/heddle-fabric/heddle/internal/sm/reconcile"
	"github.com/heddle-fabric/heddle/internal/sm/standby"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/mad"
)

// An Event is one of the types in this file. Their callbacks run inside a step, and must not wait.
type Event interface{ apply(*Core) }

// Arrived is MADs from the wire, which are not kept.
type Arrived struct{ Packets []mad.Packet }

func (e *Arrived) apply(c *Core) {
	for i := range e.Packets {
		c.receive(&e.Packets[i])
	}
}

// Finished is what a job has returned.
type Finished func()

func (e Finished) apply(*Core) { e() }

// Registered says that the SA has something that devices must be told.
type Registered struct{}

func (Registered) apply(c *Core) { c.office.inTerm((*reconcile.Reconciler).Registered) }

// Observed is changes that the SA has made. It may acknowledge them if Done is given nil.
type Observed struct {
	Records []state.Record
	Done    func(error)
}

func (e Observed) apply(c *Core) {
	c.office.supply.Registered(e.Records, func() {
		if c.office.elector.machine.Self.State != iba.SMMaster {
			e.Done(standby.ErrRetired)
		} else {
			e.Done(nil)
		}
	})
}

// Read asks for blocks of an attribute at a port of the snapshot. Each gets those that arrive.
type Read struct {
	Port      fabric.PortRef
	Attribute iba.AttributeID
	Modifiers []uint32
	Each      func(i int, data []byte)
	Done      func(error)
}

func (e Read) apply(c *Core) {
	t := c.office.term
	if t == nil || !t.ruling() {
		e.Done(nil)
		return
	}
	t.reconciler.Read(e.Port, e.Attribute, e.Modifiers, e.Each, func() { e.Done(nil) })
}

// Reload has the configuration read again, and each switch checked for a change.
type Reload struct{}

func (Reload) apply(c *Core) {
	c.settings.reload()
	Sweep{}.apply(c)
}

// Sweep has each switch checked for a change. A heavy one reloads the configuration,
// writes what that changes, and then reads every port, link and table again.
type Sweep struct{ Heavy bool }

func (e Sweep) apply(c *Core) {
	if !e.Heavy {
		c.office.inTerm(func(r *reconcile.Reconciler) { r.Sweep(false) })
		return
	}
	c.settings.reload()
	c.settings.afterwards(func() { c.office.inTerm(func(r *reconcile.Reconciler) { r.Sweep(true) }) })
}

// Rejoin has the clients of some ports asked to register again.
type Rejoin struct {
	Ports []iba.GUID
	Done  func(error)
}

func (e Rejoin) apply(c *Core) {
	c.office.await(func(g reconcile.Goals, done func(error)) { g.Rejoin(e.Ports, done) }, e.Done)
}

// Reroute has all routes computed afresh.
type Reroute struct{}

func (Reroute) apply(c *Core) { c.office.inTerm((*reconcile.Reconciler).Reroute) }

// Reprioritize changes the manager's priority.
type Reprioritize struct{ Priority uint8 }

func (e Reprioritize) apply(c *Core) { c.office.elector.setPriority(e.Priority) }

// Stop has a master hand over, and the core end.
type Stop struct{}

func (Stop) apply(c *Core) {
	c.office.elector.stopping = true
	c.office.elector.elect(election.Stopping{})
}

// Ping is answered at once.
type Ping struct{ Done func(error) }

func (e Ping) apply(*Core) { e.Done(nil) }

// Census is answered with how each model of device has behaved.
type Census struct{ Done func([]smp.Conduct) }

func (e Census) apply(c *Core) { e.Done(c.scheduler.Census()) }

// Sync is answered once all that came before it has been dealt with, as far as devices allow.
type Sync struct{ Done func(error) }

func (e Sync) apply(c *Core) {
	c.settings.afterwards(func() { c.office.await(reconcile.Goals.AwaitRest, func(error) { e.Done(nil) }) })
}

// Changed says that drains, or else memberships of those GUIDs, have been stored. Done
// is given nil once the devices have confirmed that, and the standbys that are keeping up have it.
type Changed struct {
	Drains bool
	GUIDs  []iba.GUID
	Done   func(error)
}

func (e Changed) apply(c *Core) {
	c.office.refreshChanges()
	goal := func(g reconcile.Goals, done func(error)) { g.AwaitMembers(e.GUIDs, done) }
	if e.Drains {
		goal = reconcile.Goals.AwaitDrains
	}
	c.confirm(goal, e.Done)
}

func (c *Core) confirm(goal func(reconcile.Goals, func(error)), done func(error)) {
	c.office.await(goal, func(err error) {
		if err != nil {
			done(fmt.Errorf("%w: %w", subnet.ErrUnconfirmed, err))
			return
		}
		c.office.supply.Share(func([]iba.GUID) { done(nil) })
	})
}

// Rotate gives every port an M_Key of the next epoch. Each other manager must
// first confirm that it could find the new keys. One is handled at a time.
type Rotate struct {
	Epoch uint32
	Done  func(error)
}

func (e Rotate) apply(c *Core) {
	o := c.office
	o.supply.AnnounceEpoch(e.Epoch, func(confirmed []iba.GUID) {
		for _, guid := range o.elector.machine.Peers() {
			if !slices.Contains(confirmed, guid) {
				e.Done(subnet.Refusal{Cause: fmt.Errorf("%s has not confirmed epoch %d, and would be locked out", peers.Name(c.Board, guid), e.Epoch)})
				return
			}
		}
		if !c.Board.Status().Up {
			e.Done(subnet.Refusal{Cause: errors.New("only a master with the subnet up rotates keys")})
			return
		}
		o.Disk.Add(func() func() {
			err := c.Keys.Advance(e.Epoch)
			return func() {
				if err != nil {
					e.Done(err)
					return
				}
				c.Log.Info(fmt.Sprintf("rotating the M_Keys to epoch %d", e.Epoch), "event", "keys_rotated")
				o.inTerm((*reconcile.Reconciler).Reconsider)
				c.confirm(reconcile.Goals.AwaitKeys, e.Done)
			}
		})
	})
}
