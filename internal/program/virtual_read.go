package program

import (
	"errors"
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// mostVirtualPorts bounds the work that one adapter can cause. Today's have at most 127 functions to a port.
const mostVirtualPorts = 1024

// A virtualReading is one look at a port's virtual ports. It only reads.
//
// Where a modifier has the index is inferred. So the reading fails unless index 0 gives the physical
// port's GUID, and each other index another GUID and the state that VPortState has for it.
type virtualReading struct {
	s     *smp.Session
	port  fabric.PortRef
	u     smp.Urgency
	known *fabric.Guests
	whole bool
	all   countdown

	info  iba.VirtualizationInfo
	found []*fabric.VirtualPort // by index
}

// ReadVirtual reads a host's virtual ports. Unless whole is set, those that have stayed Active are taken as they are known.
func ReadVirtual(s *smp.Session, port fabric.PortRef, whole bool, u smp.Urgency, done func(iba.VirtualizationInfo, []fabric.VirtualPort, error)) {
	r := &virtualReading{s: s, port: port, u: u, known: s.Fabric.Port(port).Guests, whole: whole}
	r.all = countdown{pending: 1, done: func(err error) {
		var ports []fabric.VirtualPort
		for _, v := range r.found {
			if v != nil && v.Info.State > iba.PortDown {
				ports = append(ports, *v)
			}
		}
		done(r.info, ports, err)
	}}
	get(r, iba.AttrVirtualizationInfo, 0, r.takeInfo)
	r.all.count(nil)
}

func (r *virtualReading) op(attribute iba.AttributeID, modifier uint32) smp.Op {
	return smp.Op{Port: r.port, Attribute: attribute, Modifier: modifier, Urgency: r.u}
}

func get[T any, P smp.Attribute[T]](r *virtualReading, attribute iba.AttributeID, modifier uint32, take func(T) error) {
	op := r.op(attribute, modifier)
	r.all.pending++
	smp.Get[T, P](r.s, op, func(value T, err error) {
		if err == nil {
			err = take(value)
			if err != nil {
				err = r.s.Failure(iba.MethodGet, op, err)
			}
		}
		r.all.count(err)
	})
}

func (r *virtualReading) takeInfo(info iba.VirtualizationInfo) error {
	r.info = info
	r.info.StateChange, r.info.ClientReregister = false, false
	switch {
	case !info.Enabled:
		return nil
	case info.Top >= mostVirtualPorts:
		return fmt.Errorf("it claims more than %d virtual ports", mostVirtualPorts)
	}
	r.found = make([]*fabric.VirtualPort, int(info.Top)+1)
	for first := 0; first < len(r.found); first += iba.VPortStateBlockSize {
		get(r, iba.AttrVPortState, uint32(first/iba.VPortStateBlockSize), func(block iba.VPortState) error {
			for i, state := range block.States[:min(len(block.States), len(r.found)-first)] {
				r.takeState(uint16(first+i), state)
			}
			return nil
		})
	}
	return nil
}

var errModifier = errors.New("the adapter does not address its virtual ports as heddle expects, so they are left alone")

func (r *virtualReading) takeState(index uint16, state iba.PortState) {
	if old := r.known.Find(index); !r.whole && old != nil && state == iba.PortActive && old.Info.State == state && old.PKeys != nil {
		r.found[index] = old
		return
	}
	if state <= iba.PortDown && index != 0 {
		return
	}
	get(r, iba.AttrVPortInfo, iba.VPortModifier(index, 0), func(info iba.VPortInfo) error {
		if !r.s.Fabric.Has(r.port) || (index == 0) != (info.PortGUID == r.s.Fabric.Port(r.port).GUID) || index != 0 && info.State != state {
			return errModifier
		}
		info.ClientReregister = false
		r.found[index] = &fabric.VirtualPort{Index: index, Info: info}
		if info.State > iba.PortDown {
			r.readNode(r.found[index])
		}
		return nil
	})
}

func (r *virtualReading) readNode(v *fabric.VirtualPort) {
	modifier := iba.VPortModifier(v.Index, 0)
	get(r, iba.AttrVNodeDescription, modifier, func(d iba.NodeDescription) error {
		v.Description = d.Text()
		return nil
	})
	get(r, iba.AttrVNodeInfo, modifier, func(node iba.VNodeInfo) error {
		v.Node = node
		if v.Info.State > iba.PortInit || r.known.Find(v.Index) != nil { // a new function's table is simply overwritten
			r.all.pending++
			readKeys(r.s, r.op(iba.AttrVPortPKeyTable, modifier), nil, partition.VirtualCapacity(v), func(table []iba.PKey, err error) {
				v.PKeys = table
				r.all.count(err)
			})
		}
		return nil
	})
}
