//go:build linux && (amd64 || arm64)

package standin

import (
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

const (
	maxSpans      = 1024   // the kernel's UIO_MAXIOV
	ioctlNonblock = 0x5421 // FIONBIO
)

// A descriptor is a number in one thread's table of files.
type descriptor struct {
	thread uint32
	number int32
}

// fileOf returns the device behind a call's first argument, or nil.
func (s *supervisor) fileOf(c *call) *file {
	d := descriptor{c.thread, int32(c.args[0])}
	if s.recent[d] == nil {
		id, _ := identify(c.descriptor(int(d.number)))
		s.recent[d] = s.files[id]
	}
	return s.recent[d]
}

func (s *supervisor) onDescriptor(c *call) outcome {
	f, command := s.fileOf(c), uint32(c.args[1])
	if f == nil {
		if c.number == unix.SYS_IOCTL && (command == abi.RegisterAgent || command == abi.RegisterAgent2) {
			// A real adapter, reached by a path that we did not see through. A rehearsal must not touch it.
			return fail(unix.ENOTTY)
		}
		return outcome{ending: passed}
	}
	switch c.number {
	case unix.SYS_CLOSE:
		s.closing, s.nextTick = true, time.Now().Add(time.Millisecond) // by then it will have happened
	case unix.SYS_FCNTL:
		if command == unix.F_SETFL {
			f.blocking = c.args[2]&unix.O_NONBLOCK == 0
		}
	case unix.SYS_IOCTL:
		return s.onIoctl(c, f, command, c.args[2])
	default:
		return s.onTransfer(c, f)
	}
	return outcome{ending: passed}
}

func (s *supervisor) onTransfer(c *call, f *file) outcome {
	if f.isSM {
		return fail(unix.EINVAL)
	}
	spans := at(c.args[1], int(c.args[2]))
	if c.number == unix.SYS_READV || c.number == unix.SYS_WRITEV {
		if c.args[2] > maxSpans {
			return fail(unix.EINVAL)
		}
		spans = make([]span, c.args[2])
		if !fetch(c, c.args[1], spans) {
			return fail(unix.EFAULT)
		}
	}
	if slices.ContainsFunc(spans, func(s span) bool { return s.Len < 0 }) {
		return fail(unix.EINVAL)
	}
	s.buffer = recycle(s.buffer)
	if c.number == unix.SYS_READ || c.number == unix.SYS_READV {
		return s.read(c, f, spans)
	}
	return s.write(c, f, spans)
}

// progress ends a call of several messages: an error shows only if none got through.
func progress(size int, errno syscall.Errno) outcome {
	if size > 0 {
		return outcome{value: size}
	}
	return fail(errno)
}

// read gives each span one message, and stops after one that does not fill its span.
func (s *supervisor) read(c *call, f *file, spans []span) outcome {
	var errno syscall.Errno
	size, used, taken := 0, 0, 0
	for full := true; full && used < len(spans); used++ {
		before := len(s.buffer)
		s.buffer, errno = f.peek(s.buffer, taken, spans[used].Len)
		copied := len(s.buffer) - before
		if errno == 0 {
			size, taken = size+copied, taken+1
		}
		full, spans[used].Len = errno == 0 && copied == spans[used].Len, copied
	}
	if errno == unix.EAGAIN && f.blocking {
		return outcome{ending: parked}
	}
	if !c.copyOut(s.buffer, spans[:used]) {
		return fail(unix.EFAULT)
	}
	f.discard(taken)
	return progress(size, errno)
}

func (s *supervisor) write(c *call, f *file, spans []span) outcome {
	total := 0
	for _, one := range spans {
		if one.Len > maxFrameSize-abi.HeaderSize-total {
			return fail(unix.ENOMEM)
		}
		total += one.Len
	}
	s.buffer = slices.Grow(s.buffer, total)[:total]
	if !c.copyIn(s.buffer, spans) {
		return fail(unix.EFAULT)
	}
	size := 0
	for _, one := range spans {
		if errno := f.write(s.buffer[size:][:one.Len]); errno != 0 {
			return progress(size, errno)
		}
		size += one.Len
	}
	return outcome{value: size}
}

func (s *supervisor) onIoctl(c *call, f *file, command uint32, argument uint64) outcome {
	var word [1]uint32
	switch {
	case command == ioctlNonblock && fetch(c, argument, word[:]):
		f.blocking = word[0] == 0
	case f.isSM:
	case command == abi.EnablePKey && f.everRegistered:
		return fail(unix.EINVAL)
	case command == abi.EnablePKey:
		f.longHeader = true
		return outcome{}
	case command == abi.UnregisterAgent:
		if !fetch(c, argument, word[:]) {
			return fail(unix.EFAULT)
		}
		return fail(s.unregister(f, word[0]))
	case command == abi.RegisterAgent:
		var old [1]abi.Registration
		if !fetch(c, argument, old[:]) {
			return fail(unix.EFAULT)
		}
		return s.register(c, f, modernize(old[0]), argument)
	case command == abi.RegisterAgent2:
		return s.register2(c, f, argument)
	}
	return outcome{ending: passed} // a pipe, too, knows the general ioctls and no others
}

func modernize(r abi.Registration) abi.Registration2 {
	return abi.Registration2{
		QP: uint32(r.QP), Class: r.Class, ClassVersion: r.ClassVersion, RMPPVersion: r.RMPPVersion,
		OUI:     uint32(r.OUI[0])<<16 | uint32(r.OUI[1])<<8 | uint32(r.OUI[2]),
		Methods: [2]uint64{uint64(r.Methods[1])<<32 | uint64(r.Methods[0]), uint64(r.Methods[3])<<32 | uint64(r.Methods[2])},
	}
}

func (s *supervisor) register2(c *call, f *file, argument uint64) outcome {
	var r [1]abi.Registration2
	if !fetch(c, argument, r[:]) {
		return fail(unix.EFAULT)
	}
	if r[0].Flags&^abi.UserRMPP != 0 {
		r[0].Flags = abi.UserRMPP // tells the program which flags exist
		store(c, argument, r[0])
		return fail(unix.EINVAL)
	}
	first := !f.everRegistered
	result := s.register(c, f, r[0], argument)
	f.longHeader = f.longHeader || first && f.everRegistered
	return result
}

func (s *supervisor) register(c *call, f *file, r abi.Registration2, argument uint64) outcome {
	id := slices.Index(f.agents[:], nil)
	switch {
	case f.dead:
		return fail(unix.EPIPE)
	case id < 0:
		return fail(unix.ENOMEM)
	}
	s.releaseAbandoned() // a process that has just died may hold the methods
	granted := s.link.ask(request{Op: opRegister, Port: f.port, Registration: r})
	if granted.Errno != 0 {
		return fail(granted.Errno)
	}
	a := &agent{file: f, id: uint32(id), number: granted.Agent, rmpp: r.RMPPVersion != 0, userRMPP: r.Flags&abi.UserRMPP != 0}
	f.agents[id], s.agents[a.number], f.everRegistered = a, a, true
	return store(c, argument, a.id)
}

func (s *supervisor) unregister(f *file, id uint32) syscall.Errno {
	a := f.agent(id)
	if a == nil {
		return unix.EINVAL
	}
	f.forget(a)
	delete(s.agents, a.number)
	s.link.ask(request{Op: opUnregister, Agent: a.number})
	return 0
}
