package replica

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/pace"
	"github.com/heddle-fabric/heddle/mad"
)

const (
	// heartbeat is how often an idle feed checks that the receiver still has its copy.
	heartbeat = time.Second
	// retryPause follows a frame that did not get through.
	retryPause = 100 * time.Millisecond
)

// A Link is the way to one receiver.
type Link struct {
	To      iba.GUID
	Address func() (mad.Address, bool)
	// Report is told nil each time the receiver has caught up, and why it has not.
	Report func(error)
}

// A Feed keeps one receiver up to date with a source.
type Feed struct {
	Link
	source   *Source
	endpoint *Endpoint

	dirty   []string // keys that the receiver lacks
	sorted  bool
	current bool   // the receiver has a complete copy, and is keeping up
	has     uint64 // the version of that copy

	head      chunk
	frame     []byte
	version   uint64 // that the frame completes
	again     bool   // the frame has to be sent once more
	offered   bool   // the last frame was answered with a new session
	out       int    // chunks
	failure   error
	offer     uint64
	pause, on *agenda.Timer // before any frame; before an empty one
}

var errNewSession = errors.New("it has no copy yet")

// Current reports whether the receiver has a complete copy, and is keeping up. The feed may be nil.
func (f *Feed) Current() bool { return f != nil && f.current }

// Check has a feed, which may be nil, find out now whether the receiver still has its copy.
func (f *Feed) Check() {
	if f != nil {
		f.on.Stop()
	}
}

// Stop ends a feed, which may be nil.
func (f *Feed) Stop() {
	if f == nil {
		return
	}
	e, is := f.endpoint, func(other *Feed) bool { return other == f }
	for _, c := range e.pacer.At(uint64(f.To)) {
		if c.Value.feed == f {
			e.pacer.Remove(c)
		}
	}
	f.pause.Stop()
	f.on.Stop()
	f.current, f.out = false, -1
	e.feeds, f.source.feeds = slices.DeleteFunc(slices.Clone(e.feeds), is), slices.DeleteFunc(f.source.feeds, is)
	f.source.review()
}

func (f *Feed) sort() {
	if !f.sorted {
		slices.Sort(f.dirty)
		f.dirty, f.sorted = slices.Compact(f.dirty), true
	}
}

// advance sends the next frame, if one is due. Sending one again does no harm.
func (f *Feed) advance() {
	if f.out != 0 || f.pause.Pending() || f.on.Pending() && len(f.dirty) == 0 {
		return
	}
	f.on.Stop()
	if !f.again {
		f.cut()
	}
	to, ok := f.Address()
	f.failure = nil
	if !ok {
		f.failure = errors.New("it has no LID yet")
		f.end()
		return
	}
	parts := slices.Collect(slices.Chunk(f.frame, payloadSize))
	if parts == nil {
		parts = [][]byte{nil}
	}
	priority := pace.Repair
	if f.source.Stream == Tables {
		priority = pace.Join
	}
	for i, part := range parts {
		c := f.head
		c.Index, c.Count, c.Length = uint16(i), uint16(len(parts)), uint8(copy(c.Payload[:], part))
		f.out++
		f.endpoint.pacer.Add(&call{Device: uint64(f.To), Priority: priority, Value: parcel{f, to, c}})
	}
}

// cut takes the next frame from what the receiver lacks.
func (f *Feed) cut() {
	f.frame = f.frame[:0]
	if f.head.Session == 0 {
		return
	}
	f.sort()
	for ; len(f.dirty) > 0 && len(f.frame) < frameSize; f.dirty = f.dirty[1:] {
		f.frame = appendRecord(f.frame, Record{f.dirty[0], f.source.values[f.dirty[0]]})
	}
	f.version, f.head.Complete = f.source.version, len(f.dirty) == 0
	if f.head.Complete {
		f.dirty = nil
	}
}

// answered takes the outcome of one chunk.
func (f *Feed) answered(sent *chunk, h iba.Header, answer *chunk, err error) {
	switch {
	case f.out < 0:
		return
	case err != nil:
		f.failure = cmp.Or(f.failure, err)
	case answer.From != f.To || answer.Frame != sent.Frame || answer.Index != sent.Index || h.Status == 0 && answer.Session != sent.Session:
		f.failure = cmp.Or(f.failure, errors.New("another manager answers"))
	case h.Status != 0:
		f.offer, f.failure = answer.Session, errNewSession
	}
	f.out--
	if f.out == 0 {
		f.end()
	}
}

func (f *Feed) end() {
	a := f.endpoint.Agenda
	f.again = f.failure != nil && f.failure != errNewSession
	switch {
	case f.again:
		f.current, f.pause = false, a.After(retryPause, func() {})
		f.Report(f.failure)
	case f.failure != nil:
		f.dirty, f.sorted = slices.Collect(maps.Keys(f.source.values)), false
		f.current, f.head.Session, f.head.Frame = false, f.offer, 0
		if f.offered {
			f.pause = a.After(retryPause, func() {})
		}
		f.offered = true
	case f.head.Complete:
		f.head.Frame, f.offered, f.current, f.has = f.head.Frame+1, false, true, f.version
		f.on = a.After(heartbeat, func() {})
		f.Report(nil)
	default:
		f.head.Frame, f.offered = f.head.Frame+1, false
	}
	f.source.review()
}
