package sim

import (
	"errors"
	"fmt"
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
type virtualization struct {
	VirtualHabits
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

// function returns a virtual port other than the host's own, or nil.
func (p *port) function(index uint16) *virtualPort {
	if v := p.virtual(); v != nil && index != 0 && int(index) < len(v.ports) {
		return v.ports[index]
	}
	return nil
}

func (p *port) resetVirtual() {
	if v := p.virtual(); v != nil {
		v.enabled, v.ports = v.On, []*virtualPort{{info: iba.VPortInfo{PortGUID: p.guid, GUIDCap: 1, NeedsLID: true}, pKeys: coldPKeys}}
		p.info.CapabilityMask, p.info.CapabilityMask2 = p.info.CapabilityMask|iba.CapMask2, p.info.CapabilityMask2|iba.Cap2Virtualization
		p.restartVirtual()
	}
}

// restartVirtual is called when the link, or the feature, has come or gone.
func (p *port) restartVirtual() {
	for i := 0; p.virtual() != nil && i < len(p.virtual().ports); i++ {
		if v := p.virtual().ports[i]; v != nil {
			v.info.State = p.firstVirtualState()
		}
	}
}

func (p *port) firstVirtualState() iba.PortState {
	if p.isUp() && p.virtual().enabled {
		return iba.PortInit
	}
	return iba.PortDown
}

// lidOf is the LID that a virtual port sends from.
func (p *port) lidOf(v *virtualPort) iba.LID {
	if v.info.NeedsLID {
		return v.info.LID
	}
	return p.info.LID
}

// addressee returns the virtual port, other than the host's own, that a LID or else a GUID names, or nil.
func (p *port) addressee(lid iba.LID, guid iba.GUID) *virtualPort {
	for i := 1; p.virtual() != nil && i < len(p.virtual().ports); i++ {
		v := p.virtual().ports[i]
		if v != nil && v.info.State > iba.PortDown && lid != 0 && p.lidOf(v) == lid && (v.info.NeedsLID || v.info.PortGUID == guid) {
			return v
		}
	}
	return nil
}

// A HostPort is an adapter's port, for starting and stopping its SR-IOV functions.
type HostPort struct {
	network *Network
	at      fabric.PortRef
}

// HostPort returns an adapter's.
func (n *Network) HostPort(at fabric.PortRef) HostPort { return HostPort{n, at} }

// Virtualize gives the port NVIDIA's virtual ports, with no function but the host's own.
func (h HostPort) Virtualize(habits VirtualHabits) {
	h.network.lock()
	defer h.network.unlock()
	p := h.network.port(h.at)
	p.ownHost().virtual = &virtualization{VirtualHabits: habits}
	p.resetVirtual()
	h.network.raiseLocalChange(p, 0)
}

// Start starts a function, in place of any with that index.
func (h HostPort) Start(index uint16, guid iba.GUID, needsLID bool) error {
	return h.set(index, &virtualPort{info: iba.VPortInfo{PortGUID: guid, GUIDCap: 1, NeedsLID: needsLID}})
}

// Stop ends one.
func (h HostPort) Stop(index uint16) error { return h.set(index, nil) }

func (h HostPort) set(index uint16, function *virtualPort) error {
	n := h.network
	n.lock()
	defer n.unlock()
	p := n.port(h.at)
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
		function.info.State = p.firstVirtualState()
	}
	if v.enabled && p.isUp() {
		n.raiseVendorTrap(p, iba.TrapVPortState)
	}
	return nil
}

// ClearAliases empties the port's GUID table.
func (h HostPort) ClearAliases() {
	h.network.lock()
	defer h.network.unlock()
	h.network.port(h.at).ownTables().Aliases = nil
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
	h.network.lock()
	defer h.network.unlock()
	p := h.network.port(h.at)
	for i := 0; p.virtual() != nil && i < len(p.virtual().ports); i++ {
		if v := p.virtual().ports[i]; v != nil {
			all = append(all, VirtualStatus{uint16(i), v.info, p.lidOf(v), slices.Clone(v.pKeys), v.reregistrations})
		}
	}
	return all
}
