//go:build !linux

package socklnd

import "golang.org/x/sys/unix"

func quickRead(fd int, b []byte) (int, error)  { return unix.Read(fd, b) }
func quickWrite(fd int, b []byte) (int, error) { return unix.Write(fd, b) }

// readable ends any polling at once.
func readable(uintptr) bool { return true }
