package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

// recordName is the state file that says, by being there, that the subnet is
// partitioned. A fabric that was powered off no longer shows it.
const recordName = "heddle-partitions"

// RecordPartitions notes in the cache folder whether the policy keeps ports apart.
func (s *Settings) RecordPartitions() error {
	if s.CacheDir == "" {
		return nil
	}
	path := filepath.Join(s.CacheDir, recordName)
	text := fmt.Appendf(nil, "version 1\nfile %q\n", s.Partitions.File)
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
	if l.CacheDir == "" {
		return nil
	}
	path := filepath.Join(l.CacheDir, recordName)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot tell whether the subnet was partitioned: %w", err)
	}
	return fmt.Errorf("%s shows that the subnet is partitioned, but there is no partition file: "+
		"name the site's with -P, or, to remove all isolation, a file that says %q", path, partition.OpenStatement)
}
