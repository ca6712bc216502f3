package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

// recordName is the state file that holds a copy of the partition file in force,
// if that keeps any ports apart. A fabric that was powered off no longer shows
// that it was partitioned.
const recordName = "heddle-partitions"

// RecordedPartitions returns the path of that copy, or "" if there is none.
func (o *Options) RecordedPartitions() (string, error) {
	if o.CacheDir == "" {
		return "", nil
	}
	path := filepath.Join(o.CacheDir, recordName)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("cannot tell whether the subnet was partitioned: %w", err)
	}
	return path, nil
}

// RecordPartitions brings the copy up to date.
func (s *Settings) RecordPartitions() error {
	if s.CacheDir == "" {
		return nil
	}
	path := filepath.Join(s.CacheDir, recordName)
	text := fmt.Appendf(nil, "# heddle partition record, version 1, of %q\n%s", s.Partitions.File, s.partitionText)
	switch old, err := os.ReadFile(path); {
	case !s.Partitions.Isolates() && err == nil:
		return os.Remove(path)
	case !s.Partitions.Isolates() || string(old) == string(text):
		return nil
	}
	if err := os.MkdirAll(s.CacheDir, 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o644)
}

// checkNeverPartitioned is for a start without a partition file.
func (l *loader) checkNeverPartitioned() error {
	path, err := l.RecordedPartitions()
	if path == "" {
		return err
	}
	return fmt.Errorf("%s shows that the subnet is partitioned, but there is no partition file: "+
		"name the site's with -P, or, to remove all isolation, a file that says %q", path, partition.OpenStatement)
}
