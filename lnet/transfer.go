package lnet

// arrival is a request, and the way that it came.
type arrival struct {
	railKey
	header Header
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
	recalled bool // under target.mu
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
	owner, h := t.entry.target, &t.header
	owner.mu.Lock()
	delete(t.entry.transfers, t)
	if err == nil && t.recalled && h.Type == Put {
		err = ErrRecalled
	}
	owner.mu.Unlock()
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
	t.entry.target.responded(t, err)
	if t.header.Type == Get {
		t.end(err)
	}
}
