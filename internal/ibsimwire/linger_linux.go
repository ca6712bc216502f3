package ibsimwire

import (
	"time"

	"golang.org/x/sys/unix"
)

// Linger stays awake for up to d, until there is something to read. Waking a
// sleeping reader costs both sides more than several datagrams do. It gives way
// to any other thread that wants the processor.
func (s *Socket) Linger(d time.Duration) {
	_ = s.use(func() error { // the read that follows reports any error
		watched := []unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLIN}}
		for start := time.Now(); time.Since(start) < d; unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) {
			if ready, _ := unix.Poll(watched, 0); ready != 0 {
				break
			}
		}
		return nil
	})
}
