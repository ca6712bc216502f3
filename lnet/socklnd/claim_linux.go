package socklnd

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"github.com/heddle-fabric/heddle/lnet"
)

// claim holds id for this process. The lock is an abstract socket, which like an
// address belongs to the network namespace, and which ends with the process.
func claim(id lnet.ProcessID) (io.Closer, error) {
	if err := checkKernel(os.DirFS("/sys"), id.NID); err != nil {
		return nil, err
	}
	lock, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: "@heddle/socklnd/" + id.String()})
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%v is %w", id, ErrTaken)
	}
	return lock, err
}
