//go:build !linux

package socklnd

import (
	"io"
	"os"

	"github.com/heddle-fabric/heddle/lnet"
)

// claim takes no lock here, for want of abstract sockets.
func claim(id lnet.ProcessID, _ lnet.NID) (io.Closer, error) {
	return io.NopCloser(nil), checkKernel(os.DirFS("/sys"), id.NID)
}
