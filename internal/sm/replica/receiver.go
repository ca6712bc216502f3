package replica

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

const (
	// queueLength is above what all senders have in flight. More is dropped.
	queueLength = 512
	maxSenders  = 64
	// maxCopySize is several times what a full subnet's records take.
	maxCopySize = 1 << 30
)

// A Copy is one sender's records. Any goroutine may read it.
type Copy struct {
	From iba.GUID

	mu     sync.Mutex
	values map[string]string
	size   int
}

// Get returns the value of a key, or "".
func (c *Copy) Get(key string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.values[key]
}

// Under returns the records whose keys start with prefix, without it.
func (c *Copy) Under(prefix string) map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := map[string]string{}
	for key, value := range c.values {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			found[rest] = value
		}
	}
	return found
}

func (c *Copy) apply(records []Record) (fits bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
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

// A Receiver takes in other managers' records.
type Receiver struct {
	Mux  *mad.Mux
	Self iba.GUID
	Key  func() []byte
	// Admits picks the senders to listen to, among those who have the key.
	Admits func(iba.GUID) bool
	// Updated gets a complete copy, and the first bytes of the keys that have
	// changed since it last did. The sender counts on the copy once it returns nil.
	Updated func(c *Copy, kinds string) error

	queue    chan arrival
	sessions map[iba.GUID]*session
}

type arrival struct {
	from   mad.Address
	header iba.Header
	chunk
}

type session struct {
	id, offered uint64
	frame       uint32
	parts       [][]byte // of that frame
	missing     int
	copy        *Copy
	kinds       []byte
}

// Listen starts queueing chunks for Run. Forged ones never take a place in the queue.
func (r *Receiver) Listen() {
	r.queue, r.sessions = make(chan arrival, queueLength), map[iba.GUID]*session{}
	r.Mux.Handle(Class, func(batch []mad.Packet) {
		for _, p := range batch {
			if h, c, err := unseal(r.Key(), p.Data); err == nil && h.Method == iba.MethodSet && c.To == r.Self && r.Admits(c.From) {
				select {
				case r.queue <- arrival{p.Address, h, c}:
				default:
				}
			}
		}
	})
}

// Run answers chunks until ctx ends.
func (r *Receiver) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case a := <-r.queue:
			answer := chunk{From: r.Self, To: a.From, Session: a.Session, Frame: a.Frame, Index: a.Index, Count: a.Count}
			s := r.session(&a.chunk)
			if a.header.Method, a.header.Status = iba.MethodGetResp, 0; a.Session == 0 || a.Session != s.id || a.Frame > s.frame {
				a.header.Status, answer.Session = statusNewSession, s.offered
			} else if a.Frame == s.frame && !r.take(s, &a.chunk) {
				continue
			}
			_ = r.Mux.Send([]mad.Packet{{Address: a.from, Data: seal(r.Key(), a.header, &answer)}}) // a port that has ended also ends ctx
		}
	}
}

func (r *Receiver) session(c *chunk) *session {
	s := r.sessions[c.From]
	if s == nil || c.Session == s.offered {
		if len(r.sessions) >= maxSenders {
			clear(r.sessions)
		}
		var random [8]byte
		rand.Read(random[:])
		fresh := &session{offered: binary.BigEndian.Uint64(random[:]) | 1, copy: &Copy{From: c.From, values: map[string]string{}}}
		if s != nil {
			fresh.id = s.offered
		}
		s, r.sessions[c.From] = fresh, fresh
	}
	return s
}

// take reports whether a chunk may be acknowledged. The one that completes a
// frame may be only once the frame has taken effect.
func (r *Receiver) take(s *session, c *chunk) bool {
	if len(s.parts) != int(c.Count) {
		s.parts, s.missing = make([][]byte, c.Count), int(c.Count)
	}
	if s.parts[c.Index] == nil {
		s.parts[c.Index] = append([]byte{}, c.Payload[:c.Length]...)
		s.missing--
	}
	if s.missing > 0 {
		return true
	}
	records, err := parseFrame(bytes.Join(s.parts, nil))
	if err != nil || !s.copy.apply(records) {
		delete(r.sessions, c.From)
		return false
	}
	for _, record := range records {
		if record.Key != "" && !slices.Contains(s.kinds, record.Key[0]) {
			s.kinds = append(s.kinds, record.Key[0])
		}
	}
	if c.Complete && len(s.kinds) > 0 {
		if r.Updated(s.copy, string(s.kinds)) != nil {
			return false
		}
		s.kinds = nil
	}
	s.frame, s.parts = s.frame+1, nil
	return true
}
