package replica

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

const (
	maxSessions = 128
	// maxCopySize is several times what a full subnet's records take.
	maxCopySize = 1 << 30
)

// A Copy is one stream of one sender's records.
type Copy struct {
	From   iba.GUID
	Stream Stream
	// Complete says that it has all that the sender had at some moment, and that no later frame has begun.
	Complete bool

	values map[string]string
	size   int
}

// Get returns the value of a key, or "".
func (c *Copy) Get(key string) string { return c.values[key] }

// Under returns the records whose keys start with prefix, without it.
func (c *Copy) Under(prefix string) map[string]string {
	found := map[string]string{}
	for key, value := range c.values {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			found[rest] = value
		}
	}
	return found
}

func (c *Copy) apply(records []Record) (fits bool) {
	for _, r := range records {
		if old, had := c.values[r.Key]; had {
			c.size -= len(r.Key) + len(old)
			delete(c.values, r.Key)
		}
		if r.Value != "" {
			c.values[r.Key], c.size = r.Value, c.size+len(r.Key)+len(r.Value)
		}
	}
	return c.size <= maxCopySize
}

type origin struct {
	from   iba.GUID
	stream Stream
}

type session struct {
	id, offered uint64
	frame       uint32
	parts       [][]byte // of that frame
	missing     int
	copy        *Copy
	kinds       []byte
	storing     bool // the frame is whole, and has yet to take effect
}

// serve answers a chunk. The one that completes a frame is acknowledged only once the frame has taken effect.
func (e *Endpoint) serve(from mad.Address, h iba.Header, c *chunk) {
	at := origin{c.From, Stream(h.Attribute)}
	s := e.session(at, c.Session)
	answer := chunk{From: e.Self, To: c.From, Session: c.Session, Frame: c.Frame, Index: c.Index, Count: c.Count}
	h.Method, h.Status = iba.MethodGetResp, 0
	reply := func() { copy(e.Outbox.Add(from), seal(e.Key(), h, &answer)) }
	switch {
	case c.Session == 0 || c.Session != s.id || c.Frame > s.frame:
		h.Status, answer.Session = statusNewSession, s.offered
		reply()
	case c.Frame < s.frame:
		reply()
	case !s.storing:
		e.take(at, s, c, reply)
	}
}

func (e *Endpoint) session(at origin, id uint64) *session {
	s := e.sessions[at]
	if s != nil && id != s.offered {
		return s
	}
	if len(e.sessions) >= maxSessions {
		clear(e.sessions)
	}
	var random [8]byte
	_, _ = io.ReadFull(e.Random, random[:]) // the system's source never fails
	fresh := &session{offered: binary.BigEndian.Uint64(random[:]) | 1, copy: &Copy{From: at.from, Stream: at.stream, values: map[string]string{}}}
	if s != nil {
		fresh.id, s.copy.Complete = s.offered, false
	}
	e.sessions[at] = fresh
	return fresh
}

func (e *Endpoint) take(at origin, s *session, c *chunk, acknowledge func()) {
	if len(s.parts) != int(c.Count) {
		s.parts, s.missing = make([][]byte, c.Count), int(c.Count)
	}
	if s.parts[c.Index] == nil {
		s.parts[c.Index] = append([]byte{}, c.Payload[:c.Length]...)
		s.missing--
	}
	if s.missing > 0 {
		s.copy.Complete = false
		acknowledge()
		return
	}
	records, err := parseFrame(bytes.Join(s.parts, nil))
	if err != nil || !s.copy.apply(records) {
		s.copy.Complete = false
		delete(e.sessions, at)
		return
	}
	for _, record := range records {
		if record.Key != "" && !slices.Contains(s.kinds, record.Key[0]) {
			s.kinds = append(s.kinds, record.Key[0])
		}
	}
	next := func() {
		s.frame, s.parts = s.frame+1, nil
		acknowledge()
	}
	s.copy.Complete = c.Complete
	if !c.Complete || len(s.kinds) == 0 {
		next()
		return
	}
	s.storing = true
	e.Updated(s.copy, string(s.kinds), func(err error) {
		s.storing = false
		if err == nil {
			s.kinds = nil
			next()
		}
	})
}
