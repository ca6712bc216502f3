package lnet

import (
	"errors"
	"sync"
	"testing"
)

// memoryNet delivers each message before Send returns, unless told otherwise.
type memoryNet struct {
	mu      sync.Mutex
	drivers map[NID]*memoryDriver
}

type fault int

const (
	working   fault = iota
	refusing        // sends fail, certainly
	doubtful        // sends arrive, and are reported as failed
	silent          // sends vanish
	holding         // sends wait in held
	repeating       // sends arrive twice
	routing         // messages go on to their destination
)

type memoryDriver struct {
	net      *memoryNet
	id       ProcessID
	receiver Receiver

	// These are under net.mu, and concern the messages sent to this driver.
	fault fault
	seen  []Header
	held  []*Message
}

func (m *memoryNet) open(t *testing.T, cfg Config, nids ...string) *Node {
	for _, text := range nids {
		d := &memoryDriver{net: m, id: MustParseNID(text).Lustre()}
		if m.drivers == nil {
			m.drivers = map[NID]*memoryDriver{}
		}
		m.drivers[d.id.NID] = d
		cfg.Drivers = append(cfg.Drivers, d)
	}
	node, err := Open(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { node.Close() })
	return node
}

func (m *memoryNet) set(nid string, f fault) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.drivers[MustParseNID(nid)].fault = f
}

// drain returns and forgets what has been sent to nid.
func (m *memoryNet) drain(nid string) (seen []Header, held []*Message) {
	m.mu.Lock()
	defer m.mu.Unlock()
	d := m.drivers[MustParseNID(nid)]
	seen, held, d.seen, d.held = d.seen, d.held, nil, nil
	return seen, held
}

func (d *memoryDriver) ID() ProcessID          { return d.id }
func (d *memoryDriver) Start(r Receiver) error { d.receiver = r; return nil }
func (d *memoryDriver) Close() error           { return nil }

func (d *memoryDriver) Send(m *Message) {
	d.net.mu.Lock()
	target := d.net.drivers[m.To.NID]
	fault := target.fault
	target.seen = append(target.seen, m.Header)
	if fault == holding {
		target.held = append(target.held, m)
	}
	d.net.mu.Unlock()
	var data Bytes
	deliver := func(to *memoryDriver, from ProcessID) error { return to.receiver.Receive(from, &m.Header, data) }
	if fault != holding {
		m.Payload.Use(func(s Scatter) { data = s.AppendBytes(nil) })
	}
	switch fault {
	case working:
		m.Done(deliver(target, d.id))
	case refusing:
		m.Done(NotSent(errors.New("refused")))
	case doubtful:
		m.Done(errors.Join(deliver(target, d.id), errors.New("no verdict")))
	case silent:
		m.Done(nil)
	case repeating:
		m.Done(errors.Join(deliver(target, d.id), deliver(target, d.id)))
	case routing:
		m.Done(deliver(d.net.drivers[m.Header.To.NID], target.id))
	}
}
