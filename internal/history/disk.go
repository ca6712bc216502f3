package history

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"go.etcd.io/bbolt"
	berrors "go.etcd.io/bbolt/errors"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/topo"
	"github.com/heddle-fabric/heddle/internal/outfile"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

var (
	bucket     = []byte("records-1")
	errDamaged = errors.New("the file is damaged")
)

// withFile opens the file only for as long as it is used, so that its pages do not count as the manager's memory.
func withFile(path string, use func(*bbolt.DB) error) (err error) {
	// bbolt maps the file and trusts it.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second})
	if _, ofSystem := errors.AsType[*fs.PathError](err); err != nil && !ofSystem && !errors.Is(err, berrors.ErrTimeout) {
		err = fmt.Errorf("%w: %v", errDamaged, err)
	}
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}

func readRecords(path string) (records map[string]string, err error) {
	records = map[string]string{}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return records, nil
	}
	most := 0
	for _, limit := range limits {
		most += 2 * limit.count
	}
	return records, withFile(path, func(db *bbolt.DB) error {
		return db.View(func(tx *bbolt.Tx) error {
			if tx.Bucket(bucket) == nil {
				return nil
			}
			return tx.Bucket(bucket).ForEach(func(key, value []byte) error {
				most--
				if most < 0 || len(key) == 0 || len(key)+len(value) > 2*longestRecord {
					return errDamaged
				}
				records[string(key)] = string(value)
				return nil
			})
		})
	})
}

// writeRecords deletes those that have no text.
func writeRecords(path string, records map[string]string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return withFile(path, func(db *bbolt.DB) error {
		return db.Update(func(tx *bbolt.Tx) error {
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
	})
}

// readCabling returns nil if there is no usable file.
func readCabling(path string) (f *fabric.Fabric, written time.Time) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, written
	}
	if file, err := textfile.Read(path, topo.MaxFileSize); err == nil {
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
