// Package peers is a manager's dealings with the others: it finds out what each
// says of itself, tells the election, and answers them. It never waits, and is
// for one goroutine.
package peers

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sm/election"
	"github.com/heddle-fabric/heddle/internal/sm/keyring"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// Config is what a roster is handed.
type Config struct {
	Scheduler *smp.Scheduler
	Agenda    *agenda.Agenda
	Log       *slog.Logger
	Board     *subnet.Board
	Keys      *keyring.Ring
	Machine   *election.Machine // only read
	Owner     Owner
}

// An Owner runs the election.
type Owner interface {
	// Info describes us, without the key.
	Info() iba.SMInfo
	Elect(election.Event)
	// Obey reports whether a Set(SMInfo) is accepted.
	Obey(election.Told) bool
	// Stranger says that a master which we have not met has polled us.
	Stranger()
	// Unlisted says that another manager which we do not poll has polled us.
	Unlisted(iba.GUID)
	// Polled is told what a manager has said, or a zero claim. changed says that readers would see a difference.
	Polled(guid iba.GUID, c Claim, changed bool)
	// Forgotten says that a manager is polled no longer.
	Forgotten(iba.GUID)
	// IsWarm reports whether a standby has a current copy of our tables.
	IsWarm(iba.GUID) bool
}

// A Roster is the ports that announce a manager. Each is polled for as long as
// the fabric lists it or the election believes in it.
type Roster struct {
	Config
	peers map[iba.GUID]*peer
}

// NewRoster returns an empty one.
func NewRoster(cfg Config) *Roster { return &Roster{cfg, map[iba.GUID]*peer{}} }

func (r *Roster) allows(guid iba.GUID) bool { return Allows(r.Board.Settings(), r.Keys.Local, guid) }

// Name is what people call a manager.
func Name(board *subnet.Board, guid iba.GUID) string {
	var name string
	if s := board.Snapshot(); s != nil && s.Fabric.ByPortGUID(guid).Valid() {
		name = s.Fabric.PortName(s.Fabric.ByPortGUID(guid))
	}
	return "the manager on " + cmp.Or(name, guid.String())
}

// GUIDs lists the managers that are polled.
func (r *Roster) GUIDs() []iba.GUID { return slices.Sorted(maps.Keys(r.peers)) }

// Has reports whether a manager is polled.
func (r *Roster) Has(guid iba.GUID) bool { return r.peers[guid] != nil }

// A Sighting is what is known of a manager.
type Sighting struct {
	Claim       // zero while it does not answer
	Listed bool // by the latest reading of the fabric
	LID    iba.LID
}

// Sighting returns the zero value for a manager that is not polled.
func (r *Roster) Sighting(guid iba.GUID) Sighting {
	if p := r.peers[guid]; p != nil {
		return p.Sighting
	}
	return Sighting{}
}

// Track has the managers at those ports polled soon.
func (r *Roster) Track(f *fabric.Fabric, paths *smp.Paths, ports []fabric.PortRef) {
	for _, at := range ports {
		guid := f.Port(at).GUID
		if r.peers[guid] == nil {
			r.peers[guid] = &peer{Config: &r.Config, guid: guid, forget: func() { delete(r.peers, guid) }}
		}
		r.peers[guid].locate(f, paths)
		r.peers[guid].poke()
	}
}

// Locate takes the ways to all managers from a fabric.
func (r *Roster) Locate(f *fabric.Fabric, paths *smp.Paths) {
	for _, p := range r.peers {
		p.locate(f, paths)
	}
}

// List returns ourselves, and then the others in a fabric that have answered.
func (r *Roster) List(f *fabric.Fabric) []subnet.Manager {
	managers := []subnet.Manager{{Port: f.Origin, Info: r.Owner.Info()}}
	for _, guid := range r.GUIDs() {
		if p, at := r.peers[guid], f.ByPortGUID(guid); p.Listed && p.GUID != 0 && f.IsEndPort(at) {
			managers = append(managers, subnet.Manager{Port: at, Info: p.SMInfo})
		}
	}
	return managers
}

// interviewsAtOnce keeps a fabric full of hosts that claim to be managers from taking all of the port's slots.
const interviewsAtOnce = 8

// Interview asks the managers that are tracked at those ports with full patience,
// under each key that may be theirs. done gets those that are trusted. With first
// set, a silent one that our own port names as its master counts as one: it may
// be busy routing, and gets a master's patience.
func (r *Roster) Interview(f *fabric.Fabric, ports []fabric.PortRef, first bool, done func([]election.Candidate)) {
	var waiting []*peer
	for _, at := range ports {
		waiting = append(waiting, r.peers[f.Port(at).GUID])
	}
	var trusted []election.Candidate
	var next func()
	out := 0
	next = func() {
		for ; out < interviewsAtOnce && len(waiting) > 0; waiting = waiting[1:] {
			p := waiting[0]
			out++
			p.interview(0, func(c Claim, err error) {
				if err == nil {
					trusted = append(trusted, c.candidate())
				} else if first && smp.Unanswered(err) && p.named && r.allows(p.guid) && !r.Board.Settings().IgnoreOtherSM {
					trusted = append(trusted, election.Candidate{GUID: p.guid, State: iba.SMMaster})
				}
				out--
				next()
			})
		}
		if out == 0 {
			done(trusted)
		}
	}
	next()
}

// Tell sends a trusted manager a Set(SMInfo), in which we claim the given state.
func (r *Roster) Tell(guid iba.GUID, modifier uint32, state iba.SMState, done func(error)) {
	p := r.peers[guid]
	if p == nil {
		done(smp.ErrNoPath)
		return
	}
	ours := Claim{SMInfo: r.Owner.Info()}
	ours.SMKey, ours.State = r.Board.Settings().SMKey, state
	request := smp.Direct{Method: iba.MethodSet, Attribute: iba.AttrSMInfo, Modifier: modifier, Data: ours.data(), Key: p.key, Path: p.path}
	r.Scheduler.Ask(request, func(_ []byte, err error) { done(err) })
}
