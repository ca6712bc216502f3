//go:build linux && (amd64 || arm64)

package standin

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

// The kernel's limits on one open file.
const (
	maxAgents = 32
	maxQueued = 200_000
)

// A file is one open of a umad or issm device.
type file struct {
	handle
	link       *link
	view       *view
	port       int
	portNumber uint8 // 0 on a switch
	isSM       bool

	blocking       bool
	longHeader     bool
	everRegistered bool
	dead           bool // its adapter was removed

	agents     [maxAgents]*agent
	queue      []queued
	pending    map[transaction]*sent
	nextExpiry time.Time // no later than any deadline in pending
}

type agent struct {
	file           *file
	id             uint32 // within the file
	number         uint32 // at the server
	rmpp, userRMPP bool
	// unanswered counts the requests that the kernel limits, and backlog holds those beyond the limit.
	unanswered int
	backlog    []*sent
	transfers  map[transaction]*rmppTransfer
}

func (a *agent) kernelRMPP() bool { return a.rmpp && !a.userRMPP }

type queued struct {
	header  abi.Header
	message []byte
}

type transaction struct {
	tid      uint64
	class    iba.Class
	response bool
}

func transactionOf(h *iba.Header) transaction {
	return transaction{h.TID, h.Class, h.Method.IsResponse()}
}

// sent is a message that awaits its response.
type sent struct {
	queued
	agent    *agent
	retries  uint32
	limit    int // on its agent's unanswered requests, or 0
	deadline time.Time
}

func (f *file) headerSize() int {
	if f.longHeader {
		return abi.HeaderSize
	}
	return abi.ShortHeaderSize
}

func (f *file) agent(id uint32) *agent {
	if id >= maxAgents {
		return nil
	}
	return f.agents[id]
}

func (f *file) forget(a *agent) {
	f.agents[a.id] = nil
	maps.DeleteFunc(f.pending, func(_ transaction, s *sent) bool { return s.agent == a })
}

func (f *file) kill() {
	f.dead, f.agents, f.pending, f.queue = true, [maxAgents]*agent{}, nil, nil
	f.setReadable(true)
}

// peek appends what a read of that size would get from the message at a place in the queue.
func (f *file) peek(b []byte, place, size int) ([]byte, syscall.Errno) {
	headerSize := f.headerSize()
	switch {
	case size < headerSize:
		return b, unix.EINVAL
	case f.dead:
		return b, unix.EIO
	case place == len(f.queue):
		return b, unix.EAGAIN
	}
	var errno syscall.Errno
	q := &f.queue[place]
	message := q.message
	if size < headerSize+min(len(message), iba.MADSize) {
		return b, unix.EINVAL
	} else if size < headerSize+len(message) {
		message, errno = message[:iba.MADSize], unix.ENOSPC
	}
	return append(q.header.Append(b)[:len(b)+headerSize], message...), errno
}

func (f *file) discard(count int) {
	clear(f.queue[:count])
	f.queue = f.queue[count:]
	f.setReadable(len(f.queue) > 0 || f.dead)
}

func (f *file) enqueue(q queued) {
	f.queue = append(f.queue, q)
	f.setReadable(true)
}

func (f *file) write(b []byte) syscall.Errno {
	if len(b) < f.headerSize()+iba.HeaderSize+iba.RMPPHeaderSize {
		return unix.EINVAL
	}
	var raw [abi.HeaderSize]byte
	message := b[copy(raw[:f.headerSize()], b):]
	header := abi.DecodeHeader(&raw)
	a := f.agent(header.Agent)
	switch {
	case header.Agent >= maxAgents:
		return unix.EINVAL
	case a == nil:
		return unix.EIO
	case header.GRH.GIDIndex != 0 && !f.view.hasGID(f.link, f.port, header.GRH.GIDIndex):
		return unix.EINVAL
	}
	var common iba.Header
	common.Decode(message)
	active := abi.RMPPActive(common.Class, message)
	whole, segment := active && a.kernelRMPP(), active && !a.kernelRMPP()
	if len(message) < abi.DataOffset(common.Class) || len(message) > iba.MADSize && !whole || a.rmpp && !abi.HasRMPP(common.Class) {
		return unix.EINVAL
	}
	message = a.prepare(&common, message, whole)
	if !segment && f.pending[transactionOf(&common)] != nil || !f.validRoute(&common, message) {
		return unix.EINVAL
	}
	if segment {
		message = a.takeSegment(&common, header.Address, message)
		if message == nil {
			return 0
		}
	}
	s := &sent{queued: queued{header, message}, agent: a, retries: header.Retries}
	if header.TimeoutMS != 0 && !active && !isLocal(&common) {
		s.limit = abi.MostUnanswered(common.Class)
	}
	if s.limit > 0 && a.unanswered >= s.limit {
		a.backlog = append(a.backlog, s)
	} else {
		s.start()
	}
	return 0
}

