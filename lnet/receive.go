package lnet

import "fmt"

// maxResponses bounds the ACKs and REPLYs queued for a neighbour that asks
// faster than it reads. Responses take no credits, so requests cannot starve them.
const maxResponses = 4096

// arrival is a request, and the way that it came.
type arrival struct {
	local     *netInterface
	neighbour ProcessID
	header    Header
}

func (a *arrival) wantsResponse() bool { return a.header.Type == Get || a.header.Handle != NoHandle() }

// transfer is a request that an entry has taken.
type transfer struct {
	arrival
	entry    *Entry
	data     Scatter
	offset   int
	sink     Loan // of a PUT
	parked   Bytes
	response Message
	recalled bool // under Node.mu
}

// Receive implements Receiver.
func (ni *netInterface) Receive(from ProcessID, h *Header, p Payload) error {
	n := ni.node
	if h.To.NID != ni.id.NID {
		return fmt.Errorf("%v from %v is for %v, and %v is no router", h.Type, h.From, h.To.NID, ni.id.NID)
	}
	if h.Type.IsResponse() {
		return n.receiveResponse(h, p)
	}
	a := arrival{ni, from, *h}
	var t *transfer
	parking := false
	n.mu.Lock()
	if e := n.findEntry(h); e != nil {
		t = e.take(&a)
	} else {
		parking = n.portals.lazy.makeRoom(h)
		if !parking {
			n.countDropped(h)
		}
	}
	n.mu.Unlock()
	switch {
	case parking:
		return n.park(&a, p)
	case t == nil:
		return nil
	case h.Type == Put:
		return t.land(p)
	}
	t.respond(Reply)
	return nil
}

// take begins a transfer, or drops the request and returns nil. The caller
// holds Node.mu.
func (e *Entry) take(a *arrival) *transfer {
	n := e.node
	t := &transfer{arrival: *a, entry: e}
	ok := !a.wantsResponse() || a.local.responses[a.neighbour] < maxResponses
	if ok {
		t.data, t.offset, ok = e.reserve(&a.header)
	}
	if !ok {
		n.countDropped(&a.header)
		return nil
	}
	n.countReceived(&a.header)
	if a.wantsResponse() {
		a.local.responses[a.neighbour]++
	}
	if a.header.Type == Put {
		t.sink.lend(t.data)
	} else {
		t.response.Payload.lend(t.data)
	}
	e.transfers[t] = struct{}{}
	return t
}

// land reads a PUT's payload, reports it, and acknowledges it if asked.
func (t *transfer) land(p Payload) error {
	err := p.Read(&t.sink)
	switch landed := t.end(err); {
	case !t.wantsResponse():
	case landed:
		t.respond(Ack)
	default:
		t.responseDone(ErrNotSent)
	}
	return err
}

// end tells the entry's owner, and reports whether the transfer succeeded.
func (t *transfer) end(err error) bool {
	n, h := t.entry.node, &t.header
	n.mu.Lock()
	delete(t.entry.transfers, t)
	if err == nil && t.recalled && h.Type == Put {
		err = ErrRecalled
	}
	n.mu.Unlock()
	if handler := t.entry.md.Handler; handler != nil {
		handler(Event{
			Type: h.Type, From: h.From, Local: h.To.NID, MatchBits: h.MatchBits,
			HeaderData: uint64(h.HeaderData), Offset: t.offset, Data: t.data, Err: err,
		})
	}
	return err == nil
}

// respond answers by the way that the request came, so it needs no route.
func (t *transfer) respond(typ MessageType) {
	m := &t.response
	m.To = t.neighbour
	m.Header = Header{To: t.header.From, From: t.local.id, Type: typ, Handle: t.header.Handle}
	if typ == Ack {
		m.Header.MatchBits, m.Header.Length = t.header.MatchBits, uint32(t.sink.Len())
	} else {
		m.Header.Payload = uint32(m.Payload.Len())
	}
	m.Done = t.responseDone
	t.local.driver.Send(m)
}

func (t *transfer) responseDone(err error) {
	n := t.entry.node
	n.mu.Lock()
	t.local.responses[t.neighbour]--
	if t.local.responses[t.neighbour] == 0 {
		delete(t.local.responses, t.neighbour)
	}
	if err == nil {
		n.counters.Sent++
		n.counters.SentBytes += uint64(t.response.Header.Payload)
	}
	n.mu.Unlock()
	if t.header.Type == Get {
		t.end(err)
	}
}

func (n *Node) countReceived(h *Header) {
	n.counters.Received++
	n.counters.ReceivedBytes += uint64(h.Payload)
}

func (n *Node) countDropped(h *Header) {
	n.counters.Dropped++
	n.counters.DroppedBytes += uint64(h.Payload)
}
