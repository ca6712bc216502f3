package sm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// Losses returns the links that went down within the last day.
func (m *Manager) Losses() flap.Losses {
	if losses := m.ops.losses.Load(); losses != nil {
		return *losses
	}
	return nil
}

func (t *term) noteLosses(links []fabric.Link) {
	if len(links) > 0 && t.up {
		t.ops.flaps.Lost(time.Now(), t.f, links, t.Settings().FlapLimit)
		t.reviewLosses()
	}
}

func (t *term) reviewLosses() {
	t.ops.flaps.Review(time.Now(), t.f)
	t.ops.losses.Store(new(t.ops.flaps.Losses()))
	if at := t.ops.flaps.ReviewAt(); !at.IsZero() && at != t.ops.reviewAt {
		t.ops.reviewAt = at
		time.AfterFunc(time.Until(at), t.Manager.replan)
	}
}

// steer marks the links that routing is to avoid, and reports whether that has changed.
func (t *term) steer(f *fabric.Fabric) (changed bool) {
	t.reviewLosses()
	avoided := t.Changes().DrainedPorts(f)
	for _, r := range t.ops.flaps.Avoided(f) {
		avoided[r] = true
	}
	mark := func(r fabric.PortRef) {
		if int(r.Num) < len(f.Nodes[r.Node].Ports) && f.Port(r).Avoid != avoided[r] {
			f.EditPort(r).Avoid, changed = avoided[r], true
		}
	}
	for r := range avoided {
		mark(r)
	}
	if t.ops.avoidedIn == f {
		for r := range t.ops.avoided {
			mark(r)
		}
	}
	t.ops.avoided, t.ops.avoidedIn = avoided, f
	return changed
}

// Drain moves traffic off a link, or with port number 0 off a switch, and keeps
// it off. Unless it is forced, it refuses to take a host's only way. Even then
// nobody is cut off: routing uses a drained link where nothing else connects.
func (m *Manager) Drain(ctx context.Context, f *fabric.Fabric, at fabric.PortRef, note string, force bool) error {
	return m.edit(ctx, func(cs changes.List) ([]changes.Change, error) {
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

// Undrain ends the drains of those subjects that have one.
func (m *Manager) Undrain(ctx context.Context, subjects ...changes.Subject) error {
	return m.edit(ctx, func(cs changes.List) (edits []changes.Change, err error) {
		for _, s := range subjects {
			if _, drained := cs.Find(s); drained {
				edits = append(edits, changes.Change{Subject: s, Removed: true})
			}
		}
		if len(edits) == 0 {
			return nil, subnet.Refusal{Cause: errors.New("it has no drain of its own; heddle drain lists those in force")}
		}
		return edits, nil
	})
}
