//go:build !linux

package socklnd

// bell needs an eventfd, so here a Driver is no lnet.Bell.
type bell struct{}

func (bell) open() error { return nil }
func (bell) close()      {}
