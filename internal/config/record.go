package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// PartitionRecord starts the names of the state files with a copy of the partition file in force.
// A fabric that was powered off no longer shows that it was partitioned. A file of just that
// name is an earlier release's, and counts for every port until some port has its own.
const PartitionRecord = "heddle-partitions"

// PartitionRecordOf names the record of the manager on a port. Those of other subnets may share its folder.
func PartitionRecordOf(port iba.GUID) string { return fmt.Sprintf("%s-%v", PartitionRecord, port) }

// Record returns the content of a record, which is itself a partition file.
func (s *Settings) Record() []byte {
	return fmt.Appendf(nil, "# heddle partition record, version 1, of %q\n%s", s.Partitions.File, s.partitionText)
}

// PortsWithFile lists the ports that have a state file whose name is prefix, a dash and their GUID.
func PortsWithFile(dir, prefix string) (ports []iba.GUID) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read cannot be written either, which is an alarm
	for _, entry := range entries {
		var port iba.GUID
		if rest, ok := strings.CutPrefix(entry.Name(), prefix+"-"); ok && port.UnmarshalText([]byte(rest)) == nil {
			ports = append(ports, port)
		}
	}
	return ports
}

// LikelyPorts are those whose records count for a command that opens no port: the configured one, or else all.
func (o *Options) LikelyPorts() []iba.GUID {
	if o.GUID != 0 {
		return []iba.GUID{o.GUID}
	}
	return PortsWithFile(o.CacheDir, PartitionRecord)
}

// RecordedPartitions returns the policy that a manager on one of the ports last applied, or nil if none had a file.
func (o *Options) RecordedPartitions(ports ...iba.GUID) (*partition.Policy, error) {
	if o.CacheDir == "" {
		return nil, nil
	}
	var names []string
	for _, port := range ports {
		names = append(names, PartitionRecordOf(port))
	}
	if len(PortsWithFile(o.CacheDir, PartitionRecord)) == 0 {
		names = append(names, PartitionRecord)
	}
	var newest fs.FileInfo
	for _, name := range names {
		switch info, err := os.Stat(filepath.Join(o.CacheDir, name)); {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		case err != nil:
			return nil, err
		case newest == nil || info.ModTime().After(newest.ModTime()):
			newest = info
		}
	}
	if newest == nil {
		return nil, nil
	}
	return o.ReadPartitions(filepath.Join(o.CacheDir, newest.Name()))
}

// ReadPartitions reads a partition file other than the configured one.
func (o *Options) ReadPartitions(path string) (*partition.Policy, error) {
	file, err := textfile.Read(path, 2*textfile.DefaultLimit)
	if err != nil {
		return nil, err
	}
	return partition.Parse(file, o.partitionOptions(), nil)
}

// CheckRecords fails if there is no partition file, and a manager on one of the ports has last isolated hosts with one.
func (s *Settings) CheckRecords(ports ...iba.GUID) error {
	if s.Partitions.File != "" {
		return nil
	}
	switch recorded, err := s.RecordedPartitions(ports...); {
	case err != nil:
		return fmt.Errorf("there is no partition file, and the state files do not tell whether there should be: %w", err)
	case recorded != nil && recorded.Isolates():
		return fmt.Errorf("%s shows that the subnet is partitioned, %s", recorded.File, partition.NoFileAdvice)
	}
	return nil
}
