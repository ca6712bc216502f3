package program

import (
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// PKeys keeps the P_Key tables of a fabric in line with a policy. The zero
// value is a manager that has just taken over.
type PKeys struct {
	// NoWidening, set before the first Apply, says that we follow another master.
	// No port that is found Active then gains a membership, other than by a grant.
	NoWidening bool
	// Doubted, if set before the first Apply, picks the grants that another master
	// may have revoked. One that an Active port is found without waits while it is picked.
	Doubted func(partition.Grant) bool
	// EverGranted, if set, reports whether the API has had members in a partition.
	// A table may still hold its key, and needs no partition file to explain that.
	EverGranted func(iba.PKey) bool

	policy    *partition.Policy // as given; the plan's may be narrower
	plan      *partition.Plan
	inherited *inheritance
	withheld  error
	unheld    map[partition.Grant]bool
	// past remembers, for the ports that have lost a key, which slots were in use.
	past map[iba.GUID][]iba.PKey
	// unfinished are the nodes that the next Apply tries again.
	unfinished []fabric.NodeIndex
	// unsafe are the end ports that may hold keys which the policy does not give them.
	unsafe map[fabric.PortRef]bool
}

// Apply brings the tables of the changed nodes, and of every node if the policy
// or the grants are new, to what is wanted. It sends nothing where they match.
// It must see a port's Info as it was found, so it comes before LIDs are written.
// An *UnexplainedError means that nothing was written.
func (w *PKeys) Apply(s *smp.Session, changed []fabric.NodeIndex, policy *partition.Policy, grants []partition.Grant) (*partition.Plan, error) {
	ports, err := w.prepare(s, changed, policy, grants)
	if err != nil {
		return nil, err
	}
	w.unfinished, w.unsafe = nil, map[fabric.PortRef]bool{}
	out := tableWriter{Session: s, failed: w.fail}
	var live []PKeyChange
	w.changes(s.Fabric, ports, func(c PKeyChange) {
		switch {
		case s.Fabric.Port(c.Port).Info.PortState != iba.PortActive || !configured(s.Fabric, c.Port):
			out.write(c.Port, c.Held, c.Wanted)
		case c.Held == nil && s.Fabric.IsEndPort(c.Port):
			// Its queue pairs depend on slots that we could not read.
			w.fail(c.Port)
		default:
			c.Wanted = slices.Clone(c.Wanted)
			live = append(live, c)
		}
	})
	// Every port leaves its old partitions before any joins a new one. Otherwise
	// the host that leaves and the host that joins would briefly be together.
	if slices.ContainsFunc(live, PKeyChange.adds) {
		for _, c := range live {
			out.write(c.Port, c.Held, c.withoutRemoved())
		}
		if err := s.Wait(); err != nil {
			return nil, err
		}
	}
	for _, c := range live {
		out.write(c.Port, heldKeys(s.Fabric, c.Port), c.Wanted)
	}
	return w.plan, s.Wait()
}

// Preview reads the fabric as Apply does, and lists what Apply would write.
func (w *PKeys) Preview(s *smp.Session, policy *partition.Policy, grants []partition.Grant) (*partition.Plan, []PKeyChange, error) {
	ports, err := w.prepare(s, nil, policy, grants)
	var all []PKeyChange
	w.changes(s.Fabric, ports, func(c PKeyChange) {
		c.Wanted = slices.Clone(c.Wanted)
		all = append(all, c)
	})
	return w.plan, all, err
}

// Blocks reports whether the link at a port must not be activated, because the
// host on it could then reach a partition that is not its own.
func (w *PKeys) Blocks(f *fabric.Fabric, port fabric.PortRef) bool {
	return len(w.unsafe) > 0 && (w.unsafe[port] || w.unsafe[f.Port(port).Peer])
}

func (w *PKeys) fail(port fabric.PortRef) {
	w.unfinished = append(w.unfinished, port.Node)
	if w.plan.Isolates() {
		w.unsafe[port] = true
	}
}

// prepare reads what has to be known, updates the plan, and returns the end ports to look at.
func (w *PKeys) prepare(s *smp.Session, changed []fabric.NodeIndex, policy *partition.Policy, grants []partition.Grant) ([]fabric.PortRef, error) {
	f, first := s.Fabric, w.plan == nil
	renewed := w.reconsider() || first || policy != w.policy || !slices.Equal(grants, w.plan.Grants()) || len(w.unheld) > 0
	if changed = slices.Concat(changed, w.unfinished); renewed {
		changed = slices.Collect(f.ChangedSince(nil))
	}
	ports := endPortsAt(f, changed)
	reader := tableReader{tableWriter: tableWriter{Session: s}, whole: policy.Isolates() || len(grants) > 0 || w.inherited != nil && w.plan.Isolates(), inspect: first && policy.File == ""}
	for _, port := range ports {
		reader.read(port)
		if peer := f.Port(port).Peer; policy.Guards(f, peer) {
			reader.read(peer)
		}
	}
	if err := s.Wait(); err != nil {
		return nil, err
	}
	if !renewed {
		w.plan = w.plan.Update(f, changed)
		return ports, nil
	}
	var unexplained error
	if reader.inspect {
		unexplained = w.explain(f, partition.Resolve(f, policy, grants), ports)
	}
	grants = w.withoutDoubted(f, grants, first) // a doubted grant still explains its partition
	if first && w.NoWidening {
		w.inherited = inherit(f, policy, unexplained != nil)
	} else if unexplained != nil {
		return nil, unexplained
	}
	w.policy, w.plan = policy, partition.Resolve(f, w.limit(policy), grants)
	w.withheld = w.findWithheld(f)
	return ports, nil
}

// endPortsAt lists, once each, the end ports of those nodes and the hosts that their switches face.
func endPortsAt(f *fabric.Fabric, nodes []fabric.NodeIndex) (ports []fabric.PortRef) {
	seen := make([]bool, len(f.Nodes))
	add := func(i fabric.NodeIndex) {
		for num := 0; !seen[i] && num < len(f.Nodes[i].Ports); num++ {
			if port := (fabric.PortRef{Node: i, Num: uint8(num)}); f.IsEndPort(port) {
				ports = append(ports, port)
			}
		}
		seen[i] = true
	}
	for _, i := range nodes {
		add(i)
	}
	for _, i := range nodes {
		for num := range f.Nodes[i].Ports {
			if peer := f.Nodes[i].Ports[num].Peer; peer.Valid() && !f.Nodes[peer.Node].IsSwitch() {
				add(peer.Node)
			}
		}
	}
	return ports
}

// A PKeyChange is a table that differs from what is wanted. Held is nil where it is unknown.
type PKeyChange struct {
	Port         fabric.PortRef
	Held, Wanted []iba.PKey
}

// changes calls found for each table to write. Wanted is valid only during the call.
func (w *PKeys) changes(f *fabric.Fabric, ports []fabric.PortRef, found func(PKeyChange)) {
	var own, guard []iba.PKey
	sized := func(table []iba.PKey, port fabric.PortRef) []iba.PKey {
		size := partition.Capacity(f, port)
		if !w.plan.Isolates() {
			// Where everyone can reach everyone, no key in a block that we have not read can matter.
			size = min(size, max(iba.PKeyBlockSize, len(heldKeys(f, port))))
		}
		return slices.Grow(table[:0], size)[:size]
	}
	for _, port := range ports {
		guid, held := f.Port(port).GUID, heldKeys(f, port)
		past, remembered := w.past[guid]
		if past = partition.Remember(past, held); remembered {
			w.past[guid] = past
		}
		own = sized(own, port)
		w.plan.Table(own, port, past)
		if c := (PKeyChange{port, held, own}); !slices.Equal(held, own) {
			if !slices.Equal(held, c.withoutRemoved()) {
				if w.past == nil {
					w.past = map[iba.GUID][]iba.PKey{}
				}
				w.past[guid] = past
			}
			found(c)
		}
		if peer := f.Port(port).Peer; w.plan.Policy().Guards(f, peer) {
			host := own
			if len(host) == 0 {
				host = w.plan.Keys(port) // a host that claims to have no table is guarded all the same
			}
			guard, held = sized(guard, peer), heldKeys(f, peer)
			partition.GuardTable(guard, host, held)
			if c := (PKeyChange{peer, held, guard}); len(held) < len(guard) || c.adds() || !slices.Equal(held, c.withoutRemoved()) {
				found(c)
			}
		}
	}
}

func (c PKeyChange) adds() bool {
	return slices.ContainsFunc(c.Wanted, func(key iba.PKey) bool { return key != 0 && !slices.Contains(c.Held, key) })
}

// withoutRemoved is the held table, less the memberships that the wanted one lacks.
func (c PKeyChange) withoutRemoved() []iba.PKey {
	table := slices.Clone(c.Held)
	for slot, key := range table {
		switch {
		case key == 0 || slices.Contains(c.Wanted, key):
		case key.IsFull() && slices.Contains(c.Wanted, key.Base()):
			table[slot] = key.Base()
		case !slices.Contains(c.Wanted, key|iba.FullMember):
			table[slot] = 0
		}
	}
	return table
}

// An UnexplainedError says that the fabric has partitions and we have no policy
// file, so that taking over would let every host reach every other.
type UnexplainedError struct {
	Place string
	Keys  []iba.PKey
}

func (e *UnexplainedError) Error() string {
	return fmt.Sprintf("the fabric is partitioned (%s holds %s), %s", e.Place, partition.List(e.Keys), partition.NoFileAdvice)
}

// explain looks for a key that only a partition file can have put there.
func (w *PKeys) explain(f *fabric.Fabric, plan *partition.Plan, ports []fabric.PortRef) error {
	for _, host := range ports {
		for _, port := range []fabric.PortRef{host, f.Port(host).Peer} {
			if !port.Valid() {
				continue
			}
			held := heldKeys(f, port)
			foreign := slices.ContainsFunc(held, func(key iba.PKey) bool { return key != 0 && plan.Partition(key) == nil && !w.everGranted(key) })
			// A device may come out of reset as a limited member.
			limited := port == host && configured(f, port) && plan.Membership(host, iba.DefaultPKey) == partition.Full &&
				slices.Contains(held, iba.DefaultPKey) && !slices.Contains(held, iba.DefaultPKey|iba.FullMember)
			if foreign || limited {
				return &UnexplainedError{f.PortName(port), held}
			}
		}
	}
	return nil
}

// Enforce sets the enforcement bits in info, which is about to be written to
// port. It turns them on only once the port's table is confirmed.
func (w *PKeys) Enforce(info *iba.PortInfo, f *fabric.Fabric, port fabric.PortRef) {
	sw := f.Nodes[port.Node]
	switch {
	case w.plan == nil || !sw.IsSwitch() || port.Num == 0:
	case !w.plan.Policy().Guards(f, port):
		info.PartitionEnforcementInbound, info.PartitionEnforcementOutbound = false, false
	case heldKeys(f, port) != nil:
		// A switch that does not claim a direction may never show its bit. It is
		// asked once, with the Set that arms the port.
		arming := f.Port(port).Info.PortState == iba.PortInit
		if arming || sw.Switch.InboundEnforcementCap {
			info.PartitionEnforcementInbound = w.plan.Policy().EnforceIn
		}
		if arming || sw.Switch.OutboundEnforcementCap {
			info.PartitionEnforcementOutbound = w.plan.Policy().EnforceOut
		}
	}
}
