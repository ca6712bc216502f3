// Package inventory answers the queries that describe the fabric: its nodes,
// ports, links, managers and tables. It shows a requester only the end ports
// that share a partition with it, and a switch's ports go with its port 0.
package inventory

import (
	"iter"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/query"
)

// lidComponent is the first component of every record here.
const lidComponent iba.ComponentMask = 1

// NamesOnePort reports whether a query is about a single end port, and so is cheap.
func NamesOnePort(r *query.Request) bool {
	return r.ComponentMask.Has(lidComponent) ||
		r.Attribute == iba.AttrNodeRecord && r.ComponentMask&(iba.NodeRecordPortGUID|iba.NodeRecordNodeGUID) != 0
}

// endPorts yields the end ports that the requester sees: the one with lid if
// the query names a LID, and otherwise all.
func endPorts(r *query.Request, lid iba.LID) iter.Seq2[fabric.PortRef, query.EndPort] {
	v := r.View
	return func(yield func(fabric.PortRef, query.EndPort) bool) {
		if r.ComponentMask.Has(lidComponent) {
			if port := v.Fabric.ByLID(lid); port.Valid() && r.Sees(port) {
				yield(port, v.EndPort(port))
			}
			return
		}
		for _, p := range v.EndPorts() {
			if r.Sees(p.Ref) && !yield(p.Ref, p) {
				return
			}
		}
	}
}

// ports yields the ports behind each of endPorts, which for a switch are all of its own, with the LID that names them.
func ports(r *query.Request, lid iba.LID) iter.Seq2[fabric.PortRef, iba.LID] {
	return func(yield func(fabric.PortRef, iba.LID) bool) {
		for end, p := range endPorts(r, lid) {
			last := int(end.Num)
			if end.Num == 0 {
				last = len(r.View.Ports(end.Node)) - 1
			}
			for num := int(end.Num); num <= last; num++ {
				if !yield(fabric.PortRef{Node: end.Node, Num: uint8(num)}, p.LID) {
					return
				}
			}
		}
	}
}

// rest is the mask without the LID, which endPorts has matched against every LID of a port.
func rest(r *query.Request) iba.ComponentMask { return r.ComponentMask &^ lidComponent }

// Nodes answers a query for NodeRecords.
func Nodes(r *query.Request, out *query.Replies) iba.Status {
	var asked iba.NodeRecord
	if asked.Decode(r.Data) != nil {
		return iba.SARequestInvalid
	}
	asked.Description = iba.Describe(asked.Description.Text())
	f := r.View.Fabric
	var record iba.NodeRecord
	add := func(port fabric.PortRef, p query.EndPort) bool {
		n := f.Nodes[port.Node]
		record.LID, record.Info, record.Description = p.LID, n.Info, iba.Describe(n.Description)
		record.Info.PortGUID, record.Info.LocalPortNum = p.GUID, port.Num
		return rest(r) != 0 && !record.Matches(&asked, rest(r)) || out.Add(record.Append)
	}
	if NamesOnePort(r) && !r.ComponentMask.Has(lidComponent) {
		node := f.ByNodeGUID(asked.Info.NodeGUID)
		if r.ComponentMask.Has(iba.NodeRecordPortGUID) {
			node = f.ByPortGUID(asked.Info.PortGUID).Node
		}
		for num := range f.Nodes[node].Ports {
			if port := (fabric.PortRef{Node: node, Num: uint8(num)}); f.Port(port).LID != 0 && r.Sees(port) {
				add(port, r.View.EndPort(port))
			}
		}
		virtualNodes(r, &asked, out)
		return 0
	}
	for port, p := range endPorts(r, asked.LID) {
		if !add(port, p) {
			return 0
		}
	}
	virtualNodes(r, &asked, out)
	return 0
}

