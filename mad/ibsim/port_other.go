//go:build !linux

package ibsim

import (
	"errors"

	"github.com/heddle-fabric/heddle/mad"
)

// Open fails: ibsim's sockets are in Linux's abstract namespace.
func Open(Options) (mad.Port, error) { return nil, errors.New("ibsim runs on Linux only") }
