package lnet

import (
	"errors"
	"slices"
)

// Match chooses the PUTs and GETs that an entry takes.
type Match struct {
	Portal Portal
	// Bits must equal the message's, other than where Ignore has a one.
	Bits, Ignore MatchBits
	// From is the sender. A zero NID or PID matches any.
	From ProcessID
}

// Descriptor is memory that other nodes may write or read.
type Descriptor struct {
	Data Scatter
	// Allocate, in place of Data, gives each PUT a new buffer of up to this size.
	Allocate int
	// Put and Get say which messages may use the memory.
	Put, Get bool
	// Uses is how many messages the entry takes before it leaves its portal.
	// Zero is no limit.
	Uses int
	// Truncate cuts a message that does not fit, rather than dropping it.
	Truncate bool
	// Append places each message after the last, ignoring the sender's offset.
	// The entry leaves its portal when Data is full.
	Append bool
	// Handler, if set, is called once for each message taken: after a PUT has
	// landed, or a GET's reply has left. It must not block, and so must not call
	// Put or Get. Calls may overlap.
	Handler func(Event)
}

func (md *Descriptor) check() error {
	if md.Allocate != 0 && (md.Allocate < 0 || md.Data != nil || md.Get || md.Append) {
		return errors.New("a descriptor that allocates takes a positive size, and no Data, Get or Append")
	}
	return md.Data.check()
}

// Event reports one message taken by an entry.
type Event struct {
	Type       MessageType
	From       ProcessID
	Local      NID // the interface that it came in on
	MatchBits  MatchBits
	HeaderData uint64
	Offset     int
	// Data is the memory that was written or read. After an error, what was
	// written is incomplete.
	Data Scatter
	Err  error
}

// Entry is a descriptor attached to a portal.
type Entry struct {
	target *target
	match  Match
	md     Descriptor
	size   int
	order  uint64

	// The rest is under target.mu.
	used      int
	next      int // offset at which Append goes on
	transfers map[*transfer]struct{}
}

// Unlink withdraws the entry. When it returns, the memory is the caller's
// again; a PUT that was still landing is reported with ErrRecalled.
func (e *Entry) Unlink() {
	e.target.mu.Lock()
	defer e.target.mu.Unlock()
	e.target.portals.unlink(e)
	for t := range e.transfers {
		t.recalled = true
		t.response.Payload.recall(true)
		t.sink.recall(false)
	}
	clear(e.transfers)
}

// portalTable finds entries: by hash if they ignore no bits, else by search.
type portalTable struct {
	lists    map[listKey][]*Entry // each oldest first
	attached uint64
	peers    *peerTable
}

type listKey struct {
	portal Portal
	bits   MatchBits
	masked bool
}

func (m Match) list() listKey {
	if m.Ignore != 0 {
		return listKey{portal: m.Portal, masked: true}
	}
	return listKey{portal: m.Portal, bits: m.Bits}
}

func (t *portalTable) link(e *Entry) {
	t.attached++
	e.order = t.attached
	t.lists[e.match.list()] = append(t.lists[e.match.list()], e)
}

func (t *portalTable) unlink(e *Entry) {
	key := e.match.list()
	list := t.lists[key]
	switch i := slices.Index(list, e); {
	case i < 0:
	case len(list) == 1:
		delete(t.lists, key)
	case i == 0: // the usual case, which must not cost a shift of the list
		list[0], t.lists[key] = nil, list[1:]
	default:
		t.lists[key] = slices.Delete(list, i, i+1)
	}
}

// find returns the oldest entry that matches h, or nil.
func (t *portalTable) find(h *Header) *Entry {
	var oldest *Entry
	for _, key := range [...]listKey{{portal: h.Portal, bits: h.MatchBits}, {portal: h.Portal, masked: true}} {
		list := t.lists[key]
		i := slices.IndexFunc(list, func(e *Entry) bool { return e.matches(h, t.peers) })
		if i >= 0 && (oldest == nil || list[i].order < oldest.order) {
			oldest = list[i]
		}
	}
	return oldest
}

func (e *Entry) matches(h *Header, peers *peerTable) bool {
	from := e.match.From
	return (h.Type == Put && e.md.Put || h.Type == Get && e.md.Get) &&
		(e.match.Bits^h.MatchBits)&^e.match.Ignore == 0 &&
		(from.PID == 0 || from.PID == h.From.PID) &&
		(from.NID.IsZero() || from.NID == h.From.NID || slices.Contains(peers.of(from.NID), h.From.NID))
}

// reserve spends one use of the entry on h, and returns the memory for it.
func (e *Entry) reserve(h *Header) (data Scatter, offset int, ok bool) {
	offset, length := int(h.Offset), int(h.Payload)
	if h.Type == Get {
		length = int(h.Length)
	}
	if e.md.Append {
		offset = e.next
	}
	room := min(e.size-offset, MaxPayload)
	if room < 0 || length > room && !e.md.Truncate {
		return nil, 0, false
	}
	length = min(length, room)
	e.used++
	e.next = offset + length
	if e.used == e.md.Uses || e.md.Append && e.next == e.size {
		e.target.portals.unlink(e)
	}
	if e.md.Allocate > 0 {
		return Scatter{make([]byte, length)}, offset, true
	}
	return e.md.Data.AppendRange(nil, offset, length), offset, true
}
