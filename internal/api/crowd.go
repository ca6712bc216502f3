package api

import (
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Anyone on the machine can call a loopback listener, so no client may be able to
// keep others out, or hold memory, by doing nothing. Each listener has these limits.
const (
	maxStreams = 64
	// maxAnswers may be in memory at once. More wait for their turn.
	maxAnswers = 8
	// While they wait, a reader that takes no chunk of its answer for stallTime is cut off.
	chunkSize = 64 << 10
	stallTime = 250 * time.Millisecond
)

// A crowd shares a listener between its readers.
type crowd struct {
	next    http.Handler
	streams chan struct{}
	answers chan struct{}
	waiting atomic.Int32
}

func newCrowd(next http.Handler) *crowd {
	return &crowd{next: next, streams: make(chan struct{}, maxStreams), answers: make(chan struct{}, maxAnswers)}
}

func (c *crowd) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case isChange(r) || r.URL.Path == prefix+"/status":
		c.next.ServeHTTP(w, r)
	case r.URL.Path == streamPath:
		c.stream(w, r)
	default:
		c.answer(w, r)
	}
}

func (c *crowd) stream(w http.ResponseWriter, r *http.Request) {
	select {
	case c.streams <- struct{}{}:
		defer func() { <-c.streams }()
		c.next.ServeHTTP(w, r)
	default:
		w.Header().Set("Connection", "close")
		refuse(w, http.StatusServiceUnavailable, "this listener has as many event streams as it takes; poll "+prefix+"/events")
	}
}

func (c *crowd) answer(w http.ResponseWriter, r *http.Request) {
	c.waiting.Add(1)
	select {
	case c.answers <- struct{}{}:
		c.waiting.Add(-1)
		defer func() { <-c.answers }()
		c.next.ServeHTTP(yielding{w, &c.waiting}, r)
	case <-r.Context().Done():
		c.waiting.Add(-1)
	}
}

// A yielding writer gives up on a stalled reader for the sake of those that wait.
type yielding struct {
	http.ResponseWriter
	waiting *atomic.Int32
}

func (y yielding) Unwrap() http.ResponseWriter { return y.ResponseWriter }

func (y yielding) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, chunkSize) {
		n, err := y.writeChunk(chunk)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (y yielding) writeChunk(chunk []byte) (int, error) {
	taken, watched := make(chan struct{}), make(chan struct{})
	watch := time.AfterFunc(stallTime, func() {
		defer close(watched)
		for y.waiting.Load() == 0 {
			select {
			case <-taken:
				return
			case <-time.After(stallTime):
			}
		}
		_ = http.NewResponseController(y.ResponseWriter).SetWriteDeadline(time.Now()) // every connection has deadlines
	})
	n, err := y.ResponseWriter.Write(chunk)
	close(taken)
	if !watch.Stop() {
		<-watched
	}
	return n, err
}

// An usher makes room for new connections by closing the one that has asked nothing for longest.
type usher struct {
	mu   sync.Mutex
	open int
	idle []net.Conn // the oldest first
}

// track is an http.Server's ConnState.
func (u *usher) track(conn net.Conn, state http.ConnState) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.idle = slices.DeleteFunc(u.idle, func(other net.Conn) bool { return other == conn })
	switch state {
	case http.StateNew:
		u.open++
	case http.StateClosed, http.StateHijacked:
		u.open--
	}
	if state == http.StateIdle {
		u.idle = append(u.idle, conn)
	}
	if u.open >= maxConnections && len(u.idle) > 0 {
		// Closing a TLS connection may wait for its peer.
		go u.idle[0].Close()
		u.idle = u.idle[1:]
	}
	if state == http.StateNew {
		u.idle = append(u.idle, conn)
	}
}
