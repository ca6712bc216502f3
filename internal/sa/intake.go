package sa

import (
	"fmt"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/mad"
)

const (
	// The reader answers this many paths of a batch, and of one requester in it.
	// The rest go to the other cores.
	inlinePerBatch     = 64
	inlinePerRequester = 16
	// maxRequest holds a MultiPathRecord with 255 sources and as many destinations.
	maxRequest = iba.SAHeaderSize + iba.MultiPathRecordSize + 2*255*len(iba.GID{})
	// rateWindow is the period that sa_rate_threshold counts over.
	rateWindow = 100 * time.Millisecond
	// complaintGap is the least time between two events about one kind of dropped request.
	complaintGap = time.Minute
)

// An intake sorts requests into their lanes. It belongs to the goroutine that reads the wire.
type intake struct {
	responder  *responder
	queues     [lanes]*queue
	answer     func(*worker) iba.Status // for the inline lane
	complaints chan<- string

	worker worker
	inline []iba.LID // who has been answered in this batch

	windowEnd time.Time
	inWindow  map[iba.LID]int

	complained [dropCauses]time.Time
}

func (in *intake) receive(batch []mad.Packet) {
	v, now := in.responder.view(), time.Now()
	in.inline = in.inline[:0]
	for i := range batch {
		p, r := &batch[i], &in.worker.request
		cause := in.responder.admit(r, v, p)
		if cause == served {
			in.responder.counts.request(r.Attribute)
			cause = in.dispatch(r, p, now)
		}
		if cause != served {
			in.responder.counts.dropped[cause].Add(1)
			in.complain(r, cause, now)
		}
	}
	in.responder.flush(&in.worker)
}

// dispatch answers a request at once, or queues it.
func (in *intake) dispatch(r *query.Request, p *mad.Packet, now time.Time) dropCause {
	requester := r.View.Fabric.LIDOf(r.Port)
	if limit := r.View.Settings.SARateThreshold; limit > 0 && !r.Privileged() && in.count(requester, now) > limit {
		return overRate
	}
	lane := laneOf(r)
	if lane == inlineLane && in.hasTurn(requester) {
		in.responder.serve(&in.worker, in.answer)
		return served
	}
	kept := p.Data
	if r.Attribute != iba.AttrMultiPathRecord {
		kept = kept[:min(len(kept), iba.MADSize)]
	}
	if !in.queues[lane].Push(requester, waiting{mad.Packet{Address: p.Address, Data: slices.Clone(kept)}, now}) {
		return queueFull
	}
	return served
}

func (in *intake) hasTurn(requester iba.LID) bool {
	had := 0
	for _, lid := range in.inline {
		if lid == requester {
			had++
		}
	}
	if had == inlinePerRequester || len(in.inline) == inlinePerBatch {
		return false
	}
	in.inline = append(in.inline, requester)
	return true
}

// count returns how many requests a port has made in the present window.
func (in *intake) count(requester iba.LID, now time.Time) int {
	if !now.Before(in.windowEnd) {
		in.windowEnd, in.inWindow = now.Add(rateWindow), map[iba.LID]int{}
	}
	in.inWindow[requester]++
	return in.inWindow[requester]
}

// complain raises an event about a request that an operator would want to know of.
func (in *intake) complain(r *query.Request, cause dropCause, now time.Time) {
	last := &in.complained[cause]
	if cause < wrongKey || now.Sub(*last) < complaintGap {
		return
	}
	*last = now
	text := fmt.Sprintf("dropped %v(%s) from %s: %s", r.Method, r.Attribute.SAName(), r.View.Fabric.EndpointName(r.Port), dropTexts[cause].reason)
	// The log may be slow, and the wire must not wait for it.
	select {
	case in.complaints <- text:
	default:
	}
}
