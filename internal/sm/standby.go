package sm

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sa/state"
	"github.com/heddle-fabric/heddle/internal/sm/replica"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/mad"
)

// The kinds of record in a copy, as the first byte of the key. A standby sends
// its master the first three. Routes are not among them: the switches hold
// those, and a new master reads them there.
const (
	changeRecord   = "C" // by subject: an API change, as JSON
	epochRecord    = "E" // the epoch of the M_Keys
	policyRecord   = "P" // by area: a digest of the settings
	masterRecord   = "M" // the version of saRecord's layout
	saRecord       = "S" // a group, member, service, subscription or alias
	lidRecord      = "L" // by GUID: a reservation
	neighborRecord = "N" // by GUID and port: the far end of its cable
	topologyRecord = "T" // changes when the cabling does
	rotationRecord = "R" // the epoch that is about to be used
	heirRecord     = "H" // the manager and the hosts for which the copy is final
)

// standby is what managers pass each other so that a change of master loses nothing.
type standby struct {
	client   *mad.Client
	receiver replica.Receiver
	policies sync.Map // by GUID, each manager's digests

	mu sync.Mutex
	// serving lasts from taking over until the SA falls silent.
	serving bool
	offered *offer // by us in our present role, once someone is there to take it
	book    *lid.Book
	// The latest SA state is in one of these.
	masters *replica.Copy
	own     *legacy
	// gaps are the ports that have yet to be asked to register again, so the SA lacks what they hold.
	gaps map[iba.GUID]bool
	// staleTopology says that the master has seen a change since our last survey.
	staleTopology bool
}

// A legacy is what we held when we were last master.
type legacy struct {
	records []state.Record
	fabric  *fabric.Fabric // whose hosts had registered all that they have, or nil
}

func (s *standby) isServing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.serving
}

func (m *Manager) openStandby() {
	m.standby.client = mad.NewClient(m.mux, replica.Pace, replica.Class)
	m.standby.receiver = replica.Receiver{Mux: m.mux, Self: m.cfg.Port.GUID(), Key: m.copyKey, Admits: m.allows, Updated: m.takeCopy}
	m.standby.receiver.Listen()
}

// copyKey authenticates copies.
func (m *Manager) copyKey() []byte {
	if o := m.Settings(); o.Secret == nil {
		return binary.BigEndian.AppendUint64([]byte("SM_Key"), uint64(o.SMKey))
	}
	return m.Settings().Secret
}

// keepLIDs stores a book that is never edited again.
func (m *Manager) keepLIDs(book *lid.Book) {
	m.standby.mu.Lock()
	defer m.standby.mu.Unlock()
	m.standby.book = book
	m.files.save(lidFile, 0o644, book.Format)
}

// openBook returns a book to edit. It needs the standby's lock.
func (m *Manager) openBook() *lid.Book {
	if m.standby.book != nil {
		return m.standby.book.Clone()
	}
	return m.files.readLIDs(m.Settings().LMC)
}

// takeCopy takes in what another manager has sent. What must outlast a restart
// is on disk when it returns.
func (m *Manager) takeCopy(c *replica.Copy, kinds string) error {
	if strings.Contains(kinds, epochRecord) {
		if epoch, err := strconv.ParseUint(c.Get(epochRecord), 10, 32); err == nil {
			m.alarm("keys", m.advanceEpoch(uint32(epoch)))
		}
	}
	if strings.Contains(kinds, rotationRecord) && m.Status().Alarms["keys"] != "" {
		return errors.New("the epoch is not on disk")
	}
	if strings.Contains(kinds, changeRecord) {
		var all changes.List
		for _, text := range c.Under(changeRecord) {
			var change changes.Change
			if json.Unmarshal([]byte(text), &change) == nil && len(all) < 2*mostChanges {
				all = append(all, change)
			}
		}
		m.alarm("changes", m.MergeChanges(all))
	}
	if strings.Contains(kinds, neighborRecord) {
		links := map[smp.Hop]smp.Hop{}
		for near, far := range c.Under(neighborRecord) {
			links[unpack[smp.Hop](near)] = unpack[smp.Hop](far)
		}
		m.keys.Meet(links)
		m.alarm("neighbors", m.writeNeighbors())
	}
	if strings.Contains(kinds, policyRecord) {
		m.standby.policies.Store(c.From, c.Under(policyRecord))
		m.replan() // its changes are merged, which may lift our doubts
	}
	if c.Get(masterRecord) == strconv.Itoa(state.Version) {
		m.follow(c, kinds)
	}
	return nil
}

// follow keeps a master's copy for the day that we take over.
func (m *Manager) follow(c *replica.Copy, kinds string) {
	s := &m.standby
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.serving {
		return
	}
	if s.masters != c {
		m.log.Info("holding a copy of the state of "+m.nameOfPeer(c.From), "event", "standby_warm")
	} else if strings.Contains(kinds, topologyRecord) {
		s.staleTopology = true
	}
	if s.masters != c || strings.Contains(kinds, lidRecord) {
		s.book = m.openBook()
		for guid, packed := range c.Under(lidRecord) {
			if r := unpack[lid.Range](packed); r.First.IsUnicast() && r.Last.IsUnicast() && r.Last-r.First < 1<<lid.MaxLMC {
				s.book.Reserve(unpack[iba.GUID](guid), r)
			}
		}
		m.files.save(lidFile, 0o644, s.book.Format)
	}
	s.masters, s.own = c, nil
}

func pack(v any) string {
	b, _ := binary.Append(nil, binary.BigEndian, v) // all that is packed has a fixed size
	return string(b)
}

// unpack gives the zero value for text that is too short.
func unpack[T any](text string) (v T) {
	_, _ = binary.Decode([]byte(text), binary.BigEndian, &v)
	return v
}

