// Package satest plays the SA's clients on the simulator, for tests. A host
// asks as Linux does: with its masks, its timeouts and its repeats.
package satest

import (
	"cmp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/mad"
)

// Unanswered is the status of a request that got no reply.
const Unanswered iba.Status = 0xffff

// The component masks that Linux sends.
const (
	JoinBroadcast iba.ComponentMask = 0x10083
	JoinIPoIB     iba.ComponentMask = 0x173f7
	JoinRDMACM    iba.ComponentMask = 0x130c7
	Leave         iba.ComponentMask = 0x10003
	PathIPoIB     iba.ComponentMask = 0x340c
	PathRDMACM    iba.ComponentMask = 0x780f
)

// Broadcast is the MGID of the default partition's IPoIB broadcast group.
var Broadcast = iba.GID{0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, 12: 0xff, 0xff, 0xff, 0xff}

// A Host is an end port that talks to the SA.
type Host struct {
	*sim.Attachment
	// Reports gets the notices that the host has acknowledged.
	Reports chan iba.Notice

	network *sim.Network
	guest   iba.GUID // of a virtual port, or 0
	wire    mad.Transport

	mu     sync.Mutex
	tid    uint32
	open   map[uint32]chan Reply
	ignore int // reports
}

// Attach opens a port until the test ends.
func Attach(t testing.TB, network *sim.Network, port fabric.PortRef) *Host {
	t.Helper()
	return AttachVirtual(t, network, fabric.Endpoint{PortRef: port}, 0)
}

// AttachVirtual is Attach for the virtual port that has a GUID. It sends a GRH, to the SA's well-known GUID.
func AttachVirtual(t testing.TB, network *sim.Network, at fabric.Endpoint, guid iba.GUID) *Host {
	t.Helper()
	agent := mad.Agent{Class: iba.ClassSA, Version: iba.SAVersion, RMPP: true}
	if at.VPort == 0 { // the simulator has one set of agents for a physical port
		agent.Methods = []iba.Method{iba.MethodReport}
	}
	attachment, err := network.AttachAt(at.PortRef, sim.AttachOptions{Agents: []mad.Agent{agent}, VPort: at.VPort})
	if err != nil {
		t.Fatal(err)
	}
	h := &Host{Attachment: attachment, network: network, guest: guid, open: map[uint32]chan Reply{}, Reports: make(chan iba.Notice, 16)}
	_, h.wire = attachment.Transports()
	var reader sync.WaitGroup
	reader.Go(h.read)
	t.Cleanup(func() {
		attachment.Close()
		reader.Wait()
	})
	return h
}

// GID is the port's link-local GID.
func (h *Host) GID() iba.GID { return iba.MakeGID(iba.DefaultSubnetPrefix, cmp.Or(h.guest, h.GUID())) }

// IgnoreReports has the next n reports go unanswered.
func (h *Host) IgnoreReports(n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ignore = n
}

func (h *Host) read() {
	for {
		batch, err := h.wire.Recv()
		if err != nil {
			return
		}
		for _, p := range batch {
			var reply Reply
			if reply.SAHeader.Decode(p.Data) != nil {
				continue
			}
			reply.Data = slices.Clone(p.Data[iba.SAHeaderSize:])
			h.take(p.Address, reply)
		}
	}
}

func (h *Host) take(from mad.Address, reply Reply) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if reply.Method != iba.MethodReport {
		select {
		case h.open[uint32(reply.TID)] <- reply:
		default:
		}
		return
	}
	var notice iba.Notice
	h.ignore = max(h.ignore-1, -1)
	if h.ignore >= 0 || notice.Decode(reply.Data) != nil {
		return
	}
	select {
	case h.Reports <- notice:
		reply.Method = iba.MethodReportResp
		h.wire.Send([]mad.Packet{{Address: from, Data: append(reply.Append(nil), reply.Data...)}})
	default:
	}
}

// A Request is what a host asks.
type Request struct {
	Method    iba.Method
	Attribute iba.AttributeID
	Mask      iba.ComponentMask
	Record    []byte
	Modifier  uint32
	Key       iba.Key
	// Timeout and Tries replace 300 ms and 11 where they are not zero.
	Timeout time.Duration
	Tries   int
}

// A Reply is the SA's answer.
type Reply struct {
	iba.SAHeader
	Data []byte
}

// Records splits the reply into records, with their padding.
func (r Reply) Records() [][]byte {
	size := 8 * int(r.AttributeOffset)
	switch {
	case r.Status != 0 || size == 0:
		return nil
	case r.RMPP.Flags&iba.RMPPActive == 0:
		return [][]byte{r.Data[:size]}
	}
	return slices.Collect(slices.Chunk(r.Data, size))
}

