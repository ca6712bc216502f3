//go:build linux && (amd64 || arm64)

package standin

import (
	"cmp"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const scratchPattern = "heddle-exec-*"

// A scratch is a supervisor's temporary folder. It is locked for as long as it
// is in use, and gets its empty file only once it is locked.
type scratch struct {
	dir  string
	lock *os.File
}

// skeleton has the names of the tree and no content. It gives programs real directories to list.
func (s *scratch) skeleton() string { return s.dir + "/root" }

func (s *scratch) emptyFile() string { return s.dir + "/empty" }

func newScratch() (*scratch, error) {
	removeStaleScratch()
	dir, err := os.MkdirTemp("", scratchPattern)
	if err != nil {
		return nil, err
	}
	s := &scratch{dir: dir}
	s.lock, err = lock(dir)
	if err == nil {
		s.dir, err = os.Readlink(ownDescriptor(int(s.lock.Fd()))) // as /proc will name the files in it
	}
	if err == nil {
		err = os.WriteFile(s.emptyFile(), nil, 0o444)
	}
	if err != nil {
		s.lock.Close()
		os.RemoveAll(dir)
		return nil, err
	}
	return s, nil
}

// environment keeps a manager that rehearses on a production host away from the
// real one's LID assignments and dumps, unless the user says where they go.
func (s *scratch) environment() []string {
	for _, name := range []string{"OSM_CACHE_DIR", "OSM_TMP_DIR"} {
		os.Setenv(name, cmp.Or(os.Getenv(name), s.dir))
	}
	return os.Environ()
}

func (s *scratch) remove() {
	os.RemoveAll(s.dir)
	s.lock.Close()
}

func lock(dir string) (*os.File, error) {
	file, err := os.OpenFile(dir, unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// removeStaleScratch clears up after this user's supervisors that were killed.
func removeStaleScratch() {
	dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), scratchPattern))
	for _, dir := range dirs {
		stale := scratch{dir: dir}
		var status unix.Stat_t
		if unix.Lstat(stale.emptyFile(), &status) != nil || int(status.Uid) != os.Geteuid() {
			continue
		}
		stale.lock, _ = lock(dir)
		if stale.lock != nil {
			stale.remove()
		}
	}
}
