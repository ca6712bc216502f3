package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/plan/qos"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A Source is where settings come from: a command line, the environment and the system's folders.
type Source struct {
	// Dirs are searched for the files that were not named.
	Dirs []string

	known []*flag
	flags []func(*Options) error
}

// SystemDirs are where Debian and Red Hat keep OpenSM's files.
func SystemDirs() []string { return []string{"/etc/opensm", "/etc/rdma"} }

const (
	defaultCacheDir = "/var/cache/opensm"
	maxOptionsSize  = 1 << 20
	maxListSize     = 16 << 20
)

// A loader carries one reading of the files.
type loader struct {
	*Settings
	dirs     []string
	previous *Settings // nil at start
}

// Options reads the options alone, and none of the files that they name.
func (src *Source) Options() (*Options, error) {
	l, err := src.readOptions(nil)
	if err != nil {
		return nil, err
	}
	return &l.Options, nil
}

func (src *Source) readOptions(previous *Settings) (*loader, error) {
	applyFlags := func(o *Options) (err error) {
		for _, apply := range src.flags {
			err = cmp.Or(err, apply(o))
		}
		return err
	}
	given := Default()
	if err := applyFlags(&given); err != nil {
		return nil, err
	}
	l := &loader{Settings: &Settings{Options: Default()}, dirs: src.Dirs, previous: previous}
	if given.Simulate != "" {
		l.dirs = nil
	}
	file, found, err := l.read(given.ConfigFile, "opensm.conf", given.ConfigFile != "", maxOptionsSize)
	if found {
		err = l.readFile(file)
	}
	return l, cmp.Or(err, applyFlags(&l.Options))
}

// Load reads everything. At a reload, previous are the settings in force: the
// options that need a restart keep their values, and no file may have vanished.
func (src *Source) Load(previous *Settings) (*Settings, error) {
	l, err := src.readOptions(previous)
	if err != nil {
		return nil, err
	}
	l.placeFiles()
	l.keepUntilRestart()
	if err := l.summarize(); err != nil {
		return nil, err
	}
	partitionErr := l.loadPartitions()
	if partitionErr == nil {
		l.loadQoS()
	}
	l.loadRouting()
	l.noteCongestion()
	l.skipFile("node_name_map_name", l.loadNodeNames())
	l.skipFile("prefix_routes_file", l.loadPrefixRoutes())
	if err := l.judgeMistakes(errors.Join(partitionErr, l.loadSecret())); err != nil {
		return nil, err
	}
	return l.Settings, nil
}

// placeFiles applies the environment. A simulated fabric leaves nothing in the system's folders.
func (l *loader) placeFiles() {
	cache, dumps := defaultCacheDir, l.DumpDir
	if l.Simulate != "" {
		cache, dumps = "", ""
		if !l.IsSet(&l.LogFile) {
			l.LogFile = "stdout"
		}
	}
	l.CacheDir = cmp.Or(os.Getenv("OSM_CACHE_DIR"), cache)
	if !l.IsSet(&l.DumpDir) {
		l.DumpDir = cmp.Or(os.Getenv("OSM_TMP_DIR"), dumps)
	}
}

func (l *loader) keepUntilRestart() {
	for _, opt := range Declared() {
		if l.previous != nil && opt.Is("restart") && !opt.same(&l.Options, &l.previous.Options) {
			opt.field(&l.Options).Set(opt.field(&l.previous.Options))
			l.Summary.NeedRestart = append(l.Summary.NeedRestart, opt.Name())
		}
	}
}

// buildDir matches the folder of OpenSM's files, whatever prefix it was built with.
var buildDir = textfile.Pattern(`/etc/(opensm|rdma|ofa|ofed)$`)

func isSystemPath(path, base string) bool {
	return slices.ContainsFunc(SystemDirs(), func(dir string) bool { return filepath.Clean(path) == filepath.Join(dir, base) })
}

// isNamed reports whether the site chose the path in a field of the options. A generated
// options file spells out the defaults of the build that wrote it, and those are no choice.
func (l *loader) isNamed(path *string, base string) bool {
	flagged := slices.ContainsFunc(l.flagged, func(opt *Option) bool { return opt.field(&l.Options).Addr().Interface() == path })
	generated := !flagged && filepath.Base(*path) == base && buildDir().MatchString(filepath.Dir(*path))
	return !generated && !isSystemPath(*path, base)
}

