package capture

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/socklnd"
	"github.com/heddle-fabric/heddle/lnet/wire"
)

// parser is what a stream's bytes have shown so far.
type parser struct {
	pending []byte
	need    int // bytes that pending must have before it is worth another look
	// framed says that pending begins with a frame, of this form and order.
	framed    bool
	form      lnet.NIDForm
	bigEndian bool
	skipped   int // bytes passed over in search of a frame, and not yet reported
	callee    lnet.NID
}

func (d *decoder) codec(data []byte) wire.Codec {
	if d.opts.Fields {
		return wire.Explainer(data)
	}
	return wire.Decoder(data)
}

// parse takes a stream's next bytes, and emits each record that they complete.
func (d *decoder) parse(s *stream, data []byte) {
	s.pending = append(s.pending, data...)
	rest := s.pending
	for len(rest) > 0 && len(rest) >= s.need {
		r, err := d.record(s, rest)
		switch {
		case err == wire.ErrShort:
			s.need = max(s.need, len(rest)+1)
		case err != nil:
			skip := 1 + nextCandidate(rest[1:])
			s.framed, s.need, s.skipped, rest = false, 0, s.skipped+skip, rest[skip:]
		case r != nil:
			d.reportSkipped(s)
			r.Size = len(r.Data)
			d.emit(s.flow, r)
			s.need, rest = 0, rest[r.Size:]
		}
	}
	switch {
	case len(rest) == 0 && cap(s.pending) > 1<<16: // or each idle stream would hold a megabyte
		s.pending = nil
	case len(rest) < len(s.pending):
		s.pending = s.pending[:copy(s.pending, rest)]
	}
}

// nextCandidate returns where a little-endian message might begin.
func nextCandidate(data []byte) int {
	if i := bytes.IndexByte(data, byte(socklnd.Message)); i >= 0 {
		return i
	}
	return len(data)
}

// record reads what data begins with. Outside a run of frames it may only find
// out how to read it, and then returns nothing.
func (d *decoder) record(s *stream, data []byte) (*Record, error) {
	if s.framed {
		return d.frame(s, data)
	}
	var request socklnd.Request
	c := d.codec(data)
	request.Layout(&c)
	if c.Err() == nil {
		s.callee = request.Callee
		return newRecord(Request, &c, "request v%d for %v", request.Version, request.Callee), nil
	} else if c.Err() == wire.ErrShort {
		return nil, c.Err()
	}
	var hello socklnd.Hello
	c = d.codec(data)
	hello.Layout(&c)
	if c.Err() == nil {
		s.framed, s.form, s.bigEndian = true, hello.Form(), c.BigEndian
		return newRecord(Hello, &c, "hello v%d from %v: %v", hello.Version, hello.From, hello.Type), nil
	} else if c.Err() == wire.ErrShort {
		return nil, c.Err()
	}
	return d.resume(s, data)
}

// resume takes up a stream whose hello, or whose last frame, was not captured.
func (d *decoder) resume(s *stream, data []byte) (*Record, error) {
	for _, form := range [...]lnet.NIDForm{lnet.Classic, lnet.Large} {
		var f socklnd.Frame
		c := wire.Decoder(data)
		f.Layout(&c, form)
		switch {
		case c.Err() == wire.ErrShort:
			return nil, c.Err()
		case c.Err() != nil:
		case f.Kind == socklnd.NoOp && f.Checksum == 0 && f.Ack != 0:
			s.bigEndian = false
			return d.frame(s, data) // which says nothing of the form
		case f.Kind == socklnd.Message && f.Header.To.NID.Net.Type.Known() && f.Header.From.NID.Net.Type.Known():
			s.framed, s.form, s.bigEndian = true, form, false
			return nil, nil
		}
	}
	return nil, errNotLNet
}

var errNotLNet = errors.New("not the start of anything")

func newRecord(kind Kind, c *wire.Codec, format string, args ...any) *Record {
	return &Record{Kind: kind, Summary: fmt.Sprintf(format, args...), Fields: c.Fields, Data: c.Bytes()}
}

func (d *decoder) reportSkipped(s *stream) {
	if s.skipped > 0 {
		d.emit(s.flow, &Record{Kind: Unexplained, Size: s.skipped, Summary: fmt.Sprintf("%d bytes that begin no request, hello or frame", s.skipped)})
		s.skipped = 0
	}
}

// giveUp reports what a stream holds, since the rest of it will not come.
func (d *decoder) giveUp(s *stream) {
	d.reportSkipped(s)
	if n := len(s.pending); n > 0 {
		d.emit(s.flow, &Record{Kind: Unexplained, Size: n, Summary: fmt.Sprintf("%d bytes of an unfinished message", n)})
	}
	s.pending, s.need, s.framed = nil, 0, false
}
