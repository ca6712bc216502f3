package sa

import (
	"sync/atomic"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/inventory"
	"github.com/heddle-fabric/heddle/internal/sa/path"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/mad"
)

// A responder does what every lane does: it admits a request, has it answered, and sends the reply.
type responder struct {
	mux       *mad.Mux
	published *atomic.Pointer[publication]
	aliases   query.Aliases
	counts    counts
}

func (rs *responder) view() *query.View { return rs.published.Load().view }

// A worker is one goroutine's request and replies.
type worker struct {
	request query.Request
	replies query.Replies
	packets []mad.Packet
	read    inventory.Reader
}

// A waiting is a request in a queue.
type waiting struct {
	mad.Packet
	since time.Time
}

// admit fills in a request from a packet, unless it is to be dropped.
func (rs *responder) admit(r *query.Request, v *query.View, p *mad.Packet) dropCause {
	switch {
	case v == nil:
		return notMaster
	case r.SAHeader.Decode(p.Data) != nil || len(p.Data) > maxRequest || p.QP == 0:
		return malformed
	}
	r.Data, r.From, r.Aliases = p.Data[iba.SAHeaderSize:], p.Address, rs.aliases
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

// serve builds the reply to the worker's request.
func (rs *responder) serve(w *worker, answer func(*worker) iba.Status) {
	w.replies.Begin(&w.request)
	switch w.replies.End(&w.request, answer(w)) {
	case 0:
	case query.Silence:
		rs.counts.dropped[untrusted].Add(1)
	default:
		rs.counts.refused.Add(1)
	}
}

// serveWaiting serves a request from a queue, which is admitted again: the subnet may have changed.
func (rs *responder) serveWaiting(w *worker, v *query.View, next *waiting, now time.Time, answer func(*worker) iba.Status) {
	cause := rs.admit(&w.request, v, &next.Packet)
	if cause == served && v.Settings.MaxMsgFIFOTimeout > 0 && now.Sub(next.since) > v.Settings.MaxMsgFIFOTimeout {
		cause = tooOld
	}
	if cause != served {
		rs.counts.dropped[cause].Add(1)
		return
	}
	rs.serve(w, answer)
}

func (rs *responder) flush(w *worker) {
	w.packets = w.replies.Take(w.packets[:0])
	if len(w.packets) > 0 {
		_ = rs.mux.Send(w.packets) // a transport that has ended also ends Mux.Run
	}
	clear(w.packets)
	w.request = query.Request{} // an idle worker must not keep an old subnet alive
}
