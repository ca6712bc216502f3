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
	"github.com/heddle-fabric/heddle/internal/sm/reconcile"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// A PortCut is a link that an operator wants taken down.
type PortCut struct {
	Fabric *fabric.Fabric
	At     fabric.PortRef // a port of a switch
	// Named is the host that the operator means to cut off, or 0. Force accepts any other.
	Named fabric.NodeIndex
	Force bool
}

// end checks the cut, and returns the port that is to be written.
func (p PortCut) end(cs changes.List) (fabric.PortRef, error) {
	if err := cs.Severs(p.Fabric, p.At, p.Named); err != nil && !p.Force {
		return p.At, subnet.Refusal{Cause: fmt.Errorf("%w; force it if that is meant", err)}
	}
	return cs.NearEnd(p.Fabric, p.At), nil
}

// DisablePort moves traffic off a link, disables it and keeps it so. It returns the port that it has chosen.
func (c *Commands) DisablePort(ctx context.Context, cut PortCut, note string) (at fabric.PortRef, err error) {
	f := cut.Fabric
	err = c.edit(func(cs changes.List) ([]changes.Change, error) {
		end, err := cut.end(cs)
		at = end
		// Once the link is down, only this says what was on it.
		beyond := f.Nodes[f.Port(at).Peer.Node].Info.NodeGUID
		if earlier, found := cs.Find(changes.DisabledAt(f, at)); found && beyond == 0 {
			beyond = earlier.Host
		}
		return []changes.Change{{Subject: changes.DisabledAt(f, at), Note: note, Terms: partition.Terms{Host: beyond}}}, err
	})
	if err != nil {
		return at, err
	}
	return at, unconfirmed(cut.explain(c.setPorts(ctx, reconcile.Disable, flap.EndOf(f, at))))
}

// EnablePorts enables ports of switches, whoever has disabled them.
func (c *Commands) EnablePorts(ctx context.Context, ends ...flap.End) error {
	err := c.edit(func(cs changes.List) (edits []changes.Change, err error) {
		for _, end := range ends {
			subject := changes.Subject{GUID: end.Node, Port: end.Port, Disabled: true}
			if _, found := cs.Find(subject); found {
				edits = append(edits, changes.Change{Subject: subject, Removed: true})
			}
		}
		return edits, nil
	})
	if err != nil {
		return err
	}
	return unconfirmed(c.setPorts(ctx, reconcile.Enable, ends...))
}

// ResetPort has a link train again. Nothing is stored, so one that is unconfirmed is not tried any more.
func (c *Commands) ResetPort(ctx context.Context, cut PortCut) error {
	f, at := cut.Fabric, cut.At
	err := c.edit(func(cs changes.List) (_ []changes.Change, err error) {
		if _, kept := cs.Find(changes.DisabledAt(f, at)); kept || f.Port(at).Info.PhysicalState == iba.PhysicalDisabled {
			return nil, subnet.Refusal{Cause: fmt.Errorf("%s is disabled; heddle port enable brings it back", f.PortName(at))}
		}
		_, err = cut.end(cs)
		return nil, err
	})
	if err != nil {
		return err
	}
	if err := c.setPorts(ctx, reconcile.Reset, flap.EndOf(f, at)); err != nil {
		return unconfirmedReset{cut.explain(err)}
	}
	return nil
}

func (p PortCut) explain(err error) error {
	if errors.Is(err, reconcile.ErrNotMaster) && p.Fabric.Port(p.At).Peer == p.Fabric.Origin {
		return fmt.Errorf("the manager has lost its own link, and cannot read %s", p.Fabric.PortName(p.At))
	}
	return err
}

type unconfirmedReset struct{ cause error }

func (u unconfirmedReset) Error() string { return "the reset is not confirmed: " + u.cause.Error() }

func (unconfirmedReset) Unwrap() error { return subnet.ErrUnconfirmed }

func (c *Commands) setPorts(ctx context.Context, action reconcile.PortAction, ends ...flap.End) error {
	return c.loop.call(ctx, func(done func(error)) core.Event { return core.SetPorts{Ends: ends, Action: action, Done: done} })
}