// Ports answers a query for PortInfoRecords.
func Ports(r *query.Request, out *query.Replies) iba.Status {
	var asked iba.PortInfoRecord
	if asked.Decode(r.Data) != nil {
		return iba.SARequestInvalid
	}
	mask := rest(r) &^ iba.PortInfoRecordOptions
	if !r.ComponentMask.Has(iba.PortInfoRecordOptions) {
		asked.Options = 0
	}
	var atLeast iba.PortInfo
	if r.Modifier&iba.PortInfoRecordAtLeast != 0 {
		if mask.Has(iba.PortInfoRecordCapabilityMask) {
			atLeast.CapabilityMask = asked.Info.CapabilityMask
		}
		if mask.Has(iba.PortInfoRecordCapabilityMask2) {
			atLeast.CapabilityMask2 = asked.Info.CapabilityMask2
		}
		mask &^= iba.PortInfoRecordCapabilityMask | iba.PortInfoRecordCapabilityMask2
	}
	for p, record := range portRecords(r, asked.EndPortLID) {
		if !record.Info.CapabilityMask.Has(atLeast.CapabilityMask) || atLeast.CapabilityMask2&^p.Info.CapabilityMask2 != 0 {
			continue
		}
		record.Options = asked.Options
		record.Info.ClientReregister = false // a port may echo it, but it is no state
		// The key is blanked first, so that matching cannot be used to guess it.
		if !r.Privileged() {
			record.Info.MKey = 0
		}
		if !record.Matches(&asked, mask) {
			continue
		}
		// A requester that knows no extended speeds is told of the fastest that it does know.
		if info := &record.Info; asked.Options&iba.PortInfoRecordExtendedSpeeds == 0 && p.Speed > iba.FDR10 {
			qdr, _, _ := iba.QDR.Codes()
			info.LinkSpeedSupported, info.LinkSpeedEnabled, info.LinkSpeedActive = info.LinkSpeedSupported|qdr, info.LinkSpeedEnabled|qdr, qdr
		}
		if !out.Add(record.Append) {
			break
		}
	}
	return 0
}

// Switches answers a query for SwitchInfoRecords.
func Switches(r *query.Request, out *query.Replies) iba.Status {
	var asked iba.SwitchInfoRecord
	if asked.Decode(r.Data) != nil {
		return iba.SARequestInvalid
	}
	for port, p := range endPorts(r, asked.LID) {
		record := iba.SwitchInfoRecord{LID: p.LID, Info: r.View.Fabric.Nodes[port.Node].Switch}
		if port.Num == 0 && record.Matches(&asked, rest(r)) && !out.Add(record.Append) {
			break
		}
	}
	return 0
}

// Links answers a query for LinkRecords.
func Links(r *query.Request, out *query.Replies) iba.Status {
	var asked iba.LinkRecord
	if asked.Decode(r.Data) != nil {
		return iba.SARequestInvalid
	}
	f := r.View.Fabric
	for port, lid := range ports(r, asked.FromLID) {
		peer := r.View.Port(port).Peer
		if !peer.Valid() {
			continue
		}
		end := f.EndPort(peer)
		if !r.Sees(end) || r.ComponentMask.Has(iba.LinkRecordToLID) && f.ByLID(asked.ToLID) != end {
			continue
		}
		record := iba.LinkRecord{FromLID: lid, FromPort: port.Num, ToPort: peer.Num, ToLID: r.View.Port(end).LID}
		if record.Matches(&asked, rest(r)&^iba.LinkRecordToLID) && !out.Add(record.Append) {
			break
		}
	}
	return 0
}

// Managers answers a query for SMInfoRecords. It never shows an SM_Key.
func Managers(r *query.Request, out *query.Replies) iba.Status {
	var asked iba.SMInfoRecord
	if asked.Decode(r.Data) != nil {
		return iba.SARequestInvalid
	}
	for _, m := range r.View.Managers {
		if !r.Sees(m.Port) || r.ComponentMask.Has(lidComponent) && r.View.Fabric.ByLID(asked.LID) != m.Port {
			continue
		}
		record := iba.SMInfoRecord{LID: r.View.Port(m.Port).LID, Info: m.Info}
		record.Info.SMKey = 0
		if record.Matches(&asked, rest(r)&^(iba.SMInfoRecordSMKey|iba.SMInfoRecordActCount)) && !out.Add(record.Append) {
			break
		}
	}
	return 0
}

// GUIDs answers a query for GUIDInfoRecords. held returns one block of a port's GUIDs.
func GUIDs(r *query.Request, held func(port iba.GUID, block uint8) [iba.GUIDBlockSize]iba.GUID, out *query.Replies) iba.Status {
	var asked iba.GUIDInfoRecord
	if asked.Decode(r.Data) != nil {
		return iba.SARequestInvalid
	}
	for port, p := range endPorts(r, asked.LID) {
		for block := range uint8(blocksOf(int(r.View.Fabric.Port(port).Info.GUIDCap), iba.GUIDBlockSize)) {
			record := iba.GUIDInfoRecord{LID: p.LID, Block: block, GUIDs: held(p.GUID, block)}
			if record.Matches(&asked, rest(r)) && !out.Add(record.Append) {
				return 0
			}
		}
	}
	return 0
}

func blocksOf(entries, blockSize int) int { return (entries + blockSize - 1) / blockSize }
