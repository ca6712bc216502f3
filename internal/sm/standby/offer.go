package standby

import (
	"fmt"
	"maps"
	"time"

	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/sa/state"
	"github.com/heddle-fabric/heddle/internal/sm/keyring"
	"github.com/heddle-fabric/heddle/internal/sm/mirror"
	"github.com/heddle-fabric/heddle/internal/sm/replica"
	"github.com/heddle-fabric/heddle/internal/sm/store"
)

// An offer is our records in one role, and what they were last made from.
type offer struct {
	replica.Source
	asMaster bool
	// ready says that the SA's records are there. Until then, changes to them wait in early.
	ready bool
	early []state.Record

	changes  changes.State
	standing *store.Standing
	settings *config.Settings
	digests  map[string]string
	epoch    *uint32
	book     *lid.Book

	tables  tableOffer
	history historyOffer
}

func (o *offer) putRegistered(records []state.Record) {
	for _, r := range records {
		o.Put(saRecord+r.Key, string(r.Value))
	}
}

func byKey(records []state.Record) map[string]string {
	values := make(map[string]string, len(records))
	for _, r := range records {
		values[r.Key] = string(r.Value)
	}
	return values
}

// refresh brings all but the SA's records and the cabling up to date.
func (o *offer) refresh(cfg *Config) {
	if now := cfg.Changes.State(); !now.List.Same(o.changes.List) || len(now.List) == 0 && !maps.Equal(now.Seen, o.changes.Seen) {
		for key, value := range now.Since(o.changes) {
			o.Put(changeRecord+string(key), string(value))
		}
		o.changes = now
	}
	if standing := cfg.Changes.Standing(); o.standing == nil || *o.standing != standing {
		o.standing = new(standing)
		o.Put(standingRecord, pack(standing))
	}
	if settings := cfg.Board.Settings(); settings != o.settings {
		o.settings, o.digests = settings, settings.PolicyDigests()
		o.Replace(policyRecord, o.digests)
	}
	if epoch := cfg.Keys.Ring.Scheme().Epoch; o.epoch == nil || *o.epoch != epoch {
		o.epoch = new(epoch)
		o.Put(epochRecord, fmt.Sprint(epoch))
	}
	if book := cfg.LIDs.Book; o.asMaster && book != o.book {
		values := map[string]string{}
		for guid, r := range book.All() {
			values[pack(uint64(guid))] = pack([]uint16{uint16(r.First), uint16(r.Last)})
		}
		o.book = book
		o.Replace(lidRecord, values)
	}
}

func (o *offer) putCabling(ring *keyring.Ring) {
	values := map[string]string{}
	_, links := ring.Known()
	for near, far := range links {
		values[pack(near)] = pack(far)
	}
	o.Replace(neighborRecord, values)
}

// mirrorPause, with its part for each node, spaces the copies of the tables.
const (
	mirrorPause        = 100 * time.Millisecond
	mirrorPausePerNode = 10 * time.Microsecond
)

// A tableOffer is what the devices are confirmed to hold. A mark goes out as soon
// as a write is queued, and the new content once things are quiet.
type tableOffer struct {
	replica.Source
	encoder  mirror.Encoder // belongs to the job while one runs
	ready    bool
	dirty    bool
	encoding bool
	pause    *agenda.Timer
	// marks are those in the source, and since those made after the latest holdings were taken.
	marks, since map[fabric.NodeIndex]mirror.Parts
}

func (t *tableOffer) mark(i fabric.NodeIndex, what mirror.Parts) {
	t.dirty = true
	if t.since == nil {
		return
	}
	t.since[i] |= what
	if t.ready {
		t.marks[i] |= what
		t.Put(mirror.Unsure(i, t.marks[i]))
	}
}

func (t *tableOffer) advance(a *agenda.Agenda, holdings func() (mirror.Holdings, bool)) {
	if !t.dirty || t.encoding || t.pause.Pending() {
		return
	}
	h, ok := holdings()
	if !ok {
		return
	}
	t.dirty, t.encoding, t.since = false, true, maps.Clone(h.Unsure)
	a.Beside(func() func() {
		var records []replica.Record
		t.encoder.Encode(h, func(key, value string) { records = append(records, replica.Record{Key: key, Value: value}) })
		return func() {
			for _, r := range records {
				t.Put(r.Key, r.Value)
			}
			for i := range t.marks {
				t.Put(mirror.Unsure(i, t.since[i]))
			}
			t.marks = maps.Clone(t.since)
			for i, what := range t.marks {
				t.Put(mirror.Unsure(i, what))
			}
			t.ready, t.encoding = true, false
			t.pause = a.After(mirrorPause+time.Duration(len(h.Fabric.Nodes))*mirrorPausePerNode, func() {})
		}
	})
}
