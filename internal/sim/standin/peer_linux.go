package standin

import (
	"net"

	"golang.org/x/sys/unix"

	"github.com/heddle-fabric/heddle/internal/ibsimwire"
)

// isOurs reports whether the process at the other end is our user's.
func isOurs(conn net.Conn) (ours bool) {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) {
		peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		ours = err == nil && ibsimwire.IsOurs(peer)
	}) == nil && ours
}
