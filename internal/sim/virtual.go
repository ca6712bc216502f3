package sim

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// VirtualHabits are how an adapter treats its virtual ports, where real ones are not known to agree.
type VirtualHabits struct {
	// On has the feature on from the start, as another manager may have left it.
	On bool
	// NeedsArmed refuses to go from Init straight to Active.
	NeedsArmed bool
	// IndexInLowBits reads the modifier otherwise than heddle infers.
	IndexInLowBits bool
}

const (
	virtualCapacity = 127
	virtualPKeys    = 128
)

// A virtualization is a physical port's virtual ports. Its functions outlast a lost link, but not a reboot.
// Nil has none.
type virtualization struct {
	VirtualHabits
	physical         *iba.PortInfo
	enabled, changed bool
	ports            []*virtualPort // by index; nil where there is no function
}

type virtualPort struct {
	info            iba.VPortInfo
	pKeys           []iba.PKey
	reregistrations int
}

func (p *port) virtual() *virtualization {
	if p.host == nil {
		return nil
	}
	return p.host.virtual
}

// functions yields the virtual ports from an index on. 0 is the host's own.
func (v *virtualization) functions(from int) iter.Seq2[uint16, *virtualPort] {
	return func(yield func(uint16, *virtualPort) bool) {
		for i := from; v != nil && i < len(v.ports); i++ {
			if v.ports[i] != nil && !yield(uint16(i), v.ports[i]) {
				return
			}
		}
	}
}

// function returns a virtual port other than the host's own, or nil.
func (v *virtualization) function(index uint16) *virtualPort {
	if v != nil && index != 0 && int(index) < len(v.ports) {
		return v.ports[index]
	}
	return nil
}

func (v *virtualization) reset(guid iba.GUID) {
	if v == nil {
		return
	}
	v.enabled, v.ports = v.On, []*virtualPort{{info: iba.VPortInfo{PortGUID: guid, GUIDCap: 1, NeedsLID: true}, pKeys: coldPKeys}}
	v.physical.CapabilityMask |= iba.CapMask2
	v.physical.CapabilityMask2 |= iba.Cap2Virtualization
	v.restart()
}

// restart is called when the link, or the feature, has come or gone.
func (v *virtualization) restart() {
	for _, function := range v.functions(0) {
		function.info.State = v.firstState()
	}
}

func (v *virtualization) firstState() iba.PortState {
	if v.enabled && v.physical.PortState != iba.PortDown {
		return iba.PortInit
	}
	return iba.PortDown
}

// lidOf is the LID that a virtual port sends from.
func (v *virtualization) lidOf(function *virtualPort) iba.LID {
	if function.info.NeedsLID {
		return function.info.LID
	}
	return v.physical.LID
}

// addressee returns the virtual port, other than the host's own, that a LID or else a GUID names, or nil.
func (v *virtualization) addressee(lid iba.LID, guid iba.GUID) *virtualPort {
	for _, f := range v.functions(1) {
		if f.info.State > iba.PortDown && lid != 0 && v.lidOf(f) == lid && (f.info.NeedsLID || f.info.PortGUID == guid) {
			return f
		}
	}
	return nil
}

// A HostPort is an adapter's port, for starting and stopping its SR-IOV functions.
type HostPort struct {
	guard *guard
	at    fabric.PortRef
}

// HostPort returns an adapter's.
func (n *Network) HostPort(at fabric.PortRef) HostPort { return HostPort{n.guard, at} }

// Virtualize gives the port NVIDIA's virtual ports, with no function but the host's own.
func (h HostPort) Virtualize(habits VirtualHabits) {
	h.guard.lock()
	defer h.guard.unlock()
	p := h.guard.devices.port(h.at)
	p.ownHost().virtual = &virtualization{VirtualHabits: habits, physical: &p.info}
	p.virtual().reset(p.guid)
	h.guard.traps.raiseLocalChange(p, 0)
}

// Start starts a function, in place of any with that index.
func (h HostPort) Start(index uint16, guid iba.GUID, needsLID bool) error {
	return h.set(index, &virtualPort{info: iba.VPortInfo{PortGUID: guid, GUIDCap: 1, NeedsLID: needsLID}})
}

// Stop ends one.
func (h HostPort) Stop(index uint16) error { return h.set(index, nil) }

func (h HostPort) set(index uint16, function *virtualPort) error {
	h.guard.lock()
	defer h.guard.unlock()
	p := h.guard.devices.port(h.at)
	v := p.virtual()
	switch {
	case v == nil:
		return fmt.Errorf("%v has no virtual ports", p)
	case index == 0 || index > virtualCapacity:
		return errors.New("a function has an index from 1 to 127")
	}
	v.ports = append(v.ports, make([]*virtualPort, max(int(index)+1-len(v.ports), 0))...)
	v.ports[index], v.changed = function, true
	if function != nil {
		function.info.State = v.firstState()
	}
	if v.enabled && p.isUp() {
		h.guard.traps.raiseVendor(p, iba.TrapVPortState)
	}
	return nil
}

// ClearAliases empties the port's GUID table.
func (h HostPort) ClearAliases() {
	h.guard.lock()
	defer h.guard.unlock()
	h.guard.devices.port(h.at).ownTables().Aliases = nil
}

// A VirtualStatus is what a virtual port holds.
type VirtualStatus struct {
	Index           uint16
	Info            iba.VPortInfo
	LID             iba.LID // its own, or the one that it shares
	PKeys           []iba.PKey
	Reregistrations int
}

// Functions lists the virtual ports, the host's own included.
func (h HostPort) Functions() (all []VirtualStatus) {
	h.guard.lock()
	defer h.guard.unlock()
	p := h.guard.devices.port(h.at)
	for index, v := range p.virtual().functions(0) {
		all = append(all, VirtualStatus{index, v.info, p.virtual().lidOf(v), slices.Clone(v.pKeys), v.reregistrations})
	}
	return all
}
