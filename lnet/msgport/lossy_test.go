package msgport

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/lnet"
)

// fabric is ports in memory, with faults drawn from one seed.
type fabric struct {
	loss, duplicate, getFailure float64
	delay                       time.Duration // at most; it reorders messages

	mu      sync.Mutex
	random  *rand.Rand
	ports   map[lnet.NID]*lossyPort
	regions Region
	// tap sees each message sent, and says whether it goes on.
	tap func(to lnet.NID, p *packet) bool
	// lifetime, if positive, is how many more sends and gets until victim dies.
	lifetime int
	victim   *lossyPort
}

type lossyPort struct {
	*fabric
	nid     lnet.NID
	arrived chan delivery
	closed  chan struct{}

	// These are under fabric.mu.
	posted     [][]byte
	registered map[Region][]byte
	dead       bool // silently, as a host that lost power
	sent       int
}

type delivery struct {
	from lnet.NID
	msg  []byte
}

func newFabric(seed uint64) *fabric {
	return &fabric{random: rand.New(rand.NewPCG(seed, 2)), ports: map[lnet.NID]*lossyPort{}}
}

// driver opens a port, and checks at the end of the test that nothing leaked.
func (f *fabric) driver(t *testing.T, number uint32, cfg Config) *Driver {
	p := &lossyPort{fabric: f, nid: lnet.NumberNID(number, lnet.Net{Type: lnet.GM}),
		arrived: make(chan delivery, 1024), closed: make(chan struct{}), registered: map[Region][]byte{}}
	f.mu.Lock()
	f.ports[p.nid] = p
	f.mu.Unlock()
	d, err := New(p, cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { checkIdle(t, d) })
	return d
}

func checkIdle(t *testing.T, d *Driver) {
	t.Helper()
	tokens, p := d.TokensInUse(), d.port.(*lossyPort)
	p.mu.Lock()
	defer p.mu.Unlock()
	if buffers := len(p.posted) + len(p.arrived); tokens != 0 || len(p.registered) != 0 || buffers != d.cfg.Buffers {
		t.Errorf("%v holds %d tokens and %d regions, and its port has %d of %d buffers",
			p.nid, tokens, len(p.registered), buffers, d.cfg.Buffers)
	}
}

func (f *fabric) chance(p float64) bool { return f.random.Float64() < p }

func (f *fabric) age() {
	f.lifetime--
	if f.lifetime == 0 {
		f.victim.dead = true
	}
}

func (p *lossyPort) NID() lnet.NID { return p.nid }

func (p *lossyPort) Send(to lnet.NID, msg []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.age()
	p.sent++
	target := p.ports[to]
	switch {
	case len(msg) > BufferSize:
		panic("message longer than a buffer")
	case target == nil:
		return errors.New("no such port")
	case p.chance(p.loss / 2):
		return ErrDropped
	case p.dead || p.chance(p.loss/2) || p.tap != nil && !p.tap(to, decode(msg)):
		return nil
	}
	msg = bytes.Clone(msg)
	for again := true; again; again = p.chance(p.duplicate) {
		time.AfterFunc(time.Duration(p.random.Int64N(int64(p.delay)+1)), func() { target.deliver(p.nid, msg) })
	}
	return nil
}

// deliver drops a message that finds no buffer posted.
func (p *lossyPort) deliver(from lnet.NID, msg []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.posted); n > 0 && !p.dead {
		buf := p.posted[n-1]
		p.posted = p.posted[:n-1]
		p.arrived <- delivery{from, buf[:copy(buf, msg)]}
	}
}

func (p *lossyPort) Post(buf []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.posted = append(p.posted, buf)
}

func (p *lossyPort) Receive() (lnet.NID, []byte, error) {
	select {
	case d := <-p.arrived:
		return d.from, d.msg, nil
	case <-p.closed:
		return lnet.NID{}, nil, lnet.ErrClosed
	}
}

func (p *lossyPort) Register(_ lnet.NID, memory []byte) (Region, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.regions++
	p.registered[p.regions] = memory
	return p.regions, nil
}

func (p *lossyPort) Deregister(region Region) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.registered, region)
}

func (p *lossyPort) Get(from lnet.NID, region Region, offset int, dst []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.age()
	owner := p.ports[from]
	if owner == nil || owner.dead || p.dead || p.chance(p.getFailure) || offset+len(dst) > len(owner.registered[region]) {
		clear(dst)
		return errors.New("get failed")
	}
	copy(dst, owner.registered[region][offset:])
	return nil
}

func (p *lossyPort) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dead = true
	close(p.closed)
	return nil
}
