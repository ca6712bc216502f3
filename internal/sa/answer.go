package sa

import (
	"sync/atomic"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sa/inventory"
	"github.com/heddle-fabric/heddle/internal/sa/path"
	"github.com/heddle-fabric/heddle/internal/sa/query"
)

type lane uint8

const (
	inlineLane lane = iota // takes about a microsecond, and never waits
	queryLane
	tableLane // may take long
	changeLane
	lanes
)

// dgidOffset is where a PathRecord has its DGID.
const dgidOffset = 8

func isChange(r *query.Request) bool {
	return r.Method == iba.MethodSet || r.Method == iba.MethodDelete
}
func isQuery(r *query.Request) bool {
	return r.Method == iba.MethodGet || r.Method == iba.MethodGetTable
}

func isGroupPath(r *query.Request) bool {
	return r.ComponentMask.Has(iba.PathRecordDGID) && len(r.Data) >= iba.PathRecordSize && iba.GID(r.Data[dgidOffset:]).IsMulticast()
}

func laneOf(r *query.Request) lane {
	if isChange(r) {
		return changeLane
	}
	small := false
	switch r.Attribute {
	case iba.AttrPathRecord:
		if r.Method == iba.MethodGet && r.ClassVersion == iba.SAVersion && path.NamesBothEnds(r.ComponentMask) && !isGroupPath(r) {
			return inlineLane
		}
		// Where ports have many LIDs or aliases, even one pair of them can have thousands of paths.
		small = isGroupPath(r) || r.ComponentMask.Has(iba.PathRecordSGID|iba.PathRecordDGID) && r.View.Settings.LMC <= 3
	case iba.AttrClassPortInfo, iba.AttrSMInfoRecord:
		small = true
	case iba.AttrMCMemberRecord:
		small = r.ComponentMask.Has(iba.MCMemberRecordMGID) && (!r.Trusted() || r.ComponentMask.Has(iba.MCMemberRecordPortGID))
	case iba.AttrNodeRecord, iba.AttrPortInfoRecord, iba.AttrSwitchInfoRecord, iba.AttrLinkRecord, iba.AttrGUIDInfoRecord:
		small = inventory.NamesOnePort(r)
	}
	if small {
		return queryLane
	}
	return tableLane
}

// An answerer hands each query to the package that knows its attribute.
type answerer struct {
	registry  *registry
	multicast *atomic.Pointer[fabric.Multicast]
}

// answerInline answers a request of the inline lane.
func (a *answerer) answerInline(w *worker) iba.Status { return a.answerPath(&w.request, &w.replies) }

func (a *answerer) answerPath(r *query.Request, out *query.Replies) iba.Status {
	var asked iba.PathRecord
	if asked.Decode(r.Data) != nil {
		return iba.SARequestInvalid
	}
	if !isGroupPath(r) {
		return path.Answer(r, &asked, out)
	}
	return a.registry.answer(r, func() iba.Status { return a.registry.groups.Path(r, &asked, out) })
}

