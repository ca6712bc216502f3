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

// lazyPortals hold the PUTs that wait for an entry. They are under target.mu.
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

func (l *lazyPortals) add(portal Portal) {
	if _, lazy := l.parked[portal]; !lazy {
		l.parked[portal] = nil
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

// keep parks a PUT for which room has been made.
func (l *lazyPortals) keep(p *parkedPut) {
	l.parked[p.header.Portal] = append(l.parked[p.header.Portal], p)
}

// remove offers a portal's PUTs to taken, oldest first, and forgets those that it takes.
func (l *lazyPortals) remove(portal Portal, taken func(*parkedPut) bool) {
	if len(l.parked[portal]) == 0 {
		return
	}
	l.parked[portal] = slices.DeleteFunc(l.parked[portal], func(p *parkedPut) bool {
		if !taken(p) {
			return false
		}
		l.release(p)
		return true
	})
}
