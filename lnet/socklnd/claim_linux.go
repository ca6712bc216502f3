package socklnd

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"github.com/heddle-fabric/heddle/lnet"
)

// claim holds id for this process, toward one peer or toward all. The lock is an
// abstract socket, which like an address belongs to the network namespace, and
// which ends with the process.
func claim(id lnet.ProcessID, onlyPeer lnet.NID) (io.Closer, error) {
	if err := checkKernel(os.DirFS("/sys"), id.NID); err != nil {
		return nil, err
	}
	taken := fmt.Errorf("%v is %w", id, ErrTaken)
	name := lockName(id.String())
	if !onlyPeer.IsZero() {
		if holder, err := net.DialUnix("unixgram", nil, name); err == nil {
			holder.Close()
			return nil, taken
		}
		name = lockName(id.String() + " " + onlyPeer.String())
	}
	lock, err := net.ListenUnixgram("unixgram", name)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, taken
	}
	return lock, err
}

// lockName hashes, because two IPv6 NIDs would not fit a socket's name.
func lockName(holder string) *net.UnixAddr {
	return &net.UnixAddr{Name: fmt.Sprintf("@heddle/socklnd/%x", sha256.Sum256([]byte(holder)))}
}
