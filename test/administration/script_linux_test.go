package administration

import (
	"fmt"
	"math/rand/v2"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
)

// A step is one request of the script.
type step struct {
	satest.Request
	from  *satest.Host
	shown fmt.Stringer
}

type record interface {
	Append([]byte) []byte
	fmt.Stringer
}

// An author makes up requests, many of them wrong. It stays clear of the
// differences in docs/sa.md that would leave the two managers in different states.
type author struct {
	*rand.Rand
	site   *site
	script []step
}

func newScript(s *site, seed uint64, length int) []step {
	a := &author{Rand: rand.New(rand.NewPCG(seed, 0)), site: s}
	for n := range anchoredGroups {
		a.add(s.hosts[0], iba.MethodSet, iba.AttrMCMemberRecord, satest.JoinIPoIB, a.member(s.hosts[0], n, iba.JoinFull))
	}
	last := s.hosts[31]
	a.add(last, iba.MethodSet, iba.AttrGUIDInfoRecord, 0x23, &iba.GUIDInfoRecord{LID: last.LID(), GUIDs: [8]iba.GUID{1: 0xa11a5f1}})
	for len(a.script) < length {
		pick(a, a.path, a.path, a.path, a.multiPath, a.membership, a.membership, a.membership, a.groupQuery, a.inventory, a.service, a.subscription, a.alias)()
	}
	return a.script
}

func pick[T any](a *author, choices ...T) T { return choices[a.IntN(len(choices))] }

func (a *author) host() *satest.Host { return pick(a, a.site.hosts...) }
func (a *author) lid() iba.LID {
	return pick(a, a.host().LID(), a.host().LID()+1, iba.LID(a.IntN(110)))
}
func (a *author) pkey() iba.PKey {
	return pick[iba.PKey](a, 0xffff, 0xffff, 0x7fff, 0x8102, 0x8201, 0x8999)
}
func (a *author) query() iba.Method { return pick(a, iba.MethodGet, iba.MethodGetTable) }

// some has each of the components with a chance of one in n.
func (a *author) some(n int, components ...iba.ComponentMask) (mask iba.ComponentMask) {
	for _, c := range components {
		if a.IntN(n) == 0 {
			mask |= c
		}
	}
	return mask
}

func (a *author) add(from *satest.Host, method iba.Method, attribute iba.AttributeID, mask iba.ComponentMask, r record) *step {
	a.script = append(a.script, step{satest.Request{Method: method, Attribute: attribute, Mask: mask, Record: r.Append(nil)}, from, r})
	return &a.script[len(a.script)-1]
}

func (a *author) gid() iba.GID {
	if a.IntN(20) == 0 {
		return pick(a, iba.MakeGID(iba.DefaultSubnetPrefix, 0xbad), iba.MakeGID(0xfec0<<48, a.host().GUID()))
	}
	return a.host().GID()
}

// sortable keeps "less than" to the rates that OpenSM 3.3.23 has in the right order.
func sortable(selector iba.Selector, rate iba.Rate) iba.Rate {
	if selector == iba.LessThan {
		return min(rate, 6)
	}
	return rate
}

