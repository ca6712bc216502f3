package shm

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/msgport"
)

// maxPosted is the most receive buffers that a port keeps.
const maxPosted = 4096

var errPeerGone = errors.New("the peer's port has closed")

// Port is a msgport.Port.
type Port struct {
	*arena
	fabric   string
	nid      lnet.NID
	listener *net.UnixListener
	posted   chan []byte
	arrived  chan arrival
	ctx      context.Context
	stop     context.CancelFunc
	tasks    sync.WaitGroup

	mu       sync.Mutex
	outbound map[lnet.NID]*link
	inbound  map[lnet.NID]*link
}

type arrival struct {
	from lnet.NID
	msg  []byte
}

// Open takes the given NID on the named fabric. Ports reach each other if they
// share the name, the user and the network namespace.
func Open(fabric string, nid lnet.NID) (*Port, error) {
	p := &Port{
		fabric: fabric, nid: nid,
		posted: make(chan []byte, maxPosted), arrived: make(chan arrival, maxPosted),
		outbound: map[lnet.NID]*link{}, inbound: map[lnet.NID]*link{},
	}
	var err error
	if p.listener, err = net.ListenUnix("unix", p.address(nid)); err != nil {
		return nil, fmt.Errorf("open the port %v: %w", nid, err)
	}
	if p.arena, err = newArena(); err != nil {
		return nil, errors.Join(err, p.listener.Close())
	}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.tasks.Go(p.acceptAll)
	return p, nil
}

func (p *Port) address(nid lnet.NID) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("@heddle/shm/%d/%s/%v", os.Geteuid(), p.fabric, nid)}
}

// NID implements msgport.Port.
func (p *Port) NID() lnet.NID { return p.nid }

// Close implements msgport.Port.
func (p *Port) Close() error {
	p.mu.Lock()
	again := p.ctx.Err() != nil
	p.stop()
	p.mu.Unlock()
	if again {
		return nil
	}
	err := p.listener.Close()
	p.tasks.Wait()
	return errors.Join(err, p.arena.close())
}

// Send implements msgport.Port.
func (p *Port) Send(to lnet.NID, msg []byte) error {
	l, err := p.linkTo(to)
	if err != nil {
		return err
	}
	return l.send(msg)
}

func (p *Port) linkTo(to lnet.NID) (*link, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return nil, lnet.ErrClosed
	}
	if l := p.outbound[to]; l != nil {
		return l, nil
	}
	l, err := p.dial(to)
	if err != nil {
		return nil, err
	}
	p.outbound[to] = l
	p.tasks.Go(func() {
		defer context.AfterFunc(p.ctx, func() { l.sock.Close() })()
		_, _ = l.sock.Read(make([]byte, 1)) // nothing comes but the link's end
		p.unlist(p.outbound, to, l)
		l.close()
	})
	return l, nil
}

func (p *Port) unlist(links map[lnet.NID]*link, nid lnet.NID, l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if links[nid] == l {
		delete(links, nid)
	}
}

func (p *Port) acceptAll() {
	for p.ctx.Err() == nil {
		if sock, err := p.listener.AcceptUnix(); err == nil {
			p.tasks.Go(func() { p.drain(&link{sock: sock}) })
		} else if p.ctx.Err() == nil { // out of descriptors, most likely, and that passes
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// drain moves a link's messages into posted buffers until the link ends.
func (p *Port) drain(l *link) {
	defer l.close()
	defer context.AfterFunc(p.ctx, func() { l.sock.Close() })()
	from, err := l.hear()
	if err != nil {
		return
	}
	p.mu.Lock()
	p.inbound[from] = l
	p.mu.Unlock()
	defer p.unlist(p.inbound, from, l)
	for bell := make([]byte, 64); l.await(bell) == nil; {
		select {
		case buf := <-p.posted:
			select {
			case p.arrived <- arrival{from, view[ring](l.ring).take(buf)}:
			case <-p.ctx.Done():
			}
		case <-p.ctx.Done():
			return
		}
	}
}

// Post implements msgport.Port.
func (p *Port) Post(buf []byte) {
	select {
	case p.posted <- buf:
	default:
	}
}

// Receive implements msgport.Port.
func (p *Port) Receive() (lnet.NID, []byte, error) {
	select {
	case a := <-p.arrived:
		return a.from, a.msg, nil
	case <-p.ctx.Done():
		return lnet.NID{}, nil, lnet.ErrClosed
	}
}

// Get implements msgport.Port.
func (p *Port) Get(from lnet.NID, region msgport.Region, offset int, dst []byte) error {
	p.mu.Lock()
	l := p.inbound[from]
	p.mu.Unlock()
	if l == nil {
		return errPeerGone
	}
	return l.get(region, offset, dst)
}
