package shm

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/internal/lnd"
	"github.com/heddle-fabric/heddle/lnet/msgport"
)

// maxPosted is the most receive buffers that a port keeps.
const maxPosted = 4096

var errPeerGone = errors.New("the peer's port has closed")

// inbox is the links that lead to a port. Receivers read their rings directly.
type inbox struct {
	posted chan []byte
	rung   chan struct{} // wakes one sleeping receiver

	inboxMu sync.Mutex // while held, the rings of links stay mapped
	links   []*link    // oldest first
	turn    int
	polling bool
	poller  lnd.Poller
}

// attend turns a link's wake-up bytes into wake-ups, until the link ends.
func (p *Port) attend(l *link) {
	defer l.close()
	defer context.AfterFunc(p.ctx, func() { l.sock.Close() })()
	if l.hear() != nil {
		return
	}
	p.inboxMu.Lock()
	p.links = append(p.links, l)
	p.inboxMu.Unlock()
	for bell, err := make([]byte, 64), error(nil); err == nil; _, err = l.sock.Read(bell) {
		p.wake()
	}
	p.inboxMu.Lock()
	p.links = slices.DeleteFunc(p.links, func(other *link) bool { return other == l })
	p.inboxMu.Unlock()
}

func (in *inbox) wake() {
	select {
	case in.rung <- struct{}{}:
	default:
	}
}

// Post implements msgport.Port.
func (in *inbox) Post(buf []byte) {
	select {
	case in.posted <- buf:
	default:
	}
}

// Receive implements msgport.Port.
func (p *Port) Receive() (from lnet.NID, msg []byte, err error) {
	var buf []byte
	select {
	case buf = <-p.posted:
	case <-p.ctx.Done():
	}
	for fresh := true; p.ctx.Err() == nil; fresh = false {
		from, msg = p.next(buf, fresh)
		if msg != nil {
			return from, msg, nil
		}
		select {
		case <-p.rung:
		case <-p.ctx.Done():
		}
	}
	return from, nil, lnet.ErrClosed
}

// next takes a message if there is one. It leaves every ring either watched by
// a poller or set to wake a sleeper.
func (in *inbox) next(buf []byte, mayPoll bool) (from lnet.NID, msg []byte) {
	in.inboxMu.Lock()
	defer in.inboxMu.Unlock()
	if mayPoll && !in.polling && in.waiting() == nil {
		in.poll()
	}
	if !in.polling {
		in.setAsleep(true)
	}
	l := in.waiting()
	if l == nil {
		return from, nil
	}
	msg = view[ring](l.ring).take(buf)
	in.turn++
	if in.waiting() != nil {
		in.wake()
	}
	return l.from, msg
}

// waiting returns a link that has a message, each in its turn.
func (in *inbox) waiting() *link {
	for i := range in.links {
		if l := in.links[(in.turn+i)%len(in.links)]; !view[ring](l.ring).empty() {
			return l
		}
	}
	return nil
}

func (in *inbox) setAsleep(asleep bool) {
	for _, l := range in.links {
		view[ring](l.ring).asleep.Store(asleep)
	}
}

func (in *inbox) poll() {
	in.poller.Poll(func() bool {
		if !in.polling {
			in.polling = true
			in.setAsleep(false)
		}
		in.inboxMu.Unlock()
		runtime.Gosched()
		in.inboxMu.Lock()
		return in.waiting() != nil
	})
	in.polling = false
}

// Get implements msgport.Port.
func (in *inbox) Get(from lnet.NID, region msgport.Region, offset int, dst []byte) error {
	var newest *link
	in.inboxMu.Lock()
	for _, l := range in.links {
		if l.from == from {
			newest = l
		}
	}
	in.inboxMu.Unlock()
	if newest == nil {
		return errPeerGone
	}
	return newest.get(region, offset, dst)
}
