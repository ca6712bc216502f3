package program

import (
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

// A Floor keeps a master that may lack some of the API's changes from taking away the memberships
// that it cannot explain. They stay until it hears about them, or the partition file is saved again.
// The zero value is that of a master that lacks none.
type Floor struct {
	// Unheard, if set, reports whether there is still no news of a GUID in a partition.
	Unheard func(key iba.PKey, guid iba.GUID) bool

	kept         []keptMembership
	found        *partition.Policy // ours, at the takeover
	given, above *partition.Policy
}

type keptMembership struct {
	partition.Grant
	aliases []iba.GUID // any of which the grant may have been for
}

// find takes in the tables of a fabric that has just been read. plan is what it would get otherwise.
func (fl *Floor) find(f *fabric.Fabric, policy *partition.Policy, plan *partition.Plan) {
	fl.found = policy
	for e := range f.Endpoints() {
		p, held := f.Port(e.PortRef), f.HeldKeys(e)
		if p.Info.PortState != iba.PortActive || e.Num == 0 {
			continue
		}
		for slot, key := range held {
			has := plan.Of(e).In(key)
			if key == 0 || key.Base() == iba.DefaultPKey || has&partition.Full != 0 || has != partition.None && !key.IsFull() {
				continue
			}
			// A host may be able to write its own table, but not that of its switch port.
			if guard := f.HeldKeys(fabric.Endpoint{PortRef: p.Peer}); policy.Guards(f, p.Peer) && !slices.Contains(guard, key) && !slices.Contains(guard, key|iba.FullMember) {
				continue
			}
			kept := keptMembership{Grant: partition.Grant{PKey: key.Base(), GUID: f.GUIDOf(e), Terms: partition.Terms{Host: p.GUID, Full: key.IsFull(), Index0: slot == 0}}}
			if e.VPort == 0 && p.Guests != nil {
				kept.aliases = p.Guests.Aliases
			}
			fl.kept = append(fl.kept, kept)
		}
	}
	slices.SortStableFunc(fl.kept, func(a, b keptMembership) int { return a.Compare(&b.Grant) })
}

// raise returns the policy to apply in place of limited, which comes from the site's.
func (fl *Floor) raise(site, limited *partition.Policy) *partition.Policy {
	before := len(fl.kept)
	fl.kept = slices.DeleteFunc(fl.kept, func(k keptMembership) bool {
		heard := func(guid iba.GUID) bool { return guid != 0 && !fl.Unheard(k.PKey, guid) }
		return !sameFile(site, fl.found) || heard(k.GUID) || slices.ContainsFunc(k.aliases, heard)
	})
	if len(fl.kept) == 0 {
		return limited
	}
	if len(fl.kept) != before || limited != fl.given {
		grants := make([]partition.Grant, len(fl.kept))
		for i := range grants {
			grants[i] = fl.kept[i].Grant
		}
		fl.given, fl.above = limited, limited.Above(grants)
	}
	return fl.above
}

func sameFile(a, b *partition.Policy) bool { return a.File == b.File && a.Saved.Equal(b.Saved) }

// describe says what is kept, or returns nil.
func (fl *Floor) describe() error {
	if len(fl.kept) == 0 {
		return nil
	}
	return fmt.Errorf("%d memberships, such as that of %v in %v, stay as they were found, since they may have been made through the API of another manager or be in lost state: "+
		"start that manager, or add or remove them; to drop them all, save the partition file again and reload", len(fl.kept), fl.kept[0].GUID, fl.kept[0].PKey)
}
