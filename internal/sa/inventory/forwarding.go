package inventory

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/query"
)

// Unicast answers a query for blocks of linear forwarding tables.
func Unicast(r *query.Request, out *query.Replies) iba.Status {
	var asked iba.LFTRecord
	if asked.Decode(r.Data) != nil {
		return iba.SARequestInvalid
	}
	tables := r.View.Routing.Routes.LFT
	for port, p := range endPorts(r, asked.LID) {
		for block := 0; int(port.Node) < len(tables) && block < len(tables[port.Node])/iba.LFTBlockSize; block++ {
			record := iba.LFTRecord{LID: p.LID, Block: uint16(block)}
			copy(record.Table.Ports[:], tables[port.Node][block*iba.LFTBlockSize:])
			if record.Matches(&asked, rest(r)) && !out.Add(record.Append) {
				return 0
			}
		}
	}
	return 0
}

// Multicast answers a query for the blocks of multicast forwarding tables that are confirmed.
func Multicast(r *query.Request, held fabric.Multicast, out *query.Replies) iba.Status {
	var asked iba.MFTRecord
	if asked.Decode(r.Data) != nil {
		return iba.SARequestInvalid
	}
	for port, p := range endPorts(r, asked.LID) {
		if int(port.Node) >= len(held) {
			continue
		}
		positions := r.View.Fabric.Nodes[port.Node].Positions()
		for i, table := range held[port.Node] {
			if table == nil {
				continue
			}
			record := iba.MFTRecord{LID: p.LID, Position: uint8(i % positions), Block: uint16(i / positions), Table: *table}
			if record.Matches(&asked, rest(r)) && !out.Add(record.Append) {
				return 0
			}
		}
	}
	return 0
}