var errRetired = errors.New("no longer master")

// freeze stops the SA from acknowledging changes, and returns all that it holds.
func (m *Manager) freeze() []state.Record {
	m.SA().Observe(func(context.Context, []state.Record) error { return errRetired })
	return m.SA().Export()
}

// retire silences the SA, keeping what it held in case we are master again.
func (m *Manager) retire() {
	s := &m.standby
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.serving {
		return
	}
	s.serving, s.offered, s.masters, s.own = false, nil, nil, &legacy{records: m.freeze()}
	if last := m.Snapshot(); last != nil {
		s.own.fabric = last.Fabric
	}
	m.publishSA(nil)
}

// sealPatience bounds the wait for an heir to confirm its final copy.
const sealPatience = 500 * time.Millisecond

// bequeath retires, giving the heir a copy that it may take as final.
func (m *Manager) bequeath(ctx context.Context, heir iba.GUID) {
	defer m.retire()
	s := &m.standby
	s.mu.Lock()
	o := s.offered
	if !s.serving || o == nil {
		s.mu.Unlock()
		return
	}
	o.Replace(saRecord, byKey(m.freeze()))
	m.refresh(o)
	if len(s.gaps) == 0 {
		o.Put(replica.Record{Key: heirRecord, Value: testament(heir, m.Snapshot().Fabric)})
	}
	s.mu.Unlock()
	ctx, stop := context.WithTimeout(ctx, sealPatience)
	defer stop()
	o.Await(ctx)
}

// testament names an heir and the hosts in service. A host that the old master
// had left out has lost its groups, though it may be Active when the heir looks.
func testament(heir iba.GUID, f *fabric.Fabric) string {
	var hosts []iba.GUID
	for _, p := range f.Hosts() {
		if p.Info.PortState == iba.PortActive {
			hosts = append(hosts, p.GUID)
		}
	}
	slices.Sort(hosts)
	return pack(heir) + pack(sha256.Sum256([]byte(pack(hosts))))
}

func byKey(records []state.Record) map[string]string {
	values := make(map[string]string, len(records))
	for _, r := range records {
		values[r.Key] = string(r.Value)
	}
	return values
}

// inherit starts a master's term from the latest state that we have. Hosts are
// asked to register again unless that state is known to have all that they did.
func (t *term) inherit() {
	t.retire()
	t.elector.mu.Lock()
	succeeds, handedBy := t.elector.succeeds, t.elector.handedBy
	t.elector.succeeds, t.elector.handedBy = true, 0
	t.elector.mu.Unlock()

	s := &t.standby
	s.mu.Lock()
	defer s.mu.Unlock()
	t.book, t.renumber, t.pkeys.NoWidening = t.openBook(), t.Settings().ReassignLIDs && !succeeds, succeeds
	complete := func(*fabric.Port) bool { return false }
	var err error
	switch {
	case s.masters != nil:
		var records []state.Record
		values := s.masters.Under(saRecord)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			records = append(records, state.Record{Key: key, Value: []byte(values[key])})
		}
		err = t.SA().Restore(records)
		final := err == nil && handedBy == s.masters.From && s.masters.Get(heirRecord) == testament(t.cfg.Port.GUID(), t.f)
		complete = func(*fabric.Port) bool { return final }
		if former := s.masters.From; !final {
			s.policies.Delete(former)
			t.doubtGrants(func() bool { _, back := s.policies.Load(former); return back })
		}
	case s.own != nil:
		err = t.SA().Restore(s.own.records)
		// Whoever else has been master may have given our MLIDs to other groups.
		t.trees.found = nil
		merged := time.Now().Add(mergePatience)
		time.AfterFunc(mergePatience, t.replan)
		t.doubtGrants(func() bool { return !time.Now().Before(merged) })
		last := s.own.fabric
		complete = func(p *fabric.Port) bool {
			if err != nil || last == nil || s.gaps[p.GUID] {
				return false
			}
			r := last.ByPortGUID(p.GUID)
			return r.Valid() && last.Port(r).LID == p.Info.LID && p.Info.MasterSMLID == last.Port(last.Origin).LID
		}
	}
	if err != nil {
		t.log.Warn(fmt.Sprintf("hosts have to register again: %v", err), "event", "standby_copy")
	}
	for r, p := range t.f.EndPorts() {
		if p.Info.PortState == iba.PortActive && !complete(p) {
			t.due.reregister[r] = true
		}
	}
	t.SA().Observe(nil)
	s.serving, s.offered, s.masters, s.own = true, nil, nil, nil
	s.gaps = t.unasked()
}

// noteGaps keeps a term that is cut short from passing its state on as complete.
func (t *term) noteGaps() {
	t.standby.mu.Lock()
	defer t.standby.mu.Unlock()
	t.standby.gaps = t.unasked()
}

func (t *term) unasked() map[iba.GUID]bool {
	ports := make(map[iba.GUID]bool, len(t.due.reregister))
	for r := range t.due.reregister {
		if int(r.Num) < len(t.f.Nodes[r.Node].Ports) { // its node's place may have been given to another
			ports[t.f.Port(r).GUID] = true
		}
	}
	return ports
}

// mergePatience is how long a master that has given way needs to send us its changes.
const mergePatience = 5 * time.Second

// doubtGrants keeps the grants that we now have from widening any Active port,
// until they are made again or the other master's revocations have reached us.
func (t *term) doubtGrants(merged func() bool) {
	inherited := t.Changes()
	t.pkeys.Doubted = func(g partition.Grant) bool {
		subject := changes.Subject{PKey: g.PKey, GUID: g.GUID}
		then, _ := inherited.Find(subject)
		now, _ := t.Changes().Find(subject)
		return now.Time.Equal(then.Time) && !merged()
	}
}
