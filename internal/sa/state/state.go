// Package state declares what hosts register with the SA, as plain values, and
// the two forms in which it leaves the process: keyed records for a standby,
// and OpenSM's opensm-sa.dump.
package state

import (
	"encoding/binary"
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
)

// Version numbers the layout of records. It follows the fields of the types below.
const Version = 1

// A Group is a multicast group without its members.
type Group struct {
	iba.MCMemberRecord
	Creator iba.GUID // the port that it counts against, or 0
	Static  bool     // the partition policy defines it
}

// A Member is one GUID's membership of a group.
type Member struct {
	MGID iba.GID
	GUID iba.GUID // a port's own, or an alias
	// Maker is the port that asked for it, or 0 where that is not known.
	Maker iba.GUID
	State iba.JoinState
	Proxy bool // the maker is another port
}

// A Service is a registered ServiceRecord.
type Service struct {
	iba.ServiceRecord
	Maker iba.GUID // as in Member
	Left  uint32   // seconds of the lease
}

// A Subscription is a port's wish for notices.
type Subscription struct {
	Port iba.GUID
	Info iba.InformInfo // QPN is where reports go
	// How to address the subscriber, besides its LID.
	SL        iba.SL
	PathBits  uint8
	PKeyIndex uint16
	HasGRH    bool
	Trusted   bool
}

// An Alias is a further GUID of a port.
type Alias struct {
	Port  iba.GUID
	Index uint8
	GUID  iba.GUID
}

// Contents is all that the SA holds.
type Contents struct {
	Groups        []Group
	Members       []Member
	Services      []Service
	Subscriptions []Subscription
	Aliases       []Alias
}

// An Entry is one of the five types above. Each starts with the fields that identify it.
type Entry interface {
	layout() (kind byte, keySize int)
}

func (Group) layout() (byte, int)   { return 'g', 16 }
func (Member) layout() (byte, int)  { return 'm', 16 + 8 }
func (Service) layout() (byte, int) { return 's', 8 + 16 + 2 }
func (Alias) layout() (byte, int)   { return 'a', 8 + 1 }
func (s Subscription) layout() (byte, int) {
	return 'i', 8 + binary.Size(s.Info)
}

// A Record is an entry as bytes, under 200 with its key. A later record
// replaces an earlier one with the same key, and an empty value deletes it.
type Record struct {
	Key   string
	Value []byte
}

// A Change is an entry that was made, altered or deleted.
type Change struct {
	Entry   Entry
	Deleted bool
}

// Record encodes the change.
func (c Change) Record() Record {
	kind, keySize := c.Entry.layout()
	b, _ := binary.Append([]byte{kind}, binary.BigEndian, c.Entry) // entries have fixed sizes
	if c.Deleted {
		return Record{Key: string(b[:1+keySize])}
	}
	return Record{string(b[:1+keySize]), b[1+keySize:]}
}

// A Journal collects changes in the order made.
type Journal struct{ changes []Change }

// Put notes an entry that is new or altered.
func (j *Journal) Put(e Entry) { j.changes = append(j.changes, Change{Entry: e}) }

// Delete notes an entry that is gone.
func (j *Journal) Delete(e Entry) { j.changes = append(j.changes, Change{e, true}) }

// Take returns the changes since it was last called.
func (j *Journal) Take() []Change {
	changes := j.changes
	j.changes = nil
	return changes
}

// Records encodes every entry.
func (c *Contents) Records() []Record {
	records := appendRecords(nil, c.Groups)
	records = appendRecords(records, c.Members)
	records = appendRecords(records, c.Services)
	records = appendRecords(records, c.Subscriptions)
	return appendRecords(records, c.Aliases)
}

func appendRecords[E Entry](records []Record, entries []E) []Record {
	for _, e := range entries {
		records = append(records, Change{Entry: e}.Record())
	}
	return records
}

// Decode reads records, in any order, that have distinct keys and are not deletions.
func Decode(records []Record) (*Contents, error) {
	c := &Contents{}
	for _, r := range records {
		if !decodeInto(&c.Groups, r) && !decodeInto(&c.Members, r) && !decodeInto(&c.Services, r) &&
			!decodeInto(&c.Subscriptions, r) && !decodeInto(&c.Aliases, r) {
			return nil, fmt.Errorf("SA record with key %x and %d bytes is not of version %d", r.Key, len(r.Value), Version)
		}
	}
	return c, nil
}

func decodeInto[E Entry](entries *[]E, r Record) bool {
	var e E
	if kind, keySize := e.layout(); len(r.Key) != 1+keySize || r.Key[0] != kind {
		return false
	}
	b := append([]byte(r.Key[1:]), r.Value...)
	if n, err := binary.Decode(b, binary.BigEndian, &e); err != nil || n != len(b) {
		return false
	}
	*entries = append(*entries, e)
	return true
}
