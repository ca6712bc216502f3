package lnet

import (
	"slices"
	"time"
)

// Past either limit, a PUT that would wait on a lazy portal is dropped.
const (
	maxParkedPuts  = 4096
	maxParkedBytes = 64 << 20
)

type lazyPortals struct {
	parked      map[Portal][]*parkedPut // has a key for each lazy portal
	puts, bytes int
}

// parkedPut is a copy of a PUT that no entry has matched yet.
type parkedPut struct {
	arrival
	data    []byte
	expires time.Time
}

// SetLazy makes a portal keep each unmatched PUT until an entry takes it, or
// the node's timeout passes. GETs never wait.
func (n *Node) SetLazy(portal Portal) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, lazy := n.portals.lazy.parked[portal]; !lazy {
		n.portals.lazy.parked[portal] = nil
	}
}

// makeRoom reports whether the message may be parked, and if so counts it.
func (l *lazyPortals) makeRoom(h *Header) bool {
	_, lazy := l.parked[h.Portal]
	if !lazy || h.Type != Put || l.puts == maxParkedPuts || l.bytes+int(h.Payload) > maxParkedBytes {
		return false
	}
	l.puts++
	l.bytes += int(h.Payload)
	return true
}

func (l *lazyPortals) release(p *parkedPut) {
	l.puts--
	l.bytes -= len(p.data)
}

// park copies the payload, so that later messages need not wait behind it.
func (n *Node) park(a *arrival, payload Payload) error {
	p := &parkedPut{*a, make([]byte, a.header.Payload), time.Now().Add(n.cfg.Timeout)}
	var sink Loan
	sink.lend(Scatter{p.data})
	err := payload.Read(&sink)

	n.mu.Lock()
	lazy := &n.portals.lazy
	var t *transfer
	if err != nil {
		lazy.release(p)
	} else if e := n.findEntry(&p.header); e != nil { // attached during the copy
		lazy.release(p)
		t = e.take(a)
	} else {
		lazy.parked[p.header.Portal] = append(lazy.parked[p.header.Portal], p)
	}
	n.mu.Unlock()
	if t != nil {
		return t.land(Bytes(p.data))
	}
	return err
}

// unpark begins a transfer for each waiting PUT that now has an entry.
func (n *Node) unpark(portal Portal) (begun []*transfer) {
	lazy := &n.portals.lazy
	if len(lazy.parked[portal]) == 0 {
		return nil
	}
	lazy.parked[portal] = slices.DeleteFunc(lazy.parked[portal], func(p *parkedPut) bool {
		e := n.findEntry(&p.header)
		if e == nil {
			return false
		}
		lazy.release(p)
		if t := e.take(&p.arrival); t != nil {
			t.parked = p.data
			begun = append(begun, t)
		}
		return true
	})
	return begun
}

func (n *Node) expireParked(now time.Time) {
	lazy := &n.portals.lazy
	for portal, puts := range lazy.parked {
		lazy.parked[portal] = slices.DeleteFunc(puts, func(p *parkedPut) bool {
			if now.Before(p.expires) {
				return false
			}
			lazy.release(p)
			n.countDropped(&p.header)
			return true
		})
	}
}