// answerQuery answers a request that changes nothing.
func (a *answerer) answerQuery(w *worker) iba.Status {
	r, out, reg := &w.request, &w.replies, a.registry
	switch {
	case r.ClassVersion != iba.SAVersion:
		return iba.StatusBadVersion
	case r.Method == iba.MethodGetMulti && r.Attribute == iba.AttrMultiPathRecord:
		return path.AnswerMulti(r, out)
	case r.Method == iba.MethodGetMulti:
		return iba.StatusUnsupportedAttribute
	case !isQuery(r):
		return iba.StatusUnsupportedMethod
	}
	switch r.Attribute {
	case iba.AttrClassPortInfo:
		return classPortInfo(r, out)
	case iba.AttrPathRecord:
		return a.answerPath(r, out)
	case iba.AttrNodeRecord:
		return inventory.Nodes(r, out)
	case iba.AttrPortInfoRecord:
		return inventory.Ports(r, out)
	case iba.AttrSwitchInfoRecord:
		return inventory.Switches(r, out)
	case iba.AttrLinkRecord:
		return inventory.Links(r, out)
	case iba.AttrSMInfoRecord:
		return inventory.Managers(r, out)
	case iba.AttrGUIDInfoRecord:
		return inventory.GUIDs(r, reg.aliases.GUIDs, out)
	case iba.AttrLFTRecord:
		return inventory.Unicast(r, out)
	case iba.AttrMFTRecord:
		return inventory.Multicast(r, *a.multicast.Load(), out)
	case iba.AttrSLtoVLRecord:
		return inventory.Lanes(r, w.read, out)
	case iba.AttrVLArbitrationRecord:
		return inventory.Arbitration(r, w.read, out)
	case iba.AttrPKeyTableRecord:
		return inventory.PKeys(r, w.read, out)
	case iba.AttrInformInfoRecord:
		return reg.subscriptions.Query(r, out)
	case iba.AttrMCMemberRecord:
		return reg.answer(r, func() iba.Status { return reg.groups.Query(r, out) })
	case iba.AttrServiceRecord:
		return reg.answer(r, func() iba.Status { return reg.services.Query(r, out) })
	}
	return iba.StatusUnsupportedAttribute
}

// answerChange answers a Set or a Delete. The caller holds the registry.
func (reg *registry) answerChange(w *worker) iba.Status {
	r, out := &w.request, &w.replies
	switch isSet := r.Method == iba.MethodSet; {
	case r.ClassVersion != iba.SAVersion:
		return iba.StatusBadVersion
	case r.Attribute == iba.AttrMCMemberRecord && isSet:
		return reg.groups.Join(r, out)
	case r.Attribute == iba.AttrMCMemberRecord:
		return reg.groups.Leave(r, out)
	case r.Attribute == iba.AttrServiceRecord && isSet:
		return reg.services.Set(r, out)
	case r.Attribute == iba.AttrServiceRecord:
		return reg.services.Delete(r, out)
	case r.Attribute == iba.AttrInformInfo && isSet:
		return reg.subscriptions.Set(r, out)
	case r.Attribute == iba.AttrGUIDInfoRecord:
		return reg.aliases.Modify(r, reg.groups.Table.Joined, out)
	case r.Attribute == iba.AttrClassPortInfo:
		return iba.SARequestInvalid
	}
	return iba.StatusUnsupportedAttribute
}

// responseTime is the code of how long a host should wait for us: about a quarter of a second.
const responseTime = 16

func classPortInfo(r *query.Request, out *query.Replies) iba.Status {
	if r.Method != iba.MethodGet {
		return iba.SARequestInvalid
	}
	info := iba.ClassPortInfo{
		BaseVersion: iba.BaseVersion, ClassVersion: iba.SAVersion, RespTimeValue: responseTime,
		RedirectQP: 1, RedirectQKey: iba.QKey, TrapQKey: iba.QKey,
		CapabilityMask: iba.SACapNotice | iba.SACapMultiPath | iba.SACapCapabilityMaskMatch,
		CapabilityMask2: iba.SACap2AliasGUIDs | iba.SACap2FullPortInfoRecord | iba.SACap2ExtendedSpeeds | iba.SACap2MulticastServices |
			iba.SACap2CapabilityMask2Match | iba.SACap2SendOnlyFullMember | iba.SACap2Width2x | iba.SACap2HDR | iba.SACap2NDR,
	}
	settings := r.View.Settings
	if !settings.DisableMulticast {
		info.CapabilityMask |= iba.SACapMulticast
	}
	if settings.UseMFTTop {
		info.CapabilityMask2 |= iba.SACap2MulticastFDBTop
	}
	if settings.QoS.Enabled {
		info.CapabilityMask2 |= iba.SACap2QoS
	}
	out.Add(info.Append)
	return 0
}
