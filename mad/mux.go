package mad

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-fabric/heddle/iba"
)

// A Handler receives packets of one class, each at least a common header long.
// It runs on the goroutine that reads the wire, so it must not block, and it
// must copy whatever it keeps. It may call Mux.Send.
type Handler func(batch []Packet)

// A Mux shares a port among management classes.
type Mux struct {
	port         Port
	smp, general Transport
	// Handlers by class: of requests, and then of responses.
	handlers [2 * 256]atomic.Pointer[Handler]
	done     chan struct{}
}

// NewMux returns a Mux that owns port.
func NewMux(port Port) *Mux {
	m := &Mux{port: port, done: make(chan struct{})}
	m.smp, m.general = port.Transports()
	return m
}

// Port returns the port underneath.
func (m *Mux) Port() Port { return m.port }

// Handle passes a class's requests and traps to h. Without a handler they are dropped.
func (m *Mux) Handle(class iba.Class, h Handler) { m.handlers[class].Store(&h) }

// HandleResponses passes a class's responses and undelivered requests to h.
// NewClient does this for its classes.
func (m *Mux) HandleResponses(class iba.Class, h Handler) { m.handlers[256+int(class)].Store(&h) }

// Send sends packets that await no response, such as responses and TrapRepress.
// They go at once, ahead of whatever any Client has queued.
func (m *Mux) Send(batch []Packet) error {
	for len(batch) > 0 {
		isSMP, n := batch[0].QP == 0, 1
		for n < len(batch) && (batch[n].QP == 0) == isSMP {
			n++
		}
		transport := m.general
		if isSMP {
			transport = m.smp
		}
		if err := transport.Send(batch[:n]); err != nil {
			return err
		}
		batch = batch[n:]
	}
	return nil
}

// Run reads the port until ctx ends, when it returns nil, or the port fails.
// Either way it closes the port, and every request still open fails.
func (m *Mux) Run(ctx context.Context) error {
	defer close(m.done)
	readers, reading := errgroup.WithContext(ctx)
	readers.Go(func() error { return m.read(m.smp) })
	if m.general != m.smp {
		readers.Go(func() error { return m.read(m.general) })
	}
	<-reading.Done()
	closeErr := m.port.Close()
	if err := readers.Wait(); ctx.Err() == nil {
		return err
	}
	return closeErr
}

func (m *Mux) read(from Transport) error {
	for {
		batch, err := from.Recv()
		if err != nil {
			return err
		}
		for len(batch) > 0 {
			slot, n := handlerSlot(&batch[0]), 1
			for n < len(batch) && handlerSlot(&batch[n]) == slot {
				n++
			}
			if slot >= 0 {
				if h := m.handlers[slot].Load(); h != nil {
					(*h)(batch[:n])
				}
			}
			batch = batch[n:]
		}
	}
}

// handlerSlot is -1 for a packet that is no MAD.
func handlerSlot(p *Packet) int {
	var h iba.Header
	switch {
	case h.Decode(p.Data) != nil || h.BaseVersion != iba.BaseVersion:
		return -1
	case p.Undelivered || h.Method.IsResponse():
		return 256 + int(h.Class)
	}
	return int(h.Class)
}
