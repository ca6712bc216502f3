package history

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"github.com/heddle-fabric/heddle/internal/boltfile"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/outfile"
)

var bucket = []byte("records-1")

// lockPatience bounds the wait for another process's transaction.
const lockPatience = time.Second

func readRecords(path string) (records map[string]string, err error) {
	records = map[string]string{}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return records, nil
	}
	most := 0
	for _, limit := range limits {
		most += 2 * limit.count
	}
	return records, boltfile.Transact(path, false, lockPatience, func(tx *bbolt.Tx) error {
		if tx.Bucket(bucket) == nil {
			return nil
		}
		return tx.Bucket(bucket).ForEach(func(key, value []byte) error {
			most--
			if most < 0 || len(key) == 0 || len(key)+len(value) > 2*longestRecord {
				return boltfile.ErrDamaged
			}
			records[string(key)] = string(value)
			return nil
		})
	})
}

// writeRecords deletes those that have no text.
func writeRecords(path string, records map[string]string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return boltfile.Transact(path, true, lockPatience, func(tx *bbolt.Tx) error {
		b, err := tx.CreateBucketIfNotExists(bucket)
		for _, key := range slices.Sorted(maps.Keys(records)) {
			switch {
			case err != nil:
			case records[key] == "":
				err = b.Delete([]byte(key))
			default:
				err = b.Put([]byte(key), []byte(records[key]))
			}
		}
		return err
	})
}

// readCabling returns nil if there is no usable file.
func readCabling(path string) (f *fabric.Fabric, written time.Time) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, written
	}
	if file, err := topo.Read(path); err == nil {
		f, _ = topo.Parse(file)
	}
	return f, info.ModTime()
}

// writeCabling dates the file to when the cables were seen.
func writeCabling(path string, f *fabric.Fabric, seen time.Time) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return outfile.Replace(path, 0o644, func(file *os.File) error {
		return errors.Join(topo.Write(file, f), os.Chtimes(file.Name(), seen, seen))
	})
}
