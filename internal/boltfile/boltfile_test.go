package boltfile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
)

var name, smallName = []byte("records"), []byte("small")

const records = 500

// A sample is a sound file, and where its parts start.
type sample struct {
	path                         string
	content                      []byte
	root, branch, leaf, freelist []byte
	branchID, leafID             uint64
}

func fill(tx *bolt.Tx) error {
	_, smallErr := tx.CreateBucketIfNotExists(smallName)
	b, err := tx.CreateBucketIfNotExists(name)
	for i := 0; i < records && err == nil; i++ {
		err = b.Put(fmt.Append(nil, i), make([]byte, 200))
	}
	return errors.Join(smallErr, err)
}

func newSample(t *testing.T) *sample {
	s := &sample{path: filepath.Join(t.TempDir(), "file.db")}
	err := errors.Join(Transact(s.path, true, time.Second, fill), Transact(s.path, false, time.Second, func(tx *bolt.Tx) (err error) {
		s.content, err = os.ReadFile(s.path)
		page := func(id uint64) []byte { return s.content[int(id)*tx.DB().Info().PageSize:] }
		s.root, s.branchID = page(uint64(tx.Cursor().Bucket().Root())), uint64(tx.Bucket(name).Root())
		s.branch = page(s.branchID)
		s.leafID = order.Uint64(s.branch[24:])
		s.leaf, s.freelist = page(s.leafID), page(order.Uint64(page(uint64(tx.ID() % 2))[48:]))
		return err
	}))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *sample) store(t *testing.T) {
	if err := os.WriteFile(s.path, s.content, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestPagesThatLeadInACircleAreNotFollowed(t *testing.T) {
	for what, damage := range map[string]func(*sample){
		"a branch is its own child": func(s *sample) { order.PutUint64(s.branch[24:], s.branchID) },
		"an inline bucket is zeroed": func(s *sample) {
			element := s.root[32:]
			clear(element[int(order.Uint32(element[4:]))+len(smallName):][:32])
		},
	} {
		s := newSample(t)
		damage(s)
		s.store(t)
		err := Transact(s.path, false, time.Second, func(*bolt.Tx) error { return errors.New("a cursor would use up all memory") })
		if !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: %v", what, err)
		}
	}
}

func TestDamageThatOnlyAWriteWouldMeetIsFoundByReading(t *testing.T) {
	for what, damage := range map[string]func(*sample){
		"a leaf runs far beyond the file": func(s *sample) { order.PutUint32(s.leaf[12:], 1<<31) },
		"a leaf runs into the next":       func(s *sample) { order.PutUint32(s.leaf[12:], 1) },
		"a leaf is listed as free":        func(s *sample) { order.PutUint64(s.freelist[16:], s.leafID) },
		"the free list is endless": func(s *sample) {
			order.PutUint16(s.freelist[10:], 0xffff)
			order.PutUint64(s.freelist[16:], 1<<40)
		},
	} {
		s, read := newSample(t), 0
		damage(s)
		s.store(t)
		err := Transact(s.path, false, time.Second, func(tx *bolt.Tx) error {
			return tx.Bucket(name).ForEach(func(_, _ []byte) error { read++; return nil })
		})
		if !errors.Is(err, ErrDamaged) || read != records {
			t.Errorf("%s: read %d of %d records, with error %v", what, read, records, err)
		}
	}
}

func TestABranchWithTooManyChildrenStillYieldsItsRecords(t *testing.T) {
	s, read := newSample(t), 0
	order.PutUint16(s.branch[10:], 200)
	s.store(t)
	err := Transact(s.path, false, time.Second, func(tx *bolt.Tx) error {
		cursor := tx.Bucket(name).Cursor()
		for key, _ := cursor.First(); key != nil; key, _ = cursor.Next() {
			read++
		}
		return nil
	})
	if !errors.Is(err, ErrDamaged) || read != records {
		t.Errorf("read %d of %d records, with error %v", read, records, err)
	}
}

func TestSoundFilesPassTheCheck(t *testing.T) {
	path, random := filepath.Join(t.TempDir(), "file.db"), rand.New(rand.NewPCG(1, 0))
	for round := range 30 {
		err := Transact(path, true, time.Second, func(tx *bolt.Tx) error {
			b, err := tx.CreateBucketIfNotExists(name)
			for i := 0; i < round*round*4 && err == nil; i++ {
				if key := fmt.Appendf(nil, "%0100d", random.IntN(1000)); round%5 == 4 {
					err = b.Delete(key)
				} else {
					err = b.Put(key, make([]byte, random.IntN(1<<random.IntN(15))))
				}
			}
			return err
		})
		if err := errors.Join(err, Transact(path, false, time.Second, func(*bolt.Tx) error { return nil })); err != nil {
			t.Fatalf("round %d: %v", round, err)
		}
	}
}

func TestAPanicLeavesNoLock(t *testing.T) {
	s := newSample(t)
	clear(s.freelist[:16])
	s.store(t)
	for try := range 2 {
		if err := Transact(s.path, true, time.Millisecond, fill); !errors.Is(err, ErrDamaged) {
			t.Errorf("try %d: %v", try, err)
		}
	}
}

func TestABucketThatHasBecomeAValueIsDamage(t *testing.T) {
	s := newSample(t)
	clear(s.root[16:20])
	s.store(t)
	if err := Transact(s.path, true, time.Second, fill); !errors.Is(err, ErrDamaged) {
		t.Error(err)
	}
}
