// Package replica keeps other managers supplied with a copy of a set of keyed
// records. It goes in-band, in single authenticated MADs, and sends only what has
// changed. It does not know what the records mean. It never waits, reads no
// clock, and is for one goroutine.
package replica

import (
	"io"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/pace"
	"github.com/heddle-fabric/heddle/mad"
)

// chunkPace suits a peer that is a busy process, a few hops away.
var chunkPace = pace.Options{Window: 8, MaxWindow: 16, PerTarget: 16, Timeout: 20 * time.Millisecond, Tries: 12}

// Config is what an endpoint is handed.
type Config struct {
	Self   iba.GUID
	Agenda *agenda.Agenda
	Outbox *mad.Outbox
	Key    func() []byte
	Random io.Reader
	// Admits picks the senders to listen to, among those who have the key.
	Admits func(iba.GUID) bool
	// Updated gets a complete copy, and the first bytes of the keys that have changed
	// since it last did. The sender counts on the copy once done has been given nil.
	Updated func(c *Copy, kinds string, done func(error))
}

// An Endpoint sends one manager's records, and takes in the others'.
type Endpoint struct {
	Config
	pacer    *pace.Pacer[parcel]
	feeds    []*Feed
	failed   []*call
	sessions map[origin]*session
}

type call = pace.Call[parcel]

type parcel struct {
	feed  *Feed
	to    mad.Address
	chunk chunk
}

// NewEndpoint returns one that has no feeds.
func NewEndpoint(cfg Config) *Endpoint {
	e := &Endpoint{Config: cfg, sessions: map[origin]*session{}}
	e.pacer = pace.New[parcel](wire{e}, cfg.Agenda.Now(), 0)
	e.pacer.Configure(chunkPace)
	return e
}

// Feed starts to keep a receiver up to date.
func (e *Endpoint) Feed(source *Source, link Link) *Feed {
	f := &Feed{Link: link, source: source, endpoint: e, head: chunk{From: e.Self, To: link.To}}
	e.feeds, source.feeds = append(e.feeds, f), append(source.feeds, f)
	return f
}

// Receive takes a MAD of Class.
func (e *Endpoint) Receive(p *mad.Packet) {
	var plain iba.Header
	if plain.Decode(p.Data) != nil {
		return
	}
	e.pacer.SetNow(e.Agenda.Now())
	sent := e.pacer.Find(uint32(plain.TID))
	switch {
	case !p.Undelivered && !plain.Method.IsResponse():
		if h, c, err := unseal(e.Key(), p.Data); err == nil && h.Method == iba.MethodSet && c.To == e.Self && e.Admits(c.From) {
			e.serve(p.Address, h, &c)
		}
	case sent == nil || Stream(plain.Attribute) != sent.Value.feed.source.Stream:
	case p.Undelivered:
		e.pacer.Undelivered(sent, uint32(plain.TID))
	case p.LID == sent.Value.to.LID:
		e.pacer.Answered(sent, uint32(plain.TID))
		h, answer, err := unseal(e.Key(), p.Data)
		sent.Value.feed.answered(&sent.Value.chunk, h, &answer, err)
	}
}

// Send retries what is overdue, and sends what receivers lack. It returns when it next has something to do, or zero.
func (e *Endpoint) Send() time.Time {
	if len(e.feeds) == 0 {
		return time.Time{}
	}
	e.pacer.SetNow(e.Agenda.Now())
	e.pacer.Expire()
	for _, c := range e.failed {
		c.Value.feed.answered(nil, iba.Header{}, nil, mad.NoResponse{Tries: c.Tries})
	}
	e.failed = nil
	for _, f := range e.feeds {
		f.advance()
	}
	e.pacer.Send()
	return e.pacer.Deadline()
}

// wire is the endpoint as its pacer sees it.
type wire struct{ *Endpoint }

func (w wire) Transmit(c *call, tid uint32) bool {
	h := iba.Header{Method: iba.MethodSet, TID: uint64(tid), Attribute: iba.AttributeID(c.Value.feed.source.Stream)}
	copy(w.Outbox.Add(c.Value.to), seal(w.Key(), h, &c.Value.chunk))
	return true
}

func (w wire) GiveUp(c *call, _ int) { w.failed = append(w.failed, c) }
func (wire) Overdue(*call)           {}
func (wire) Late(uint64, bool)       {}
