package inventory

import (
	"cmp"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/query"
)

// A Reader reads an attribute from a device, and gives done each block that arrives.
type Reader func(port fabric.PortRef, attribute iba.AttributeID, modifiers []uint32, done func(i int, data []byte))

// unread collects the records whose table the manager has had no reason to read
// or write. They are read from the device if the query names one, and are
// otherwise left out.
type unread[R any] struct {
	port      fabric.PortRef
	records   []R
	modifiers []uint32
}

func (u *unread[R]) add(r *query.Request, port fabric.PortRef, record R, modifier uint32) {
	if r.ComponentMask.Has(lidComponent) {
		u.port, u.records, u.modifiers = port, append(u.records, record), append(u.modifiers, modifier)
	}
}

// fetch calls found, in order, for each record whose table could be read.
func (u *unread[R]) fetch(read Reader, attribute iba.AttributeID, found func(record *R, data []byte)) {
	if len(u.records) == 0 {
		return
	}
	blocks := make([][]byte, len(u.records))
	read(u.port, attribute, u.modifiers, func(i int, data []byte) { blocks[i] = append([]byte(nil), data...) })
	for i, data := range blocks {
		if data != nil {
			found(&u.records[i], data)
		}
	}
}

func tablesOf(r *query.Request, port fabric.PortRef) *fabric.PortTables {
	return cmp.Or(r.View.Fabric.Port(port).Tables, &fabric.PortTables{})
}

// Lanes answers a query for SL-to-VL tables.
func Lanes(r *query.Request, read Reader, out *query.Replies) iba.Status {
	var asked iba.SLtoVLRecord
	if asked.Decode(r.Data) != nil {
		return iba.SARequestInvalid
	}
	var missing unread[iba.SLtoVLRecord]
	for port, lid := range ports(r, asked.LID) {
		n, held := r.View.Fabric.Nodes[port.Node], tablesOf(r, port).SLtoVL
		record, inputs, place := iba.SLtoVLRecord{LID: lid}, 1, iba.ComponentMask(0)
		if n.IsSwitch() {
			record.OutputPort, inputs, place = port.Num, len(n.Ports), r.ComponentMask&(iba.SLtoVLRecordInputPort|iba.SLtoVLRecordOutputPort)
		}
		for in := 0; in < inputs && (held != nil || r.ComponentMask.Has(lidComponent)); in++ {
			record.InputPort = uint8(in)
			if !record.Matches(&asked, place) {
				continue
			}
			if len(held) == 0 {
				missing.add(r, port, record, uint32(in)<<8|uint32(record.OutputPort))
				continue
			}
			record.Table = held[min(in, len(held)-1)]
			if record.Matches(&asked, r.ComponentMask&iba.SLtoVLRecordTable) && !out.Add(record.Append) {
				return 0
			}
		}
	}
	missing.fetch(read, iba.AttrSLtoVL, func(record *iba.SLtoVLRecord, data []byte) {
		if record.Table.Decode(data) == nil && record.Matches(&asked, r.ComponentMask&iba.SLtoVLRecordTable) {
			out.Add(record.Append)
		}
	})
	return 0
}

// Arbitration answers a query for VL arbitration tables.
func Arbitration(r *query.Request, read Reader, out *query.Replies) iba.Status {
	var asked iba.VLArbitrationRecord
	if asked.Decode(r.Data) != nil {
		return iba.SARequestInvalid
	}
	var missing unread[iba.VLArbitrationRecord]
	for port, lid := range ports(r, asked.LID) {
		mask, modifier := rest(r), uint32(port.Num)
		if !r.View.Fabric.Nodes[port.Node].IsSwitch() {
			mask, modifier = mask&^iba.VLArbitrationRecordOutputPort, 0
		}
		info, held := r.View.Fabric.Port(port).Info, tablesOf(r, port).VLArb
		for i, capacity := range [...]uint8{info.VLArbitrationLowCap, info.VLArbitrationLowCap, info.VLArbitrationHighCap, info.VLArbitrationHighCap} {
			record := iba.VLArbitrationRecord{LID: lid, OutputPort: port.Num, Block: uint8(i + 1)}
			if !record.Matches(&asked, mask&^iba.VLArbitrationRecordTable) {
				continue
			}
			if held != nil {
				record.Table = held[i]
			} else if exists := int(capacity) > i%2*len(record.Table.Entries); exists {
				missing.add(r, port, record, uint32(record.Block)<<16|modifier)
				continue
			} else if !r.ComponentMask.Has(lidComponent) {
				continue
			}
			if record.Matches(&asked, mask) && !out.Add(record.Append) {
				return 0
			}
		}
	}
	missing.fetch(read, iba.AttrVLArbitration, func(record *iba.VLArbitrationRecord, data []byte) {
		if record.Table.Decode(data) == nil && record.Matches(&asked, r.ComponentMask&iba.VLArbitrationRecordTable) {
			out.Add(record.Append)
		}
	})
	return 0
}

// PKeys answers a query for P_Key tables, which only a trusted requester may make.
func PKeys(r *query.Request, read Reader, out *query.Replies) iba.Status {
	var asked iba.PKeyTableRecord
	if asked.Decode(r.Data) != nil || !r.Trusted() {
		return iba.SARequestInvalid
	}
	var missing unread[iba.PKeyTableRecord]
	for port, lid := range ports(r, asked.LID) {
		n, held := r.View.Fabric.Nodes[port.Node], tablesOf(r, port).PKeys
		mask, capacity, modifier := rest(r), n.Info.PartitionCap, uint32(0)
		if !n.IsSwitch() {
			mask &^= iba.PKeyTableRecordPortNum
		} else if port.Num != 0 {
			capacity, modifier = n.Switch.PartitionEnforcementCap, uint32(port.Num)<<16
		}
		for block := range blocksOf(int(capacity), iba.PKeyBlockSize) {
			record := iba.PKeyTableRecord{LID: lid, Block: uint16(block), PortNum: port.Num}
			if !record.Matches(&asked, mask&^iba.PKeyTableRecordTable) {
				continue
			}
			if held == nil {
				missing.add(r, port, record, modifier|uint32(block))
				continue
			}
			copy(record.Table.Keys[:], held[min(block*iba.PKeyBlockSize, len(held)):])
			if record.Matches(&asked, mask) && !out.Add(record.Append) {
				return 0
			}
		}
	}
	missing.fetch(read, iba.AttrPKeyTable, func(record *iba.PKeyTableRecord, data []byte) {
		if record.Table.Decode(data) == nil && record.Matches(&asked, r.ComponentMask&iba.PKeyTableRecordTable) {
			out.Add(record.Append)
		}
	})
	return 0
}
