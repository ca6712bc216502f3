package reconcile

import (
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// A policy gives the writers what the site and its operators want.
type policy struct {
	Config
	writers
	f       *fabric.Fabric
	changes changes.List
	grants  []partition.Grant // of those
	epoch   uint32            // of the keys that ports were last given
	due     bool
}

func (p *policy) setChanges(cs changes.List) {
	if !cs.Same(p.changes) {
		p.changes, p.grants = cs, cs.Grants()
	}
	p.due = true
}

// adopt touches whatever a change may concern, and reports whether that is every port.
func (p *policy) adopt() (everywhere bool) {
	settings, epoch, first := p.Board.Settings(), p.Keys.Scheme().Epoch, p.ports.Settings == nil
	everywhere = !first && (settings != p.ports.Settings || epoch != p.epoch)
	p.due, p.epoch, p.ports.Settings, p.f.Names = false, epoch, settings, settings.NodeNames
	p.multicast.UseTop = settings.UseMFTTop && !settings.DisableMulticast
	outdated := p.keys.Outdated()
	for _, r := range p.keys.Adopt(settings.Partitions, p.grants) {
		if !first {
			p.ports.Touch(r)
		}
	}
	if outdated {
		p.ports.WakeAll()
	}
	if everywhere {
		for i := range p.f.Present() {
			p.ports.TouchNode(i, smp.Rebalance)
		}
		p.multicast.WakeAll()
		p.virtual.Begin(settings)
	}
	p.virtual.Reconsider()
	return everywhere
}

// needsNeighbors reports whether a port's key has to be known before the port
// will say who it is, which only the cabling can then tell.
func needsNeighbors(settings *config.Settings) bool {
	return settings.MKeyPerPort && settings.MKeyProtectionLevel > 1
}
