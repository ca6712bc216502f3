package standby

import (
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/sa/state"
	"github.com/heddle-fabric/heddle/internal/sm/replica"
	"github.com/heddle-fabric/heddle/internal/sm/store"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// Copies takes in the state that other managers send.
type Copies struct {
	Config
	// Changed says that the changes, the keys or another manager's policy may be new.
	Changed func()

	policies map[iba.GUID]map[string]string
	// sure are the managers whose changes we have, and who know of no gap in them.
	sure map[iba.GUID]bool
	// masters is the latest copy from a master, unless we have been master since.
	masters *replica.Copy
	serving bool
}

// Policies returns a manager's digests, or nil.
func (cs *Copies) Policies(guid iba.GUID) map[string]string { return cs.policies[guid] }

// Master is the sender of the latest copy from a master, or 0 if we have been master since.
func (cs *Copies) Master() iba.GUID {
	if cs.masters == nil {
		return 0
	}
	return cs.masters.From
}

// Forget drops a manager's digests.
func (cs *Copies) Forget(guid iba.GUID) { delete(cs.policies, guid) }

// Take calls done once what must outlast a restart is on disk.
func (cs *Copies) Take(c *replica.Copy, kinds string, done func(error)) {
	has := func(kind string) bool { return strings.Contains(kinds, kind) }
	if has(historyRecord) {
		cs.mergeHistory(c)
	}
	finish := func() {
		if has(rotationRecord) && cs.Board.Status().Alarms["keys"] != "" {
			done(errors.New("the epoch is not on disk"))
			return
		}
		cs.follow(c, has)
		done(nil)
	}
	if !has(epochRecord) && !has(changeRecord) && !has(standingRecord) && !has(neighborRecord) {
		finish()
		return
	}
	epoch, badEpoch := strconv.ParseUint(c.Get(epochRecord), 10, 32)
	var edits, cables map[string]string
	if has(changeRecord) || has(standingRecord) {
		edits = c.Under(changeRecord)
	}
	standing := unpack[store.Standing](c.Get(standingRecord))
	var masters *store.Standing
	if !cs.serving && c.Get(masterRecord) != "" {
		masters = &standing
	}
	if has(neighborRecord) {
		cables = c.Under(neighborRecord)
	}
	cs.Disk.Add(func() func() {
		if has(epochRecord) && badEpoch == nil {
			cs.Board.Alarm("keys", cs.Keys.Advance(uint32(epoch)))
		}
		if edits != nil {
			cs.Changes.Merge(readChanges(edits), masters)
		}
		if cables != nil {
			cs.meet(cables, masters != nil)
		}
		return func() {
			if cs.sure == nil {
				cs.sure = map[iba.GUID]bool{}
			}
			cs.sure[c.From] = !standing.Unsure
			finish()
			cs.Changed()
		}
	})
}

func readChanges(records map[string]string) changes.State {
	var reader changes.Reader
	whole := true
	for key, value := range records {
		whole = reader.Add([]byte(key), []byte(value)) == nil && whole
	}
	return reader.State(whole)
}

// meet takes from a standby only the cables that we lack: it may have hidden ports behind their keys while it was master too.
func (cs *Copies) meet(cables map[string]string, fromMaster bool) {
	links := map[smp.Hop]smp.Hop{}
	for near, far := range cables {
		links[unpack[smp.Hop](near)] = unpack[smp.Hop](far)
	}
	if _, known := cs.Keys.Ring.Known(); !fromMaster {
		maps.Copy(links, known)
	}
	cs.Keys.Ring.Meet(links)
	_ = cs.Keys.WriteNeighbors() // it raises its own alarm
}

// follow keeps a master's copy for the day that we take over.
func (cs *Copies) follow(c *replica.Copy, has func(kind string) bool) {
	if has(policyRecord) {
		if cs.policies == nil {
			cs.policies = map[iba.GUID]map[string]string{}
		}
		cs.policies[c.From] = c.Under(policyRecord)
		cs.Changed() // its changes are merged, which may lift our doubts
	}
	if cs.serving || c.Get(masterRecord) != strconv.Itoa(state.Version) {
		return
	}
	if cs.masters != c || has(lidRecord) {
		book := new(lid.Book)
		if cs.LIDs.Book != nil {
			book = cs.LIDs.Book.Clone()
		}
		for guid, packed := range c.Under(lidRecord) {
			if r := unpack[lid.Range](packed); r.First.IsUnicast() && r.Last.IsUnicast() && r.Last-r.First < 1<<lid.MaxLMC {
				book.Reserve(unpack[iba.GUID](guid), r)
			}
		}
		cs.LIDs.Keep(book)
	}
	cs.masters = c
}
