package lnet

import "sync"

// Counters count messages and their payload bytes since the node opened.
type Counters struct {
	Sent, Received, Dropped, Failed        uint64
	SentBytes, ReceivedBytes, DroppedBytes uint64
}

// tally keeps a node's Counters. It may be called under any lock.
type tally struct {
	mu sync.Mutex
	Counters
}

func (t *tally) sent(h *Header)     { t.add(&t.Sent, &t.SentBytes, h) }
func (t *tally) received(h *Header) { t.add(&t.Received, &t.ReceivedBytes, h) }
func (t *tally) dropped(h *Header)  { t.add(&t.Dropped, &t.DroppedBytes, h) }

func (t *tally) add(messages, bytes *uint64, h *Header) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*messages++
	*bytes += uint64(h.Payload)
}

func (t *tally) failed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Failed++
}

func (t *tally) read() Counters {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.Counters
}
