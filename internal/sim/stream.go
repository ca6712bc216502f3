package sim

import (
	"time"

	"github.com/heddle-fabric/heddle/mad"
)

const (
	maxUnread = 200_000 // past this many packets arrivals are dropped, as by Linux
	keptBytes = 1 << 20 // an inbox that grew past this is not reused
)

// An inbox holds packets and the bytes that they point into.
type inbox struct {
	packets []mad.Packet
	bytes   []byte
}

// A stream is one of an attachment's transports.
type stream struct {
	attachment   *Attachment
	ready        chan struct{} // capacity 1: Recv should look again
	unread, read inbox
	arrival      time.Duration // of the latest unread packet
}

func newStream(a *Attachment) *stream { return &stream{attachment: a, ready: make(chan struct{}, 1)} }

func (s *stream) push(p mad.Packet, at time.Duration) {
	in := &s.unread
	if len(in.packets) >= maxUnread {
		s.attachment.network.stats.Lost++
		return
	}
	start := len(in.bytes)
	in.bytes = append(in.bytes, p.Data...)
	p.Data = in.bytes[start:len(in.bytes):len(in.bytes)]
	in.packets, s.arrival = append(in.packets, p), max(s.arrival, at)
	if len(in.packets) == 1 {
		signal(s.ready)
	}
}

// Send carries each packet as far as it can go now, and a device's reply back.
func (s *stream) Send(batch []mad.Packet) error {
	a, n := s.attachment, s.attachment.network
	n.wire.Lock()
	defer n.wire.Unlock()
	n.lock()
	defer n.unlock()
	for i := 0; i < len(batch) && !a.closed && !a.stalled; i++ {
		a.send(&batch[i])
		n.finishJourney()
	}
	if a.closed {
		return mad.ErrClosed
	}
	return nil
}

// Recv waits for packets and returns all that have arrived.
func (s *stream) Recv() ([]mad.Packet, error) {
	for {
		if batch, err := s.take(); len(batch) > 0 || err != nil {
			return batch, err
		}
		<-s.ready
	}
}

func (s *stream) take() ([]mad.Packet, error) {
	a, n := s.attachment, s.attachment.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if a.closed {
		return nil, mad.ErrClosed
	}
	if a.stalled || len(s.unread.packets) == 0 {
		return nil, nil
	}
	if cap(s.read.bytes) > keptBytes {
		s.read = inbox{}
	}
	s.read, s.unread = s.unread, inbox{s.read.packets[:0], s.read.bytes[:0]}
	n.clock = max(n.clock, s.arrival)
	return s.read.packets, nil
}
