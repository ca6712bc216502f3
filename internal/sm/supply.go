package sm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/sa/state"
	"github.com/heddle-fabric/heddle/internal/sm/election"
	"github.com/heddle-fabric/heddle/internal/sm/replica"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/mad"
)

// An offer is our records in one role, and what they were last made from.
type offer struct {
	replica.Source
	asMaster bool

	changes   changes.List
	settings  *config.Settings
	digests   map[string]string
	book      *lid.Book
	neighbors uint64
}

// currentOffer returns the offer of our present role, up to date. Until another
// heddle is there it is not made, so a lone master pays nothing.
func (m *Manager) currentOffer(create bool) *offer {
	s := &m.standby
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.offered == nil && create {
		o := &offer{asMaster: s.serving}
		if s.offered = o; o.asMaster {
			m.SA().Observe(func(ctx context.Context, changes []state.Record) error { return m.share(ctx, o, changes) })
			o.Replace(saRecord, byKey(m.SA().Export()))
			o.Put(replica.Record{Key: masterRecord, Value: strconv.Itoa(state.Version)})
		}
	}
	if s.offered != nil {
		m.refresh(s.offered)
	}
	return s.offered
}

// share holds back the SA's acknowledgements until the standbys have the changes.
// One that does not answer is left behind, and hosts register again if it takes over.
func (m *Manager) share(ctx context.Context, o *offer, changes []state.Record) error {
	records := make([]replica.Record, len(changes))
	for i, c := range changes {
		records[i] = replica.Record{Key: saRecord + c.Key, Value: string(c.Value)}
	}
	m.standby.mu.Lock() // so that an export under way does not undo them
	o.Put(records...)
	m.standby.mu.Unlock()
	o.Await(ctx)
	if m.Status().State != iba.SMMaster {
		return errRetired
	}
	return ctx.Err()
}

// shareChanges returns once the standbys that are keeping up have all API changes.
func (m *Manager) shareChanges(ctx context.Context) {
	if o := m.currentOffer(false); o != nil {
		o.Await(ctx)
	}
}

// refresh brings all but the SA's records up to date. It needs the standby's lock.
func (m *Manager) refresh(o *offer) {
	if changes := m.Changes(); len(changes) != len(o.changes) || len(changes) > 0 && &changes[0] != &o.changes[0] {
		values := make(map[string]string, len(changes))
		for _, c := range changes {
			text, _ := json.Marshal(c) // it has been stored in this form
			values[pack(c.Subject)] = string(text)
		}
		o.changes = changes
		o.Replace(changeRecord, values)
	}
	if settings := m.Settings(); settings != o.settings {
		o.settings, o.digests = settings, settings.PolicyDigests()
		o.Replace(policyRecord, o.digests)
	}
	o.Put(replica.Record{Key: epochRecord, Value: fmt.Sprint(m.keys.Scheme().Epoch)})
	if !o.asMaster {
		return
	}
	o.Put(replica.Record{Key: topologyRecord, Value: fmt.Sprint(m.Status().Repairs)})
	if book := m.standby.book; book != o.book {
		values := map[string]string{}
		for guid, r := range book.All() {
			values[pack(guid)] = pack(r)
		}
		o.book = book
		o.Replace(lidRecord, values)
	}
	if version := m.keys.Version(); version != o.neighbors && m.needsNeighbors() {
		values := map[string]string{}
		_, links := m.keys.Known()
		for near, far := range links {
			values[pack(near)] = pack(far)
		}
		o.neighbors = version
		o.Replace(neighborRecord, values)
	}
}

// A supplier feeds one heddle: a standby of ours, or our master. Its poller owns it.
type supplier struct {
	*Manager
	peer  *peer
	offer *offer
	end   func()
}

