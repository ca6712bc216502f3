// Package mirror turns what devices are confirmed to hold into keyed records, and
// back, so that a standby can take over without reading it all again. Only what
// has changed is encoded or decoded anew. M_Keys are left out. It does no I/O.
package mirror

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Holdings are a fabric with the forwarding tables of its switches. They are never edited.
type Holdings struct {
	Fabric *fabric.Fabric
	LFT    [][]uint8 // by node; nil is unknown
	MFT    fabric.Multicast
	// Unsure are the parts that writes were under way for.
	Unsure map[fabric.NodeIndex]Parts
}

// Parts are a set of the things that a node holds.
type Parts uint8

// The parts.
const (
	Ports Parts = 1 << iota // their links, settings and tables, and SwitchInfo
	Unicast
	Multicast
	Everything = Ports | Unicast | Multicast
)

// A key is a kind, a number and a piece. Nodes are in buckets, which compress better than one at a time.
const (
	nodesKind     = 'n'
	unicastKind   = 'u'
	multicastKind = 'm'
	// UnsureKind starts the keys of the records that say what is in flux.
	UnsureKind = "w"

	bucketSize = 16
	pieceSize  = 16 << 10
	// mostNodes and largestValue are well above a full subnet's.
	mostNodes    = 1 << 18
	largestValue = 16 << 20
)

type name struct {
	kind   byte
	number int
}

func (n name) key(piece int) string {
	return string(binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint32([]byte{n.kind}, uint32(n.number)), uint16(piece)))
}

// Unsure returns the record that marks parts of a node, or with none deletes the mark.
func Unsure(i fabric.NodeIndex, what Parts) (key, value string) {
	if what != 0 {
		value = string([]byte{byte(what)})
	}
	return name{UnsureKind[0], int(i)}.key(0), value
}

// ReadUnsure is the inverse of Unsure, for records without their kind.
func ReadUnsure(records map[string]string) map[fabric.NodeIndex]Parts {
	unsure := map[fabric.NodeIndex]Parts{}
	for key, value := range records {
		if len(key) >= 4 {
			unsure[fabric.NodeIndex(binary.BigEndian.Uint32([]byte(key)))] = Parts(value[0])
		}
	}
	return unsure
}

// An Encoder makes the records of successive holdings. The zero value has made none.
type Encoder struct {
	last   Holdings
	pieces map[name]int
}

// Encode calls put for each record that differs from the last call's. An empty value deletes its key.
func (e *Encoder) Encode(h Holdings, put func(key, value string)) {
	if e.pieces == nil {
		e.pieces, e.last.Fabric = map[name]int{}, fabric.New()
	}
	var packed bytes.Buffer
	var raw []byte
	packer, _ := flate.NewWriter(&packed, flate.BestSpeed) // the level is valid
	store := func(n name, value []byte) {
		packed.Reset()
		if len(value) > 0 {
			packer.Reset(&packed)
			packer.Write(value) // a buffer takes everything
			packer.Close()
		}
		pieces := (packed.Len() + pieceSize - 1) / pieceSize
		for piece := range max(pieces, e.pieces[n]) {
			put(n.key(piece), string(packed.Next(pieceSize)))
		}
		e.pieces[n] = pieces
	}
	bucket := func(f *fabric.Fabric, first int) []*fabric.Node {
		return f.Nodes[min(first, len(f.Nodes)):min(first+bucketSize, len(f.Nodes))]
	}
	for first := 0; first < len(h.Fabric.Nodes); first += bucketSize {
		if nodes := bucket(h.Fabric, first); !slices.Equal(nodes, bucket(e.last.Fabric, first)) {
			raw = raw[:0]
			for _, n := range nodes {
				raw = appendNode(raw, n)
			}
			store(name{nodesKind, first / bucketSize}, raw)
		}
	}
	for i := range h.Fabric.Nodes {
		if row, old := at(h.LFT, i), at(e.last.LFT, i); len(row) != len(old) || len(row) > 0 && &row[0] != &old[0] && !bytes.Equal(row, old) {
			store(name{unicastKind, i}, row)
		}
		if row := at(h.MFT, i); !slices.Equal(row, at(e.last.MFT, i)) {
			raw = appendMFT(raw[:0], row)
			store(name{multicastKind, i}, raw)
		}
	}
	e.last = h
}

func at[T any](rows []T, i int) (row T) {
	if i < len(rows) {
		return rows[i]
	}
	return row
}

// A Decoder reads successive copies of an encoder's records. The zero value has read none.
type Decoder struct {
	packed map[name]string
	nodes  map[name][]*fabric.Node
	lfts   map[name][]uint8
	mfts   map[name]fabric.MFT
}

var errDamaged = errors.New("the records do not describe a fabric")

// Decode returns the holdings without Unsure, and with no Origin. They share what has not changed with those before.
func (d *Decoder) Decode(records map[string]string) (Holdings, error) {
	old := *d
	*d = Decoder{map[name]string{}, map[name][]*fabric.Node{}, map[name][]uint8{}, map[name]fabric.MFT{}}
	var h Holdings
	var nodes []*fabric.Node
	for bucket := 0; len(nodes) == bucket*bucketSize && len(nodes) < mostNodes; bucket++ {
		more, err := decode(d, &old, records, name{nodesKind, bucket}, d.nodes, old.nodes, readNodes)
		if err != nil || len(more) > bucketSize {
			return h, errDamaged
		}
		nodes = append(nodes, more...)
	}
	f, ok := fabric.Of(nodes)
	if !ok {
		return h, errDamaged
	}
	h = Holdings{Fabric: f, LFT: make([][]uint8, len(nodes)), MFT: make(fabric.Multicast, len(nodes))}
	for sw := range f.Switches() {
		lft, badLFT := decode(d, &old, records, name{unicastKind, int(sw)}, d.lfts, old.lfts, readLFT)
		mft, badMFT := decode(d, &old, records, name{multicastKind, int(sw)}, d.mfts, old.mfts, readMFT)
		if badLFT != nil || badMFT != nil {
			return Holdings{}, errDamaged
		}
		h.LFT[sw], h.MFT[sw] = lft, mft
	}
	return h, nil
}

// decode returns the zero value for a record that is missing.
func decode[T any](d, old *Decoder, records map[string]string, n name, decoded, before map[name]T, read func([]byte) (T, error)) (value T, err error) {
	packed := records[n.key(0)]
	for piece := 1; len(packed) == piece*pieceSize; piece++ {
		packed += records[n.key(piece)]
	}
	switch {
	case packed == "":
		return value, nil
	case packed == old.packed[n]:
		value = before[n]
	default:
		var raw []byte
		raw, err = io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader([]byte(packed))), largestValue))
		if err == nil {
			value, err = read(raw)
		}
	}
	if err == nil {
		d.packed[n], decoded[n] = packed, value
	}
	return value, err
}

func readLFT(raw []byte) ([]uint8, error) {
	if len(raw)%iba.LFTBlockSize != 0 || len(raw) > int(iba.MaxUnicastLID)+1 {
		return nil, errDamaged
	}
	return slices.Clone(raw), nil
}

// HasRoutes reports whether the first bytes of some keys include that of a forwarding table's.
func HasRoutes(kinds string) bool { return strings.IndexByte(kinds, unicastKind) >= 0 }
