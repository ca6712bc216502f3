package watch

import (
	"reflect"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/program"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// readVirtual records a host's virtual ports, and returns about how many MADs that takes.
func (k *keyReader) readVirtual(r fabric.PortRef, done func()) (mads int) {
	f := k.s.Fabric
	program.ReadVirtual(k.s, r, true, smp.Routine, func(info iba.VirtualizationInfo, ports []fabric.VirtualPort, err error) {
		defer done()
		if err == smp.ErrStale || !f.Has(r) || !f.IsEndPort(r) {
			return
		}
		if found := guestsOf(info, ports, err); !reflect.DeepEqual(found, f.Port(r).Guests) {
			f.SetGuests(r, found)
			k.changed()
		}
	})
	const perPort = 3 // its VPortInfo, VNodeInfo and description
	mads = 2
	for _, v := range virtualPorts(f, r) {
		mads += perPort + keyBlocks(partition.VirtualCapacity(&v))
	}
	return mads
}

// guestsOf gives a host that could not be read no virtual port at all, where any other has port 0.
func guestsOf(info iba.VirtualizationInfo, ports []fabric.VirtualPort, err error) *fabric.Guests {
	switch {
	case err != nil:
		return &fabric.Guests{Virtualization: iba.VirtualizationInfo{Enabled: true}}
	case !info.Enabled:
		return nil
	}
	for i := range ports {
		if v := &ports[i]; v.Index != 0 && v.Info.NeedsLID && v.Info.State == iba.PortActive && v.Info.LID.IsUnicast() {
			v.LID = v.Info.LID
		}
	}
	return &fabric.Guests{Virtualization: info, Virtual: ports}
}

func virtualPorts(f *fabric.Fabric, r fabric.PortRef) []fabric.VirtualPort {
	if g := f.Port(r).Guests; g != nil {
		return g.Virtual
	}
	return nil
}

// partitionsAt returns those that a port and its Active virtual ports use, and those
// that any of them holds. allKnown is false if some virtual port's are not known.
func partitionsAt(f *fabric.Fabric, r fabric.PortRef) (used, held []iba.PKey, allKnown bool) {
	g := f.Port(r).Guests
	used, allKnown = slices.Clone(f.Port(r).Tables.PKeys), g == nil || !g.Virtualization.Enabled || len(g.Virtual) > 0
	for _, v := range virtualPorts(f, r) {
		switch {
		case v.Index == 0:
		case v.Info.State == iba.PortActive:
			used = append(used, v.PKeys...)
		default:
			held, allKnown = append(held, v.PKeys...), allKnown && v.PKeys != nil
		}
	}
	return partitionsOf(used), partitionsOf(append(held, used...)), allKnown
}
