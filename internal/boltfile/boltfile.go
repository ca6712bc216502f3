// Package boltfile opens a bbolt database for one transaction at a time, so that
// other processes can read it, and its pages do not count as our memory.
package boltfile

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	berrors "go.etcd.io/bbolt/errors"
)

// ErrDamaged is wrapped by the error of a file that bbolt cannot make sense of.
var ErrDamaged = errors.New("the file is damaged")

// Transact waits up to patience for another process's transaction. It survives a
// damaged file, on which bbolt may panic or read beyond its mapping. Only a reader
// checks how the pages fit together, which takes a pass over them: read a file before writing to it.
func Transact(path string, writable bool, patience time.Duration, use func(*bolt.Tx) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	var file *os.File
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
			// The database cannot be closed any more, and its mapping would keep the lock of a closed file.
			_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
			_ = file.Close()
		}
	}()
	db, err := bolt.Open(path, 0o600, &bolt.Options{
		Timeout: patience, ReadOnly: !writable, NoStatistics: true,
		OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
			file, err = os.OpenFile(name, flag, mode)
			return file, err
		},
	})
	if err != nil && !OfSystem(err) {
		return fmt.Errorf("%w: %v", ErrDamaged, err)
	}
	if err != nil {
		return err
	}
	if writable {
		err = db.Update(use)
	} else {
		err = db.View(func(tx *bolt.Tx) error { return viewChecked(file, tx, use) })
	}
	if errors.Is(err, berrors.ErrIncompatibleValue) { // a record has become a bucket, or the reverse
		err = fmt.Errorf("%w: %v", ErrDamaged, err)
	}
	return errors.Join(err, db.Close())
}

// OfSystem reports whether a read failed because of the system or another process, and so says nothing of the file's content.
func OfSystem(err error) bool {
	errno, is := errors.AsType[syscall.Errno](err)
	// bbolt takes an empty file for a new one, and writes to it even when it is only to read.
	return is && errno != syscall.EBADF || errors.Is(err, berrors.ErrTimeout)
}
