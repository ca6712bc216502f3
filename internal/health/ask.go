package health

import (
	"context"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/mad"
)

const (
	// readers is how many devices are asked at once.
	readers = 16
	// rest is what a device gets between an answer and the next request.
	rest = 2 * time.Millisecond
	// patience allows for firmware that first has to read a module over I²C.
	patience = time.Second
	tries    = 2
)

type layout interface {
	Append([]byte) []byte
	Decode([]byte) error
}

// An asker puts questions to one device at a time. It can send nothing but Get.
type asker struct {
	ctx          context.Context
	cfg          *Config
	keys         map[iba.GUID]iba.Key
	vendor, perf *mad.Batch
	node         iba.GUID

	request, reply [iba.MADSize]byte
	size           int
	err            error
	onReply        func([]byte, error) // a method value is allocated each time it is named
}

func newAsker(ctx context.Context, cfg *Config, vendor *mad.Client, keys map[iba.GUID]iba.Key) *asker {
	a := &asker{ctx: ctx, cfg: cfg, keys: keys, vendor: vendor.NewBatch(ctx), perf: cfg.Perf.NewBatch(ctx)}
	a.onReply = func(reply []byte, err error) { a.size, a.err = copy(a.reply[:], reply), err }
	return a
}

func (a *asker) generalInfo(into *iba.GeneralInfo) error {
	data, err := a.get(iba.ClassNVIDIA, iba.AttrGeneralInfo, 0)
	if err != nil {
		return err
	}
	return into.Decode(data)
}

// register reads one that has no pages. Only the index fields of value may be set.
func (a *asker) register(id iba.Register, value layout) error {
	data, err := a.get(iba.ClassNVIDIA, iba.AttrAccessRegister, uint32(id), new(iba.AccessRegister), value)
	if err != nil {
		return err
	}
	return value.Decode(data[min(iba.AccessRegisterSize, len(data)):])
}

// page reads what follows the index of PDDR or PPCNT.
func (a *asker) page(id iba.Register, index, into layout) error {
	const start = iba.NVIDIAHeaderSize + iba.AccessRegisterSize + iba.PDDRSize
	if err := a.register(id, index); err != nil {
		return err
	}
	return into.Decode(a.reply[start:a.size])
}

func (a *asker) fecCounters(port uint8, into *iba.PortExtendedSpeedsCounters) error {
	data, err := a.get(iba.ClassPerf, iba.AttrPortExtendedSpeedsCounters, 0, &iba.PortExtendedSpeedsCounters{PortSelect: port})
	if err != nil {
		return err
	}
	return into.Decode(data)
}

// get returns the attribute, which is valid until the next call. It repeats a
// request itself, since the client would do so while the first may still be at the device.
func (a *asker) get(class iba.Class, id iba.AttributeID, modifier uint32, body ...layout) (data []byte, err error) {
	for range tries {
		data, err = a.try(iba.Header{
			BaseVersion: iba.BaseVersion, Class: class, ClassVersion: 1, Method: iba.MethodGet, Attribute: id, Modifier: modifier,
		}, body)
		if causeOf(err) != silent {
			break
		}
	}
	return data, err
}

func (a *asker) try(h iba.Header, body []layout) ([]byte, error) {
	snapshot := a.awaitTurn()
	if snapshot == nil {
		return nil, interrupted
	}
	// The LID is looked up each time, since it may by now be another vendor's device's.
	port := agentPort(snapshot.Fabric, snapshot.Fabric.ByNodeGUID(a.node))
	if port == nil {
		return nil, interrupted
	}
	batch, request := a.perf, (&iba.PerfHeader{Header: h}).Append(a.request[:0])
	if h.Class == iba.ClassNVIDIA {
		batch, request = a.vendor, (&iba.NVIDIAHeader{Header: h, VSKey: a.keys[port.GUID]}).Append(a.request[:0])
	}
	start := len(request)
	for _, part := range body {
		request = part.Append(request)
	}
	batch.Do(mad.Request{To: addressOf(snapshot, port.LID), MAD: request, Timeout: patience, Tries: 1}, a.onReply)
	_ = batch.Wait() // onReply has had the same error
	switch {
	case a.err != nil:
		return nil, a.err
	case a.size < start || h.Decode(a.reply[:]) != nil:
		return nil, nonsense
	case h.Status != 0:
		return nil, h.Status
	}
	return a.reply[start:a.size], nil
}

// awaitTurn rests, and waits until the manager is idle. It returns nil if nothing is to be sent.
func (a *asker) awaitTurn() *subnet.Snapshot {
	const look = 50 * time.Millisecond
	time.Sleep(rest)
	for a.cfg.Busy() && a.ctx.Err() == nil {
		time.Sleep(look)
	}
	if a.ctx.Err() != nil {
		return nil
	}
	return a.cfg.Subnet()
}

// agentPort is the port by whose LID a node is reached, or nil.
func agentPort(f *fabric.Fabric, i fabric.NodeIndex) *fabric.Port {
	for r, p := range f.PortsOf(i) {
		if p.LID != 0 && (r.Num == 0 || f.IsActive(r)) {
			return p
		}
	}
	return nil
}

// addressOf uses the default partition, with full membership if our port has it.
func addressOf(s *subnet.Snapshot, lid iba.LID) mad.Address {
	to := mad.Address{LID: lid, QP: 1, SL: s.Settings.SMSL}
	if s.Routing != nil && s.Routing.Routes.Lanes != nil {
		to.SL = s.Routing.Routes.Lanes.PathSL(s.Fabric.Origin, lid, to.SL)
	}
	if tables := s.Fabric.Port(s.Fabric.Origin).Tables; tables != nil {
		slot := slices.Index(tables.PKeys, iba.DefaultPKey|iba.FullMember)
		if slot < 0 {
			slot = max(slices.Index(tables.PKeys, iba.DefaultPKey), 0)
		}
		to.PKeyIndex = uint16(slot)
	}
	return to
}
