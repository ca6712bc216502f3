package query

import (
	"runtime"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

// MaxTable is the size limit of a reply: a million paths.
const MaxTable = 64 << 20

var zeros [iba.MADSize]byte

// Replies builds a batch of replies in one buffer, which it reuses.
type Replies struct {
	buf  []byte
	done []finished

	// The reply being built.
	start, count int
	isTable      bool
}

type finished struct {
	to  mad.Address
	end int
}

// Begin starts the reply to a request.
func (out *Replies) Begin(r *Request) {
	out.start, out.count = len(out.buf), 0
	out.isTable = r.Method == iba.MethodGetTable || r.Method == iba.MethodGetMulti
	out.buf = append(out.buf, zeros[:iba.SAHeaderSize]...)
}

// Add adds a record, given its Append method. It reports whether there is any
// point in adding another.
func (out *Replies) Add(appendRecord func([]byte) []byte) bool {
	if cap(out.buf)-len(out.buf) < iba.MADSize {
		out.grow()
	}
	before := len(out.buf)
	out.buf = appendRecord(out.buf)
	out.buf = append(out.buf, zeros[:(before-len(out.buf))&7]...)
	out.count++
	return !out.overfull()
}

// grow makes four times the room. A copy cannot be preempted, and so would stall
// every goroutine during a collection: a large table is moved piece by piece.
func (out *Replies) grow() {
	const piece = 256 << 10
	larger := make([]byte, 0, min(4*len(out.buf), out.start+MaxTable)+4*iba.MADSize)
	for part := range slices.Chunk(out.buf, piece) {
		larger = append(larger, part...)
		runtime.Gosched()
	}
	out.buf = larger
}

// Count is the number of records in the reply being built.
func (out *Replies) Count() int { return out.count }

func (out *Replies) overfull() bool {
	return !out.isTable && out.count > 1 || len(out.buf)-out.start-iba.SAHeaderSize > MaxTable
}

// End completes the reply, given its handler's status, and returns the status that it carries.
func (out *Replies) End(r *Request, status iba.Status) iba.Status {
	switch {
	case status == Silence:
		out.buf = out.buf[:out.start]
		return status
	case status != 0:
	case out.overfull() && out.isTable:
		status = iba.SANoResources
	case out.overfull():
		status = iba.SATooManyRecords
	case out.count == 0 && !out.isTable:
		status = iba.SANoRecords
	}
	h := iba.SAHeader{Header: r.Header, ComponentMask: r.ComponentMask}
	h.Method, h.Status = r.Method.Response(), status
	if h.Attribute == iba.AttrMultiPathRecord {
		h.Attribute = iba.AttrPathRecord
	}
	body := out.start + iba.SAHeaderSize
	if status != 0 {
		out.buf = append(out.buf[:body], r.Data[:min(len(r.Data), iba.MADSize-iba.SAHeaderSize)]...)
	} else if out.count > 0 {
		h.AttributeOffset = uint16((len(out.buf) - body) / out.count / 8)
	}
	if out.isTable && status == 0 {
		h.RMPP = iba.RMPPHeader{Version: iba.RMPPVersion, Type: iba.RMPPData, Flags: iba.RMPPActive}
	} else {
		out.buf = append(out.buf, zeros[:out.start+iba.MADSize-len(out.buf)]...)
	}
	h.Append(out.buf[:out.start])
	out.done = append(out.done, finished{r.From, len(out.buf)})
	return status
}

// Size is the number of bytes built since the last Take.
func (out *Replies) Size() int { return len(out.buf) }

// Take appends the completed replies to packets, and starts afresh. They are
// valid until the next Begin.
func (out *Replies) Take(packets []mad.Packet) []mad.Packet {
	start := 0
	for _, reply := range out.done {
		packets = append(packets, mad.Packet{Address: reply.to, Data: out.buf[start:reply.end]})
		start = reply.end
	}
	out.buf, out.done = out.buf[:0], out.done[:0]
	return packets
}
