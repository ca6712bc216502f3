package program

import (
	"errors"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/smp"
)

// StopAdapting turns a switch's adaptive routing off, and reads that back. It then writes
// the table again as it stands, since each entry may have a state that only a write resets.
func StopAdapting(s *smp.Session, sw fabric.NodeIndex, done func(error)) {
	op := smp.Op{Port: fabric.PortRef{Node: sw}, Attribute: iba.AttrAdaptiveRoutingInfo, Urgency: smp.Activate}
	unless := func(next func(data []byte)) func([]byte, error) {
		return func(data []byte, err error) {
			if err != nil {
				done(err)
			} else {
				next(data)
			}
		}
	}
	confirm := unless(func(data []byte) {
		var info iba.AdaptiveRoutingInfo
		_ = info.Decode(data) // it fits in an SMP
		if info.On() {
			done(s.Failure(iba.MethodSet, op, errors.New("the switch keeps it on")))
			return
		}
		s.Fabric.Edit(sw).Features &^= fabric.AdaptiveRouting
		rewrite(s, sw, 0, done)
	})
	s.Do(iba.MethodGet, op, nil, unless(func(data []byte) {
		var info iba.AdaptiveRoutingInfo
		_ = info.Decode(data)
		off := iba.UndeclaredIn(data, &info)
		s.Do(iba.MethodSet, op, off[:], unless(func([]byte) { s.Do(iba.MethodGet, op, nil, confirm) }))
	}))
}

func rewrite(s *smp.Session, sw fabric.NodeIndex, index int, done func(error)) {
	if top := s.Fabric.Nodes[sw].Switch.LinearFDBTop; index*blockSize > int(min(top, iba.MaxUnicastLID)) {
		op := smp.Op{Port: fabric.PortRef{Node: sw}, Urgency: smp.Activate}
		s.SwitchInfo(op, func(*iba.SwitchInfo) {}, func(_ iba.SwitchInfo, err error) { done(err) })
		return
	}
	op := blockOp(sw, index, smp.Activate)
	s.Do(iba.MethodGet, op, nil, func(data []byte, err error) {
		if err != nil {
			done(err)
			return
		}
		s.Do(iba.MethodSet, op, data, func(_ []byte, err error) {
			if err != nil {
				done(err)
			} else {
				rewrite(s, sw, index+1, done)
			}
		})
	})
}
