// Package trace records MADs as a capture that Wireshark decodes. Keys are blanked.
// Whoever sends or receives never waits for the disk: what does not fit is dropped and counted.
package trace

import (
	"errors"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/heddle-fabric/heddle/internal/wake"
	"github.com/heddle-fabric/heddle/mad"
)

// mostWaiting bounds the bytes that wait for the disk.
const mostWaiting = 16 << 20

// A Recorder is off until it is started. Any goroutine may call it.
type Recorder struct {
	switching sync.Mutex
	current   atomic.Pointer[recording]
	dropped   atomic.Uint64
}

// A recording is one file being written.
type recording struct {
	file  *capture
	wake  wake.Signal
	ended chan error

	mu      sync.Mutex
	waiting []byte
	stopped bool
}

// Start begins a capture, in place of the last one at that path. When it has half of
// size bytes it is renamed with ".1", and another begins. failed is told if the disk fails.
func (r *Recorder) Start(path string, size int64, failed func(error)) error {
	r.switching.Lock()
	defer r.switching.Unlock()
	if r.current.Load() != nil {
		return nil
	}
	file := &capture{path: path, limit: size / 2}
	if err := file.open(); err != nil {
		return err
	}
	_ = os.Remove(path + ".1") // it is of another capture, if it is there
	rec := &recording{file: file, wake: wake.New(), ended: make(chan error, 1)}
	r.current.Store(rec)
	go func() {
		err := rec.write()
		if err != nil && r.current.CompareAndSwap(rec, nil) {
			failed(err)
		}
		rec.ended <- err
	}()
	return nil
}

// Stop returns once all that was recorded is in the file.
func (r *Recorder) Stop() error {
	r.switching.Lock()
	defer r.switching.Unlock()
	rec := r.current.Swap(nil)
	if rec == nil {
		return nil
	}
	rec.mu.Lock()
	rec.stopped = true
	rec.signal()
	rec.mu.Unlock()
	return <-rec.ended
}

// Path is that of the capture, or empty while the recorder is off.
func (r *Recorder) Path() string {
	if rec := r.current.Load(); rec != nil {
		return rec.file.path
	}
	return ""
}

// Dropped counts the messages that the disk was too slow for.
func (r *Recorder) Dropped() uint64 { return r.dropped.Load() }

// Record notes packets that our port has sent, or else received.
func (r *Recorder) Record(sent bool, batch ...mad.Packet) {
	rec := r.current.Load()
	if rec == nil {
		return
	}
	rec.mu.Lock()
	defer rec.mu.Unlock()
	now := time.Now()
	for i := range batch {
		switch p := &batch[i]; {
		case p.Undelivered:
		case len(rec.waiting)+2*len(p.Data) > mostWaiting:
			r.dropped.Add(1)
		default:
			rec.waiting = appendMessage(rec.waiting, now, sent, p)
		}
	}
	rec.signal()
}

func (rec *recording) signal() {
	rec.wake.Raise()
}

func (rec *recording) write() error {
	var records []byte
	for stopped := false; !stopped; {
		<-rec.wake
		rec.mu.Lock()
		records, rec.waiting, stopped = rec.waiting, records[:0], rec.stopped
		rec.mu.Unlock()
		if err := rec.file.write(records); err != nil {
			return errors.Join(err, rec.file.Close())
		}
	}
	return rec.file.Close()
}

// A capture is a pcap file of bounded size.
type capture struct {
	*os.File
	path        string
	size, limit int64
}

func (c *capture) open() (err error) {
	c.File, err = os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	// A pipe or a device takes no room, and must keep its name.
	if info, err := c.Stat(); err == nil && !info.Mode().IsRegular() {
		c.limit = math.MaxInt64
	}
	n, err := c.Write(fileHeader())
	c.size = int64(n)
	return err
}

func (c *capture) write(records []byte) error {
	for len(records) > 0 {
		fits := min(int64(len(records)), max((c.limit-c.size)/recordSize, 1)*recordSize)
		n, err := c.Write(records[:fits])
		records, c.size = records[fits:], c.size+int64(n)
		if err == nil && c.size+recordSize > c.limit {
			err = errors.Join(c.Close(), os.Rename(c.path, c.path+".1"), c.open())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
