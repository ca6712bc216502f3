package changes

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"iter"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

// A state is stored, and sent to other managers, as records with keys. The layouts are big-endian,
// and never change: a later release adds kinds of record. Each value ends in a CRC-32 of the key and itself.
const (
	changeKind   = 'c' // P_Key, GUID and port: a changeValue, and the note
	disabledKind = 'd' // the same, for a port that is kept disabled
	writerKind   = 'w' // a writer: the highest serial number seen
)

type changeValue struct {
	Stamp Stamp
	Nanos int64
	Host  iba.GUID
	Flags uint8
	MTU   iba.MTU
	Rate  iba.Rate
	SL    iba.SL
}

func (c *Change) flags() [6]*bool {
	return [...]*bool{&c.Removed, &c.Blind, &c.Full, &c.Index0, &c.IPoIB, &c.HasSL}
}

func (s Subject) kind() byte {
	if s.Disabled {
		return disabledKind
	}
	return changeKind
}

func (s Subject) key() []byte {
	return append(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint16([]byte{s.kind()}, uint16(s.PKey)), uint64(s.GUID)), s.Port)
}

func (c *Change) record() []byte {
	v := changeValue{Stamp: c.Stamp, Nanos: c.Time.UnixNano(), Host: c.Host, MTU: c.MTU, Rate: c.Rate, SL: c.SL}
	for bit, set := range c.flags() {
		if *set {
			v.Flags |= 1 << bit
		}
	}
	value, _ := binary.Append(nil, binary.BigEndian, &v) // it has a fixed size
	return Seal(c.key(), append(value, c.Note...))
}

// Seal appends the checksum to a value.
func Seal(key, value []byte) []byte {
	return binary.BigEndian.AppendUint32(value, crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, value))
}

// ErrDamaged is the error of a record that is not as it was written.
var ErrDamaged = errors.New("a record is damaged")

// Unseal checks a value, and returns it without its checksum.
func Unseal(key, sealed []byte) ([]byte, error) {
	end := len(sealed) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(sealed[end:]) != crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, sealed[:end]) {
		return nil, ErrDamaged
	}
	return sealed[:end], nil
}

// Since yields the records that differ from those of another state. One that has gone has no value.
func (s State) Since(old State) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for was, now := range pairs(old.List, s.List) {
			if now == nil && !yield(was.key(), nil) || now != nil && (was == nil || *was != *now) && !yield(now.key(), now.record()) {
				return
			}
		}
		for writer, serial := range s.Seen {
			if serial == old.Seen[writer] {
				continue
			}
			if key := binary.BigEndian.AppendUint64([]byte{writerKind}, writer); !yield(key, Seal(key, binary.BigEndian.AppendUint64(nil, serial))) {
				return
			}
		}
	}
}

// A Reader makes a state of records, which may come in any order. The zero value is ready.
type Reader struct{ state State }

// Add takes one record, and keeps neither argument.
func (r *Reader) Add(key, sealed []byte) error {
	value, err := Unseal(key, sealed)
	if err != nil {
		return err
	}
	var v changeValue
	switch size := binary.Size(&v); {
	case len(key) == 9 && key[0] == writerKind && len(value) == 8:
		if r.state.Seen == nil {
			r.state.Seen = map[uint64]uint64{}
		}
		r.state.Seen[binary.BigEndian.Uint64(key[1:])] = binary.BigEndian.Uint64(value)
	case len(key) == 12 && (key[0] == changeKind || key[0] == disabledKind) && len(value) >= size:
		_, _ = binary.Decode(value, binary.BigEndian, &v) // it is long enough
		c := Change{
			Subject: Subject{PKey: iba.PKey(binary.BigEndian.Uint16(key[1:])), GUID: iba.GUID(binary.BigEndian.Uint64(key[3:])), Port: key[11], Disabled: key[0] == disabledKind},
			Stamp:   v.Stamp, Time: time.Unix(0, v.Nanos).UTC(), Note: string(value[size:]),
			Terms: partition.Terms{Host: v.Host, MTU: v.MTU, Rate: v.Rate, SL: v.SL},
		}
		for bit, set := range c.flags() {
			*set = v.Flags>>bit&1 != 0
		}
		if c.PKey.IsFull() && !c.IsJob() || c.Stamp.Serial == 0 {
			return ErrDamaged
		}
		r.state.List = append(r.state.List, c)
	default:
		return ErrDamaged
	}
	return nil
}

// State returns what has been added. Unless that is whole, it claims to have seen nothing, or it would pass for a removal of the rest.
func (r *Reader) State(whole bool) State {
	if !whole {
		r.state.Seen = nil
	}
	r.state.List = sorted(r.state.List)
	return r.state
}
