//go:build !linux

package serve

import (
	"context"
	"errors"

	"github.com/heddle-fabric/heddle/internal/sim"
)

var errNeedsLinux = errors.New("ibsim's protocol needs Linux's abstract sockets; try heddle sm --simulate")

// A Server exists only on Linux.
type Server struct {
	AnyUser bool
	network *sim.Network
}

// Listen fails.
func Listen(string, *sim.Network) (*Server, error) { return nil, errNeedsLinux }

// Serve fails.
func (*Server) Serve(context.Context) error { return errNeedsLinux }

func (*Server) attached() string { return "" }
func (*Server) evict(int) error  { return errNeedsLinux }
