//go:build !linux

package umad

import (
	"context"
	"errors"

	"github.com/heddle-fabric/heddle/mad"
)

// Open fails: only Linux has ib_umad.
func Open(context.Context, Options) (mad.Port, error) {
	return nil, errors.New("InfiniBand adapters can be used on Linux only")
}
