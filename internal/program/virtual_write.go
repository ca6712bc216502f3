package program

import (
	"cmp"
	"errors"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// A virtualWriter decides on the next write to a host's virtual ports.
type virtualWriter struct {
	s     *smp.Session
	f     *fabric.Fabric
	keys  *PKeys
	gate  func(fabric.Endpoint) bool
	shown func()

	scratch []iba.PKey
	shared  []iba.PKey // the last table that was wanted, as it is for most functions
}

// step goes on where the last one found work, or a host's writes would take a time that
// grows with the square of its functions. Only a search from the start says that none is left.
func (w *virtualWriter) step(r fabric.PortRef, h *virtualHost, mode uint8, u smp.Urgency, ended func(error)) progress {
	g := cmp.Or(w.f.Port(r).Guests, new(fabric.Guests))
	info := g.Virtualization
	if mode == config.VirtOn && !info.Enabled || mode == config.VirtOff && info.Enabled {
		info.Enabled, h.look = !info.Enabled, true
		return w.setInfo(r, info, u, ended)
	}
	if h.keyed+h.activated > 0 && w.search(r, g.Virtual, h, u, ended) == busy {
		return busy
	}
	h.keyed, h.activated = 0, 0
	result := w.search(r, g.Virtual, h, u, ended)
	if result == busy {
		return busy
	}
	if h.reregister && len(g.Virtual) > 0 {
		if !w.gate(fabric.Endpoint{PortRef: r}) {
			return parked
		}
		info.ClientReregister = true
		return w.setInfo(r, info, u, func(err error) {
			h.reregister = err != nil
			ended(err)
		})
	}
	h.reregister = false
	return result
}

// search has keys taken away first. They are given only once the switch port has them,
// which waits for the ports that are leaving those partitions.
func (w *virtualWriter) search(r fabric.PortRef, ports []fabric.VirtualPort, h *virtualHost, u smp.Urgency, ended func(error)) progress {
	guarded, result := w.keys.Holds(r), finished
	for ; h.keyed < len(ports); h.keyed++ {
		v := &ports[h.keyed]
		c := PKeyChange{r, v.PKeys, w.wanted(r, v)}
		if !guarded && !slices.Equal(c.Held, c.Wanted) {
			c.Wanted, result = c.withoutRemoved(), parked
		}
		if !slices.Equal(c.Held, c.Wanted) {
			return w.setKeys(fabric.Endpoint{PortRef: r, VPort: v.Index}, c, u, ended)
		}
	}
	for ; h.activated < len(ports); h.activated++ {
		v := &ports[h.activated]
		e, lid := fabric.Endpoint{PortRef: r, VPort: v.Index}, v.LID
		if v.Index == 0 {
			lid = w.f.Port(r).LID
		}
		switch {
		case v.Refusal != "" && v.Refusal != unexamined && v.Info.NeedsLID && v.Info.LID != 0: // that LID may go to another port
			return w.set(e, v.Info, v.Info.State, 0, h, u, ended)
		case v.Refusal != "" || v.Info.State == iba.PortActive && (!v.Info.NeedsLID || v.Info.LID == lid):
		case w.f.LIDOf(e) == 0:
		case !guarded || !slices.Equal(v.PKeys, w.wanted(r, v)) || !w.gate(e):
			result = parked
		case v.Info.State == iba.PortInit && h.viaArmed:
			return w.set(e, v.Info, iba.PortArmed, lid, h, u, ended)
		default:
			return w.set(e, v.Info, iba.PortActive, lid, h, u, ended)
		}
	}
	return result
}

// wanted is a virtual port's table under the plan, and must not be edited. Port 0 is the host itself, and gets the physical port's.
func (w *virtualWriter) wanted(r fabric.PortRef, v *fabric.VirtualPort) []iba.PKey {
	size, past := partition.VirtualCapacity(v), v.PKeys
	if v.Index == 0 {
		past = heldKeys(w.f, r)
	}
	w.scratch = slices.Grow(w.scratch[:0], size)[:size]
	w.keys.plan.Table(w.scratch, fabric.Endpoint{PortRef: r, VPort: v.Index}, past)
	if slices.Equal(w.scratch, v.PKeys) {
		return v.PKeys
	}
	if !slices.Equal(w.scratch, w.shared) {
		w.shared = slices.Clone(w.scratch)
	}
	return w.shared
}

func (w *virtualWriter) setInfo(r fabric.PortRef, info iba.VirtualizationInfo, u smp.Urgency, ended func(error)) progress {
	op := smp.Op{Port: r, Attribute: iba.AttrVirtualizationInfo, Urgency: u}
	smp.Set(w.s, op, &info, func(held iba.VirtualizationInfo, err error) {
		if err == nil && held.Enabled != info.Enabled {
			err = w.s.Failure(iba.MethodSet, op, errNotTaken)
		}
		ended(err)
	})
	return busy
}

// edit records what a virtual port has shown, unless it has gone meanwhile.
func (w *virtualWriter) edit(e fabric.Endpoint, edit func(*fabric.VirtualPort)) {
	if w.f.Has(e.PortRef) {
		w.f.EditVirtual(e, edit)
		w.shown()
	}
}

func (w *virtualWriter) setKeys(e fabric.Endpoint, c PKeyChange, u smp.Urgency, ended func(error)) progress {
	op := smp.Op{Port: e.PortRef, Attribute: iba.AttrVPortPKeyTable, Modifier: iba.VPortModifier(e.VPort, 0), Urgency: u}
	writeKeys(w.s, op, c.Held, c.Wanted, func(err error) {
		w.edit(e, func(v *fabric.VirtualPort) {
			v.PKeys = c.Wanted
			if err != nil {
				v.PKeys = nil
			}
		})
		ended(err)
	})
	return busy
}

var errOtherGuest = errors.New("the virtual port has changed its GUID")

// set gives a virtual port a state and a LID. An adapter that refuses to go from Init to Active is taken through Armed from then on.
func (w *virtualWriter) set(e fabric.Endpoint, was iba.VPortInfo, state iba.PortState, lid iba.LID, h *virtualHost, u smp.Urgency, ended func(error)) progress {
	wanted := was
	wanted.State, wanted.ClientReregister = state, state == iba.PortActive && (lid != 0 || !was.NeedsLID)
	if was.State == state {
		wanted.State = iba.PortStateNoChange
	}
	if was.NeedsLID {
		wanted.LID = lid
	}
	op := smp.Op{Port: e.PortRef, Attribute: iba.AttrVPortInfo, Modifier: iba.VPortModifier(e.VPort, 0), Urgency: u}
	smp.Set(w.s, op, &wanted, func(held iba.VPortInfo, err error) {
		switch {
		case smp.Refused(err) && was.State == iba.PortInit && !h.viaArmed:
			h.viaArmed, h.look, err = true, true, nil
		case err != nil:
		case held.PortGUID != was.PortGUID: // it has been given another guest's keys, and a whole reading mends that
			h.whole, err = true, w.s.Failure(iba.MethodSet, op, errOtherGuest)
		case held.State != state && wanted.State != iba.PortStateNoChange || held.LID != wanted.LID:
			err = w.s.Failure(iba.MethodSet, op, errNotTaken)
		default:
			held.State, held.ClientReregister = state, false
			w.edit(e, func(v *fabric.VirtualPort) { v.Info = held })
		}
		ended(err)
	})
	return busy
}