// locate returns the file to read, or "" if none was named and none exists. One
// that was in use is returned even if it has gone, so that reading it fails.
func (l *loader) locate(path, base string, required bool) string {
	if required {
		return l.watch(path)
	}
	var candidates []string
	if path != "" && !isSystemPath(path, base) {
		candidates = append(candidates, path)
	}
	for _, dir := range l.dirs {
		if candidate := filepath.Join(dir, base); candidate == filepath.Clean(path) {
			candidates = slices.Insert(candidates, 0, candidate)
		} else {
			candidates = append(candidates, candidate)
		}
	}
	for _, candidate := range candidates {
		// Lstat, because a link to nothing is a file that cannot be read, not the absence of one.
		_, err := os.Lstat(l.watch(candidate))
		if !errors.Is(err, fs.ErrNotExist) || l.previous != nil && l.previous.files[candidate] != nil {
			return candidate
		}
	}
	return ""
}

func (l *loader) read(path, base string, required bool, limit int64) (file textfile.File, found bool, err error) {
	path = l.locate(path, base, required)
	if path == "" {
		return file, false, nil
	}
	file, err = textfile.Read(path, limit)
	if err != nil {
		return file, false, err
	}
	// A full disk or an editor in mid-save leaves that, and it would put every default back.
	if l.previous != nil && file.Text == "" && l.previous.files[path] != nil && l.previous.files[path].Size() > 0 {
		return file, false, fmt.Errorf("%s has become empty", path)
	}
	return file, true, nil
}

// watch notes how a file is now, before it is read, for [Settings.Stale].
func (l *loader) watch(path string) string {
	if l.files == nil {
		l.files = map[string]fs.FileInfo{}
	}
	l.files[path], _ = os.Stat(path)
	return path
}

// Stale reports whether a file that the settings depend on has changed, appeared or gone.
func (s *Settings) Stale() bool {
	for path, then := range s.files {
		now, _ := os.Stat(path)
		if (then == nil) != (now == nil) {
			return true
		}
		if then != nil && then.Mode().IsRegular() && (!os.SameFile(then, now) || then.Size() != now.Size() || then.Mode() != now.Mode() || !then.ModTime().Equal(now.ModTime())) {
			return true
		}
	}
	return false
}

// JustWritten reports whether one of the files is so new that its writer may not have finished.
func (s *Settings) JustWritten() bool {
	for path := range s.files {
		if now, err := os.Stat(path); err == nil && time.Since(now.ModTime()).Abs() < time.Second {
			return true
		}
	}
	return false
}

// Files lists the files that were read.
func (s *Settings) Files() (paths []string) {
	for path, info := range s.files {
		if info != nil {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func (l *loader) loadPartitions() error {
	var before *partition.Policy
	if l.previous != nil {
		before = l.previous.Partitions
	}
	const base = "partitions.conf"
	file, found, err := l.read(l.PartitionFile, base, l.isNamed(&l.PartitionFile, base), textfile.DefaultLimit)
	switch {
	case err != nil:
		return fmt.Errorf("partition file: %w", err)
	case found:
		l.partitionText = file.Text
		l.Partitions, err = partition.Parse(file, l.partitionOptions(), before)
	case before != nil && before.Isolates():
		err = fmt.Errorf("the partitions in force come from %s, and now no partition file is named", before.File)
	default:
		l.Partitions = partition.Open(l.partitionOptions())
		err = l.CheckRecords()
		if !isSystemPath(l.PartitionFile, base) {
			l.Summary.note(l.PartitionFile + " does not exist, so every port can reach every other")
		}
	}
	if err != nil {
		return err
	}
	if info := l.files[l.Partitions.File]; info != nil {
		l.Partitions.Saved = info.ModTime()
	}
	l.Partitions.Carriers, err = l.readCarriers()
	if err != nil {
		return fmt.Errorf("vf_carriers_file: %w", err)
	}
	if reflect.DeepEqual(l.Partitions, before) {
		l.Partitions = before
	}
	return nil
}

func (l *loader) loadQoS() {
	l.QoS = l.qosTables()
	if l.QoSEnabled {
		l.skipFile("qos_policy_file", l.loadQoSRules())
	}
	if l.previous != nil && reflect.DeepEqual(l.QoS, l.previous.QoS) {
		l.QoS = l.previous.QoS
	}
}

func (l *loader) loadQoSRules() error {
	const base = "qos-policy.conf"
	file, found, err := l.read(l.QoSPolicyFile, base, l.isNamed(&l.QoSPolicyFile, base), qos.MaxFileSize)
	if !found {
		return err
	}
	rules, err := qos.Parse(file, l.Partitions)
	if err != nil {
		return err
	}
	l.QoS.Rules = rules
	if rules.HasSetup {
		l.Summary.note(file.Name + ": qos-setup has no effect, as with OpenSM; tables come from the qos options")
	}
	return nil
}
