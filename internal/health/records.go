package health

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
)

// A record's key starts with its form, and goes on with a NodeGUID and a port, or with a tag.
const (
	portsForm = 'p'
	shelfForm = 's'
	// portsPerRecord keeps a record short enough, whatever its modules have been through.
	portsPerRecord = 16
)

// A keptModule is a module, or a port without one, as it outlasts the process.
type keptModule struct {
	shelved
	inPort bool
	// Counts change with each reading, so they are kept only while they make or may soon make a finding.
	failing bool
	errors  bitErrors
	fec     fecBlocks
}

func (e *end) kept(at place, options *Options) *keptModule {
	k := &keptModule{shelved: e.shelved(at), inPort: true, errors: e.errors, fec: e.fec}
	k.failing = e.errors.isHigh(options) || e.errors.rising > 0 || e.fec.rise >= fewestErrors
	if !e.knows(bitErrorsPart) {
		k.errors = bitErrors{readAt: k.until}
	}
	return k
}

// moduleRecords yields those of the ports, and then those of the shelf.
func moduleRecords(st *state, s *shelf, options *Options) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		var c codec
		for _, node := range st.nodes() {
			ends := st.device(node).ends
			for first := 0; first < len(ends); first += portsPerRecord {
				c.data = c.data[:0]
				for i := first; i < min(first+portsPerRecord, len(ends)); i++ {
					if ends[i].link != (link{}) {
						c.module(ends[i].kept(place{node, uint8(i + 1)}, options))
					}
				}
				if len(c.data) > 0 && !yield(string(append(keyOf(portsForm, uint64(node)), byte(first))), string(c.data)) {
					return
				}
			}
		}
		for tag, alike := range s.modules {
			c.data = c.data[:0]
			for _, gone := range alike {
				c.module(&keptModule{shelved: gone})
			}
			if !yield(string(keyOf(shelfForm, uint64(tag))), string(c.data)) {
				return
			}
		}
	}
}

func keyOf(form byte, of uint64) []byte { return binary.BigEndian.AppendUint64([]byte{form}, of) }

// decodeModules stops at the first that makes no sense.
func decodeModules(key, value string) iter.Seq[*keptModule] {
	return func(yield func(*keptModule) bool) {
		c := codec{data: []byte(value), reading: true, failed: len(key) < len(keyOf(0, 0)) || key[0] != portsForm && key[0] != shelfForm}
		for len(c.data) > 0 && !c.failed {
			k := &keptModule{inPort: key[0] == portsForm}
			c.module(k)
			if k.inPort {
				k.at.node, k.until, k.tx = iba.GUID(binary.BigEndian.Uint64([]byte(key[1:]))), stampOf(time.Now()), k.usual.tx
			}
			if !c.failed && !yield(k) {
				return
			}
		}
	}
}

// A codec reads or writes, so that each layout is stated once.
type codec struct {
	data            []byte
	reading, failed bool
}

// fields takes pointers to numbers, or to arrays of them.
func (c *codec) fields(all ...any) {
	for _, field := range all {
		if !c.reading {
			c.data, _ = binary.Append(c.data, binary.BigEndian, field) // each has a fixed size
			continue
		}
		size, err := binary.Decode(c.data, binary.BigEndian, field)
		c.data, c.failed = c.data[size:], c.failed || err != nil
	}
}

// count codes a number that is at most most.
func (c *codec) count(n, most int) int {
	small := uint8(n)
	c.fields(&small)
	c.failed = c.failed || int(small) > most
	return min(int(small), most)
}

func (c *codec) module(k *keptModule) {
	c.fields(&k.tag, &k.at.port, &k.from, &k.far.node, &k.far.port, &k.usual.raw, &k.usual.hasRaw, &k.failing)
	c.light(&k.usual.rx)
	c.light(&k.usual.tx)
	c.history(&k.history)
	if !k.inPort {
		c.fields(&k.at.node, &k.until)
		c.light(&k.tx)
	}
	if b := &k.errors; k.failing {
		c.fields(&b.bits, &b.counts.effective, &b.counts.symbol, &b.counts.raw, &b.readAt, &b.high, &b.rising)
		c.fields(&b.rates.raw, &b.worst, &b.rates.effective, &b.rates.symbol, &b.seconds, &b.lane, &b.lifetime, &b.many)
		c.fields(&k.fec.corrected, &k.fec.uncorrectable, &k.fec.rise)
		c.failed = c.failed || !(b.rates.raw+b.worst+b.rates.effective+b.rates.symbol <= maxLanes) // nor is NaN
	}
}

func (c *codec) light(l *light) {
	l.lanes = uint8(c.count(int(l.lanes), maxLanes))
	c.fields(l.levels())
}

// history codes a copy, since readers share the original.
func (c *codec) history(shared **history) {
	was := cmp.Or(*shared, new(history))
	h := &history{resized(was.stays, c.count(len(was.stays), mostStays)), resized(was.faults, c.count(len(was.faults), len(Kinds)))}
	for i := range h.stays {
		s := &h.stays[i]
		c.fields(&s.at.node, &s.at.port, &s.from, &s.until)
	}
	for i := range h.faults {
		f := &h.faults[i]
		f.kind = Kinds[c.count(slices.Index(Kinds, f.kind), len(Kinds)-1)]
		c.fields(&f.at.node, &f.at.port, &f.since)
	}
	if len(h.stays)+len(h.faults) > 0 {
		*shared = h
	}
}

func resized[T any](s []T, n int) []T {
	c := make([]T, n)
	copy(c, s)
	return c
}