func (a *author) path() {
	r := &iba.PathRecord{
		SGID: a.gid(), DGID: a.gid(), SLID: a.lid(), DLID: a.lid(), PKey: a.pkey(), Reversible: true, NumbPath: uint8(a.IntN(5)),
		ServiceID: pick[uint64](a, 0x1234, 99), QoSClass: pick[uint16](a, 7, 8), SL: pick[iba.SL](a, 0, 2, 5), RawTraffic: a.IntN(2) == 0,
		MTUSelector: iba.Selector(a.IntN(4)), MTU: iba.MTU(1 + a.IntN(5)),
		RateSelector: iba.Selector(a.IntN(4)), Rate: pick[iba.Rate](a, 2, 3, 6, 7, 12, 16, 18),
		PacketLifeTimeSelector: iba.Selector(a.IntN(4)), PacketLifeTime: pick[uint8](a, 2, 12, 18, 20),
	}
	r.Rate = sortable(r.RateSelector, r.Rate)
	method, mask := a.query(), pick(a, iba.PathRecordSGID, iba.PathRecordSGID, iba.PathRecordSLID)|pick(a, iba.PathRecordDGID, iba.PathRecordDGID, iba.PathRecordDLID)
	if method == iba.MethodGetTable && a.IntN(4) == 0 {
		mask &= pick(a, iba.PathRecordSGID|iba.PathRecordSLID, iba.PathRecordDGID|iba.PathRecordDLID)
	}
	mask |= a.some(4, iba.PathRecordPKey, iba.PathRecordReversible, iba.PathRecordNumbPath, iba.PathRecordServiceID, iba.PathRecordQoSClass, iba.PathRecordTClass) |
		a.some(6, iba.PathRecordSL, iba.PathRecordMTU|iba.PathRecordMTUSelector, iba.PathRecordRate|iba.PathRecordRateSelector,
			iba.PathRecordPacketLifeTime|iba.PathRecordPacketLifeTimeSelector) |
		a.some(40, iba.PathRecordDLID, iba.PathRecordRawTraffic, iba.PathRecordMTU, 1)
	from := a.host()
	// Which of two faults is reported first is not compared.
	if mask.Has(iba.PathRecordDGID | iba.PathRecordDLID) {
		from = a.site.hosts[0]
	}
	a.add(from, method, iba.AttrPathRecord, mask, r)
}

func (a *author) multiPath() {
	r := &iba.MultiPathRecord{SGIDCount: uint8(1 + a.IntN(3)), DGIDCount: uint8(1 + a.IntN(3)), NumbPath: pick[uint8](a, 1, 3, 20), PKey: a.pkey(), MTUSelector: iba.LessThan, MTU: iba.MTU2048}
	mask := iba.MultiPathRecordSGIDCount | iba.MultiPathRecordDGIDCount |
		a.some(2, iba.MultiPathRecordNumbPath, iba.MultiPathRecordPKey, iba.MultiPathRecordMTU|iba.MultiPathRecordMTUSelector)
	s := a.add(a.host(), iba.MethodGetMulti, iba.AttrMultiPathRecord, mask, r)
	for range r.SGIDCount + r.DGIDCount {
		gid := a.gid()
		s.Record = append(s.Record, gid[:]...)
	}
}

// The first groups keep a full member throughout, and so may have every kind of member beside it.
const (
	anchoredGroups = 3
	groups         = 30
)

func (a *author) member(h *satest.Host, group int, state iba.JoinState) *iba.MCMemberRecord {
	r := &iba.MCMemberRecord{
		MGID: satest.Broadcast, PortGID: h.GID(), QKey: 0xb1b, PKey: 0xffff, Scope: iba.ScopeLinkLocal, JoinState: state, PacketLifeTime: 18,
		MTUSelector: iba.Exactly, MTU: iba.MTU2048, RateSelector: iba.Exactly, Rate: 3,
	}
	if group > 0 {
		r.MGID[12], r.MGID[15] = 0, byte(group)
	}
	if group >= anchoredGroups && group%2 == 0 {
		r.MGID[2], r.PKey = 0x77, pick[iba.PKey](a, 0xffff, 0x8201)
	}
	return r
}

func (a *author) membership() {
	group, from, state := a.IntN(groups), pick(a, a.site.hosts[1:]...), iba.JoinFull
	if a.IntN(3) == 0 {
		group, state = a.IntN(anchoredGroups), iba.JoinState(a.IntN(16))
	} else if group >= anchoredGroups {
		from = a.site.hosts[pick(a, 3, 9, 10, 26)]
	}
	r := a.member(from, group, state)
	// One port is only ever joined by proxy, and always by the same other.
	if from == a.site.hosts[20] {
		from = a.site.hosts[21]
	}
	if a.IntN(5) < 2 {
		a.add(from, iba.MethodDelete, iba.AttrMCMemberRecord, satest.Leave&^a.some(30, iba.MCMemberRecordJoinState), r)
		return
	}
	mask := pick(a, satest.JoinIPoIB, satest.JoinIPoIB, satest.JoinBroadcast)
	if isIP := r.MGID[2] == 0x40; !isIP || group < anchoredGroups {
		mask = pick(a, mask, satest.JoinRDMACM)
		r.MTUSelector, r.MTU = iba.Selector(a.IntN(3)), pick(a, iba.MTU2048, iba.MTU(1+a.IntN(5)))
		r.RateSelector, r.Rate = iba.Selector(a.IntN(3)), pick[iba.Rate](a, 3, 3, 2, 6, 16)
		r.Rate = sortable(r.RateSelector, r.Rate)
	}
	switch a.IntN(25) {
	case 0:
		r.QKey++
	case 1:
		r.PKey = pick[iba.PKey](a, 0, 0x8999)
	case 2:
		r.TClass++
	case 3:
		r.PortGID = pick(a, iba.MakeGID(iba.DefaultSubnetPrefix, 0xbad), iba.MakeGID(0xfec0<<48, from.GUID()))
	}
	a.add(from, iba.MethodSet, iba.AttrMCMemberRecord, mask, r)
}

