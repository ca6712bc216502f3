package msgport

import (
	"maps"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/internal/lnd"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

const (
	// remember is how long a silent sender's history is kept: far longer than a
	// repeat can be under way.
	remember = 10 * time.Minute
	// maxSenders bounds the histories. A newcomer past it gets no answer.
	maxSenders = 4096
)

// history tells a repeat from a new send. A sender reuses a token only once it
// has given up on the token's last send, so one record for each token is enough.
type history struct {
	historyMu sync.Mutex
	senders   map[lnet.NID]*senderHistory
}

type senderHistory struct {
	heard time.Time
	last  [MaxTokens]struct {
		serial  uint64
		verdict packetKind // zero while a worker is on it
	}
}

// work handles one message after another, and gives each buffer back.
func (d *Driver) work() {
	w := worker{Driver: d}
	for {
		from, msg, err := d.port.Receive()
		if err != nil {
			return
		}
		w.from = from
		in := wire.Decoder(msg)
		w.packet.layout(&in)
		switch {
		case in.Err() != nil:
		case w.packet.kind == delivered || w.packet.kind == failed:
			d.settle(from, &w.packet)
		default:
			w.deliver()
		}
		d.port.Post(msg[:BufferSize])
	}
}

// worker is the message that one goroutine is handling.
type worker struct {
	*Driver
	from    lnet.NID
	packet  packet
	scratch []byte
}

func (w *worker) deliver() {
	p := &w.packet
	fresh, verdict := w.begin(w.from, p)
	if fresh {
		verdict = delivered
		if w.receiver.Receive(w.from.Lustre(), &p.header, w) != nil {
			verdict = failed
		}
		w.conclude(w.from, p, verdict)
	}
	if verdict != 0 {
		out := wire.Encoder(w.scratch[:0])
		(&packet{kind: verdict, token: p.token, serial: p.serial}).layout(&out)
		w.scratch = out.Bytes()
		_ = w.port.Send(w.from, w.scratch) // if it is lost, the sender asks again
	}
}

// begin reports whether p is new, and if not the verdict to repeat, if any.
func (h *history) begin(from lnet.NID, p *packet) (fresh bool, verdict packetKind) {
	h.historyMu.Lock()
	defer h.historyMu.Unlock()
	now := time.Now()
	s := h.senders[from]
	if s == nil || now.Sub(s.heard) > remember {
		maps.DeleteFunc(h.senders, func(_ lnet.NID, s *senderHistory) bool { return now.Sub(s.heard) > remember })
		if len(h.senders) == maxSenders {
			return false, 0
		}
		s = new(senderHistory)
		h.senders[from] = s
	}
	switch last := &s.last[p.token]; {
	case p.serial > last.serial:
		last.serial, last.verdict, s.heard = p.serial, 0, now
		return true, 0
	case p.serial == last.serial:
		return false, last.verdict
	}
	return false, 0
}

func (h *history) conclude(from lnet.NID, p *packet, verdict packetKind) {
	h.historyMu.Lock()
	defer h.historyMu.Unlock()
	if s := h.senders[from]; s != nil && s.last[p.token].serial == p.serial {
		s.last[p.token].verdict = verdict
	}
}

// Read implements lnet.Payload.
func (w *worker) Read(dst *lnet.Loan) (err error) {
	if w.packet.kind == small {
		return lnet.Bytes(w.packet.payload).Read(dst)
	}
	dst.Use(func(sink lnet.Scatter) { err = w.pull(sink) })
	return err
}

// pull fetches the offered fragments.
func (w *worker) pull(sink lnet.Scatter) error {
	return lnd.Walk(sink, w.packet.fragments, func(piece []byte, region uint64, offset int) error {
		return w.port.Get(w.from, Region(region), offset, piece)
	})
}
