package watch

import (
	"context"
	"encoding/binary"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/mad"
)

const (
	saTimeout = 2 * time.Second
	saTries   = 2
	// mostGroups bounds what is taken from one answer: there are no more MLIDs, though some groups share one.
	mostGroups = 1 << 16
)

// An saClient asks the SA one question at a time, so that it never queues behind
// itself there. Unlike mad.Client it takes answers of any length. Its methods wait.
type saClient struct {
	mux     *mad.Mux
	turn    chan struct{}
	answers chan []byte

	mu    sync.Mutex
	asked uint32 // the transaction ID of the question's first try
	from  iba.LID
}

func newSAClient(mux *mad.Mux) *saClient {
	c := &saClient{mux: mux, turn: make(chan struct{}, 1), answers: make(chan []byte, 1), asked: uint32(time.Now().UnixMicro())}
	mux.HandleResponses(iba.ClassSA, c.receive)
	return c
}

func (c *saClient) receive(batch []mad.Packet) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range batch {
		var h iba.SAHeader
		if p.Undelivered || h.Decode(p.Data) != nil || uint32(h.TID)-c.asked >= saTries || p.LID != c.from || h.Outcome() == iba.StatusBusy {
			continue
		}
		select {
		case c.answers <- slices.Clone(p.Data):
		default:
		}
	}
}

// saAddress is where our own port has been told that the SA is.
func saAddress(f *fabric.Fabric) (to mad.Address, known bool) {
	own := f.Port(f.Origin)
	to = mad.Address{LID: own.Info.MasterSMLID, SL: own.Info.MasterSMSL, QP: 1}
	if own.Tables != nil {
		to.PKeyIndex = iba.DefaultSlot(own.Tables.PKeys)
	}
	return to, own.LID != 0 && to.LID.IsUnicast()
}

// ask returns the answer's header and records, and how long it took.
func (c *saClient) ask(ctx context.Context, to mad.Address, h iba.SAHeader, record []byte) (_ iba.SAHeader, records []byte, took time.Duration, err error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return h, nil, 0, ctx.Err()
	}
	c.mu.Lock()
	c.asked, c.from = c.asked+saTries, to.LID
	first := c.asked
	select {
	case <-c.answers:
	default:
	}
	c.mu.Unlock()

	h.BaseVersion, h.Class, h.ClassVersion = iba.BaseVersion, iba.ClassSA, iba.SAVersion
	request, began := make([]byte, iba.MADSize), time.Now()
	copy(request, append(h.Append(nil), record...))
	for try := range uint32(saTries) {
		binary.BigEndian.PutUint64(request[8:], uint64(first+try))
		if err := c.mux.Send([]mad.Packet{{Address: to, Data: request, Timeout: saTries * saTimeout}}); err != nil {
			return h, nil, 0, err
		}
		select {
		case answer := <-c.answers:
			_ = h.Decode(answer)                            // receive has done so
			if h.Status == iba.StatusUnsupportedAttribute { // Linux says so where no program serves the class
				return h, nil, 0, h.Status
			}
			return h, answer[iba.SAHeaderSize:], time.Since(began), nil
		case <-time.After(saTimeout):
		case <-ctx.Done():
			return h, nil, 0, ctx.Err()
		}
	}
	return h, nil, 0, mad.NoResponse{Tries: saTries}
}

// path asks for one PathRecord. A refusal by the SA is an answer too, and gives no record.
func (c *saClient) path(ctx context.Context, to mad.Address, slid, dlid iba.LID) (*iba.PathRecord, time.Duration, error) {
	return c.pathLike(ctx, to, &iba.PathRecord{SLID: slid, DLID: dlid}, iba.PathRecordSLID|iba.PathRecordDLID)
}

// pathLike is path by any components. It overwrites the record.
func (c *saClient) pathLike(ctx context.Context, to mad.Address, record *iba.PathRecord, mask iba.ComponentMask) (*iba.PathRecord, time.Duration, error) {
	record.NumbPath = 1
	question := iba.SAHeader{Header: iba.Header{Method: iba.MethodGet, Attribute: iba.AttrPathRecord}, ComponentMask: mask | iba.PathRecordNumbPath}
	h, records, took, err := c.ask(ctx, to, question, record.Append(nil))
	if err != nil || h.Status != 0 || record.Decode(records) != nil {
		return nil, took, err
	}
	return record, took, nil
}

// groups lists the multicast groups. Without the SA_Key an SA gives one record
// for each and no members, which costs it little.
func (c *saClient) groups(ctx context.Context, to mad.Address) (groups []iba.MCMemberRecord, err error) {
	h, records, _, err := c.ask(ctx, to, iba.SAHeader{Header: iba.Header{Method: iba.MethodGetTable, Attribute: iba.AttrMCMemberRecord}}, nil)
	if err == nil && h.Status != 0 {
		err = h.Status
	}
	if err != nil {
		return nil, err
	}
	seen := map[iba.GID]bool{}
	for record := range recordsOf(h, records) {
		var group iba.MCMemberRecord
		if group.Decode(record) == nil && group.MLID.IsMulticast() && group.MGID.IsMulticast() && !seen[group.MGID] && len(groups) < mostGroups {
			seen[group.MGID], groups = true, append(groups, group)
		}
	}
	return groups, nil
}

func recordsOf(h iba.SAHeader, table []byte) iter.Seq[[]byte] {
	if h.AttributeOffset == 0 || h.Status != 0 {
		return slices.Values([][]byte{})
	}
	return slices.Chunk(table, 8*int(h.AttributeOffset))
}

// pathsFrom visits the paths from one LID, of which an SA that refuses gives none, and returns how many MADs they came in.
func (c *saClient) pathsFrom(ctx context.Context, to mad.Address, slid iba.LID, visit func(*iba.PathRecord)) (mads int, took time.Duration, err error) {
	record := &iba.PathRecord{SLID: slid}
	question := iba.SAHeader{Header: iba.Header{Method: iba.MethodGetTable, Attribute: iba.AttrPathRecord}, ComponentMask: iba.PathRecordSLID}
	h, records, took, err := c.ask(ctx, to, question, record.Append(nil))
	for data := range recordsOf(h, records) {
		if record.Decode(data) == nil && record.SLID == slid {
			visit(record)
		}
	}
	return len(records) / (iba.MADSize - iba.SAHeaderSize), took, err
}
