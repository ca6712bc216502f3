package sm

import (
	"context"
	"errors"
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sm/core"
	"github.com/heddle-fabric/heddle/internal/sm/store"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// Commands are what a manager can be told. One that changes the subnet has one
// of three outcomes: nil once the devices have confirmed it; subnet.ErrUnconfirmed,
// which says where, if it is stored and they have not; or another error, and then
// nothing has changed.
type Commands struct {
	loop     *loop
	board    *subnet.Board
	keys     *store.Keys
	changes  *store.Changes
	rotating chan struct{} // full during a rotation
}

// Resweep has every switch checked for a change. A heavy sweep also reloads the
// configuration, and reads every port, link and table again. SIGHUP asks for that.
func (c *Commands) Resweep(heavy bool) { c.loop.request(core.Sweep{Heavy: heavy}) }

// Reload reads the configuration again and writes what it changes.
func (c *Commands) Reload() { c.loop.request(core.Reload{}) }

// Reroute computes all routes afresh.
func (c *Commands) Reroute() { c.loop.request(core.Reroute{}) }

// SetSweeping turns the periodic sweep, and acting on traps, on or off.
func (c *Commands) SetSweeping(on bool) { c.board.Update(func(s *subnet.Status) { s.Sweeping = on }) }

// SetPriority changes the manager's priority.
func (c *Commands) SetPriority(priority uint8) {
	c.board.Update(func(s *subnet.Status) { s.Priority = priority })
	c.loop.post(core.Reprioritize{Priority: priority})
}

// Ping returns once the loop has taken a step.
func (c *Commands) Ping(ctx context.Context) error {
	return c.loop.call(ctx, func(done func(error)) core.Event { return core.Ping{Done: done} })
}

// Census returns how each model of device has answered.
func (c *Commands) Census(ctx context.Context) ([]smp.Conduct, error) {
	return ask(ctx, c.loop, func(done func([]smp.Conduct)) core.Event { return core.Census{Done: done} })
}

// Pardon takes the flapping links at some ports or nodes back into use, and returns how many there were.
func (c *Commands) Pardon(ctx context.Context, places []flap.End) (int, error) {
	return ask(ctx, c.loop, func(done func(int)) core.Event { return core.Pardon{Places: places, Done: done} })
}

// Sync returns once all that was asked before has been dealt with, as far as devices allow.
func (c *Commands) Sync(ctx context.Context) error {
	return c.loop.call(ctx, func(done func(error)) core.Event { return core.Sync{Done: done} })
}

// Even is Sync, and also waits for the load to be evened out, which is what brings traffic back to a link.
func (c *Commands) Even(ctx context.Context) error {
	return c.loop.call(ctx, func(done func(error)) core.Event { return core.Even{Done: done} })
}

var errNotUp = subnet.Refusal{Cause: errors.New("only a master with the subnet up takes changes")}

// edit stores the changes that decide returns.
func (c *Commands) edit(decide func(changes.List) ([]changes.Change, error)) error {
	if !c.board.Status().Up {
		return errNotUp
	}
	return c.changes.Edit(decide)
}

// editDrains is edit, and waits for the outcome.
func (c *Commands) editDrains(ctx context.Context, decide func(changes.List) ([]changes.Change, error)) error {
	if err := c.edit(decide); err != nil {
		return err
	}
	return c.confirm(ctx, core.Changed{Drains: true})
}

// putMembers stores changes that depend on no others, so that many callers share one write to the disk.
func (c *Commands) putMembers(ctx context.Context, guids []iba.GUID, edits []changes.Change) error {
	if !c.board.Status().Up {
		return errNotUp
	}
	if err := c.changes.Put(edits); err != nil {
		return err
	}
	return c.confirm(ctx, core.Changed{GUIDs: guids})
}

func (c *Commands) confirm(ctx context.Context, changed core.Changed) error {
	return unconfirmed(c.loop.call(ctx, func(done func(error)) core.Event {
		changed.Done = done
		return changed
	}))
}

func unconfirmed(err error) error {
	if err == nil || errors.Is(err, subnet.ErrUnconfirmed) {
		return err
	}
	return fmt.Errorf("%w: %w", subnet.ErrUnconfirmed, err)
}

// Grant makes endpoints members of a partition, on the terms in grant. If that has a name, an MTU, a rate or an SL, it defines the partition too.
func (c *Commands) Grant(ctx context.Context, grant partition.Grant, guids []iba.GUID) error {
	var edits []changes.Change
	definition := partition.Grant{PKey: grant.PKey, Name: grant.Name, Terms: partition.Terms{HasSL: grant.HasSL, SL: grant.SL, MTU: grant.MTU, Rate: grant.Rate}}
	if definition != (partition.Grant{PKey: grant.PKey}) {
		definition.IPoIB = grant.IPoIB
		edits = append(edits, changes.GrantOf(definition))
	}
	terms := partition.Terms{Host: grant.Host, Full: grant.Full, Index0: grant.Index0, IPoIB: grant.IPoIB}
	for _, guid := range guids {
		edits = append(edits, changes.GrantOf(partition.Grant{PKey: grant.PKey, GUID: guid, Terms: terms}))
	}
	return c.putMembers(ctx, guids, edits)
}

// Revoke ends memberships that Grant gave, here or on a manager whose changes have yet to reach us. GUID 0 is the partition's definition.
func (c *Commands) Revoke(ctx context.Context, key iba.PKey, guids []iba.GUID) error {
	var edits []changes.Change
	for _, guid := range guids {
		edits = append(edits, changes.Change{Subject: changes.Subject{PKey: key.Base(), GUID: guid}, Removed: true})
	}
	return c.putMembers(ctx, guids, edits)
}

// Drain moves traffic off a link, or with port number 0 off a switch, and keeps
// it off. Unless it is forced, it refuses to take a host's only way. Even then
// nobody is cut off: routing uses a drained link where nothing else connects.
func (c *Commands) Drain(ctx context.Context, f *fabric.Fabric, at fabric.PortRef, note string, force bool) error {
	return c.editDrains(ctx, func(cs changes.List) ([]changes.Change, error) {
		if !f.Nodes[at.Node].IsSwitch() {
			return nil, subnet.Refusal{Cause: fmt.Errorf("%s is no switch, and its traffic has no other way", f.Name(at.Node))}
		}
		drain := changes.Change{Subject: changes.Subject{GUID: f.Nodes[at.Node].Info.NodeGUID, Port: at.Num}, Note: note}
		if err := cs.Strands(f, drain); err != nil && !force {
			return nil, subnet.Refusal{Cause: err}
		}
		return []changes.Change{drain}, nil
	})
}

// ErrNoDrain is the outcome of an Undrain that has nothing to end.
var ErrNoDrain error = subnet.Refusal{Cause: errors.New("it has no drain of its own; heddle drain lists those in force")}

// Undrain ends the drains of those subjects that have one.
func (c *Commands) Undrain(ctx context.Context, subjects ...changes.Subject) error {
	return c.editDrains(ctx, func(cs changes.List) (edits []changes.Change, err error) {
		for _, s := range subjects {
			if _, drained := cs.Find(s); drained {
				edits = append(edits, changes.Change{Subject: s, Removed: true})
			}
		}
		if len(edits) == 0 {
			return nil, ErrNoDrain
		}
		return edits, nil
	})
}

// RotateKeys gives every port a new M_Key, and returns the new epoch.
func (c *Commands) RotateKeys(ctx context.Context) (epoch uint32, err error) {
	switch {
	case !c.board.Settings().MKeyPerPort:
		return 0, subnet.Refusal{Cause: errors.New("rotation needs m_key_per_port; otherwise change m_key on each manager, and reload")}
	case !c.board.Status().Up:
		return 0, subnet.Refusal{Cause: errors.New("only a master with the subnet up rotates keys")}
	}
	select {
	case c.rotating <- struct{}{}:
	default:
		return 0, subnet.Refusal{Cause: errors.New("a rotation is under way")}
	}
	epoch = c.keys.Ring.Scheme().Epoch + 1
	err = c.loop.call(ctx, func(done func(error)) core.Event {
		return core.Rotate{Epoch: epoch, Done: func(err error) {
			<-c.rotating
			done(err)
		}}
	})
	if err != nil && err == ctx.Err() { // it goes on without us
		err = unconfirmed(err)
	}
	return epoch, err
}
