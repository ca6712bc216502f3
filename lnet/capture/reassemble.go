package capture

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/internal/pcap"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

const (
	// Past either figure, the bytes that early segments wait for count as lost.
	maxEarlyBytes    = 16 << 20
	maxEarlySegments = 4096

	// Past either figure the file is refused.
	maxStreams = 1 << 20
	maxHeld    = 1 << 30
)

var errOverLimit = fmt.Errorf("over the limit of %d connections, or %d bytes of unfinished messages", maxStreams/2, maxHeld)

type flow struct{ from, to netip.AddrPort }

func (f flow) reverse() flow { return flow{f.to, f.from} }

// stream is one direction of a connection.
type stream struct {
	flow
	opening    uint32 // the first sequence number, to tell a repeated SYN from a new one
	next       uint32
	early      []earlySegment // in order
	earlyBytes int
	ended      bool // its sender has closed it

	parser
}

type earlySegment struct {
	seq  uint32
	data []byte
}

type decoder struct {
	opts    Options
	found   func(*Record)
	totals  Totals
	now     time.Time
	streams map[flow]*stream
	held    int                         // bytes in all the streams
	gets    map[lnet.Handle]lnet.Portal // says what a REPLY holds
	roce    roceDecoder
}

func newDecoder(opts Options, found func(*Record)) *decoder {
	d := &decoder{opts: opts, found: found, streams: map[flow]*stream{}, gets: map[lnet.Handle]lnet.Portal{}}
	d.roce = roceDecoder{out: d, queues: map[queueKey]*queue{}, portals: map[promise]lnet.Portal{}}
	return d
}

func (d *decoder) packet(p pcap.Packet) error {
	seg, ok, err := p.TCP()
	if !ok {
		if udp, ok := p.UDP(); ok && udp.To.Port() == rocePort {
			d.now = p.Time
			return d.roce.packet(udp)
		}
		return err
	}
	d.now = p.Time
	if seg.SYN {
		seg.Seq++
	}
	s := d.stream(seg)
	if s == nil {
		return nil
	}
	d.held -= s.held()
	d.add(s, seg.Seq, seg.Payload)
	d.held += s.held()
	if seg.FIN || seg.RST {
		d.noteClose(s)
	}
	if d.held > maxHeld || len(d.streams) > maxStreams {
		return errOverLimit
	}
	return nil
}

func (s *stream) held() int { return cap(s.pending) + s.earlyBytes }

// stream returns the stream that seg belongs to, or nil if it is not LNet's.
func (d *decoder) stream(seg pcap.Segment) *stream {
	this := flow{seg.From, seg.To}
	s, other := d.streams[this], d.streams[this.reverse()]
	if s != nil && (!seg.SYN || seg.Seq == s.opening) {
		return s
	}
	if s != nil { // the ports are being used again
		d.end(s)
		if !seg.ACK && other != nil {
			d.end(other)
			other = nil
		}
	}
	opening := wire.Decoder(seg.Payload)
	new(socklnd.Request).Layout(&opening)
	if other == nil && seg.From.Port() != d.opts.Port && seg.To.Port() != d.opts.Port && opening.Err() != nil {
		return nil
	}
	if other == nil {
		d.totals.Connections++
	}
	s = &stream{flow: this, opening: seg.Seq, next: seg.Seq}
	d.streams[this] = s
	return s
}

// add puts a segment in its place, and parses what is now in order.
func (d *decoder) add(s *stream, seq uint32, data []byte) {
	if len(data) == 0 {
		return
	}
	if int32(seq-s.next) <= 0 {
		d.advance(s, seq, data)
	} else {
		i, _ := slices.BinarySearchFunc(s.early, seq, func(e earlySegment, seq uint32) int { return int(int32(e.seq - seq)) })
		s.early = slices.Insert(s.early, i, earlySegment{seq, slices.Clone(data)})
		s.earlyBytes += len(data)
	}
	for len(s.early) > 0 && (int32(s.early[0].seq-s.next) <= 0 || s.earlyBytes > maxEarlyBytes || len(s.early) > maxEarlySegments) {
		d.takeEarly(s)
	}
}

// takeEarly goes on with the first early segment, whatever is missing before it.
func (d *decoder) takeEarly(s *stream) {
	e := s.early[0]
	s.early, s.earlyBytes = slices.Delete(s.early, 0, 1), s.earlyBytes-len(e.data)
	if missing := int32(e.seq - s.next); missing > 0 {
		d.giveUp(s)
		d.emit(s.flow, &Record{Kind: Unexplained, Size: int(missing), Summary: fmt.Sprintf("%d bytes are missing from the capture", missing)})
		s.next = e.seq
	}
	d.advance(s, e.seq, e.data)
}

func (d *decoder) advance(s *stream, seq uint32, data []byte) {
	if seen := int(s.next - seq); seen < len(data) {
		s.next += uint32(len(data) - seen)
		d.parse(s, data[seen:])
	}
}

// noteClose explains the one thing that Lustre says by hanging up.
func (d *decoder) noteClose(s *stream) {
	caller := d.streams[s.reverse()]
	if !s.ended && s.next == s.opening && caller != nil && !caller.callee.IsZero() && !caller.ended {
		hangUp := socklnd.HangUpError{Callee: caller.callee, From: caller.from}
		d.emit(s.flow, &Record{Kind: Refusal, Summary: "closed without a hello; most likely " + hangUp.Causes()[0]})
	}
	s.ended = true
}

func (d *decoder) end(s *stream) {
	d.held -= s.held()
	for len(s.early) > 0 {
		d.takeEarly(s)
	}
	d.giveUp(s)
	delete(d.streams, s.flow)
}

func (d *decoder) endAll() {
	for _, f := range slices.SortedFunc(maps.Keys(d.streams), func(a, b flow) int {
		return cmp.Or(a.from.Compare(b.from), a.to.Compare(b.to))
	}) {
		d.end(d.streams[f])
	}
}

func (d *decoder) emit(s flow, r *Record) {
	r.Time, r.From, r.To = d.now, s.from, s.to
	if r.Kind == Unexplained {
		d.totals.Unexplained += r.Size
	} else {
		d.totals.Explained += r.Size
	}
	d.found(r)
}
