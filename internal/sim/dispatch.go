package sim

import (
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
)

// A dispatcher gives each MAD that arrives to a device's agent or to a program, and sends the agent's answer.
type dispatcher struct {
	clock *clock
	wire  *wire
	vl15  *vl15
	sma   *sma
	pma   *pma
}

// dispatch chooses as a host's kernel would.
func (x *dispatcher) dispatch(in *port, f *flight) {
	end, h := in.endPort(), &f.header
	asks := h.Method == iba.MethodGet || h.Method == iba.MethodSet
	switch {
	case h.Class.IsSMP() && (asks && h.Attribute != iba.AttrSMInfo || h.Method == iba.MethodTrapRepress):
		x.toSMA(in, f)
	case h.Class == iba.ClassPerf && asks:
		x.toPMA(end, f)
	case h.Class == iba.ClassCongestion && asks && h.Attribute < firstVendorAttribute:
		x.toCongestionAgent(end, f)
	case h.Class == iba.ClassNVIDIA && asks && end.device.info.VendorID == iba.VendorNVIDIA:
		x.toFirmware(end, f)
	default:
		x.toProgram(end, f, asks)
	}
}

func (x *dispatcher) toProgram(end *port, f *flight, asks bool) {
	switch a := end.host.receiver(&f.header, f.data); {
	case f.sourceQP > 1 && !f.header.Method.IsResponse():
		x.wire.lose(f)
	case a != nil:
		a.deliver(mad.Packet{Address: f.addr, Data: f.data}, f.at)
	case asks && !end.device.silent:
		f.data = f.data[:min(len(f.data), iba.MADSize)]
		x.wire.answer(end, f, iba.StatusUnsupportedAttribute)
	default:
		x.wire.lose(f)
	}
}

func (x *dispatcher) toSMA(in *port, f *flight) {
	switch d := in.device; {
	case d.silent || d.habits.conduct[f.header.Attribute] == Ignores:
		x.wire.lose(f)
	case f.header.Method == iba.MethodTrapRepress: // it takes no buffer, as it has no reply by which a sender could pace it
		x.serveSMP(in, f)
	case d.habits.takes(&f.header) > 0:
		if d.processor.waiting == x.vl15.buffers {
			x.vl15.overflow(in)
		}
		x.later(in, f, x.serveSMP)
		d.processor.mostWaiting = max(d.processor.mostWaiting, d.processor.waiting)
	case x.vl15.enqueue(in, f, agentTime):
		x.serveSMP(in, f)
	default:
		x.wire.lose(f)
	}
}

func (x *dispatcher) serveSMP(in *port, f *flight) {
	switch status, admitted := x.sma.serve(in, f); {
	case !admitted:
		x.wire.lose(f)
	case f.header.Method != iba.MethodTrapRepress:
		x.wire.answer(in.endPort(), f, status)
	}
}

func (x *dispatcher) toPMA(end *port, f *flight) {
	switch d := end.device; {
	case d.silent || !d.perf.hears(f.sourceQP):
		x.wire.lose(f)
	case d.perf.readsFirmware(&f.header, f.sourceQP):
		x.inTurn(end, f, x.servePerf)
	default:
		x.servePerf(end, f)
	}
}

func (x *dispatcher) servePerf(end *port, f *flight) {
	x.wire.answer(end, f, x.pma.serve(end, f, &f.header))
}

func (x *dispatcher) toCongestionAgent(end *port, f *flight) {
	d := end.device
	if d.silent || f.sourceQP != 1 || d.congestion.Conduct == Ignores || len(f.data) < iba.MADSize {
		x.wire.lose(f)
		return
	}
	held := end.ownHost().ownCongestion()
	admitted := held.admit(&f.header, iba.Key(be.Uint64(f.data[mKeyOffset:])))
	if !admitted {
		x.wire.lose(f)
		return
	}
	x.inTurn(end, f, func(end *port, f *flight) {
		x.wire.answer(end, f, d.congestion.serve(held, d.info.NodeType, &f.header, f.data[iba.SMPDataOffset:iba.MADSize]))
	})
}

func (x *dispatcher) toFirmware(end *port, f *flight) {
	d := end.device
	var request iba.NVIDIAHeader
	request.Decode(f.data)
	locked := d.firmware.key != 0 && request.VSKey != d.firmware.key
	if d.silent || locked || f.sourceQP != 1 || d.firmware.manner == Hangs && f.header.Attribute == iba.AttrAccessRegister {
		x.wire.lose(f)
		return
	}
	x.inTurn(end, f, func(end *port, f *flight) {
		x.wire.answer(end, f, vendorAttribute(d, &f.header, f.data[iba.NVIDIAHeaderSize:iba.MADSize], x.clock.now))
	})
}

// A processor serves a slow device's SMPs and diagnostic requests, one at a time.
type processor struct {
	idleAt               time.Time // when it has served all that waits
	waiting, mostWaiting int
	boots                int
}

// inTurn serves a request at once, unless its device is slow.
func (x *dispatcher) inTurn(end *port, f *flight, serve func(*port, *flight)) {
	if end.device.habits.takes(&f.header) == 0 {
		serve(end, f)
	} else {
		x.later(end, f, serve)
	}
}

// later serves a request once its device has got through those before it.
func (x *dispatcher) later(in *port, f *flight, serve func(*port, *flight)) {
	cpu, now := &in.device.processor, x.clock.now
	if cpu.waiting == x.vl15.buffers {
		x.wire.lose(f)
		return
	}
	wait := max(cpu.idleAt.Sub(now), 0) + in.device.habits.takes(&f.header)
	cpu.idleAt, cpu.waiting = now.Add(wait), cpu.waiting+1
	kept, boots := f.clone(), cpu.boots
	x.clock.after(wait, func() {
		cpu.waiting--
		if cpu.boots != boots || in.device.silent {
			x.wire.lose(kept)
			return
		}
		kept.at = max(kept.at, x.clock.vl15)
		serve(in, kept)
	})
}
