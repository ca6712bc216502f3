package umad

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

// ib_umad treats each element of a readv or writev as a call of its own, and so
// as one message. The first failure ends the call, and shows only if nothing
// had succeeded before it.
const (
	slotSize  = abi.HeaderSize + iba.MADSize
	batchSize = 128
)

// rmppRetries is how often the kernel repeats a window that is not acknowledged within 2 s.
const rmppRetries = 3

// A stream is the transport of one queue pair. It outlives the devices under it.
type stream struct {
	port *port
	qp   int

	sending  sync.Mutex
	outgoing []byte
	messages [][]byte // parts of outgoing

	incoming []byte
	slots    [][]byte // parts of incoming
	packets  []mad.Packet
}

func (s *stream) Send(batch []mad.Packet) error {
	if opened := s.port.current.Load(); opened != nil {
		s.sending.Lock()
		defer s.sending.Unlock()
		for part := range slices.Chunk(batch, batchSize) {
			s.encode(opened.qp[s.qp], part)
			s.write(opened.qp[s.qp])
		}
		if cap(s.outgoing) > 4*batchSize*slotSize { // a large table would stay resident
			s.outgoing, s.messages = nil, nil
		}
	}
	if s.port.isClosed() {
		return mad.ErrClosed
	}
	return nil
}

func (s *stream) encode(d *device, batch []mad.Packet) {
	room := 0
	for i := range batch {
		room += abi.HeaderSize + max(len(batch[i].Data), iba.MADSize)
	}
	s.outgoing, s.messages = slices.Grow(s.outgoing[:0], room), s.messages[:0]
	for i := range batch {
		packet := &batch[i]
		var common iba.Header
		if common.Decode(packet.Data) != nil {
			continue
		}
		agent := d.agentFor(&common)
		header := abi.Header{Agent: agent.ID, Address: packet.Address}
		if expectsResponse(common.Method) {
			header.TimeoutMS = uint32(max(1, cmp.Or(packet.Timeout, s.port.options.Timeout).Milliseconds()))
		}
		padding := max(0, iba.MADSize-len(packet.Data))
		if agent.RMPPVersion != 0 && abi.RMPPActive(common.Class, packet.Data) {
			padding = 0 // it would read as more records
			if header.TimeoutMS == 0 {
				header.Retries = rmppRetries
			}
		}
		start := len(s.outgoing)
		s.outgoing = append(header.Append(s.outgoing), packet.Data...)
		s.outgoing = append(s.outgoing, make([]byte, padding)...)
		s.messages = append(s.messages, s.outgoing[start:])
	}
}

func expectsResponse(m iba.Method) bool { return !m.IsResponse() && m != iba.MethodSend }

// write drops what the kernel refuses, such as a second copy of a long response
// that is still being sent. If the driver has gone, Recv will find out.
func (s *stream) write(d *device) {
	d.conn.Control(func(fd uintptr) {
		for rest := s.messages; len(rest) > 0; {
			written, err := unix.Writev(int(fd), rest)
			if err == unix.EINTR {
				continue
			}
			if written <= 0 {
				s.port.options.Log.Debug("the kernel refused a MAD", "cause", err)
				rest = rest[1:]
			}
			for ; written > 0; rest = rest[1:] {
				written -= len(rest[0])
			}
		}
	})
}

func (s *stream) Recv() ([]mad.Packet, error) {
	if s.incoming == nil {
		s.incoming = make([]byte, batchSize*slotSize)
		s.slots = slices.Collect(slices.Chunk(s.incoming, slotSize))
	}
	clear(s.packets) // lets go of a long message
	for s.packets = s.packets[:0]; len(s.packets) == 0; {
		opened := s.port.current.Load()
		var err error
		if opened != nil {
			err = s.read(opened.qp[s.qp])
		}
		if opened == nil || err != nil {
			if err := s.port.reopen(opened, err); err != nil {
				return nil, err
			}
		}
	}
	return s.packets, nil
}

func (s *stream) read(d *device) error {
	var err error
	pollErr := d.conn.Read(func(fd uintptr) bool {
		err = s.readQueued(int(fd))
		return err != unix.EAGAIN
	})
	if errors.Is(err, unix.EINTR) {
		return pollErr
	}
	return cmp.Or(pollErr, err)
}

func (s *stream) readQueued(fd int) error {
	size, err := unix.Readv(fd, s.slots)
	if err == unix.ENOSPC {
		// An RMPP message stays queued, but its header was copied and tells its length.
		whole := make([]byte, abi.DecodeHeader((*[abi.HeaderSize]byte)(s.incoming)).Length)
		size, err = unix.Read(fd, whole)
		if err == nil {
			s.accept(whole[:size])
		}
		return err
	}
	if err != nil {
		return err
	}
	if size == 0 {
		return io.EOF
	}
	for message := range slices.Chunk(s.incoming[:size], slotSize) {
		s.accept(message)
	}
	return nil
}

func (s *stream) accept(message []byte) {
	var common iba.Header
	if len(message) < abi.HeaderSize || common.Decode(message[abi.HeaderSize:]) != nil {
		return
	}
	header := abi.DecodeHeader((*[abi.HeaderSize]byte)(message))
	if header.Status != 0 && common.Method.IsResponse() {
		return // a long response of ours that its receiver stopped acknowledging
	}
	s.packets = append(s.packets, mad.Packet{Address: header.Address, Data: message[abi.HeaderSize:], Undelivered: header.Status != 0})
}