// tend starts or stops the feed as the two managers' roles change.
func (s *supplier) tend(ctx context.Context) {
	known := s.peer.known()
	var wanted *offer
	if known.claim.prompt && s.allows(s.peer.guid) && s.standby.isServing() != (known.claim.State == iba.SMMaster) {
		wanted = s.currentOffer(true)
	}
	if wanted != s.offer {
		if s.stop(); wanted != nil {
			s.start(ctx, wanted)
		}
	}
	if theirs, ok := s.standby.policies.Load(s.peer.guid); ok && wanted != nil {
		s.comparePolicies(theirs.(map[string]string))
	}
	s.standby.mu.Lock()
	stale := s.standby.staleTopology
	s.standby.mu.Unlock()
	if stale && s.resurvey() {
		s.standby.mu.Lock()
		s.standby.staleTopology = false
		s.standby.mu.Unlock()
	}
}

// copyPatience is how long a copy may fail to arrive before that is an alarm.
const copyPatience = 10 * time.Second

func (s *supplier) start(ctx context.Context, o *offer) {
	ctx, cancel := context.WithCancel(ctx)
	done, p, lastGood := make(chan struct{}), s.peer, time.Now()
	s.offer, s.end = o, func() { cancel(); <-done }
	link := replica.Link{Client: s.standby.client, From: s.cfg.Port.GUID(), To: p.guid, Key: s.copyKey, Address: func() (mad.Address, bool) {
		lid := p.known().lid
		return mad.Address{LID: lid, QP: 1, SL: s.Settings().SMSL, PKeyIndex: s.defaultPKeyIndex(ctx)}, lid.IsUnicast()
	}}
	link.Report = func(err error) {
		p.update(func(known *peerState) { known.current = err == nil && o.asMaster })
		switch {
		case err == nil:
			lastGood = time.Now()
			s.elect(election.Warmed{GUID: p.guid})
		case time.Since(lastGood) < copyPatience || !o.asMaster || !p.known().listed:
			return
		default:
			err = errors.New(s.nameOfPeer(p.guid) + " has no current copy of our state: check that it runs, and has our secret and sm_key")
		}
		s.alarm(peerAlarm("copy", p.guid), err)
	}
	go func() {
		defer close(done)
		o.Feed(ctx, link)
	}()
}

func (s *supplier) stop() {
	if s.end != nil {
		s.end()
		s.offer, s.end = nil, nil
		s.peer.update(func(known *peerState) { known.current = false })
		s.alarm(peerAlarm("copy", s.peer.guid), nil)
		s.alarm(peerAlarm("policy", s.peer.guid), nil)
	}
}

func (s *supplier) comparePolicies(theirs map[string]string) {
	s.standby.mu.Lock()
	ours := s.offer.digests
	s.standby.mu.Unlock()
	var err error
	areas := slices.DeleteFunc(slices.Sorted(maps.Keys(ours)), func(area string) bool { return theirs[area] == ours[area] })
	if len(areas) > 0 {
		err = fmt.Errorf("%s is configured differently (%s), so a failover would change the fabric", s.nameOfPeer(s.peer.guid), strings.Join(areas, ", "))
	}
	s.alarm(peerAlarm("policy", s.peer.guid), err)
}

// defaultPKeyIndex is the slot of the default partition in our own port's table.
func (m *Manager) defaultPKeyIndex(ctx context.Context) uint16 {
	v := m.current.Load()
	if v == nil {
		return 0
	}
	isDefault := func(key iba.PKey) bool { return key.Base() == iba.DefaultPKey }
	if tables := v.Fabric.Port(v.Fabric.Origin).Tables; tables != nil && tables.PKeys != nil {
		return uint16(max(slices.IndexFunc(tables.PKeys, isDefault), 0))
	}
	// A standby's table is the master's to write.
	slot := 0
	m.readBlocks(ctx, v.Fabric.Origin, iba.AttrPKeyTable, []uint32{0}, func(_ int, data []byte) {
		var table iba.PKeyTable
		if table.Decode(data) == nil {
			slot = max(slices.IndexFunc(table.Keys[:], isDefault), 0)
		}
	})
	return uint16(slot)
}

// Standbys lists the managers that wait to take over.
func (m *Manager) Standbys() (all []subnet.Standby) {
	for _, p := range m.allPeers() {
		if known := p.known(); known.listed && known.claim.GUID != 0 && known.claim.State == iba.SMStandby {
			all = append(all, subnet.Standby{GUID: p.guid, Current: known.current})
		}
	}
	return all
}