func (s *sent) start() {
	var common iba.Header
	common.Decode(s.message)
	s.transmit(time.Now())
	if s.header.TimeoutMS != 0 && !isLocal(&common) {
		s.agent.file.await(transactionOf(&common), s)
	}
	if s.limit > 0 {
		s.agent.unanswered++
	}
}

// end stops the wait for a response, which makes room for a request that was held back.
func (f *file) end(t transaction) {
	s := f.pending[t]
	delete(f.pending, t)
	a := s.agent
	if s.limit > 0 {
		a.unanswered--
	}
	if s.limit > 0 && len(a.backlog) > 0 {
		next := a.backlog[0]
		a.backlog = a.backlog[1:]
		next.start()
	}
}

// prepare returns a copy of a written message as the kernel would send it, and updates common.
func (a *agent) prepare(common *iba.Header, written []byte, whole bool) []byte {
	size := iba.MADSize
	if whole {
		size = len(written)
	}
	message := make([]byte, size)
	copy(message, written)
	if whole {
		setRMPP(message, firstSegment(common.Class, size))
	} else if a.kernelRMPP() {
		setRMPP(message, iba.RMPPHeader{})
	}
	if !common.Method.IsResponse() {
		binary.BigEndian.PutUint32(message[tidOffset:], a.number)
		common.TID = binary.BigEndian.Uint64(message[tidOffset:])
	}
	return message
}

// validRoute checks that a directed SMP starts where an adapter can start one.
func (f *file) validRoute(h *iba.Header, message []byte) bool {
	if h.Class != iba.ClassDirectedSMP {
		return true
	}
	var smp iba.SMP
	smp.Decode(message)
	origin, start, exit := smp.DrSLID, uint8(0), smp.InitialPath[1]
	if h.Status&iba.StatusReturning != 0 {
		origin, start, exit = smp.DrDLID, h.HopCount+1, smp.ReturnPath[min(h.HopCount, iba.MaxHops)]
	}
	switch {
	case origin != iba.PermissiveLID:
		return true
	case h.HopCount > iba.MaxHops || h.HopPointer > h.HopCount+1:
		return false
	case h.HopCount == 0 || f.portNumber == 0:
		return true
	}
	return h.HopPointer == start && exit == f.portNumber
}

func (s *sent) transmit(now time.Time) {
	s.deadline = now.Add(time.Duration(s.header.TimeoutMS) * time.Millisecond)
	s.agent.file.link.send(&abi.Header{Agent: s.agent.number, Address: s.header.Address}, s.message)
}

func (f *file) await(t transaction, s *sent) {
	if f.pending == nil {
		f.pending = map[transaction]*sent{}
	}
	if len(f.pending) == 0 || s.deadline.Before(f.nextExpiry) {
		f.nextExpiry = s.deadline
	}
	f.pending[t] = s
}

// expire sends again, or gives back, the messages whose time is up.
func (f *file) expire(now time.Time) {
	var due []transaction
	f.nextExpiry = now.Add(time.Hour)
	for t, s := range f.pending {
		if !s.deadline.After(now) {
			due = append(due, t)
		} else if s.deadline.Before(f.nextExpiry) {
			f.nextExpiry = s.deadline
		}
	}
	slices.SortFunc(due, func(a, b transaction) int { return f.pending[a].deadline.Compare(f.pending[b].deadline) })
	for _, t := range due {
		s := f.pending[t]
		if s.retries > 0 {
			s.retries--
			s.transmit(now)
			f.await(t, s)
			continue
		}
		f.end(t)
		s.header.Status = abi.TimedOut
		f.enqueue(queued{s.header, s.message[:iba.HeaderSize]})
	}
}

// receive takes a message from the wire, and does not keep it.
func (a *agent) receive(from mad.Address, message []byte) {
	var common iba.Header
	common.Decode(message)
	active := abi.RMPPActive(common.Class, message)
	segmented := active && !a.kernelRMPP()
	if common.Method.IsResponse() && !isLocal(&common) && !a.settle(&common, &from) && !segmented {
		return
	}
	size := iba.MADSize
	if active {
		size = max(len(message), abi.DataOffset(common.Class))
	}
	kept := make([]byte, size)
	copy(kept, message)
	if active {
		setRMPP(kept, firstSegment(common.Class, size))
	}
	if segmented {
		a.startSegments(&common, from, kept)
	} else {
		a.arrive(from, kept)
	}
}

// settle ends the wait of the request that a response belongs to, if there is one.
func (a *agent) settle(response *iba.Header, from *mad.Address) bool {
	t := transaction{tid: response.TID, class: response.Class}
	request := a.file.pending[t]
	if request == nil || response.Class != iba.ClassDirectedSMP && request.header.HasGRH != from.HasGRH {
		return false
	}
	a.file.end(t)
	return true
}

func (a *agent) arrive(from mad.Address, message []byte) {
	if from.HasGRH {
		from.GRH.HopLimit = math.MaxUint8 // the kernel makes the address ready for a reply
	}
	if f := a.file; len(f.queue) <= maxQueued {
		f.enqueue(queued{abi.Header{Agent: a.id, Length: uint32(f.headerSize() + len(message)), Address: from}, message})
	}
}
