package history

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/boltfile"
	"github.com/heddle-fabric/heddle/internal/event"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

const (
	savePause   = time.Second
	expiryPause = time.Minute
	// The cabling is one file, which takes time for every node.
	cablingDelay = 10 * time.Second
	cablingPause = time.Minute
)

// A Memory is the history of one manager or observer. Any goroutine may call it.
type Memory struct {
	*Devices
	store *store
	path  string
	self  iba.GUID
	log   *slog.Logger

	saving  sync.Mutex
	failure error // of the last save
}

// Open returns the memory of the port self, with what the files hold whose names
// start with path. With no path it keeps none. A file that is damaged is set aside.
func Open(path string, self iba.GUID, log *slog.Logger) *Memory {
	m := &Memory{store: newStore(), path: path, self: self, log: log}
	m.Devices = &Devices{store: m.store, log: log}
	if path == "" {
		return m
	}
	m.Devices.file = path + ".topo"
	records, err := readRecords(m.recordFile())
	if err != nil {
		log.Warn(fmt.Sprintf("going on without the history in %s: %v", m.recordFile(), err), "event", "state_file")
	}
	m.store.merge(records)
	m.store.unsaved = map[string]bool{}
	for key := range records {
		if _, kept := m.store.kinds[key[0]][key]; !kept || err != nil {
			m.store.unsaved[key] = true
		}
	}
	m.setAsideIf(err)
	return m
}

func (m *Memory) recordFile() string { return m.path + ".db" }

func (m *Memory) setAsideIf(err error) {
	if errors.Is(err, boltfile.ErrDamaged) && os.Rename(m.recordFile(), m.recordFile()+".damaged") == nil {
		m.store.resave(m.store.export(allKinds...))
	}
}

// A Share is the records that one manager has for another to Merge.
type Share struct {
	store *store
	kinds []byte
}

// ForStandby is every record.
func (m *Memory) ForStandby() Share { return Share{m.store, allKinds} }

// ForMaster is what a standby may have learnt while it was master of a part of the subnet, and that the master has to add to its own or set aside.
func (m *Memory) ForMaster() Share {
	return Share{m.store, []byte{lossRecord, replacementRecord, ackRecord, joinRecord, verdictRecord}}
}

// Version changes whenever Export would.
func (s Share) Version() uint64 { return s.store.version(s.kinds...) }

// Export returns the records.
func (s Share) Export() map[string]string { return s.store.export(s.kinds...) }

// Merge takes the records that are later than ours. It does no I/O.
func (m *Memory) Merge(records map[string]string) { m.store.merge(records) }

// Save writes the records that have changed.
func (m *Memory) Save() error {
	m.saving.Lock()
	defer m.saving.Unlock()
	if _, err := os.Lstat(m.recordFile()); m.path != "" && errors.Is(err, os.ErrNotExist) { // the folder may have been cleared out
		m.store.resave(m.store.export(allKinds...))
	}
	changed := m.store.takeUnsaved()
	if len(changed) == 0 {
		return m.failure
	}
	err := writeRecords(m.recordFile(), changed)
	if err != nil {
		m.store.resave(changed)
		m.setAsideIf(err)
		err = fmt.Errorf("cannot save %s: %w", m.recordFile(), err)
	}
	if err != nil && m.failure == nil {
		m.log.Warn(err.Error(), "event", "state_file")
	}
	m.failure = err
	return err
}

// Run keeps the journal and the files up to date until ctx ends, and once more
// then. Before each time it calls follow, which is to Observe the latest snapshot.
func (m *Memory) Run(ctx context.Context, journal *event.Journal, follow func()) {
	var seq uint64
	var expired time.Time
	cablingDue := time.Now().Add(cablingDelay)
	for ended := false; !ended; {
		m.recallEvents(journal)
		select {
		case <-time.After(savePause):
		case <-ctx.Done():
			ended = true
		}
		follow()
		seq = m.keepEvents(journal, seq)
		now := time.Now()
		if now.Sub(expired) >= expiryPause {
			expired = now
			m.store.expire(now)
		}
		_ = m.Save() // it is logged, and tried again
		if (ended || !now.Before(cablingDue)) && m.saveCabling() {
			cablingDue = now.Add(cablingPause)
		}
	}
}

// A keptEvent is an event and the manager that logged it.
type keptEvent struct {
	event.Event
	By iba.GUID `json:"by"`
}

func (m *Memory) keepEvents(journal *event.Journal, after uint64) (last uint64) {
	events, _ := journal.After(after)
	for _, e := range events {
		after, e.Seq = e.Seq, 0
		key := fmt.Sprintf("%c%016x%08x", eventRecord, e.Time.UnixNano(), crc32.ChecksumIEEE([]byte(e.Kind+e.Message)))
		m.store.put(key, e.Time, encode(keptEvent{e, m.self}))
	}
	return after
}

func (m *Memory) recallEvents(journal *event.Journal) {
	for _, text := range m.store.takeMerged() {
		var kept keptEvent
		if json.Unmarshal([]byte(text), &kept) != nil {
			continue
		}
		if kept.Details == nil {
			kept.Details = map[string]string{}
		}
		if kept.By != m.self {
			kept.Details["manager"] = kept.By.String()
		}
		journal.Recall(kept.Event)
	}
}

func encode(value any) string {
	text, _ := json.Marshal(value) // all that is kept can be
	return string(text)
}

// An Acknowledgement says that somebody knows of a finding.
type Acknowledgement struct {
	Time time.Time `json:"time"`
	Note string    `json:"note,omitempty"`
}

// Acknowledge stores one under a finding's name, or with nil takes it back.
func (m *Memory) Acknowledge(finding string, ack *Acknowledgement) {
	value := ""
	if ack != nil {
		value = encode(ack)
	}
	m.store.override(string(ackRecord)+finding, value)
}

// Acknowledgements returns those in force, by the names of their findings.
func (m *Memory) Acknowledgements() map[string]*Acknowledgement {
	acks := map[string]*Acknowledgement{}
	m.store.each(ackRecord, func(key, value string, _ time.Time) {
		if ack := new(Acknowledgement); json.Unmarshal([]byte(value), ack) == nil {
			ack.Note = textfile.Printable(ack.Note)
			acks[key[1:]] = ack
		}
	})
	return acks
}

func totalsKey(node iba.GUID, port uint8) string {
	return string(append(binary.BigEndian.AppendUint64([]byte{totalsRecord}, uint64(node)), port))
}

// KeepTotals stores what has been counted at a port, in a form of the caller's. An empty one is forgotten.
func (m *Memory) KeepTotals(node iba.GUID, port uint8, totals string) {
	m.store.override(totalsKey(node, port), totals)
}

// Totals returns what KeepTotals was last given.
func (m *Memory) Totals(node iba.GUID, port uint8) string {
	totals, _ := m.store.get(totalsKey(node, port))
	return totals
}
