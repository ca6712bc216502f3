//go:build !linux

package lnd

import "github.com/heddle-fabric/heddle/lnet"

// lock takes nothing here, for want of abstract sockets.
func lock(lnet.ProcessID, []lnet.NID) (release func(), err error) { return func() {}, nil }
