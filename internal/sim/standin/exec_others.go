//go:build !linux || !(amd64 || arm64)

package standin

import (
	"errors"
	"net"
	"os"
	"syscall"

	"github.com/heddle-fabric/heddle/internal/trace"
)

// Exec fails: it needs seccomp.
func Exec(simulator, host, program string, argv []string, recorder *trace.Recorder) (syscall.WaitStatus, error) {
	return 0, errors.New("programs can be attached to the simulator only on Linux, on amd64 and arm64")
}

// Exit ends this process with the command's status.
func Exit(status syscall.WaitStatus) { os.Exit(status.ExitStatus()) }

func isOurs(net.Conn) bool { return false }
