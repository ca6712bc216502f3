package inventory

import (
	"iter"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/query"
)

// virtualPorts is endPorts for the virtual ports that have LIDs of their own, where the options have them listed.
// What a virtual port does not say of itself is taken from its physical port.
func virtualPorts(r *query.Request, lid iba.LID) iter.Seq2[fabric.Endpoint, *fabric.VirtualPort] {
	f := r.View.Fabric
	return func(yield func(fabric.Endpoint, *fabric.VirtualPort) bool) {
		if !r.View.Settings.VirtRecords {
			return
		}
		for own, e := range f.GuestLIDs() {
			if (own == lid || !r.ComponentMask.Has(lidComponent)) && r.SeesEndpoint(e) && !yield(e, f.Virtual(e)) {
				return
			}
		}
	}
}

func virtualNodes(r *query.Request, asked *iba.NodeRecord, out *query.Replies) {
	for e, v := range virtualPorts(r, asked.LID) {
		record := iba.NodeRecord{LID: v.LID, Info: r.View.Fabric.Nodes[e.Node].Info, Description: iba.Describe(v.Description)}
		info := &record.Info
		info.NodeGUID, info.PortGUID, info.PartitionCap = v.Node.NodeGUID, v.Info.PortGUID, v.Node.PartitionCap
		info.NumPorts, info.LocalPortNum = v.Node.NumPorts, v.Node.LocalPortNum
		if record.Matches(asked, rest(r)) && !out.Add(record.Append) {
			return
		}
	}
}

// portRecords yields the records that a query for PortInfoRecords may select, each with its physical port.
func portRecords(r *query.Request, lid iba.LID) iter.Seq2[*fabric.Port, *iba.PortInfoRecord] {
	f := r.View.Fabric
	return func(yield func(*fabric.Port, *iba.PortInfoRecord) bool) {
		var record iba.PortInfoRecord
		for port, lid := range ports(r, lid) {
			record = iba.PortInfoRecord{EndPortLID: lid, PortNum: port.Num, Info: *f.Port(port).Info}
			if !yield(f.Port(port), &record) {
				return
			}
		}
		for e, v := range virtualPorts(r, lid) {
			record = iba.PortInfoRecord{EndPortLID: v.LID, PortNum: v.Node.LocalPortNum, Info: *f.Port(e.PortRef).Info}
			info := &record.Info
			info.LID, info.LMC, info.PortState, info.GUIDCap, info.MKey = v.LID, 0, v.Info.State, v.Info.GUIDCap, 0
			info.PKeyViolations, info.QKeyViolations, info.CapabilityMask = v.Info.PKeyViolations, v.Info.QKeyViolations, info.CapabilityMask&^iba.CapIsSM
			if !yield(f.Port(e.PortRef), &record) {
				return
			}
		}
	}
}
