//go:build !linux || !(amd64 || arm64)

package verbs

import (
	"errors"

	"github.com/heddle-fabric/heddle/lnet/rdma"
)

// Open fails on this system.
func Open() (rdma.Stack, error) { return nil, errors.New("RDMA needs Linux on amd64 or arm64") }
