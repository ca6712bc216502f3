//go:build linux && (amd64 || arm64)

package standin

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// viewLifetime spares the server a question for each of the hundreds of attributes that libibumad reads in a row.
const viewLifetime = 5 * time.Millisecond

// A view is the host as sysfs shows it.
type view struct {
	ports   []portStatus
	tree    tree
	expires time.Time

	// skeleton is a temporary folder with the tree's names and no content. It gives
	// programs real directories to list, and is locked for as long as it is in use.
	skeleton     string
	skeletonLock *os.File
	skeletonSize int // of the tree that it was made from
}

func (v *view) expire() { v.expires = time.Time{} }

func (v *view) refresh(l *link) {
	if time.Now().Before(v.expires) {
		return
	}
	var ports []portStatus
	if l.up() || l.connect() == nil {
		ports = l.ask(request{Op: opStatus}).Ports
	}
	if v.tree == nil || !reflect.DeepEqual(ports, v.ports) {
		v.ports, v.tree = ports, newTree(ports)
	}
	v.expires = time.Now().Add(viewLifetime)
}

func (v *view) hasGID(l *link, port int, index uint8) bool {
	v.refresh(l)
	return port < len(v.ports) && int(index) < len(v.ports[port].GUIDs) && v.ports[port].GUIDs[index] != 0
}

// inSkeleton returns the real path that stands for a name of the tree.
func (v *view) inSkeleton(name string) (string, error) {
	if v.skeletonSize != len(v.tree) {
		v.close()
		if err := v.buildSkeleton(); err != nil {
			return "", err
		}
	}
	return v.skeleton + name, nil
}

const skeletonPattern = "heddle-sysfs-*"

func (v *view) buildSkeleton() error {
	removeStaleSkeletons()
	dir, err := os.MkdirTemp("", skeletonPattern)
	if err != nil {
		return err
	}
	if v.skeleton, err = filepath.EvalSymlinks(dir); err != nil { // as /proc will name it
		return err
	}
	if v.skeletonLock, err = lock(dir); err != nil {
		return err
	}
	empty := filepath.Join(dir, "empty")
	if err := os.WriteFile(empty, nil, 0o444); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(v.tree)) {
		if v.tree[name].kind == directoryEntry {
			err = os.MkdirAll(dir+name, 0o755)
		} else {
			err = os.Link(empty, dir+name) // several times faster than a new file
		}
		if err != nil {
			return err
		}
	}
	v.skeletonSize = len(v.tree)
	return nil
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

// removeStaleSkeletons clears up after this user's supervisors that were killed.
// A skeleton gets its empty file only once it is locked.
func removeStaleSkeletons() {
	marks, _ := filepath.Glob(filepath.Join(os.TempDir(), skeletonPattern, "empty"))
	for _, mark := range marks {
		var status unix.Stat_t
		dir := filepath.Dir(mark)
		if unix.Lstat(dir, &status) != nil || int(status.Uid) != os.Geteuid() {
			continue
		}
		if held, err := lock(dir); err == nil {
			os.RemoveAll(dir)
			held.Close()
		}
	}
}

func (v *view) close() {
	if v.skeleton != "" {
		os.RemoveAll(v.skeleton)
		v.skeletonLock.Close()
		v.skeleton, v.skeletonSize = "", 0
	}
}
