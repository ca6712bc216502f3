package program

import (
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

// An inheritance is what another master left in the tables. It caps the
// memberships until the operator shows, by saving the partition file, that ours is the one to follow.
type inheritance struct {
	found       *partition.Policy // ours, at the takeover
	held        partition.Holdings
	unexplained bool // there are partitions, and we have no file
}

func inherit(f *fabric.Fabric, policy *partition.Policy, unexplained bool) *inheritance {
	in := &inheritance{policy, partition.Holdings{}, unexplained}
	for port, p := range f.EndPorts() {
		if p.Info.PortState != iba.PortActive || !configured(f, port) {
			continue
		}
		held := heldKeys(f, port)
		if held == nil && p.Peer.Valid() {
			held = heldKeys(f, p.Peer)
		}
		if held != nil || policy.Isolates() {
			in.held[p.GUID] = held
		}
	}
	return in
}

func (w *PKeys) everGranted(key iba.PKey) bool {
	return w.EverGranted != nil && w.EverGranted(key.Base())
}

// reconsider reports whether the partitions that we found have since been
// explained, by the API changes of the master that made them.
func (w *PKeys) reconsider() bool {
	if w.inherited == nil || !w.inherited.unexplained {
		return false
	}
	for _, held := range w.inherited.held {
		foreign := slices.ContainsFunc(held, func(key iba.PKey) bool { return key != 0 && key.Base() != iba.DefaultPKey && !w.everGranted(key) })
		if foreign || !slices.Contains(held, iba.DefaultPKey|iba.FullMember) {
			return false
		}
	}
	w.inherited.unexplained = false
	return true
}

// limit returns the policy to apply in place of the site's.
func (w *PKeys) limit(policy *partition.Policy) *partition.Policy {
	switch in := w.inherited; {
	case in == nil || policy.File != in.found.File || !policy.Saved.Equal(in.found.Saved):
		w.inherited = nil
		return policy
	case in.unexplained:
		return partition.Observed(policy.Options, in.held)
	default:
		return policy.Below(in.held)
	}
}

// Withheld says what NoWidening keeps from being applied, or returns nil.
func (w *PKeys) Withheld() error { return w.withheld }

func (w *PKeys) findWithheld(f *fabric.Fabric) error {
	switch {
	case len(w.unheld) > 0:
		return fmt.Errorf("%d memberships from the API are withheld, since the previous master may have revoked them: grant them again, or start that manager", len(w.unheld))
	case w.inherited == nil:
		return nil
	case w.inherited.unexplained:
		return fmt.Errorf("the partitions of the previous master are kept as they were found, and new hosts join none, %s", partition.NoFileAdvice)
	}
	count, example := 0, ""
	for port := range f.EndPorts() {
		if keys := w.plan.Withheld(port); len(keys) > 0 {
			if count++; count == 1 {
				example = f.PortName(port) + " is not given " + partition.List(keys)
			}
		}
	}
	if count == 0 {
		return nil
	}
	return fmt.Errorf("our partitions would give %d ports more than the previous master did (%s): if that is meant, save the partition file again and reload", count, example)
}

func (w *PKeys) withoutDoubted(f *fabric.Fabric, grants []partition.Grant, first bool) []partition.Grant {
	if first && w.Doubted != nil {
		w.unheld = map[partition.Grant]bool{}
		for _, g := range grants {
			if port := f.ByPortGUID(g.GUID); f.IsEndPort(port) && f.Port(port).Info.PortState == iba.PortActive {
				held := heldKeys(f, port)
				w.unheld[g] = held != nil && !slices.Contains(held, g.PKey|iba.FullMember) && (g.Full || !slices.Contains(held, g.PKey.Base()))
			}
		}
	}
	maps.DeleteFunc(w.unheld, func(g partition.Grant, unheld bool) bool {
		return !unheld || !w.Doubted(g) || !slices.Contains(grants, g)
	})
	if len(w.unheld) == 0 {
		return grants
	}
	return slices.DeleteFunc(slices.Clone(grants), func(g partition.Grant) bool { return w.unheld[g] })
}
