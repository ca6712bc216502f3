package kernel

import (
	"encoding/binary"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/mad"
)

// The declarations of module/simhca.h.
const (
	packetFrame uint8 = iota
	localFrame
	stateFrame
	isSMFrame

	maxPayload = 4096
)

type frame struct {
	Kind     uint8
	SL       iba.SL
	PathBits uint8
	HasGRH   bool

	LID       iba.LID
	PKeyIndex uint16

	DestQP, SourceQP, QKey, _ uint32

	// The GRH, in wire order.
	ClassAndFlow    [4]byte
	_               [3]byte
	HopLimit        uint8
	Source, DestGID iba.GID
}

type portState struct {
	NodeGUID, SystemGUID, PortGUID iba.GUID
	Prefix                         uint64
	Capabilities                   iba.Capabilities
	Reregistrations                uint32
	LID, SMLID                     iba.LID
	LMC                            uint8
	SMSL                           iba.SL
	State                          iba.PortState
	PhysicalState                  iba.PhysicalState
	MTU                            iba.MTU
	SubnetTimeout                  uint8
	PKeyCount                      uint16
	_                              uint32
	Description                    [64]byte
	PKeys                          [128]iba.PKey
}

// An adapter joins one of the module's devices to a port of the simulator.
type adapter struct {
	t          *testing.T
	network    *sim.Network
	at         fabric.PortRef
	device     *os.File
	attachment *sim.Attachment
	running    sync.WaitGroup

	mu    sync.Mutex // keeps a change of state ahead of the packets that follow it
	state portState

	traps, represses atomic.Int32
}

func plug(t *testing.T, network *sim.Network, at fabric.PortRef) *adapter {
	t.Helper()
	a := &adapter{t: t, network: network, at: at}
	var err error
	a.device, err = os.OpenFile("/dev/simhca", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	a.attachment, err = network.AttachAt(at, sim.AttachOptions{Driver: sim.Raw, OneStream: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(a.unplug)
	a.toKernel(nil)
	wire, _ := a.attachment.Transports()
	a.running.Go(func() { a.transmit(wire) })
	a.running.Go(func() {
		for batch, err := wire.Recv(); err == nil; batch, err = wire.Recv() {
			a.toKernel(batch)
		}
	})
	a.running.Go(func() {
		for a.toKernel(nil) {
			time.Sleep(50 * time.Millisecond)
		}
	})
	return a
}

func (a *adapter) unplug() {
	a.device.Close()
	a.attachment.Close()
	a.running.Wait()
}

func (a *adapter) guid() iba.GUID { return a.attachment.GUID() }

func (a *adapter) readState() portState {
	s := a.network.PortStatus(a.at)
	state := portState{
		NodeGUID: s.Node.NodeGUID, SystemGUID: s.Node.SystemImageGUID, PortGUID: s.Node.PortGUID, Prefix: s.Info.GIDPrefix,
		Capabilities: s.Info.CapabilityMask, Reregistrations: uint32(s.Reregistrations),
		LID: s.Info.LID, SMLID: s.Info.MasterSMLID, LMC: s.Info.LMC, SMSL: s.Info.MasterSMSL,
		State: s.Info.PortState, PhysicalState: s.Info.PhysicalState, MTU: s.Info.NeighborMTU, SubnetTimeout: s.Info.SubnetTimeout,
		Description: iba.Describe(s.Description).Bytes,
	}
	state.PKeyCount = uint16(copy(state.PKeys[:], s.PKeys))
	return state
}

// toKernel reports whether the device is still open.
func (a *adapter) toKernel(batch []mad.Packet) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if state := a.readState(); state != a.state {
		a.state = state
		a.write(frame{Kind: stateFrame}, encode(state))
	}
	for _, packet := range batch {
		if packet.QP > 1 {
			a.write(arrivingDatagram(packet))
		} else {
			a.write(a.arrivingMAD(packet))
		}
	}
	return a.device.SetDeadline(time.Time{}) == nil
}

func encode(v any) []byte {
	b, _ := binary.Append(nil, binary.NativeEndian, v) // both structs have a fixed size
	return b
}

func decode(b []byte) (f frame, payload []byte) {
	size, _ := binary.Decode(b, binary.NativeEndian, &f)
	return f, b[size:]
}

func (a *adapter) write(f frame, payload []byte) {
	if _, err := a.device.Write(append(encode(f), payload...)); err != nil && !errors.Is(err, os.ErrClosed) {
		a.t.Errorf("the module refused a frame: %v", err)
	}
}

// A datagram crosses the simulator with its frame, for the fields that switches do not look at.
func arrivingDatagram(packet mad.Packet) (frame, []byte) {
	f, payload := decode(packet.Data)
	f.LID, f.PathBits, f.PKeyIndex = packet.LID, packet.PathBits, packet.PKeyIndex
	return f, payload
}

func (a *adapter) arrivingMAD(packet mad.Packet) (frame, []byte) {
	f := frame{
		LID: packet.LID, SL: packet.SL, PathBits: packet.PathBits, PKeyIndex: packet.PKeyIndex,
		SourceQP: packet.QP, DestQP: packet.QP, HasGRH: packet.HasGRH,
		HopLimit: packet.GRH.HopLimit, Source: packet.GRH.GID, DestGID: iba.MakeGID(a.state.Prefix, a.state.PortGUID),
	}
	binary.BigEndian.PutUint32(f.ClassAndFlow[:], 6<<28|uint32(packet.GRH.TrafficClass)<<20|packet.GRH.FlowLabel)
	var h iba.Header
	h.Decode(packet.Data)
	if h.Method == iba.MethodTrap {
		a.traps.Add(1)
	}
	if h.Class == iba.ClassDirectedSMP && h.HopCount == 0 {
		f.Kind = localFrame
	} else {
		stepBack(&h, packet.Data)
	}
	return f, packet.Data
}

// stepBack undoes one step of a directed SMP's hop pointer. The simulator takes
// the first and the last step itself, and so does the kernel.
func stepBack(h *iba.Header, data []byte) {
	switch {
	case h.Class != iba.ClassDirectedSMP:
		return
	case h.Status&iba.StatusReturning != 0:
		h.HopPointer++
	default:
		h.HopPointer--
	}
	h.Append(data[:0])
}

func (a *adapter) transmit(wire mad.Transport) {
	buffer := make([]byte, binary.Size(frame{})+maxPayload)
	for {
		size, err := a.device.Read(buffer)
		if err != nil {
			return
		}
		f, payload := decode(buffer[:size])
		packet := mad.Packet{Address: addressOf(&f), Data: payload}
		switch {
		case f.Kind == isSMFrame:
			a.attachment.SetIsSM(payload[0] != 0)
			continue
		case f.SourceQP > 1:
			packet.Data = buffer[:size]
		default:
			var h iba.Header
			h.Decode(payload)
			if h.Method == iba.MethodTrapRepress {
				a.represses.Add(1)
			}
			stepBack(&h, payload)
		}
		wire.Send([]mad.Packet{packet})
	}
}

func addressOf(f *frame) mad.Address {
	if f.Kind == localFrame {
		return mad.Address{LID: iba.PermissiveLID}
	}
	word := binary.BigEndian.Uint32(f.ClassAndFlow[:])
	return mad.Address{
		LID: f.LID, SL: f.SL, PathBits: f.PathBits, PKeyIndex: f.PKeyIndex, QP: f.DestQP, HasGRH: f.HasGRH,
		GRH: mad.GRH{GID: f.DestGID, HopLimit: f.HopLimit, TrafficClass: uint8(word >> 20), FlowLabel: word & 0xfffff},
	}
}