func (a *author) groupQuery() {
	r := a.member(a.host(), a.IntN(groups), iba.JoinFull)
	if a.IntN(4) == 0 {
		a.add(a.site.hosts[0], a.query(), iba.AttrPathRecord, iba.PathRecordDGID|a.some(2, iba.PathRecordSGID), &iba.PathRecord{DGID: r.MGID, SGID: r.PortGID})
		return
	}
	r.MLID = iba.MinMulticastLID + iba.LID(a.IntN(12))
	mask := a.some(3, iba.MCMemberRecordMGID, iba.MCMemberRecordPortGID) |
		a.some(6, iba.MCMemberRecordPKey, iba.MCMemberRecordQKey, iba.MCMemberRecordMLID, iba.MCMemberRecordMTU|iba.MCMemberRecordMTUSelector)
	a.add(a.site.hosts[a.IntN(12)], a.query(), iba.AttrMCMemberRecord, mask, r).Key = iba.Key(a.IntN(2) * saKey)
}

func (a *author) inventory() {
	from, method, lid, port := a.site.hosts[a.IntN(24)], a.query(), a.lid(), uint8(a.IntN(10))
	switch a.IntN(9) {
	case 0:
		r := &iba.NodeRecord{LID: lid, Info: iba.NodeInfo{NodeType: pick(a, iba.NodeCA, iba.NodeSwitch), PortGUID: a.host().GUID()}, Description: iba.Describe("H-7")}
		a.add(a.host(), method, iba.AttrNodeRecord, a.some(4, iba.NodeRecordLID, iba.NodeRecordNodeType, iba.NodeRecordPortGUID, iba.NodeRecordDescription), r)
	case 1:
		r := &iba.PortInfoRecord{EndPortLID: lid, PortNum: port, Options: 0x80, Info: iba.PortInfo{CapabilityMask: iba.CapIsSM}}
		mask := a.some(2, iba.PortInfoRecordEndPortLID, iba.PortInfoRecordPortNum, iba.PortInfoRecordOptions) | a.some(6, iba.PortInfoRecordCapabilityMask)
		a.add(a.site.hosts[0], method, iba.AttrPortInfoRecord, mask, r).Modifier = iba.PortInfoRecordAtLeast
	case 2:
		r := &iba.LinkRecord{FromLID: lid &^ 1, FromPort: port, ToLID: a.lid() &^ 1, ToPort: 1}
		a.add(a.site.hosts[0], method, iba.AttrLinkRecord, a.some(3, iba.LinkRecordFromLID, iba.LinkRecordFromPort, iba.LinkRecordToLID, iba.LinkRecordToPort), r)
	case 3:
		a.add(from, method, iba.AttrSwitchInfoRecord, a.some(2, iba.SwitchInfoRecordLID), &iba.SwitchInfoRecord{LID: lid})
	case 4:
		a.add(from, method, iba.AttrLFTRecord, a.some(2, iba.LFTRecordLID, iba.LFTRecordBlock), &iba.LFTRecord{LID: lid, Block: uint16(a.IntN(3))})
	case 5:
		a.add(from, method, iba.AttrSMInfoRecord, a.some(3, iba.SMInfoRecordLID), &iba.SMInfoRecord{LID: lid})
	case 6:
		r := &iba.PKeyTableRecord{LID: a.host().LID(), Block: uint16(a.IntN(2))}
		a.add(from, method, iba.AttrPKeyTableRecord, iba.PKeyTableRecordLID|a.some(2, iba.PKeyTableRecordBlock), r).Key = iba.Key(a.IntN(2) * saKey)
	case 7:
		r := &iba.SLtoVLRecord{LID: lid, InputPort: port % 9, OutputPort: uint8(a.IntN(9))}
		a.add(from, method, iba.AttrSLtoVLRecord, iba.SLtoVLRecordLID|a.some(2, iba.SLtoVLRecordInputPort, iba.SLtoVLRecordOutputPort), r)
	case 8:
		r := &iba.VLArbitrationRecord{LID: lid, OutputPort: port, Block: uint8(1 + a.IntN(4))}
		a.add(from, method, iba.AttrVLArbitrationRecord, iba.VLArbitrationRecordLID|a.some(2, iba.VLArbitrationRecordOutputPort, iba.VLArbitrationRecordBlock), r)
	}
}

