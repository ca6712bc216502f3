package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// PartitionRecord is the state file with a copy of the partition file in force.
// A fabric that was powered off no longer shows that it was partitioned.
const PartitionRecord = "heddle-partitions"

// Record returns the content of PartitionRecord, which is itself a partition file.
func (s *Settings) Record() []byte {
	return fmt.Appendf(nil, "# heddle partition record, version 1, of %q\n%s", s.Partitions.File, s.partitionText)
}

// RecordedPartitions returns the policy that a manager last applied, or nil if it had no file.
func (o *Options) RecordedPartitions() (*partition.Policy, error) {
	if o.CacheDir == "" {
		return nil, nil
	}
	policy, err := o.ReadPartitions(filepath.Join(o.CacheDir, PartitionRecord))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return policy, err
}

// ReadPartitions reads a partition file other than the configured one.
func (o *Options) ReadPartitions(path string) (*partition.Policy, error) {
	file, err := textfile.Read(path, 2*textfile.DefaultLimit)
	if err != nil {
		return nil, err
	}
	return partition.Parse(file, o.partitionOptions(), nil)
}

// checkNeverPartitioned is for a start without a partition file.
func (o *Options) checkNeverPartitioned() error {
	switch recorded, err := o.RecordedPartitions(); {
	case err != nil:
		return fmt.Errorf("there is no partition file, and the state files do not tell whether there should be: %w", err)
	case recorded != nil && recorded.Isolates():
		return fmt.Errorf("%s shows that the subnet is partitioned, %s", recorded.File, partition.NoFileAdvice)
	}
	return nil
}
