package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/boltfile"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Each file has a port's GUID in its name, since managers on several ports may share a folder.
const (
	stateName    = "heddle-state-%v.db"
	version1Name = "heddle-changes-%v.json"
	// maxVersion1Size is the limit of the release that wrote those files.
	maxVersion1Size = 256 << 20
)

// landmarks tell one subnet from another: the GUIDs of its switches or, without any, of its ports, in order.
type landmarks []iba.GUID

func landmarksOf(f *fabric.Fabric) (all landmarks) {
	for _, n := range f.Switches() {
		all = append(all, n.Info.NodeGUID)
	}
	if all == nil {
		for _, p := range f.EndPorts() {
			all = append(all, p.GUID)
		}
	}
	slices.Sort(all)
	return all
}

// match reports whether half of the smaller set is in the other. So a subnet that is partly
// switched on is known, and one switch that has moved does not make two subnets one.
func (l landmarks) match(other landmarks) bool {
	common := 0
	for _, guid := range l {
		if _, found := slices.BinarySearch(other, guid); found {
			common++
		}
	}
	return common > 0 && 2*common >= min(len(l), len(other))
}

func readVersion1(path string) (*contents, error) {
	file, err := os.Open(path)
	if err != nil {
		return new(contents), err
	}
	defer release(file)
	state, err := changes.ReadVersion1(io.LimitReader(file, maxVersion1Size))
	return &contents{State: state}, err
}

// retire keeps a file from being read again. It would bring back what has been removed since, were ours ever lost.
func (c *Changes) retire(path, suffix string) (string, error) {
	if c.Files.ReadOnly {
		return path, nil
	}
	return path + suffix, os.Rename(path, path+suffix)
}

// judgeRead acts on how reading a file ended. A damaged one is set aside for an
// operator. One that may be sound stays, and nothing is written over it.
func (c *Changes) judgeRead(path string, cause error) {
	switch {
	case cause == nil || errors.Is(cause, fs.ErrNotExist) || errors.Is(cause, syscall.ENOTDIR):
	case errors.Is(cause, errLater) || boltfile.OfSystem(cause):
		c.refusal = fmt.Errorf("drains and partition members made through the API are neither read nor saved: %s: %w", path, RootCause(cause))
		c.damage = c.refusal
	default:
		aside, err := c.retire(path, fmt.Sprintf(".damaged-%d", time.Now().Unix()))
		c.damage = errors.Join(fmt.Errorf("drains and partition members made through the API may be lost: %s: %w", aside, cause), err)
	}
}

// Load reads what was stored under our own port's name.
func (c *Changes) Load() {
	if c.Files.dir == "" {
		return
	}
	c.lock()
	defer c.unlock()
	path, old := c.path(c.Self), filepath.Join(c.Files.dir, fmt.Sprintf(version1Name, c.Self))
	stored, err := readState(path)
	next := *stored
	if err == nil {
		c.stored(stored)
	}
	c.judgeRead(path, err)
	migrated, oldErr := readVersion1(old)
	c.judgeRead(old, oldErr)
	next.State = c.merged(next.State, migrated.State)
	next.standing.Unsure = next.standing.Unsure || c.damage != nil || err != nil && oldErr != nil
	if c.damage == nil && oldErr != nil {
		c.inForce.Store(&next)
	} else if c.keep(next) == nil && oldErr == nil {
		_, _ = c.retire(old, ".migrated") // reading it again changes nothing
	}
}

// Locate takes in what was stored for this subnet under other ports' names, as before an adapter was replaced, and returns those ports.
func (c *Changes) Locate(f *fabric.Fabric) (ports []iba.GUID) {
	if c.Files.dir == "" {
		return nil
	}
	c.lock()
	defer c.unlock()
	next := *c.inForce.Load()
	before, here := next.landmarks, landmarksOf(f)
	var spent []string
	entries, _ := os.ReadDir(c.Files.dir) // a folder that cannot be read cannot be written either, which is an alarm
	for _, entry := range entries {
		path := filepath.Join(c.Files.dir, entry.Name())
		port, other := c.sibling(entry.Name(), f, here)
		if other == nil {
			continue
		}
		c.Files.log.Info("taking in the changes that were stored for this subnet in "+path, "event", "state_file")
		next.State, ports = c.merged(next.State, other.State), append(ports, port)
		if !f.IsEndPort(f.ByPortGUID(port)) {
			spent = append(spent, path)
		}
	}
	// Those that are known stay while the subnet is partly switched off.
	if !here.match(before) || len(here) > len(before)/2 {
		next.landmarks = here
	}
	if ports == nil {
		c.inForce.Store(&next)
	} else if c.keep(next) == nil {
		for _, path := range spent {
			_, _ = c.retire(path, ".migrated") // reading it again changes nothing
		}
	}
	return ports
}

// sibling returns the contents of another port's file, if that is about this subnet.
func (c *Changes) sibling(name string, f *fabric.Fabric, here landmarks) (iba.GUID, *contents) {
	var port iba.GUID
	stem, _, _ := strings.Cut(name[strings.LastIndexByte(name, '-')+1:], ".")
	if port.UnmarshalText([]byte(stem)) != nil || port == c.Self {
		return 0, nil
	}
	path := filepath.Join(c.Files.dir, name)
	switch name {
	case fmt.Sprintf(stateName, port):
		if other, _ := readState(path); other.landmarks.match(here) { // what is sound in it is better than nothing
			return port, other
		}
	case fmt.Sprintf(version1Name, port): // it has no landmarks but its subjects
		other, _ := readVersion1(path)
		if (c.Self == 0 || !f.ByPortGUID(port).Valid()) && slices.ContainsFunc(other.List, func(change changes.Change) bool {
			return !change.Removed && (f.ByPortGUID(change.GUID).Valid() || change.IsDrain() && f.ByNodeGUID(change.GUID) != 0)
		}) {
			return port, other
		}
	}
	return 0, nil
}

// Peek returns the changes that a manager of that fabric would find in a folder, on the port self if that is not 0. It writes nothing.
func Peek(dir string, f *fabric.Fabric, self iba.GUID) (changes.List, error) {
	var failure error
	files := NewFiles(dir, slog.New(slog.DiscardHandler), func(_ string, cause error) { failure = cause })
	files.ReadOnly = true
	c := NewChanges(files, self, 0)
	c.Load()
	c.Locate(f)
	return c.List(), failure
}
