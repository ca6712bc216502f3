package alias

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sa/state"
)

// Modify answers a Set or a Delete of a GUIDInfoRecord. joined reports whether
// an alias is a member of a multicast group, which keeps it from being removed.
func (t *Table) Modify(r *query.Request, joined func(alias iba.GUID) bool, out *query.Replies) iba.Status {
	var record iba.GUIDInfoRecord
	if record.Decode(r.Data) != nil {
		return iba.SARequestInvalid
	}
	if status := permit(r, &record); status != 0 {
		return status
	}
	port := r.View.Fabric.Port(r.View.Fabric.ByLID(record.LID))
	first := int(record.Block) * iba.GUIDBlockSize
	if first >= int(port.Info.GUIDCap) {
		return iba.SANoRecords
	}
	held, deleting := t.GUIDs(port.GUID, record.Block), r.Method == iba.MethodDelete
	var named []int
	for i := range min(iba.GUIDBlockSize, int(port.Info.GUIDCap)-first) {
		switch {
		case !r.ComponentMask.Has(iba.GUIDInfoRecordGUIDs0 << i):
			continue
		case first+i == 0:
			return iba.SARequestInvalid
		case held[i] != 0 && (deleting || record.GUIDs[i] != 0 && record.GUIDs[i] != held[i]) && joined(held[i]):
			return iba.SADenied
		}
		named = append(named, i)
	}
	for _, i := range named {
		a := state.Alias{Port: port.GUID, Index: uint8(first + i), GUID: record.GUIDs[i]}
		switch {
		case deleting:
			a.GUID = 0
		case a.GUID == 0 && held[i] == 0:
			a.GUID = t.invent(r.View, a.Port, a.Index)
		case a.GUID == 0:
			a.GUID = held[i]
		case a.GUID != held[i] && !t.claim(r.View, r.View.Fabric.ByLID(record.LID), a.GUID):
			continue // the reply shows that the slot has not changed
		}
		t.change(a)
		t.registered[a.Port] = true
		held[i] = a.GUID
	}
	record.GUIDs = held
	out.Add(record.Append)
	return 0
}

func permit(r *query.Request, record *iba.GUIDInfoRecord) iba.Status {
	settings, port := r.View.Settings, fabric.Endpoint{PortRef: r.View.Fabric.ByLID(record.LID)}
	fromAlias := r.From.HasGRH && r.From.GRH.GID.GUID() != r.PortGUID()
	switch {
	case r.Restricted() && !settings.ETMAllowGUIDInfo, settings.SAEnhancedTrustModel && fromAlias && !settings.ETMAllowGUIDInfoByVF:
		return query.Silence
	case !r.ComponentMask.Has(iba.GUIDInfoRecordLID | iba.GUIDInfoRecordBlock):
		return iba.SAInsufficientComponents
	case !port.Valid():
		return iba.SANoRecords
	case !r.SeesEndpoint(port) || !r.MayActFor(port):
		return query.Silence
	case port != r.Port && !r.Privileged():
		return iba.SADenied
	}
	return 0
}
