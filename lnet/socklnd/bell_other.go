//go:build !linux

package socklnd

import "github.com/heddle-fabric/heddle/lnet"

// bell needs an eventfd, so here a Driver is no lnet.Bell.
type bell struct{}

func (bell) open() error                { return nil }
func (bell) expect(*conn, *lnet.Header) {}
func (bell) close()                     {}
