// Package outfile writes whole files. A reader, or a crash, finds the old version
// or the new one, and a secret never lands in a file that every user may read.
package outfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Private is the mode of a file that holds a secret.
const Private fs.FileMode = 0o600

// others are the permissions of every user.
const others fs.FileMode = 0o007

// Bytes writes content that is at hand.
func Bytes(content []byte) func(*os.File) error {
	return func(file *os.File) error {
		_, err := file.Write(content)
		return err
	}
}

// Replace puts a new file in the place of whatever has its name. It gets mode,
// less the umask, or the permissions of a file that it replaces unless they would expose it.
func Replace(path string, mode fs.FileMode, write func(*os.File) error) error {
	permissions := renameio.WithPermissions(mode)
	if old, err := os.Lstat(path); err == nil && old.Mode().IsRegular() && !exposes(old, mode) {
		permissions = renameio.WithStaticPermissions(old.Mode().Perm())
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), permissions)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err)) // without the temporary name
	}
	defer file.Cleanup()
	if err := write(file.File); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// Write is Replace for a name that a person has given: a link, a pipe or a device is written through.
func Write(path string, mode fs.FileMode, write func(*os.File) error) error {
	if info, err := os.Lstat(path); err != nil || info.Mode().IsRegular() {
		return Replace(path, mode, write)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = Restrict(file, mode)
	if err == nil {
		err = write(file)
	}
	return errors.Join(err, file.Close())
}

// Restrict gives mode to an open file whose permissions would expose what is about to be written.
func Restrict(file *os.File, mode fs.FileMode) (changed bool, err error) {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || !exposes(info, mode) {
		return false, err
	}
	return true, file.Chmod(mode)
}

func exposes(file fs.FileInfo, mode fs.FileMode) bool {
	return mode&others == 0 && file.Mode()&others != 0
}

// SyncFolder makes the new names in a folder outlast a power loss.
func SyncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