func (a *author) service() {
	from := a.site.hosts[8+a.IntN(6)]
	r := &iba.ServiceRecord{ID: uint64(a.IntN(2)), GID: from.GID(), PKey: a.pkey(), Lease: 100000, Key: [2]iba.Key{1, 2}, Words: [4]uint32{2: uint32(a.IntN(2))}}
	copy(r.Name[:], pick(a, "lustre", "nfs"))
	mask, method := iba.ServiceRecordID|iba.ServiceRecordGID|iba.ServiceRecordPKey|a.some(2, iba.ServiceRecordLease), pick(a, iba.MethodSet, iba.MethodDelete, a.query())
	if method == iba.MethodGet || method == iba.MethodGetTable {
		from, mask = a.host(), a.some(2, iba.ServiceRecordID, iba.ServiceRecordGID, iba.ServiceRecordName, iba.ServiceRecordWords2, iba.ServiceRecordPKey)
	}
	a.add(from, method, iba.AttrServiceRecord, mask&^a.some(20, iba.ServiceRecordID), r).Key = iba.Key(a.IntN(2) * saKey)
}

func (a *author) subscription() {
	from := a.site.hosts[22+a.IntN(4)]
	if a.IntN(4) == 0 {
		a.add(a.host(), a.query(), iba.AttrInformInfoRecord, a.some(2, iba.InformInfoRecordSubscriberGID), &iba.InformInfoRecord{SubscriberGID: from.GID()}).Key = iba.Key(a.IntN(2) * saKey)
		return
	}
	r := &iba.InformInfo{
		LIDRangeBegin: pick(a, iba.AnyLID, a.site.hosts[1].LID()), IsGeneric: 1, Subscribe: pick[uint8](a, 0, 1, 1, 2), QPN: 1,
		Type: iba.AnyType, TrapNumber: pick(a, iba.TrapLinkIntegrity, iba.TrapBadPKey), ProducerType: iba.AnyProducer,
	}
	a.add(from, iba.MethodSet, iba.AttrInformInfo, 0, r).Key = iba.Key(a.IntN(2) * saKey)
}

// alias leaves aliases on the last host alone, where they show in the tables of paths.
func (a *author) alias() {
	from, slot := a.site.hosts[31], a.IntN(3)
	r := &iba.GUIDInfoRecord{LID: from.LID(), Block: pick[uint8](a, 0, 0, 1, 200)}
	r.GUIDs[slot] = pick(a, iba.GUID(0xa11a5f0+slot)|iba.GUID(r.Block)<<32, a.site.hosts[2].GUID())
	method, mask := pick(a, iba.MethodSet, iba.MethodSet, iba.MethodDelete, a.query()), iba.GUIDInfoRecordLID|iba.GUIDInfoRecordBlock
	if method == iba.MethodSet || method == iba.MethodDelete {
		mask |= iba.GUIDInfoRecordGUIDs0 << slot
	}
	a.add(from, method, iba.AttrGUIDInfoRecord, mask&^a.some(10, iba.GUIDInfoRecordBlock), r)
}