// Decode returns a reply's records.
func Decode[T any, P interface {
	*T
	Decode([]byte) error
}](r Reply) (records []T) {
	for _, data := range r.Records() {
		var record T
		if P(&record).Decode(data) == nil {
			records = append(records, record)
		}
	}
	return records
}

// MAD is the request on the wire.
func (r *Request) MAD(tid uint32) []byte {
	header := iba.SAHeader{SMKey: r.Key, ComponentMask: r.Mask, Header: iba.Header{
		BaseVersion: iba.BaseVersion, Class: iba.ClassSA, ClassVersion: iba.SAVersion,
		Method: r.Method, TID: uint64(tid), Attribute: r.Attribute, Modifier: r.Modifier,
	}}
	if r.Method == iba.MethodGetMulti {
		header.RMPP = iba.RMPPHeader{Version: iba.RMPPVersion, Type: iba.RMPPData, Flags: iba.RMPPActive}
	}
	data := append(header.Append(make([]byte, 0, iba.MADSize)), r.Record...)
	return data[:max(len(data), iba.MADSize)]
}

// Send sends bytes to the master's SA, and awaits nothing.
func (h *Host) Send(data ...[]byte) {
	to := mad.Address{LID: h.network.PortStatus(h.Ref()).Info.MasterSMLID, QP: 1}
	if h.guest != 0 {
		to.HasGRH, to.GRH = true, mad.GRH{GID: iba.MakeGID(iba.DefaultSubnetPrefix, iba.SAGUID), HopLimit: 1}
	}
	batch := make([]mad.Packet, len(data))
	for i := range data {
		batch[i] = mad.Packet{Address: to, Data: data[i]}
	}
	h.wire.Send(batch)
}

// Ask sends a request until it is answered, or has had its tries.
func (h *Host) Ask(r Request) Reply {
	answer := make(chan Reply, 1)
	h.mu.Lock()
	h.tid++
	tid := h.tid
	h.open[tid] = answer
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.open, tid)
	}()
	for range cmp.Or(r.Tries, 11) {
		h.Send(r.MAD(tid))
		select {
		case reply := <-answer:
			return reply
		case <-time.After(cmp.Or(r.Timeout, 300*time.Millisecond)):
		}
	}
	return Reply{SAHeader: iba.SAHeader{Header: iba.Header{Status: Unanswered}}}
}

// Member sends an MCMemberRecord, for the host itself unless it names a port.
func (h *Host) Member(method iba.Method, mask iba.ComponentMask, record iba.MCMemberRecord) (iba.MCMemberRecord, iba.Status) {
	record.PortGID = cmp.Or(record.PortGID, h.GID())
	reply := h.Ask(Request{Method: method, Attribute: iba.AttrMCMemberRecord, Mask: mask, Record: record.Append(nil)})
	record.Decode(reply.Data)
	return record, reply.Status
}

// JoinBroadcast joins the default partition's broadcast group.
func (h *Host) JoinBroadcast() (iba.MCMemberRecord, iba.Status) {
	return h.Member(iba.MethodSet, JoinBroadcast, iba.MCMemberRecord{MGID: Broadcast, PKey: 0xffff, JoinState: iba.JoinFull})
}

// SetAlias asks for a GUID in a slot of the first block, or with 0 deletes what is there. It returns what the slot then holds.
func (h *Host) SetAlias(slot int, guid iba.GUID) (iba.GUID, iba.Status) {
	r := Request{Method: iba.MethodSet, Attribute: iba.AttrGUIDInfoRecord, Mask: iba.GUIDInfoRecordLID | iba.GUIDInfoRecordBlock | iba.GUIDInfoRecordGUIDs0<<slot}
	record := iba.GUIDInfoRecord{LID: h.LID()}
	record.GUIDs[slot] = guid
	r.Record = record.Append(nil)
	if guid == 0 {
		r.Method = iba.MethodDelete
	}
	reply := h.Ask(r)
	_ = record.Decode(reply.Data) // there is none if it goes unanswered
	return record.GUIDs[slot], reply.Status
}

// Resolve asks for a path as IPoIB does.
func (h *Host) Resolve(to iba.GID) (record iba.PathRecord, _ iba.Status) {
	record = iba.PathRecord{SGID: h.GID(), DGID: to, NumbPath: 1, PKey: 0xffff}
	reply := h.Ask(Request{Method: iba.MethodGet, Attribute: iba.AttrPathRecord, Mask: PathIPoIB, Record: record.Append(nil), Timeout: 100 * time.Millisecond})
	record.Decode(reply.Data)
	return record, reply.Status
}
