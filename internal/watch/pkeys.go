package watch

import (
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// mostShared bounds the tables that are remembered for other ports to share.
const mostShared = 1024

// A keyReader records the P_Key tables that count: those of end ports and their virtual ports, and of switch ports that enforce theirs.
type keyReader struct {
	s       *smp.Session
	shared  map[string]*fabric.PortTables
	changed func()
}

func newKeyReader(s *smp.Session) *keyReader {
	return &keyReader{s: s, shared: map[string]*fabric.PortTables{}}
}

func enforces(f *fabric.Fabric, r fabric.PortRef) bool {
	info := f.Port(r).Info
	return r.Num != 0 && f.Nodes[r.Node].IsSwitch() && (info.PartitionEnforcementInbound || info.PartitionEnforcementOutbound)
}

// ends returns those of the link at r that have a table which counts.
func (k *keyReader) ends(r fabric.PortRef) []fabric.PortRef {
	f := k.s.Fabric
	if !f.Has(r) {
		return nil
	}
	return slices.DeleteFunc([]fabric.PortRef{r, f.Port(r).Peer}, func(end fabric.PortRef) bool {
		return !end.Valid() || !f.IsEndPort(end) && !enforces(f, end) || partition.Capacity(f, end) == 0 || k.s.Late(end)
	})
}

func (k *keyReader) lacks(r fabric.PortRef) bool {
	return slices.ContainsFunc(k.ends(r), func(end fabric.PortRef) bool { return k.s.Fabric.Port(end).Tables == nil })
}

// readLink reads both ends, and returns the most MADs that this takes. Managers fill a table from
// its start, so unless it is to be read whole, a block with no key after its first slot ends it.
func (k *keyReader) readLink(r fabric.PortRef, whole bool, done func()) (mads int) {
	ends := k.ends(r)
	left := len(ends) + 1
	count := func() {
		left--
		if left == 0 {
			done()
		}
	}
	for _, end := range ends {
		mads += keyBlocks(partition.Capacity(k.s.Fabric, end))
		if k.s.Fabric.IsEndPort(end) && end.Num != 0 && k.s.Fabric.Port(end).Info.HasVirtualPorts() {
			left++
			mads += k.readVirtual(end, count)
		}
		k.readOn(end, nil, whole, count)
	}
	count()
	return mads
}

func (k *keyReader) readOn(r fabric.PortRef, keys []iba.PKey, whole bool, done func()) {
	f := k.s.Fabric
	op := smp.Op{Port: r, Urgency: smp.Routine, Attribute: iba.AttrPKeyTable, Modifier: uint32(len(keys) / iba.PKeyBlockSize)}
	if f.Nodes[r.Node].IsSwitch() {
		op.Modifier |= uint32(r.Num) << 16
	}
	smp.Get(k.s, op, func(block iba.PKeyTable, err error) {
		if err != nil {
			done()
			return
		}
		size := partition.Capacity(f, r)
		keys = append(keys, block.Keys[:]...)
		if len(keys) < size && (whole || slices.ContainsFunc(block.Keys[1:], isKey)) {
			k.readOn(r, keys, whole, done)
			return
		}
		k.record(r, keys[:min(len(keys), size)])
		done()
	})
}

func keyBlocks(slots int) int { return (slots + iba.PKeyBlockSize - 1) / iba.PKeyBlockSize }

func isKey(key iba.PKey) bool { return key.Base() != 0 }

func (k *keyReader) record(r fabric.PortRef, keys []iba.PKey) {
	for len(keys) > 1 && !isKey(keys[len(keys)-1]) {
		keys = keys[:len(keys)-1]
	}
	if held := k.s.Fabric.Port(r).Tables; held != nil && slices.Equal(held.PKeys, keys) {
		return
	}
	name := fmt.Sprint(keys)
	if len(k.shared) == mostShared {
		clear(k.shared)
	}
	if k.shared[name] == nil {
		k.shared[name] = &fabric.PortTables{PKeys: slices.Clone(keys)}
	}
	k.s.Fabric.EditPort(r).Tables = k.shared[name]
	k.changed()
}

// observedPolicy is the one that would give each endpoint the P_Keys that it holds.
func observedPolicy(f *fabric.Fabric) *partition.Policy {
	held := partition.Holdings{}
	for e := range f.Endpoints() {
		// A guest chooses its own GUID, and must not speak for a port that has the same.
		if keys := f.HeldKeys(e); keys != nil && (e.VPort == 0 || f.ByGUID(f.GUIDOf(e)) == e) {
			held[f.GUIDOf(e)] = keys
		}
	}
	return partition.Observed(partition.Options{AllowBoth: true}, held)
}
