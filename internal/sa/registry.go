package sa

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/alias"
	"github.com/heddle-fabric/heddle/internal/sa/group"
	"github.com/heddle-fabric/heddle/internal/sa/inform"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sa/service"
	"github.com/heddle-fabric/heddle/internal/sa/state"
	"github.com/heddle-fabric/heddle/internal/wake"
)

// A registry is everything that hosts have registered. Whoever locks it first
// after a Publish brings it in line with the new view.
type registry struct {
	log       *slog.Logger
	published *atomic.Pointer[publication]
	toProgram wake.Signal // devices may need writing

	// These two can be read without mu.
	aliases       *alias.Table
	subscriptions *inform.Registry

	mu       sync.Mutex
	seen     publication
	journal  state.Journal
	groups   *group.Registry
	services *service.Registry
	// seeded says that sa_db_file has been read, or that something better was restored.
	seeded bool
	// undumped says that the dump is out of date; lastDump is what a term that has ended still owes it.
	undumped bool
	lastDump *dump
}

func newRegistry(log *slog.Logger, published *atomic.Pointer[publication]) *registry {
	reg := &registry{log: log, published: published, toProgram: wake.New()}
	reg.subscriptions = inform.New(&reg.journal)
	reg.aliases = alias.New(&reg.journal, func(port, alias iba.GUID, inService bool) {
		reg.announcePort(reg.seen.view, reg.seen.view.InService(port), alias, inService)
	})
	reg.replace(&state.Contents{})
	return reg
}

// replace starts afresh from saved contents.
func (reg *registry) replace(c *state.Contents) {
	reg.seen.view = nil
	reg.journal.Take()
	reg.aliases.Reset(c.Aliases)
	reg.subscriptions.Reset(c.Subscriptions)
	reg.services = service.New(&reg.journal, c.Services)
	reg.groups = group.New(group.Config{Log: reg.log, Journal: &reg.journal, Aliases: reg.aliases, Announce: reg.announceGroup}, c.Groups, c.Members)
}

func (reg *registry) contents() *state.Contents {
	c := &state.Contents{Services: reg.services.All(), Subscriptions: reg.subscriptions.All(), Aliases: reg.aliases.All()}
	c.Groups, c.Members = reg.groups.Table.All()
	return c
}

// lock returns the view that the registry agrees with, or nil while we are not master.
func (reg *registry) lock() *query.View {
	reg.mu.Lock()
	latest := reg.published.Load()
	if latest.term != reg.seen.term {
		reg.lastDump = reg.takeDump()
		reg.replace(&state.Contents{})
		reg.seen.term = latest.term
	}
	if latest.view != reg.seen.view {
		reg.reconcile(latest.view)
	}
	return latest.view
}

func (reg *registry) unlock() { reg.mu.Unlock() }

// answer runs a handler that needs the registry.
func (reg *registry) answer(r *query.Request, handler func() iba.Status) iba.Status {
	v := reg.lock()
	defer reg.unlock()
	if v == nil || !r.Locate(v) {
		return query.Silence
	}
	return handler()
}

// commit returns the changes since the last call, and tells those who follow them.
func (reg *registry) commit() []state.Change {
	changes := reg.journal.Take()
	reg.undumped = reg.undumped || len(changes) > 0
	if reg.groups.Needs.HasChanged() || reg.aliases.HasStale() {
		reg.toProgram.Raise()
	}
	return changes
}

func (reg *registry) reconcile(v *query.View) {
	if !reg.seeded {
		reg.seeded = true
		reg.load(v.Settings.SADBFile)
	}
	old := reg.seen.view
	reg.seen.view = v
	portsChanged := old == nil || reg.comparePorts(old, v) || !v.Partitions.SamePolicy(old.Partitions)
	if portsChanged {
		reg.aliases.Reconcile(v)
		if v.Settings.DropEventSubscriptions {
			reg.subscriptions.DropAbsent(v)
		}
	}
	reg.groups.Reconcile(v, portsChanged)
}

// comparePorts announces the endpoints that have come and gone. It reports
// whether there were any, or any whose partitions differ.
func (reg *registry) comparePorts(old, v *query.View) (changed bool) {
	for i := range v.Fabric.ChangedSince(old.Fabric) {
		for guid, e := range v.EndpointsOf(i) {
			before := old.InService(guid)
			if !before.Valid() {
				reg.announcePort(v, e, guid, true)
			}
			changed = changed || before != e || !slices.Equal(old.Partitions.Of(before).Keys(), v.Partitions.Of(e).Keys())
		}
		for guid, e := range old.EndpointsOf(i) {
			if v.InService(guid).Valid() {
				continue
			}
			changed = true
			for _, gone := range append(reg.aliases.Of(guid), guid) {
				reg.announcePort(old, e, gone, false)
			}
			if e.VPort != 0 { // its GUID may go to another tenant
				reg.services.Drop(guid)
				reg.subscriptions.Drop(guid)
			}
		}
	}
	return changed
}

func (reg *registry) announcePort(v *query.View, port fabric.Endpoint, guid iba.GUID, inService bool) {
	trap := iba.TrapPortOutOfService
	if inService {
		trap = iba.TrapPortInService
	}
	if port.Valid() {
		reg.subscriptions.Post(inform.Event{Notice: inform.Own(v, trap, v.GID(guid)), View: v, Port: port})
	}
}

func (reg *registry) announceGroup(trap iba.TrapNumber, g *iba.MCMemberRecord) {
	v := reg.seen.view
	reg.subscriptions.Post(inform.Event{Notice: inform.Own(v, trap, g.MGID), View: v, PKey: g.PKey})
}
