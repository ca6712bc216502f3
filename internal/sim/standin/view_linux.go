//go:build linux && (amd64 || arm64)

package standin

import (
	"cmp"
	"maps"
	"os"
	"reflect"
	"slices"
	"time"
)

// viewLifetime spares the server a question for each of the hundreds of attributes that libibumad reads in a row.
const viewLifetime = 5 * time.Millisecond

// A view is the host as sysfs shows it.
type view struct {
	ports   []portStatus
	tree    tree
	expires time.Time

	scratch      *scratch
	skeletonSize int // of the tree that the skeleton was made from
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
		if err := v.buildSkeleton(); err != nil {
			return "", err
		}
		v.skeletonSize = len(v.tree)
	}
	return v.scratch.skeleton() + name, nil
}

func (v *view) buildSkeleton() error {
	root := v.scratch.skeleton()
	err := os.RemoveAll(root)
	for _, name := range slices.Sorted(maps.Keys(v.tree)) {
		if v.tree[name].kind == directoryEntry {
			err = cmp.Or(err, os.MkdirAll(root+name, 0o755))
		} else {
			err = cmp.Or(err, os.Link(v.scratch.emptyFile(), root+name)) // several times faster than a new file
		}
	}
	return err
}
