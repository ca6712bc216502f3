package main

import (
	"encoding/binary"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

// An saClient is a host that asks the SA, in the words that Linux would use.
type saClient struct {
	subject *subject
	host    int
	stream  mad.Transport
	sa      iba.LID
	sent    uint64
}

func newSAClient(lab hostedRig, host int) *saClient {
	at := lab.t.hosts[host]
	return &saClient{subject: lab.t.subject, host: host, stream: lab.attach(at), sa: lab.network.PortStatus(at).Info.MasterSMLID}
}

func (c *saClient) gid(host int) iba.GID {
	const linkLocal = 0xfe80 << 48
	return iba.MakeGID(linkLocal, c.subject.fabric.Port(c.subject.hosts[host]).GUID)
}

func (c *saClient) request(method iba.Method, attribute iba.AttributeID, mask iba.ComponentMask, record []byte) mad.Packet {
	c.sent++
	header := iba.SAHeader{ComponentMask: mask, Header: iba.Header{
		BaseVersion: iba.BaseVersion, Class: iba.ClassSA, ClassVersion: iba.SAVersion, Method: method, Attribute: attribute, TID: c.sent,
	}}
	data := make([]byte, iba.MADSize)
	copy(data[len(header.Append(data[:0])):], record)
	return mad.Packet{Address: mad.Address{LID: c.sa, QP: 1}, Data: data}
}

func (c *saClient) pathQuery(from, to int) mad.Packet {
	const mask = iba.PathRecordSGID | iba.PathRecordDGID | iba.PathRecordReversible | iba.PathRecordNumbPath | iba.PathRecordPKey
	record := iba.PathRecord{SGID: c.gid(from), DGID: c.gid(to), Reversible: true, NumbPath: 1, PKey: fullDefaultPKey}
	return c.request(iba.MethodGet, iba.AttrPathRecord, mask, record.Append(nil))
}

func (c *saClient) allPathsQuery() mad.Packet {
	record := iba.PathRecord{SGID: c.gid(c.host), NumbPath: 1}
	return c.request(iba.MethodGetTable, iba.AttrPathRecord, iba.PathRecordSGID|iba.PathRecordNumbPath, record.Append(nil))
}

func (c *saClient) allNodesQuery() mad.Packet {
	return c.request(iba.MethodGetTable, iba.AttrNodeRecord, 0, nil)
}

const fullDefaultPKey = 0xffff

// broadcastGroup is the number of IPoIB's broadcast group, which the manager creates.
const broadcastGroup = 0xffffffff

// join asks for one of IPoIB's IPv4 groups, and creates it if need be.
func (c *saClient) join(group uint32) mad.Packet {
	const (
		broadcastQKey = 0xb1b
		joining       = iba.MCMemberRecordMGID | iba.MCMemberRecordPortGID | iba.MCMemberRecordPKey | iba.MCMemberRecordJoinState
		creating      = iba.MCMemberRecordQKey | iba.MCMemberRecordTClass | iba.MCMemberRecordSL | iba.MCMemberRecordFlowLabel
	)
	record := iba.MCMemberRecord{
		MGID: iba.GID{0xff, 0x12, 0x40, 0x1b, 0xff, 0xff}, PortGID: c.gid(c.host),
		PKey: fullDefaultPKey, JoinState: iba.JoinFull, QKey: broadcastQKey,
	}
	binary.BigEndian.PutUint32(record.MGID[12:], group)
	mask := joining
	if group != broadcastGroup {
		mask |= creating
	}
	return c.request(iba.MethodSet, iba.AttrMCMemberRecord, mask, record.Append(nil))
}
