package mirror

import (
	"encoding/binary"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// Attributes are in their wire layouts, and all other numbers are varints.

type attribute[T any] interface {
	*T
	Append([]byte) []byte
	Decode([]byte) error
}

func appendNumbers(out []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		out = binary.AppendUvarint(out, n)
	}
	return out
}

func flag(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

func appendList[T ~uint16 | ~uint64](out []byte, list []T) []byte {
	out = appendNumbers(out, uint64(len(list)))
	for _, n := range list {
		out = appendNumbers(out, uint64(n))
	}
	return out
}

func appendNode(out []byte, n *fabric.Node) []byte {
	out = n.Switch.Append(n.Info.Append(out))
	out = append(appendNumbers(out, flag(n.Absent), uint64(n.Features), uint64(len(n.Ports)), uint64(len(n.Description))), n.Description...)
	for num := range n.Ports {
		p := &n.Ports[num]
		info := *p.Info
		info.MKey = 0
		out = appendNumbers(info.Append(out), uint64(p.GUID), uint64(p.Peer.Node), uint64(p.Peer.Num), uint64(p.LID), uint64(p.LMC),
			uint64(p.Width), uint64(p.Speed), flag(p.Avoid), flag(p.Tables != nil))
		if p.Tables != nil {
			out = appendTables(out, p.Tables)
		}
	}
	return out
}

func appendTables(out []byte, t *fabric.PortTables) []byte {
	out = appendNumbers(appendList(out, t.PKeys), uint64(len(t.SLtoVL)), flag(t.VLArb != nil))
	for i := range t.SLtoVL {
		out = t.SLtoVL[i].Append(out)
	}
	for i := 0; t.VLArb != nil && i < len(t.VLArb); i++ {
		out = t.VLArb[i].Append(out)
	}
	return out
}

// The first byte of a multicast block.
const (
	unknownBlock = iota
	emptyBlock
	usedBlock
)

func appendMFT(out []byte, row fabric.MFT) []byte {
	for _, block := range row {
		switch {
		case block == nil:
			out = append(out, unknownBlock)
		case *block == iba.MulticastForwardingTable{}:
			out = append(out, emptyBlock)
		default:
			out = block.Append(append(out, usedBlock))
		}
	}
	return out
}

// A reader gives zero values once its data has turned out to be damaged.
type reader struct {
	data []byte
	err  error
}

func (r *reader) take(n int) []byte {
	if n > len(r.data) {
		r.data, r.err = nil, errDamaged
		return make([]byte, n)
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) upTo(limit uint64) uint64 {
	n, size := binary.Uvarint(r.data)
	if size <= 0 || n > limit {
		r.data, r.err = nil, errDamaged
		return 0
	}
	r.data = r.data[size:]
	return n
}

func number[T ~uint8 | ~uint16 | ~uint64](r *reader) T { return T(r.upTo(uint64(^T(0)))) }

func (r *reader) flag() bool { return r.upTo(1) == 1 }

func read[T any, P attribute[T]](r *reader, size int) (value T) {
	_ = P(&value).Decode(r.take(size)) // it has its size
	return value
}

func list[T ~uint16 | ~uint64](r *reader) (items []T) {
	for range r.upTo(uint64(len(r.data))) {
		items = append(items, number[T](r))
	}
	return items
}

func readNodes(raw []byte) (nodes []*fabric.Node, err error) {
	r := &reader{data: raw}
	// Neighbouring ports often hold the same, and then share it.
	infos, tables := map[iba.PortInfo]*iba.PortInfo{}, map[string]*fabric.PortTables{}
	for len(r.data) > 0 {
		n := &fabric.Node{Info: read[iba.NodeInfo](r, iba.NodeInfoSize), Switch: read[iba.SwitchInfo](r, iba.SwitchInfoSize), Absent: r.flag(), Features: number[fabric.Features](r)}
		n.Ports = make([]fabric.Port, r.upTo(fabric.NoRoute))
		n.Description = string(r.take(int(r.upTo(iba.SMPDataSize * 4))))
		for num := range n.Ports {
			info := read[iba.PortInfo](r, iba.PortInfoSize)
			if infos[info] == nil {
				infos[info] = &info
			}
			n.Ports[num] = fabric.Port{
				Info: infos[info], GUID: number[iba.GUID](r), Peer: fabric.PortRef{Node: fabric.NodeIndex(r.upTo(mostNodes)), Num: number[uint8](r)},
				LID: iba.LID(r.upTo(uint64(iba.MaxUnicastLID))), LMC: uint8(r.upTo(7)), Width: number[iba.Width](r), Speed: number[iba.Speed](r), Avoid: r.flag(),
			}
			if r.flag() {
				start := r.data
				t := readTables(r)
				key := string(start[:len(start)-len(r.data)])
				if tables[key] == nil {
					tables[key] = t
				}
				n.Ports[num].Tables = tables[key]
			}
		}
		nodes = append(nodes, n)
	}
	return nodes, r.err
}

func readTables(r *reader) *fabric.PortTables {
	t := &fabric.PortTables{PKeys: list[iba.PKey](r)}
	mappings, arbitrates := r.upTo(fabric.NoRoute), r.flag()
	for range mappings {
		t.SLtoVL = append(t.SLtoVL, read[iba.SLtoVL](r, iba.SLtoVLSize))
	}
	if arbitrates {
		t.VLArb = new([4]iba.VLArbitration)
		for i := range t.VLArb {
			t.VLArb[i] = read[iba.VLArbitration](r, iba.VLArbitrationSize)
		}
	}
	return t
}

func readMFT(raw []byte) (row fabric.MFT, err error) {
	r, empty := &reader{data: raw}, new(iba.MulticastForwardingTable)
	for len(r.data) > 0 && len(row) < 1<<13 {
		switch r.upTo(usedBlock) {
		case unknownBlock:
			row = append(row, nil)
		case emptyBlock:
			row = append(row, empty)
		default:
			row = append(row, new(read[iba.MulticastForwardingTable](r, iba.MulticastForwardingTableSize)))
		}
	}
	return row, r.err
}
