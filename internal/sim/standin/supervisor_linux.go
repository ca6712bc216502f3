//go:build linux && (amd64 || arm64)

package standin

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

// tick is how soon we notice what no system call tells us of: that a process has
// died with a device open, or that a parked call has a signal waiting.
const tick = 20 * time.Millisecond

// A supervisor is the kernel of one program and its descendants. One thread
// runs it, so it has no locks.
type supervisor struct {
	link  link
	view  view
	files map[identity]*file
	// recent saves a walk through /proc for each call. It is forgotten after any close, and at every tick.
	recent map[descriptor]*file
	// agents is keyed by the server's numbers.
	agents map[uint32]*agent

	parked   []call
	closing  bool // a device's descriptor may have been closed since the last look
	nextTick time.Time
	buffer   []byte
}

func newSupervisor(simulator, host string, scratch *scratch) *supervisor {
	s := &supervisor{view: view{scratch: scratch}, files: map[identity]*file{}, recent: map[descriptor]*file{}, agents: map[uint32]*agent{}}
	s.link = link{simulator: simulator, host: host, fd: -1, onPacket: s.deliver, onLoss: s.removeAdapter}
	return s
}

// run answers calls until the descriptor stop is readable.
func (s *supervisor) run(listener, stop int) {
	const watchedCalls, watchedLink, watchedStop = 0, 1, 2
	current := call{listener: listener}
	watched := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}, {Events: unix.POLLIN}, {Fd: int32(stop), Events: unix.POLLIN}}
	for watched[watchedStop].Revents == 0 {
		timeout := s.keepTime()
		s.link.flush()
		watched[watchedLink].Fd = int32(s.link.fd)
		if n, _ := unix.Poll(watched, timeout); n <= 0 {
			continue
		}
		if watched[watchedLink].Revents != 0 {
			s.link.receive()
			s.retryParked()
		}
		if events := watched[watchedCalls].Revents; events&unix.POLLIN != 0 && current.receive() {
			if s.closing {
				s.releaseAbandoned()
			}
			if !s.attempt(&current) {
				s.parked = append(s.parked, current)
			}
		} else if events&unix.POLLHUP != 0 {
			watched[watchedCalls].Fd = -1
		}
	}
}

// close releases the port before returning, so that the next program finds it free.
func (s *supervisor) close() {
	for _, f := range s.files {
		s.release(f)
	}
	s.link.drop()
}

// attempt reports whether the call has ended.
func (s *supervisor) attempt(c *call) bool {
	var result outcome
	if i := slices.IndexFunc(pathCalls, func(p pathCall) bool { return p.number == c.number }); i >= 0 {
		result = s.onPath(c, &pathCalls[i])
	} else {
		result = s.onDescriptor(c)
	}
	if result.ending == returned || result.ending == passed {
		c.finish(result)
	}
	return result.ending != parked
}

func (s *supervisor) retryParked() {
	s.parked = slices.DeleteFunc(s.parked, func(c call) bool { return !c.waiting() || s.attempt(&c) })
}

// keepTime does what is due, and returns the milliseconds until more is, or -1.
func (s *supervisor) keepTime() int {
	if len(s.files) == 0 && len(s.parked) == 0 {
		return -1
	}
	now := time.Now()
	if now.After(s.nextTick) {
		s.nextTick = now.Add(tick)
		s.releaseAbandoned()
		s.retryParked()
		s.parked = slices.DeleteFunc(s.parked, func(c call) bool {
			errno := c.interruption()
			if errno != 0 {
				c.finish(fail(errno))
			}
			return errno != 0
		})
	}
	next, expired := s.nextTick, false
	for _, f := range s.files {
		if len(f.pending) == 0 {
			continue
		}
		if now.After(f.nextExpiry) {
			f.expire(now)
			expired = true
		}
		if f.nextExpiry.Before(next) {
			next = f.nextExpiry
		}
	}
	if expired {
		s.retryParked()
	}
	return max(0, int(next.Sub(now).Milliseconds())) + 1
}

func (s *supervisor) releaseAbandoned() {
	s.closing = false
	clear(s.recent)
	for _, f := range s.files {
		if f.abandoned() {
			s.release(f)
		}
	}
}

func (s *supervisor) release(f *file) {
	for id := range f.agents {
		s.unregister(f, uint32(id))
	}
	if f.isSM && !f.dead {
		s.link.ask(request{Op: opReleaseIsSM, Port: f.port})
		s.view.expire()
	}
	delete(s.files, f.identity)
	f.close()
}

func (s *supervisor) deliver(header abi.Header, message []byte) {
	s.view.expire() // this may be the response to a change of the port
	if a := s.agents[header.Agent]; a != nil {
		a.receive(header.Address, message)
	}
}

func (s *supervisor) removeAdapter() {
	for _, f := range s.files {
		f.kill()
	}
	clear(s.agents)
	s.view.expire()
}
