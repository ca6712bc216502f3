package standby

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sm/reconcile"
	"github.com/heddle-fabric/heddle/internal/sm/store"
)

// Gaps works out whether a new master may lack changes that another has acknowledged: its state is
// missing or damaged, or the switches name a last master whose copy it does not hold. It then neither
// takes memberships away nor adds any on the strength of what it has, until it hears more.
type Gaps struct {
	Config
	Copies *Copies
}

// Find returns the standing with which we take a subnet over. foreign says that we follow a manager that is no heddle.
func (g *Gaps) Find(f *fabric.Fabric, foreign bool) store.Standing {
	standing := g.Changes.Standing()
	switch last, unknown := g.lastMaster(f); {
	case foreign || g.Board.Settings().CacheDir == "":
		return store.Standing{}
	case unknown:
		standing = store.Standing{Unsure: true, From: last}
	}
	if standing.Unsure && standing.Saved == 0 {
		standing.Saved = g.saved()
	}
	return standing
}

func (g *Gaps) saved() int64 { return g.Board.Settings().Partitions.Saved.UnixNano() | 1 }

// lastMaster reports whether some part of the subnet was last managed neither by us nor by the sender of our copy.
func (g *Gaps) lastMaster(f *fabric.Fabric) (guid iba.GUID, unknown bool) {
	is := func(guid iba.GUID, lid iba.LID) bool {
		stored, _ := g.LIDs.Book.Find(guid)
		r := f.ByPortGUID(guid)
		return stored.First == lid || f.IsEndPort(r) && f.Port(r).Info.LID == lid
	}
	for r, p := range f.EndPorts() {
		lid := p.Info.MasterSMLID
		// A host may be able to write its own port, and so is believed only where there is no switch.
		if r.Num != 0 && r != f.Port(f.Origin).Peer || lid == 0 || !f.Nodes[r.Node].CarriesTraffic() || is(g.Changes.Self, lid) || is(g.Copies.Master(), lid) {
			continue
		}
		for _, other := range f.EndPorts() {
			if other.Info.LID == lid {
				return other.GUID, true
			}
		}
		return 0, true
	}
	return 0, false
}

// Apply has a succession keep to what the devices hold, as far as a standing calls for that.
func (g *Gaps) Apply(standing store.Standing, from *reconcile.Succession) {
	if !standing.Unsure {
		return
	}
	unchanged, doubted := g.unchanged(), from.Doubted
	unheard := func(key iba.PKey, guid iba.GUID) bool { return !g.Copies.sure[standing.From] && unchanged(key, guid) }
	from.Doubted = func(grant partition.Grant) bool {
		return unheard(grant.PKey, grant.GUID) || doubted != nil && doubted(grant)
	}
	if standing.Saved == g.saved() {
		from.Unheard = unheard
	}
	delete(g.Copies.sure, standing.From)
}

// unchanged returns a test of whether a membership has had no edit since this call.
func (cfg *Config) unchanged() func(iba.PKey, iba.GUID) bool {
	then := cfg.Changes.List()
	return func(key iba.PKey, guid iba.GUID) bool {
		subject := changes.Subject{PKey: key.Base(), GUID: guid}
		return cfg.Changes.List().Latest(subject).Stamp == then.Latest(subject).Stamp
	}
}
