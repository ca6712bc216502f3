package sa

import (
	"fmt"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/path"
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

// intake belongs to the goroutine that reads the wire.
type intake struct {
	worker
	inline []iba.LID // who has been answered in this batch

	windowEnd time.Time
	inWindow  map[iba.LID]int

	complained [dropCauses]time.Time
}

// A waiting is a request in a queue.
type waiting struct {
	mad.Packet
	since time.Time
}

func (s *Server) receive(batch []mad.Packet) {
	in, v, now := &s.intake, s.view(), time.Now()
	in.inline = in.inline[:0]
	for i := range batch {
		p, r := &batch[i], &in.request
		cause := s.admit(r, v, p)
		if cause == served {
			s.counts.request(r.Attribute)
			cause = s.dispatch(r, p, now)
		}
		if cause != served {
			s.counts.dropped[cause].Add(1)
			s.complain(r, cause, now)
		}
	}
	s.flush(&in.worker)
}

// admit fills in a request from a packet, unless it is to be dropped.
func (s *Server) admit(r *query.Request, v *query.View, p *mad.Packet) dropCause {
	switch {
	case v == nil:
		return notMaster
	case r.SAHeader.Decode(p.Data) != nil || len(p.Data) > maxRequest || p.QP == 0:
		return malformed
	}
	r.Data, r.From, r.Aliases = p.Data[iba.SAHeaderSize:], p.Address, s.registry.aliases
	switch {
	case !r.Locate(v):
		return unknownSender
	case r.SMKey != 0 && r.SMKey != v.Settings.SAKey:
		return wrongKey
	case p.HasGRH && v.Settings.SACheckSGIDSpoofing && (!v.IsLocal(p.GRH.GID) || r.Find(p.GRH.GID.GUID()) != r.Port):
		return forgedGID
	case r.Restricted() && !isOpenToAll(r):
		return untrusted
	}
	return served
}

// isOpenToAll reports whether the enhanced trust model allows a request without the key.
func isOpenToAll(r *query.Request) bool {
	switch r.Attribute {
	case iba.AttrMCMemberRecord, iba.AttrServiceRecord:
		return r.Method == iba.MethodGet || isChange(r)
	case iba.AttrPathRecord:
		return r.Method == iba.MethodGet || r.Method == iba.MethodGetTable && path.NamesBothEnds(r.ComponentMask)
	case iba.AttrClassPortInfo:
		return r.Method == iba.MethodGet
	case iba.AttrInformInfo, iba.AttrGUIDInfoRecord:
		return isChange(r)
	}
	return false
}

// dispatch answers a request at once, or queues it.
func (s *Server) dispatch(r *query.Request, p *mad.Packet, now time.Time) dropCause {
	in, requester := &s.intake, r.View.Fabric.LIDOf(r.Port)
	if limit := r.View.Settings.SARateThreshold; limit > 0 && !r.Privileged() && in.count(requester, now) > limit {
		return overRate
	}
	queue := s.queries
	switch laneOf(r) {
	case inlineLane:
		if in.hasTurn(requester) {
			s.serve(&in.worker, s.answerInline)
			return served
		}
	case tableLane:
		queue = s.tables
	case changeLane:
		queue = s.changes
	}
	kept := p.Data
	if r.Attribute != iba.AttrMultiPathRecord {
		kept = kept[:min(len(kept), iba.MADSize)]
	}
	if !queue.Push(requester, waiting{mad.Packet{Address: p.Address, Data: slices.Clone(kept)}, now}) {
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
func (s *Server) complain(r *query.Request, cause dropCause, now time.Time) {
	last := &s.intake.complained[cause]
	if cause < wrongKey || now.Sub(*last) < complaintGap {
		return
	}
	*last = now
	text := fmt.Sprintf("dropped %v(%s) from %s: %s", r.Method, r.Attribute.SAName(), r.View.Fabric.EndpointName(r.Port), dropTexts[cause].reason)
	// The log may be slow, and the wire must not wait for it.
	select {
	case s.complaints <- text:
	default:
	}
}
