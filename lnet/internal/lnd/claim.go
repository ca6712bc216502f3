package lnd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/heddle-fabric/heddle/lnet"
)

var (
	// ErrKernelNID says that a kernel LNet on this host has the NID, or may have.
	ErrKernelNID = errors.New("taking it would make peers drop the kernel's connections")
	// ErrTaken says that another process on this host has the NID and PID.
	ErrTaken = errors.New("in use by another process on this host")
)

// Claim holds id for this process, toward some peers or else toward all. Peers
// would take a second holder for a restart, and drop the first one's connections.
func Claim(id lnet.ProcessID, onlyPeers ...lnet.NID) (release func(), err error) {
	if err := checkKernel(os.DirFS("/sys"), id.NID); err != nil {
		return nil, err
	}
	return lock(id, onlyPeers)
}

// checkKernel looks for nid among the interfaces of a kernel LNet. If those
// cannot be listed it assumes the worst.
func checkKernel(sys fs.FS, nid lnet.NID) error {
	module := "ksocklnd"
	if nid.Net.Type == lnet.O2IB {
		module = "ko2iblnd"
	}
	_, err := fs.Stat(sys, "module/"+module)
	if errors.Is(err, fs.ErrNotExist) || nid.Addr().IsLoopback() {
		return nil
	}
	table, err := fs.ReadFile(sys, "kernel/debug/lnet/nis")
	if err != nil {
		return fmt.Errorf("the %s module is loaded here and may have %v (listing its NIDs takes root and debugfs: %w): %w", module, nid, err, ErrKernelNID)
	}
	for line := range strings.Lines(string(table)) {
		first, _, _ := strings.Cut(line, " ")
		if kernels, err := lnet.ParseNID(first); err == nil && kernels == nid {
			return fmt.Errorf("%v belongs to this host's kernel LNet: %w", nid, ErrKernelNID)
		}
	}
	return nil
}
