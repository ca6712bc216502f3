package capture

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/o2iblnd"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

// promise is a cookie or a remote key that a host has given out.
type promise struct {
	by     netip.Addr
	isKey  bool
	number wire.Hex
}

func (d *roceDecoder) remember(p promise, portal lnet.Portal, known bool) {
	if len(d.portals) == maxOpenGets {
		clear(d.portals)
	}
	delete(d.portals, p)
	if known {
		d.portals[p] = portal
	}
}

func (d *roceDecoder) message(way flow, data []byte) *Record {
	var m o2iblnd.Message
	c := d.out.codec(data)
	m.Layout(&c)
	if c.Err() != nil {
		return &Record{Kind: Unexplained, Size: len(data), Summary: fmt.Sprintf("%d bytes that are no o2ib message: %v", len(data), c.Err())}
	}
	r := sized(newRecord(Frame, &c, "%v", m.Type))
	key, sink := promise{way.from.Addr(), true, wire.Hex(m.Key)}, fmt.Sprintf("room for %d bytes at key %#x", m.Room(), m.Key)
	switch m.Type {
	case o2iblnd.ConnRequest, o2iblnd.ConnAck:
		r.Kind = Hello
		r.Summary += fmt.Sprintf(" v%v from %v to %v: %v", m.Version, m.From.NID, m.To.NID, m.Params)
	case o2iblnd.Immediate:
		r.Summary += " " + describeHeader(&m.Header)
		portal, known := d.out.portalOf(&m.Header)
		d.out.addPayload(r, o2iblnd.PayloadOffset, m.Payload, portal, known)
		slices.SortStableFunc(r.Fields, func(a, b wire.Field) int { return a.Offset - b.Offset })
	case o2iblnd.PutRequest:
		r.Summary += fmt.Sprintf(" %v: %s", m.Cookie, describeHeader(&m.Header))
		portal, known := d.out.portalOf(&m.Header)
		d.remember(promise{way.from.Addr(), false, m.Cookie}, portal, known)
	case o2iblnd.GetRequest:
		r.Summary += fmt.Sprintf(" %v: %s; %s", m.Cookie, describeHeader(&m.Header), sink)
		d.remember(key, m.Header.Portal, true)
	case o2iblnd.PutAck:
		r.Summary += fmt.Sprintf(" %v for %v: %s", m.Cookie, m.Answers, sink)
		portal, known := d.portals[promise{way.to.Addr(), false, m.Answers}]
		d.remember(key, portal, known)
	case o2iblnd.PutNak, o2iblnd.PutDone, o2iblnd.GetDone:
		r.Summary += fmt.Sprintf(" for %v: status %d", m.Answers, m.Status)
	}
	if m.Credits > 0 {
		r.Summary += fmt.Sprintf("; credits +%d", m.Credits)
	}
	return r
}

func (d *roceDecoder) write(q *queue) *Record {
	r := sized(&Record{Kind: Write, Data: q.pending,
		Summary: fmt.Sprintf("RDMA write of %d bytes to %#x at key %#x", len(q.pending), q.target.addr, q.target.key)})
	portal, known := d.portals[promise{q.to.Addr(), true, wire.Hex(q.target.key)}]
	d.out.addPayload(r, 0, q.pending, portal, known)
	return r
}
