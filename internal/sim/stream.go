package sim

import (
	"time"

	"github.com/heddle-fabric/heddle/internal/wake"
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
	arrival time.Duration // of the latest packet, on the network's clock
}

func (in *inbox) add(p mad.Packet, at time.Duration) {
	start := len(in.bytes)
	in.bytes = append(in.bytes, p.Data...)
	p.Data = in.bytes[start:len(in.bytes):len(in.bytes)]
	in.packets, in.arrival = append(in.packets, p), max(in.arrival, at)
}

func (in *inbox) emptied() inbox {
	if cap(in.bytes) > keptBytes {
		return inbox{}
	}
	return inbox{packets: in.packets[:0], bytes: in.bytes[:0]}
}

// A stream is one of an attachment's transports.
type stream struct {
	attachment   *Attachment
	ready        wake.Signal // Recv should look again
	unread, read inbox
}

func newStream(a *Attachment) *stream { return &stream{attachment: a, ready: wake.New()} }

func (s *stream) push(p mad.Packet, at time.Duration) {
	if len(s.unread.packets) >= maxUnread {
		s.attachment.drivers.record.stats.Lost++
		return
	}
	s.unread.add(p, at)
	if len(s.unread.packets) == 1 {
		s.ready.Raise()
	}
}

// Send carries each packet as far as it can go now, and a device's reply back.
func (s *stream) Send(batch []mad.Packet) error {
	g := s.attachment.drivers.guard
	g.lockToSend()
	defer g.unlockAfterSend()
	return s.attachment.sendAll(batch)
}

func (a *Attachment) sendAll(batch []mad.Packet) error {
	for i := 0; i < len(batch) && !a.closed && !a.stalled; i++ {
		if step := &a.drivers.lockstep; a.drivers.clock.lockstep {
			step.hold(&step.sent, a, batch[i], 0)
		} else {
			a.send(&batch[i])
			a.drivers.guard.finishJourney()
		}
	}
	if a.closed {
		return mad.ErrClosed
	}
	return nil
}

// Exchange is Send, but returns what comes back at once instead of waking Recv
// for it. One goroutine calls it, and the result is valid until the next call.
func (a *Attachment) Exchange(batch []mad.Packet) ([]mad.Packet, error) {
	g, clock := a.drivers.guard, a.drivers.clock
	g.lockToSend()
	defer g.unlockAfterSend()
	a.exchanging, a.exchanged = true, a.exchanged.emptied()
	err := a.sendAll(batch)
	a.exchanging, clock.vl15 = false, max(clock.vl15, a.exchanged.arrival)
	return a.exchanged.packets, err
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
	a, g, clock := s.attachment, s.attachment.drivers.guard, s.attachment.drivers.clock
	g.mu.Lock()
	defer g.mu.Unlock()
	if a.closed {
		return nil, mad.ErrClosed
	}
	if a.stalled || len(s.unread.packets) == 0 {
		return nil, nil
	}
	s.read, s.unread = s.unread, s.read.emptied()
	clock.vl15 = max(clock.vl15, s.read.arrival)
	return s.read.packets, nil
}
