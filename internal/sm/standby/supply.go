package standby

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa"
	"github.com/heddle-fabric/heddle/internal/sa/state"
	"github.com/heddle-fabric/heddle/internal/sm/mirror"
	"github.com/heddle-fabric/heddle/internal/sm/peers"
	"github.com/heddle-fabric/heddle/internal/sm/replica"
	"github.com/heddle-fabric/heddle/mad"
)

// copyPatience is how long a copy may fail to arrive before that is an alarm.
const copyPatience = 10 * time.Second

// A Supply feeds the other heddles: our standbys, or our master. Until one is
// there no record is made, so a lone master pays nothing.
type Supply struct {
	Config
	Endpoint *replica.Endpoint
	Roster   *peers.Roster
	// Observer is given to the SA, and must lead to Registered.
	Observer sa.Observer
	// Holdings returns what the devices hold, if this is a moment for that.
	Holdings func() (mirror.Holdings, bool)
	// PKeyIndex is the slot of the default partition in our own port's table.
	PKeyIndex func() uint16
	// Warmed is told of a standby that has all that we know.
	Warmed func(iba.GUID)

	asMaster bool
	offer    *offer
	takers   map[iba.GUID]*taker
	due      bool
}

// A taker is a heddle that is being fed.
type taker struct {
	state, tables *replica.Feed
	lastGood      time.Time
	seenAs        iba.SMState
	alarmed       bool
}

// SetRole ends the offer of the role before.
func (s *Supply) SetRole(master bool) {
	for _, guid := range slices.Sorted(maps.Keys(s.takers)) {
		s.Drop(guid)
	}
	s.asMaster, s.offer, s.due = master, nil, true
}

// Tend has the feeds started and stopped, after a manager has been heard.
func (s *Supply) Tend() { s.due = true }

// Advance brings the records up to date. It reports whether it has looked at the managers.
func (s *Supply) Advance() (tended bool) {
	tended, s.due = s.due, false
	for i, guids := 0, s.guids(tended); i < len(guids); i++ {
		s.tend(guids[i])
	}
	if o := s.offer; o != nil {
		o.refresh(&s.Config)
		if o.ready && len(s.takers) > 0 {
			o.history.advance(s.Agenda, s.History, o.asMaster, &o.Source)
		}
		if o.asMaster && o.ready && len(s.takers) > 0 {
			wasReady := o.tables.ready
			o.tables.advance(s.Agenda, s.Holdings)
			s.due = s.due || !wasReady && o.tables.encoding
		}
	}
	return tended
}

func (s *Supply) guids(wanted bool) []iba.GUID {
	if !wanted {
		return nil
	}
	return s.Roster.GUIDs()
}

func (s *Supply) tend(guid iba.GUID) {
	seen := s.Roster.Sighting(guid)
	if !seen.Prompt || !peers.Allows(s.Board.Settings(), s.Changes.Self, guid) || s.asMaster == (seen.State == iba.SMMaster) {
		s.Drop(guid)
		return
	}
	o := s.open()
	if !o.ready {
		return
	}
	if s.takers[guid] == nil {
		t := &taker{lastGood: s.Agenda.Now()}
		t.state = s.Endpoint.Feed(&o.Source, s.link(guid, t))
		if s.takers == nil {
			s.takers = map[iba.GUID]*taker{}
		}
		s.takers[guid] = t
	}
	t := s.takers[guid]
	if t.tables == nil && o.tables.ready {
		t.tables = s.Endpoint.Feed(&o.tables.Source, s.link(guid, t))
	}
	if t.seenAs != seen.State { // it may have restarted
		t.seenAs = seen.State
		t.state.Check()
		t.tables.Check()
	}
}

func (s *Supply) open() *offer {
	if s.offer != nil {
		return s.offer
	}
	o := &offer{asMaster: s.asMaster, ready: !s.asMaster}
	o.Stream, o.tables.Stream, o.tables.dirty, s.offer = replica.State, replica.Tables, true, o
	o.refresh(&s.Config)
	if settings := s.Board.Settings(); settings.MKeyPerPort && settings.MKeyProtectionLevel > 1 {
		o.putCabling(s.Keys.Ring)
	}
	if !o.asMaster {
		return o
	}
	o.Put(masterRecord, strconv.Itoa(state.Version))
	s.SALine.Add(func() func() {
		s.SA.Observe(s.Observer)
		values := byKey(s.SA.Export())
		return func() {
			o.Replace(saRecord, values)
			o.putRegistered(o.early)
			o.ready, o.early, s.due = true, nil, true
		}
	})
	return o
}

