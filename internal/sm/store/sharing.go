package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/lid"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// OpenSM's files have one name each, and launchers give the managers of several subnets one folder.
// So each manager lists its subnet's ports in a file of its own, and leaves the others' entries alone.
const portListPrefix = "heddle-ports"

func portListName(port iba.GUID) string { return fmt.Sprintf("%s-%v", portListPrefix, port) }

func isShared(name string) bool {
	return name == LIDFile || name == portKeysFile || name == neighborsFile
}

// A share is one manager's part of OpenSM's files.
type share struct {
	// turn is full during a write, so that only another manager's makes us poll for the folder's lock.
	turn chan struct{}

	mu   sync.Mutex
	self iba.GUID          // 0 until the subnet has been surveyed
	own  map[iba.GUID]bool // the ports that have been on it
	// read are the reservations that came from the file. OpenSM keeps those of other subnets in it too, so they prove nothing.
	read *lid.Book
	// checked are the versions of the files that lack nothing of ours.
	checked map[string]os.FileInfo
}

func (s *share) format() (text []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, guid := range slices.Sorted(maps.Keys(s.own)) {
		text = fmt.Appendln(text, guid)
	}
	return text
}

// entryOwner is the port that a line of one of those files is about, or 0.
func entryOwner(line string) (port iba.GUID) {
	line = strings.TrimSpace(line)
	if end := strings.IndexAny(line, ": \t"); end >= 0 {
		line = line[:end]
	}
	if line == "" || port.UnmarshalText([]byte(line)) != nil {
		return 0
	}
	return port
}

// readPortList skips what it cannot use: a manager writes its list again when it starts.
func (f *Files) readPortList(port iba.GUID) (list landmarks) {
	file, _ := textfile.Read(filepath.Join(f.dir, portListName(port)), textfile.DefaultLimit)
	for _, line := range file.Lines() {
		if guid := entryOwner(line); guid != 0 {
			list = append(list, guid)
		}
	}
	slices.Sort(list)
	return list
}

// Locate notes which subnet the manager on self has found. It returns self, and the other ports that have managed the same.
func (f *Files) Locate(self iba.GUID, found *fabric.Fabric) (ports []iba.GUID) {
	ports = []iba.GUID{self}
	if f.dir == "" {
		return ports
	}
	stored := f.readPortList(self)
	here := landmarksOf(found)
	known := slices.Concat(here, stored)
	for _, p := range found.EndPorts() {
		known = append(known, p.GUID)
	}
	for _, port := range config.PortsWithFile(f.dir, portListPrefix) {
		if port == self {
			continue
		}
		if list := f.readPortList(port); here.match(list) {
			ports, known = append(ports, port), append(known, list...)
		}
	}
	s := &f.share
	s.mu.Lock()
	s.self = self
	for _, guid := range known {
		s.own[guid] = true
	}
	grown := len(s.own) > len(stored)
	s.mu.Unlock()
	if grown {
		f.Save(portListName(self), 0o644, s.format)
	} else {
		f.guardFile(portListName(self), 0o644, s.format)
	}
	return ports
}

// foreignPorts are those that only other managers list.
func (f *Files) foreignPorts() map[iba.GUID]bool {
	s, foreign := &f.share, map[iba.GUID]bool{}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, port := range config.PortsWithFile(f.dir, portListPrefix) {
		if s.self == 0 || port == s.self {
			continue
		}
		for _, guid := range f.readPortList(port) {
			if !s.own[guid] {
				foreign[guid] = true
			}
		}
	}
	return foreign
}

// without empties the lines about some ports. The other lines keep their numbers.
func without(text string, ports map[iba.GUID]bool) string {
	if len(ports) == 0 {
		return text
	}
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if ports[entryOwner(line)] {
			line = "\n"
		}
		kept.WriteString(line)
	}
	return kept.String()
}

// claim takes the ports that have got LIDs since the survey as ours.
func (s *share) claim(reservations []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for line := range strings.Lines(string(reservations)) {
		guid := entryOwner(line)
		if _, read := s.read.Find(guid); guid != 0 && !read {
			s.own[guid] = true
		}
	}
}

// writeShared replaces our entries in one of OpenSM's files.
func (f *Files) writeShared(name string, mode os.FileMode, content []byte) error {
	f.share.turn <- struct{}{}
	defer func() { <-f.share.turn }()
	unlock, err := lockFolder(f.dir)
	if err != nil {
		return err
	}
	defer unlock()
	if name == LIDFile {
		f.share.claim(content)
	}
	// The list goes first, or another manager would take our entries for nobody's.
	if err := f.refreshPortList(); err != nil {
		return err
	}
	if foreign := f.foreignPorts(); len(foreign) > 0 {
		content = []byte(without(string(content), foreign))
		present, _ := textfile.Read(filepath.Join(f.dir, name), textfile.DefaultLimit) // what cannot be read is lost already
		for _, line := range present.Lines() {
			if foreign[entryOwner(line)] {
				content = fmt.Appendf(content, "%s\n\n", line)
			}
		}
	}
	if err := f.replace(name, mode, content); err != nil {
		return err
	}
	f.share.mu.Lock()
	defer f.share.mu.Unlock()
	f.share.checked[name], _ = os.Lstat(filepath.Join(f.dir, name))
	return nil
}

// lacksOurs reports whether somebody has replaced one of OpenSM's files with one that has no entry of ours,
// as another subnet's manager does that is the first to find it deleted.
func (f *Files) lacksOurs(name string, now os.FileInfo) bool {
	s := &f.share
	s.mu.Lock()
	defer s.mu.Unlock()
	if then := s.checked[name]; s.self == 0 || then != nil && os.SameFile(then, now) && then.ModTime().Equal(now.ModTime()) {
		return false
	}
	s.checked[name] = now
	file, err := textfile.Read(filepath.Join(f.dir, name), textfile.DefaultLimit)
	for _, line := range file.Lines() {
		if s.own[entryOwner(line)] {
			return false
		}
	}
	return err == nil && file.Text != ""
}

func (f *Files) refreshPortList() error {
	f.share.mu.Lock()
	self := f.share.self
	f.share.mu.Unlock()
	list := f.share.format()
	if stored, _ := os.ReadFile(filepath.Join(f.dir, portListName(self))); self == 0 || bytes.Equal(stored, list) {
		return nil
	}
	return f.replace(portListName(self), 0o644, list)
}

// lockFolder keeps two managers from changing a file at once. On a file system without locks it does nothing.
func lockFolder(path string) (unlock func(), err error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	for began := time.Now(); syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == syscall.EWOULDBLOCK; time.Sleep(time.Millisecond) {
		if time.Since(began) > lockPatience {
			release(dir)
			return nil, errors.New("another manager keeps the folder locked")
		}
	}
	return func() { release(dir) }, nil
}
