// Package replica keeps other managers supplied with a copy of a set of keyed
// records. It goes in-band, in single authenticated MADs, and sends only what has
// changed. It does not know what the records mean.
package replica

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

// Pace suits a client of Class: its peer is a busy process, a few hops away.
var Pace = mad.ClientOptions{Window: 8, MaxWindow: 16, PerTarget: 16, Timeout: 20 * time.Millisecond, Tries: 12}

const (
	// heartbeat is how often an idle feed checks that the receiver still has its copy.
	heartbeat = time.Second
	// retryPause follows a frame that did not get through.
	retryPause = 100 * time.Millisecond
)

// A Source is the records of one manager. The zero value is empty and ready.
type Source struct {
	mu       sync.Mutex
	values   map[string]string
	version  uint64
	feeds    map[*feed]bool
	progress chan struct{} // closed when a feed has got further or has failed
}

type feed struct {
	to      iba.GUID
	dirty   map[string]bool
	wake    chan struct{}
	current bool   // the receiver has a complete copy, and is keeping up
	has     uint64 // the version of that copy
}

// Put adds, changes and deletes records.
func (s *Source) Put(records ...Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range records {
		s.put(r)
	}
}

// Replace makes records the only ones whose keys start with prefix.
func (s *Source) Replace(prefix string, records map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range s.values {
		if rest, ok := strings.CutPrefix(key, prefix); ok && records[rest] == "" {
			s.put(Record{Key: key})
		}
	}
	for key, value := range records {
		s.put(Record{prefix + key, value})
	}
}

func (s *Source) put(r Record) {
	if s.values[r.Key] == r.Value || len(r.Key)+len(r.Value) > MaxValue {
		return
	}
	if s.values == nil {
		s.values = map[string]string{}
	}
	if s.values[r.Key] = r.Value; r.Value == "" {
		delete(s.values, r.Key)
	}
	s.version++
	for f := range s.feeds {
		f.dirty[r.Key] = true
		select {
		case f.wake <- struct{}{}:
		default:
		}
	}
}

// Await waits until each receiver that is keeping up has all that was put before
// the call, or has stopped keeping up. It returns those that have it.
func (s *Source) Await(ctx context.Context) (have []iba.GUID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for version := s.version; ; {
		have = have[:0]
		behind := false
		for f := range s.feeds {
			if f.current && f.has >= version {
				have = append(have, f.to)
			}
			behind = behind || f.current && f.has < version
		}
		if !behind || ctx.Err() != nil {
			return have
		}
		if s.progress == nil {
			s.progress = make(chan struct{})
		}
		progress := s.progress
		s.mu.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
}

func (s *Source) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if change(); s.progress != nil {
		close(s.progress)
		s.progress = nil
	}
}

// A Link is the way to one receiver.
type Link struct {
	Client   *mad.Client
	From, To iba.GUID
	Key      func() []byte
	Address  func() (mad.Address, bool)
	// Report is told nil each time the receiver has caught up, and why it has not.
	Report func(error)
}

var errNewSession = errors.New("it has no copy yet")

// Feed keeps a receiver up to date until ctx ends.
func (s *Source) Feed(ctx context.Context, link Link) {
	f := &feed{to: link.To, dirty: map[string]bool{}, wake: make(chan struct{}, 1)}
	s.update(func() {
		if s.feeds == nil {
			s.feeds = map[*feed]bool{}
		}
		s.feeds[f] = true
	})
	defer s.update(func() { delete(s.feeds, f) })
	head, offered := chunk{From: link.From, To: link.To}, false
	for ctx.Err() == nil {
		var frame []byte
		var version uint64
		if head.Session != 0 {
			frame, version, head.Complete = s.nextFrame(f)
		}
		offer, err := link.send(ctx, head, frame)
		for err != nil && err != errNewSession && ctx.Err() == nil {
			s.update(func() { f.current = false })
			link.Report(err)
			pause(ctx, nil, retryPause)
			offer, err = link.send(ctx, head, frame)
		}
		if err != nil {
			s.update(func() {
				f.current = false
				for key := range s.values {
					f.dirty[key] = true
				}
			})
			if head.Session, head.Frame = offer, 0; offered {
				pause(ctx, nil, retryPause)
			}
			offered = true
			continue
		}
		if head.Frame, offered = head.Frame+1, false; head.Complete {
			s.update(func() { f.current, f.has = true, version })
			link.Report(nil)
			pause(ctx, f.wake, heartbeat)
		}
	}
}

func pause(ctx context.Context, wake <-chan struct{}, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(d):
	}
}

// nextFrame takes what a receiver lacks. last says that nothing is left.
func (s *Source) nextFrame(f *feed) (frame []byte, version uint64, last bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range f.dirty {
		if len(frame) >= frameSize {
			return frame, 0, false
		}
		frame = appendRecord(frame, Record{key, s.values[key]})
		delete(f.dirty, key)
	}
	f.dirty = map[string]bool{} // a map keeps the size that it once had
	select {
	case <-f.wake:
	default:
	}
	return frame, s.version, true
}

// send delivers a frame. Sending it again does no harm.
func (link *Link) send(ctx context.Context, head chunk, frame []byte) (offer uint64, failure error) {
	to, ok := link.Address()
	if !ok {
		return 0, errors.New("it has no LID yet")
	}
	parts := slices.Collect(slices.Chunk(frame, payloadSize))
	if parts == nil {
		parts = [][]byte{nil}
	}
	batch, key := link.Client.NewBatch(ctx), link.Key()
	for i, part := range parts {
		c := head
		c.Index, c.Count, c.Length = uint16(i), uint16(len(parts)), uint8(copy(c.Payload[:], part))
		batch.Do(mad.Request{To: to, MAD: seal(key, iba.Header{Method: iba.MethodSet}, &c)}, func(reply []byte, err error) {
			var h iba.Header
			var answer chunk
			if err == nil {
				h, answer, err = unseal(key, reply)
			}
			switch {
			case err != nil:
				failure = cmp.Or(failure, err)
			case answer.From != link.To || answer.Frame != c.Frame || answer.Index != c.Index || h.Status == 0 && answer.Session != c.Session:
				failure = cmp.Or(failure, errors.New("another manager answers"))
			case h.Status != 0:
				offer, failure = answer.Session, errNewSession
			}
		})
	}
	if err := batch.Wait(); err != nil {
		return 0, err
	}
	return offer, failure
}
