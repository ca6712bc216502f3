package capture

import (
	"fmt"
	"strings"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/selftest"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

// maxOpenGets bounds the GETs remembered until their REPLY.
const maxOpenGets = 1 << 16

func (d *decoder) frame(s *stream, data []byte) (*Record, error) {
	var f socklnd.Frame
	c := d.codec(data)
	c.BigEndian = s.bigEndian
	f.Layout(&c, s.form)
	if c.Err() != nil {
		return nil, c.Err()
	}
	if f.Kind == socklnd.NoOp {
		return newRecord(Frame, &c, "%s", describeNoOp(&f)), nil
	}
	h, start := &f.Header, len(c.Bytes())
	payload := c.Take(int(h.Payload))
	if c.Err() != nil {
		s.need = start + int(h.Payload)
		return nil, c.Err()
	}
	r := newRecord(Frame, &c, "%s", describeHeader(h))
	portal, known := d.portalOf(h)
	d.addPayload(r, start, payload, portal, known)
	if f.Ask != 0 {
		r.Summary += fmt.Sprintf("; wants zero-copy ack %d", f.Ask)
	}
	if f.Ack != 0 {
		r.Summary += fmt.Sprintf("; zero-copy ack %d", f.Ack)
	}
	return r, nil
}

// addPayload explains the payload that a record has from start on.
func (d *decoder) addPayload(r *Record, start int, payload []byte, portal lnet.Portal, known bool) {
	if len(payload) == 0 {
		return
	}
	summary, fields := d.explainPayload(payload, portal, known)
	r.Summary += ": " + summary
	for _, field := range fields {
		field.Offset += start
		r.Fields = append(r.Fields, field)
	}
}

func describeNoOp(f *socklnd.Frame) string {
	switch {
	case f.IsKeepalive():
		return "keepalive"
	case f.Ack == 0:
		return "no-op"
	case f.Ask == 0:
		return fmt.Sprintf("zero-copy ack %d", f.Ack)
	case f.Ask < f.Ack:
		return fmt.Sprintf("zero-copy acks %d to %d", f.Ask, f.Ack)
	}
	return fmt.Sprintf("zero-copy acks %d and %d", f.Ack, f.Ask)
}

func describeHeader(h *lnet.Header) string {
	route := fmt.Sprintf("%v %v > %v", h.Type, h.From, h.To)
	switch {
	case h.Type == lnet.Ack:
		return fmt.Sprintf("%s, %d bytes accepted", route, h.Length)
	case h.Type == lnet.Reply:
		return fmt.Sprintf("%s, %d bytes", route, h.Payload)
	case h.Portal == lnet.PingPortal && h.MatchBits == lnet.PingMatchBits && h.Type == lnet.Get:
		return route + ", ping"
	case h.Portal == lnet.PingPortal && h.MatchBits == lnet.PingMatchBits:
		return route + ", push"
	}
	return fmt.Sprintf("%s, portal %d, match %v, %d bytes", route, h.Portal, h.MatchBits, max(h.Payload, h.Length))
}

// portalOf returns the portal that a message concerns. A REPLY's is its GET's.
func (d *decoder) portalOf(h *lnet.Header) (portal lnet.Portal, known bool) {
	switch h.Type {
	case lnet.Reply:
		portal, known = d.gets[h.Handle]
		delete(d.gets, h.Handle)
		return portal, known
	case lnet.Get:
		if len(d.gets) == maxOpenGets { // most of those will never be answered
			clear(d.gets)
		}
		d.gets[h.Handle] = h.Portal
	}
	return h.Portal, true
}

func (d *decoder) explainPayload(payload []byte, portal lnet.Portal, known bool) (summary string, fields []wire.Field) {
	c := d.codec(payload)
	switch {
	case portal == lnet.PingPortal: // or unknown, when the magic decides
		var p lnet.PingBuffer
		p.Layout(&c)
		if c.Err() == nil {
			c.Pad("driver metadata, or unused", c.Left())
			return describePing(&p), c.Fields
		}
	case portal >= selftest.TestPortal && portal <= selftest.DataPortal && len(payload) == selftest.MessageSize:
		var m selftest.Message
		m.Layout(&c)
		if c.Err() == nil {
			return "selftest " + m.String(), c.Fields
		}
	}
	switch {
	case portal == selftest.DataPortal:
		summary = describeBulk(payload)
	case known && portal == lnet.PingPortal:
		summary = "ping buffer: " + c.Err().Error()
	default:
		summary = "data of a higher layer"
	}
	c = d.codec(payload)
	wire.Note(&c, "payload", len(c.Take(len(payload))), summary)
	return summary, c.Fields
}

func describePing(p *lnet.PingBuffer) string {
	var nids []string
	for _, ni := range p.Interfaces {
		nids = append(nids, fmt.Sprintf("%v %v", ni.NID, ni.Status))
	}
	return fmt.Sprintf("%s (features %v)", strings.Join(nids, ", "), p.Features)
}

func describeBulk(data []byte) string {
	for _, check := range [...]selftest.Check{selftest.CheckFull, selftest.CheckSimple} {
		if check.Passes(data, false) || check.Passes(data, true) {
			return fmt.Sprintf("selftest data that passes the %v check", check)
		}
	}
	return "selftest data without a pattern"
}
