package sim

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/mad"
	"github.com/heddle-fabric/heddle/mad/umad/abi"
)

// kernelTimeout is package umad's for a request that has none of its own.
const kernelTimeout = 2 * time.Second

// A kernelAgent is what Linux keeps of one class's requests. It drops an answer
// that comes after the timeout, and holds requests back while too many are unanswered.
type kernelAgent struct {
	limit   int
	out     map[uint32]time.Time
	backlog []mad.Packet
}

// admits reports whether a packet is sent now.
func (a *Attachment) admits(h *iba.Header, p *mad.Packet) bool {
	limit := abi.MostUnanswered(h.Class)
	if a.kernel == nil || limit == 0 || h.Method.IsResponse() || isRMPP(h.Class, p.Data) {
		return true
	}
	if a.kernel[h.Class] == nil {
		a.kernel[h.Class] = &kernelAgent{limit: limit, out: map[uint32]time.Time{}}
	}
	k := a.kernel[h.Class]
	if len(k.backlog) == 0 && k.take(uint32(h.TID), p, a.drivers.clock.now) {
		return true
	}
	held := *p
	held.Data = slices.Clone(p.Data)
	k.backlog = append(k.backlog, held)
	a.heldBack++
	if len(k.backlog) == 1 {
		a.drain(k)
	}
	return false
}

func (k *kernelAgent) take(tid uint32, p *mad.Packet, now time.Time) bool {
	if len(k.out) >= k.limit {
		maps.DeleteFunc(k.out, func(_ uint32, end time.Time) bool { return !end.After(now) })
	}
	if len(k.out) >= k.limit {
		return false
	}
	k.out[tid] = now.Add(cmp.Or(p.Timeout, kernelTimeout))
	return true
}

// drain sends what has been held back, as there is room.
func (a *Attachment) drain(k *kernelAgent) {
	const tick = time.Millisecond
	a.drivers.clock.after(tick, func() {
		for len(k.backlog) > 0 && !a.closed {
			p := k.backlog[0]
			var h iba.Header
			_ = h.Decode(p.Data) // it has been decoded before
			if !k.take(uint32(h.TID), &p, a.drivers.clock.now) {
				a.drain(k)
				return
			}
			k.backlog = k.backlog[1:]
			a.transmit(&p, &h)
			a.drivers.guard.finishJourney()
		}
	})
}

// expects reports whether a packet that has arrived is passed on.
func (a *Attachment) expects(p *mad.Packet) bool {
	var h iba.Header
	if len(a.kernel) == 0 || h.Decode(p.Data) != nil || !h.Method.IsResponse() || a.kernel[h.Class] == nil {
		return true
	}
	out := a.kernel[h.Class].out
	end := out[uint32(h.TID)]
	delete(out, uint32(h.TID))
	return !end.Before(a.drivers.clock.now)
}

// HeldBack counts the requests that have had to wait in the kernel.
func (a *Attachment) HeldBack() int {
	a.drivers.guard.lock()
	defer a.drivers.guard.unlock()
	return a.heldBack
}
