package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/heddle-fabric/heddle/internal/boltfile"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/outfile"
)

// A state file is a bbolt database with one bucket, whose name has the format in it. Beside the records of
// package changes, it has those below.
var (
	stateBucket  = []byte("heddle state 1")
	digestKey    = []byte("D") // the sum of all other records' checksums, by which a lost one shows
	landmarksKey = []byte("L")
	standingKey  = []byte("S")
)

// lockPatience bounds the wait for another process's transaction.
const lockPatience = 5 * time.Second

// errLater is the error of a file that a later release has written.
var errLater = errors.New("it has a format that this heddle does not know")

// errReplaced says that the file does not hold what we last wrote.
var errReplaced = errors.New("the file has been changed by someone else")

// contents are what a state file holds. They are never edited.
type contents struct {
	changes.State
	landmarks landmarks
	standing  Standing
	digest    uint64 // of the file, as read or written
}

func checksum(sealed []byte) uint64 {
	if len(sealed) < crc32.Size {
		return 0
	}
	return uint64(binary.BigEndian.Uint32(sealed[len(sealed)-crc32.Size:]))
}

// release closes a file that was only read.
func release(file *os.File) { _ = file.Close() }

// readState returns, with an error, the records that are still sound.
func readState(path string) (*contents, error) {
	c, reader, stored := new(contents), new(changes.Reader), uint64(0)
	err := boltfile.Transact(path, false, lockPatience, func(tx *bolt.Tx) error {
		bucket := tx.Bucket(stateBucket)
		if name, _ := tx.Cursor().First(); bucket == nil && bytes.HasPrefix(name, stateBucket[:len(stateBucket)-1]) {
			return errLater
		} else if bucket == nil {
			return changes.ErrDamaged
		}
		damage := checkMetaPages(path, tx.DB().Info().PageSize)
		// Pages that are damaged can lead round in a circle.
		cursor, left := bucket.Cursor(), tx.Size()
		for key, sealed := cursor.First(); key != nil && left > 0; key, sealed = cursor.Next() {
			left -= int64(len(key) + len(sealed))
			value, err := changes.Unseal(key, sealed)
			switch {
			case err != nil:
			case bytes.Equal(key, digestKey):
				_, _ = binary.Decode(value, binary.BigEndian, &stored) // one that is short matches nothing
				continue
			case bytes.Equal(key, landmarksKey):
				c.landmarks = make(landmarks, len(value)/8)
				_, err = binary.Decode(value, binary.BigEndian, c.landmarks)
			case bytes.Equal(key, standingKey):
				_, err = binary.Decode(value, binary.BigEndian, &c.standing)
			default:
				err = reader.Add(key, sealed)
			}
			c.digest += checksum(sealed)
			damage = cmp.Or(damage, err)
		}
		if damage == nil && stored != c.digest {
			return errors.New("records are missing")
		}
		return damage
	})
	c.State = reader.State(err == nil)
	return c, err
}

// checkMetaPages finds damage to the first two pages, after which bbolt would quietly go back one transaction.
func checkMetaPages(path string, pageSize int) error {
	const pageHeader, summed = 16, 56
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer release(file)
	for page := range 2 {
		var meta [summed + 8]byte
		_, err := file.ReadAt(meta[:], int64(page*pageSize+pageHeader))
		sum := fnv.New64a()
		sum.Write(meta[:summed])
		if err != nil || sum.Sum64() != binary.NativeEndian.Uint64(meta[summed:]) {
			return errors.New("its first pages are damaged")
		}
	}
	return nil
}

// writeState takes a file from old to next, whose digest it fills in.
func writeState(path string, old, next *contents) error {
	return boltfile.Transact(path, true, lockPatience, func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(stateBucket)
		if err != nil {
			return err
		}
		if old.digest != 0 && !bytes.Equal(bucket.Get(digestKey), sealed(digestKey, old.digest)) {
			return errReplaced
		}
		next.digest = old.digest
		put := func(key, value []byte) {
			next.digest += checksum(value) - checksum(bucket.Get(key))
			if value == nil {
				err = cmp.Or(err, bucket.Delete(key))
			} else {
				err = cmp.Or(err, bucket.Put(key, value))
			}
		}
		for key, value := range next.Since(old.State) {
			put(key, value)
		}
		if !slices.Equal(old.landmarks, next.landmarks) {
			put(landmarksKey, sealed(landmarksKey, next.landmarks))
		}
		if old.standing != next.standing || old.digest == 0 {
			put(standingKey, sealed(standingKey, next.standing))
		}
		return cmp.Or(err, bucket.Put(digestKey, sealed(digestKey, next.digest)))
	})
}

func sealed(key []byte, v any) []byte {
	value, _ := binary.Append(nil, binary.BigEndian, v) // all that is stored has a fixed size
	return changes.Seal(key, value)
}

// replaceState writes a whole file, which takes the place of whatever is there.
func replaceState(path string, next *contents) error {
	fresh := path + ".new"
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.RemoveAll(fresh)); err != nil {
		return err
	}
	if err := writeState(fresh, new(contents), next); err != nil {
		return err
	}
	if err := os.Rename(fresh, path); err != nil {
		return err
	}
	return outfile.SyncFolder(filepath.Dir(path))
}
