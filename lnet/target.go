package lnet

import (
	"sync"
	"time"
)

// maxResponses bounds the ACKs and REPLYs queued for a neighbour that asks
// faster than it reads. Responses take no credits, so requests cannot starve them.
const maxResponses = 4096

// target is the half of a node that matches others' PUTs and GETs to its entries.
type target struct {
	tally   *tally
	timeout time.Duration // of a parked PUT

	mu        sync.Mutex
	portals   portalTable
	lazy      lazyPortals
	responses map[railKey]int // unsent ACKs and REPLYs
}

func newTarget(peers *peerTable, tally *tally, timeout time.Duration) *target {
	return &target{
		tally: tally, timeout: timeout,
		portals:   portalTable{lists: map[listKey][]*Entry{}, peers: peers},
		lazy:      lazyPortals{parked: map[Portal][]*parkedPut{}},
		responses: map[railKey]int{},
	}
}

func (tg *target) attach(match Match, md Descriptor) *Entry {
	e := &Entry{target: tg, match: match, md: md, size: md.Data.Len() + md.Allocate, transfers: map[*transfer]struct{}{}}
	tg.mu.Lock()
	tg.portals.link(e)
	waiting := tg.unpark(match.Portal)
	tg.mu.Unlock()
	for _, t := range waiting {
		_ = t.land(t.parked) // reading memory cannot fail
	}
	return e
}

func (tg *target) setLazy(portal Portal) {
	tg.mu.Lock()
	defer tg.mu.Unlock()
	tg.lazy.add(portal)
}

// receive lands a PUT, answers a GET, or parks or drops what matches nothing.
func (tg *target) receive(a *arrival, p Payload) error {
	var t *transfer
	parking := false
	tg.mu.Lock()
	if e := tg.portals.find(&a.header); e != nil {
		t = tg.begin(e, a)
	} else {
		parking = tg.lazy.makeRoom(&a.header)
		if !parking {
			tg.tally.dropped(&a.header)
		}
	}
	tg.mu.Unlock()
	switch {
	case parking:
		return tg.park(a, p)
	case t == nil:
		return nil
	case a.header.Type == Put:
		return t.land(p)
	}
	t.respond(Reply)
	return nil
}

// begin gives a request to an entry, or drops it and returns nil. The caller holds tg.mu.
func (tg *target) begin(e *Entry, a *arrival) *transfer {
	t := &transfer{arrival: *a, entry: e}
	ok := !a.wantsResponse() || tg.responses[a.railKey] < maxResponses
	if ok {
		t.data, t.offset, ok = e.reserve(&a.header)
	}
	if !ok {
		tg.tally.dropped(&a.header)
		return nil
	}
	tg.tally.received(&a.header)
	if a.wantsResponse() {
		tg.responses[a.railKey]++
	}
	if a.header.Type == Put {
		t.sink.lend(t.data)
	} else {
		t.response.Payload.lend(t.data)
	}
	e.transfers[t] = struct{}{}
	return t
}

// responded notes that a transfer's ACK or REPLY has left, or never will.
func (tg *target) responded(t *transfer, err error) {
	tg.mu.Lock()
	defer tg.mu.Unlock()
	tg.responses[t.railKey]--
	if tg.responses[t.railKey] == 0 {
		delete(tg.responses, t.railKey)
	}
	if err == nil {
		tg.tally.sent(&t.response.Header)
	}
}

// park copies the payload, so that later messages need not wait behind it.
func (tg *target) park(a *arrival, payload Payload) error {
	p := &parkedPut{*a, make([]byte, a.header.Payload), time.Now().Add(tg.timeout)}
	var sink Loan
	sink.lend(Scatter{p.data})
	err := payload.Read(&sink)

	var t *transfer
	tg.mu.Lock()
	if err != nil {
		tg.lazy.release(p)
	} else if e := tg.portals.find(&p.header); e != nil { // attached during the copy
		tg.lazy.release(p)
		t = tg.begin(e, a)
	} else {
		tg.lazy.keep(p)
	}
	tg.mu.Unlock()
	if t != nil {
		return t.land(Bytes(p.data))
	}
	return err
}

// unpark begins a transfer for each waiting PUT that now has an entry.
func (tg *target) unpark(portal Portal) (begun []*transfer) {
	tg.lazy.remove(portal, func(p *parkedPut) bool {
		e := tg.portals.find(&p.header)
		if e == nil {
			return false
		}
		if t := tg.begin(e, &p.arrival); t != nil {
			t.parked = p.data
			begun = append(begun, t)
		}
		return true
	})
	return begun
}

// expire drops the PUTs that have been parked for too long.
func (tg *target) expire(now time.Time) {
	tg.mu.Lock()
	defer tg.mu.Unlock()
	for portal := range tg.lazy.parked {
		tg.lazy.remove(portal, func(p *parkedPut) bool {
			if now.Before(p.expires) {
				return false
			}
			tg.tally.dropped(&p.header)
			return true
		})
	}
}
