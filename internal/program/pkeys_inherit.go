package program

import (
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

// A Ceiling keeps a new master from widening the memberships that it finds. The zero value is that of a first master.
type Ceiling struct {
	// NoWidening says that we follow another master. No port that is found Active
	// then gains a membership, other than by a grant.
	NoWidening bool
	// Doubted, if set, picks the grants that another master may have revoked. One
	// that an Active port is found without waits while it is picked.
	Doubted func(partition.Grant) bool
	// EverGranted, if set, reports whether the API has had members in a partition.
	// A table may still hold its key, and needs no partition file to explain that.
	EverGranted func(iba.PKey) bool

	inherited *inheritance
	unheld    map[partition.Grant]bool
}

// find takes in the tables of a fabric that has just been read.
func (c *Ceiling) find(f *fabric.Fabric, policy *partition.Policy, grants []partition.Grant) error {
	var unexplained error
	if policy.File == "" {
		unexplained = c.explain(f, partition.Resolve(f, policy, grants)) // a doubted grant still explains its partition
	}
	c.doubt(f, grants)
	if !c.NoWidening {
		return unexplained
	}
	c.inherited = inherit(f, policy, unexplained != nil)
	return nil
}

// correct takes in a table that another master was wrong about.
func (c *Ceiling) correct(f *fabric.Fabric, port fabric.PortRef, grants []partition.Grant) {
	guid := f.Port(port).GUID
	c.doubt(f, slices.DeleteFunc(slices.Clone(grants), func(g partition.Grant) bool { return g.GUID != guid }))
	if in := c.inherited; in != nil && in.held[guid] != nil {
		in.held = maps.Clone(in.held) // plans keep the old one
		in.held[guid] = heldKeys(f, port)
	}
}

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
		for guid, index := range p.Guests.GUIDs() {
			if held := f.HeldKeys(fabric.Endpoint{PortRef: port, VPort: index}); index != 0 && held != nil {
				in.held[guid] = held
			}
		}
	}
	return in
}

func (c *Ceiling) everGranted(key iba.PKey) bool {
	return c.EverGranted != nil && c.EverGranted(key.Base())
}

// reconsider reports whether the partitions that we found have since been
// explained, by the API changes of the master that made them.
func (c *Ceiling) reconsider() bool {
	if c.inherited == nil || !c.inherited.unexplained {
		return false
	}
	for _, held := range c.inherited.held {
		foreign := slices.ContainsFunc(held, func(key iba.PKey) bool { return key != 0 && key.Base() != iba.DefaultPKey && !c.everGranted(key) })
		if foreign || !slices.Contains(held, iba.DefaultPKey|iba.FullMember) {
			return false
		}
	}
	c.inherited.unexplained = false
	return true
}

// limit returns the policy to apply in place of the site's.
func (c *Ceiling) limit(policy *partition.Policy) *partition.Policy {
	switch in := c.inherited; {
	case in == nil || !sameFile(policy, in.found):
		c.inherited = nil
		return policy
	case in.unexplained:
		return partition.Observed(policy.Options, in.held)
	default:
		return policy.Below(in.held)
	}
}

// withheld says what is kept from being applied, or returns nil.
func (c *Ceiling) withheld(f *fabric.Fabric, plan *partition.Plan) error {
	switch {
	case len(c.unheld) > 0:
		return fmt.Errorf("%d memberships from the API are withheld, since the previous master may have revoked them: grant them again, or start that manager", len(c.unheld))
	case c.inherited == nil:
		return nil
	case c.inherited.unexplained:
		return fmt.Errorf("the partitions of the previous master are kept as they were found, and new hosts join none, %s", partition.NoFileAdvice)
	}
	count, example := 0, ""
	for e := range f.Endpoints() {
		if keys := plan.Of(e).Withheld(); len(keys) > 0 {
			count++
			if count == 1 {
				example = f.EndpointName(e) + " is not given " + partition.List(keys)
			}
		}
	}
	if count == 0 {
		return nil
	}
	return fmt.Errorf("our partitions would give %d ports more than the previous master did (%s): if that is meant, save the partition file again and reload", count, example)
}

func (c *Ceiling) doubt(f *fabric.Fabric, grants []partition.Grant) {
	if c.Doubted == nil {
		return
	}
	if c.unheld == nil {
		c.unheld = map[partition.Grant]bool{}
	}
	for _, g := range grants {
		if e := f.ByGUID(g.GUID); e.Valid() && f.Port(e.PortRef).Info.PortState == iba.PortActive {
			held := f.HeldKeys(e)
			c.unheld[g] = held != nil && !slices.Contains(held, g.PKey|iba.FullMember) && (g.Full || !slices.Contains(held, g.PKey.Base()))
		}
	}
}

func hasGrant(grants []partition.Grant, g partition.Grant) bool {
	i, found := slices.BinarySearchFunc(grants, &g, func(a partition.Grant, b *partition.Grant) int { return a.Compare(b) })
	return found && grants[i] == g
}

func (c *Ceiling) withoutDoubted(grants []partition.Grant) []partition.Grant {
	maps.DeleteFunc(c.unheld, func(g partition.Grant, unheld bool) bool {
		return !unheld || !c.Doubted(g) || !hasGrant(grants, g)
	})
	if len(c.unheld) == 0 {
		return grants
	}
	return slices.DeleteFunc(slices.Clone(grants), func(g partition.Grant) bool { return c.unheld[g] })
}