func (s *Supply) link(guid iba.GUID, t *taker) replica.Link {
	address := func() (mad.Address, bool) {
		lid := s.Roster.Sighting(guid).LID
		return mad.Address{LID: lid, QP: 1, SL: s.Board.Settings().SMSL, PKeyIndex: s.PKeyIndex()}, lid.IsUnicast()
	}
	return replica.Link{To: guid, Address: address, Report: func(error) {
		var alarm error
		s.due = true
		switch now := s.Agenda.Now(); {
		case t.state.Current():
			t.lastGood = now
		case now.Sub(t.lastGood) < copyPatience || !s.asMaster || !s.Roster.Sighting(guid).Listed:
			return
		default:
			alarm = errors.New(peers.Name(s.Board, guid) + " has no current copy of our state: check that it runs, and has our secret and sm_key")
		}
		if alarm != nil || t.alarmed {
			t.alarmed = alarm != nil
			s.Board.Alarm(peers.Alarm("copy", guid), alarm)
		}
		if s.Current(guid) {
			s.Warmed(guid)
		}
	}}
}

// Drop stops feeding a manager.
func (s *Supply) Drop(guid iba.GUID) {
	if t := s.takers[guid]; t != nil {
		delete(s.takers, guid)
		t.state.Stop()
		t.tables.Stop()
		s.Board.Alarm(peers.Alarm("copy", guid), nil)
		s.Board.Alarm(peers.Alarm("policy", guid), nil)
	}
}

// Current reports whether a standby has all that we know, and is keeping up.
func (s *Supply) Current(guid iba.GUID) bool {
	t := s.takers[guid]
	return t != nil && t.state.Current() && t.tables.Current()
}

// ComparePolicies raises an alarm if a manager that we feed has other digests than we have.
func (s *Supply) ComparePolicies(guid iba.GUID, theirs map[string]string) {
	if s.takers[guid] == nil || theirs == nil {
		return
	}
	var err error
	ours := s.offer.digests
	if !maps.Equal(ours, theirs) {
		areas := slices.DeleteFunc(slices.Sorted(maps.Keys(ours)), func(area string) bool { return theirs[area] == ours[area] })
		if len(areas) > 0 {
			err = fmt.Errorf("%s is configured differently (%s), so a failover would change the fabric", peers.Name(s.Board, guid), strings.Join(areas, ", "))
		}
	}
	s.Board.Alarm(peers.Alarm("policy", guid), err)
}

// Registered passes on changes that the SA has made, and calls done once the standbys have them.
// One that does not answer is left behind, and hosts register again if it takes over.
func (s *Supply) Registered(records []state.Record, done func()) {
	switch o := s.offer; {
	case o == nil || !o.asMaster:
		done()
	case !o.ready:
		o.early = append(o.early, records...)
		done()
	default:
		o.putRegistered(records)
		o.Await(func([]iba.GUID) { done() })
	}
}

// Share calls done once those that are keeping up have all of our state but the SA's.
func (s *Supply) Share(done func(have []iba.GUID)) {
	if s.offer == nil {
		done(nil)
		return
	}
	s.offer.refresh(&s.Config)
	s.offer.Await(done)
}

// ShareCabling is Share, with the cables that the keyring knows.
func (s *Supply) ShareCabling(done func()) {
	if s.offer != nil && s.offer.asMaster {
		s.offer.putCabling(s.Keys.Ring)
	}
	s.Share(func([]iba.GUID) { done() })
}

// AnnounceEpoch is Share, with the news that M_Keys of that epoch are about to be used.
func (s *Supply) AnnounceEpoch(epoch uint32, done func(have []iba.GUID)) {
	if s.offer != nil {
		s.offer.Put(rotationRecord, "")
		s.offer.Put(rotationRecord, fmt.Sprint(epoch))
	}
	s.Share(done)
}

// Unsure marks parts of a node as about to change. With none, it only has the tables looked at again.
func (s *Supply) Unsure(i fabric.NodeIndex, what mirror.Parts) {
	switch o := s.offer; {
	case o == nil:
	case what == 0:
		o.tables.dirty = true
	default:
		o.tables.mark(i, what)
	}
}

// seal gives the standbys the last of a master's state, with a successor's name unless that is empty.
func (s *Supply) seal(records []state.Record, successor string, done func()) {
	o := s.offer
	if o == nil || !o.ready || !o.asMaster {
		done()
		return
	}
	o.Replace(saRecord, byKey(records))
	o.Put(successorRecord, successor)
	s.Share(func([]iba.GUID) { o.tables.Await(func([]iba.GUID) { done() }) })
}
