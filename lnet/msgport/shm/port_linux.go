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

// Port is a msgport.Port.
type Port struct {
	*arena
	fabric   string
	nid      lnet.NID
	listener *net.UnixListener
	inbox
	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu       sync.Mutex
	outbound map[lnet.NID]*link
}

// Open takes the given NID on the named fabric. Ports reach each other if they
// share the name, the user and the network namespace.
func Open(fabric string, nid lnet.NID) (*Port, error) {
	p := &Port{
		fabric: fabric, nid: nid,
		inbox:    inbox{posted: make(chan []byte, maxPosted), rung: make(chan struct{}, 1)},
		outbound: map[lnet.NID]*link{},
	}
	var err error
	p.listener, err = net.ListenUnix("unix", p.address(nid))
	if err != nil {
		return nil, fmt.Errorf("open the port %v: %w", nid, err)
	}
	p.arena, err = newArena()
	if err != nil {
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
	defer p.fill()
	l, err := p.linkTo(to)
	if err != nil {
		return err
	}
	return l.send(msg)
}

// Register implements msgport.Port.
func (p *Port) Register(reader lnet.NID, memory []byte) (msgport.Region, error) {
	p.mu.Lock()
	l := p.outbound[reader]
	p.mu.Unlock()
	return p.register(memory, len(memory) > chunkSize && l != nil && l.reachable())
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
		p.mu.Lock()
		delete(p.outbound, to)
		p.mu.Unlock()
		l.close()
	})
	return l, nil
}

func (p *Port) acceptAll() {
	for p.ctx.Err() == nil {
		if sock, err := p.listener.AcceptUnix(); err == nil {
			p.tasks.Go(func() { p.attend(&link{sock: sock}) })
		} else if p.ctx.Err() == nil { // out of descriptors, most likely, and that passes
			time.Sleep(100 * time.Millisecond)
		}
	}
}
