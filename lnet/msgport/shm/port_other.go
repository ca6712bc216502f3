//go:build !linux

package shm

import (
	"errors"
	"fmt"

	"github.com/heddle-fabric/heddle/lnet"
	"github.com/heddle-fabric/heddle/lnet/msgport"
)

// Port exists only on Linux.
type Port struct{ msgport.Port }

// Open fails on this system.
func Open(string, lnet.NID) (*Port, error) {
	return nil, fmt.Errorf("shared-memory ports need Linux: %w", errors.ErrUnsupported)
}

// Alloc fails on this system.
func (*Port) Alloc(int) ([]byte, error) { return nil, errors.ErrUnsupported }
