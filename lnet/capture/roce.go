package capture

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/internal/pcap"
	"github.com/heddle-fabric/heddle/lnet/o2iblnd"
)

const (
	rocePort = 4791

	// The lengths of InfiniBand's base and RDMA transport headers, and of its CRC.
	bthSize, rethSize, crcSize = 12, 16, 4
	// psnMask is what a packet sequence number or a queue pair number is kept to.
	psnMask = 1<<24 - 1

	opDatagram = 0x64
)

// part is what an opcode of a reliable connection says of its packet.
type part struct{ write, first, last bool }

var parts = map[byte]part{
	0x00: {first: true}, 0x01: {}, 0x02: {last: true}, 0x04: {first: true, last: true},
	0x06: {write: true, first: true}, 0x07: {write: true}, 0x08: {write: true, last: true}, 0x0a: {true, true, true},
}

var be = binary.BigEndian

// queueKey names one direction of a connection by the queue pair that it leads to.
type queueKey struct {
	from, to netip.Addr
	qp       uint32
}

// queue is a direction that is known to carry LNet.
type queue struct {
	flow
	started bool
	next    uint32 // sequence number
	pending []byte
	// inside says that pending has a message or write from its start.
	inside bool
	target writeTarget
}

type writeTarget struct {
	addr uint64
	key  uint32
}

type roceDecoder struct {
	out     *decoder
	queues  map[queueKey]*queue
	held    int
	portals map[promise]lnet.Portal
}

func (d *roceDecoder) packet(udp pcap.Datagram) error {
	p := udp.Payload
	if len(p) < bthSize {
		return nil
	}
	way, key := flow{udp.From, udp.To}, queueKey{udp.From.Addr(), udp.To.Addr(), be.Uint32(p[4:]) & psnMask}
	body := p[bthSize:]
	if !udp.Cut {
		body = body[:max(len(body)-int(p[1]>>4&3)-crcSize, 0)]
	}
	if part, reliable := parts[p[0]]; reliable {
		if q := d.queue(key, part, body); q != nil {
			q.flow = way
			d.held -= cap(q.pending)
			d.add(q, be.Uint32(p[8:])&psnMask, part, body, udp.Cut)
			d.held += cap(q.pending)
		}
	} else if p[0] == opDatagram && key.qp == 1 {
		d.handshake(way, body)
	}
	if d.held > maxHeld || len(d.queues) > maxStreams {
		return errOverLimit
	}
	return nil
}

// queue returns nil for traffic that is not LNet's. Without its handshake, a
// connection is known by a message.
func (d *roceDecoder) queue(key queueKey, p part, body []byte) *queue {
	if d.queues[key] == nil && p.first && !p.write && o2iblnd.Begins(body) {
		d.queues[key] = new(queue)
		if key.from.Less(key.to) { // so that the two directions count once
			d.out.totals.Connections++
		}
	}
	return d.queues[key]
}

// open starts a direction afresh, since queue pair numbers are used again.
func (d *roceDecoder) open(key queueKey) {
	if old := d.queues[key]; old != nil {
		d.held -= cap(old.pending)
		d.giveUp(old)
	}
	d.queues[key] = new(queue)
}

func (d *roceDecoder) add(q *queue, psn uint32, p part, body []byte, cut bool) {
	switch ahead := (psn - q.next) & psnMask; {
	case !q.started || ahead == 0:
	case ahead > psnMask/2: // sent again
		return
	default:
		d.giveUp(q)
		d.out.totals.Missing += int(ahead)
		d.out.emit(q.flow, &Record{Kind: Unexplained, Summary: fmt.Sprintf("%d packets are missing from the capture", ahead)})
	}
	q.started, q.next = true, psn+1
	if p.first {
		d.giveUp(q)
		q.inside = !p.write || len(body) >= rethSize
		if p.write && q.inside {
			q.target, body = writeTarget{be.Uint64(body), be.Uint32(body[8:])}, body[rethSize:]
		}
	}
	q.pending = append(q.pending, body...)
	q.inside = q.inside && !cut
	switch {
	case len(q.pending) > lnet.MaxPayload, p.last && !q.inside:
		d.giveUp(q)
	case p.last && p.write:
		d.out.emit(q.flow, d.write(q))
	case p.last:
		d.out.emit(q.flow, d.message(q.flow, q.pending))
	}
	if p.last {
		q.pending, q.inside = nil, false
	}
}

func (d *roceDecoder) giveUp(q *queue) {
	if n := len(q.pending); n > 0 {
		d.out.emit(q.flow, &Record{Kind: Unexplained, Size: n, Summary: fmt.Sprintf("%d bytes of a message or write that was captured in part", n)})
	}
	q.pending, q.inside = nil, false
}

func (d *roceDecoder) endAll() {
	for _, key := range slices.SortedFunc(maps.Keys(d.queues), func(a, b queueKey) int {
		return cmp.Or(a.from.Compare(b.from), a.to.Compare(b.to), cmp.Compare(a.qp, b.qp))
	}) {
		d.giveUp(d.queues[key])
	}
}

// handshake reads a datagram of the connection manager, for its private data.
func (d *roceDecoder) handshake(way flow, body []byte) {
	const (
		madAt, madSize, dataAt   = 8, 256, 24
		classCM                  = 7
		request, reject, reply   = 0x10, 0x12, 0x13
		requestQP, requestHello  = 32, 176 // after the addresses that RDMA CM puts first
		replyQP, replyHello, why = 12, 36, 84
	)
	if len(body) < madAt+madSize || body[madAt+1] != classCM {
		return
	}
	data := body[madAt+dataAt : madAt+madSize]
	qp, hello := requestQP, requestHello
	switch be.Uint16(body[madAt+16:]) {
	case request:
	case reply:
		qp, hello = replyQP, replyHello
	case reject:
		var refusal o2iblnd.Refusal
		c := d.out.codec(data[why:])
		refusal.Layout(&c)
		if c.Err() == nil {
			d.out.emit(way, sized(newRecord(Refusal, &c, "%v; the callee takes %v", &refusal, refusal.Params)))
		}
		return
	default:
		return
	}
	if o2iblnd.Begins(data[hello:]) {
		d.open(queueKey{way.to.Addr(), way.from.Addr(), be.Uint32(data[qp:]) >> 8})
		d.out.emit(way, d.message(way, data[hello:]))
		if hello == replyHello {
			d.out.totals.Connections++
		}
	}
}

func sized(r *Record) *Record {
	r.Size = len(r.Data)
	return r
}
