package standby

import (
	"time"

	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/sm/replica"
)

// historyPause spaces the copies of the history, for which nothing waits.
const historyPause = time.Second

// A historyOffer puts what has changed in a manager's history into its stream of state.
type historyOffer struct {
	busy bool // a job or the pause after it
	// These belong to the job while one runs.
	version uint64
	records map[string]string
}

func (h *historyOffer) advance(a *agenda.Agenda, memory *history.Memory, asMaster bool, to *replica.Source) {
	if memory == nil || h.busy {
		return
	}
	h.busy = true
	share := memory.ForMaster()
	if asMaster {
		share = memory.ForStandby()
	}
	a.Beside(func() func() {
		changed := h.changesIn(share)
		return func() {
			for _, r := range changed {
				to.Put(historyRecord+r.Key, r.Value)
			}
			a.After(historyPause, func() { h.busy = false })
		}
	})
}

func (h *historyOffer) changesIn(share history.Share) (changed []replica.Record) {
	version := share.Version()
	if version == h.version {
		return nil
	}
	records := share.Export()
	for key, value := range records {
		if h.records[key] != value {
			changed = append(changed, replica.Record{Key: key, Value: value})
		}
	}
	for key := range h.records {
		if records[key] == "" {
			changed = append(changed, replica.Record{Key: key})
		}
	}
	h.version, h.records = version, records
	return changed
}

// mergeHistory needs no order, since the later record stands.
func (cs *Copies) mergeHistory(c *replica.Copy) {
	if cs.History == nil {
		return
	}
	records := c.Under(historyRecord)
	cs.Agenda.Beside(func() func() {
		cs.History.Merge(records)
		return func() {}
	})
}
