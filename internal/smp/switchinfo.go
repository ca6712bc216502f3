package smp

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A Set of SwitchInfo writes all of it, and discovery, unicast and multicast each
// have fields there. So they take turns, and each starts from what the last was answered.
type switchStep struct {
	op   Op
	edit func(*iba.SwitchInfo)
	done func(was iba.SwitchInfo, err error)
}

// SwitchInfo reads a switch's SwitchInfo or, with an edit, changes it, and records
// the answer in the fabric. done gets what was recorded before.
func (s *Session) SwitchInfo(op Op, edit func(*iba.SwitchInfo), done func(was iba.SwitchInfo, err error)) {
	sw := op.Port.Node
	op.Attribute = iba.AttrSwitchInfo
	s.switches[sw] = append(s.switches[sw], switchStep{op, edit, done})
	if len(s.switches[sw]) == 1 {
		s.nextSwitchStep(sw)
	}
}

func (s *Session) nextSwitchStep(sw fabric.NodeIndex) {
	step := s.switches[sw][0]
	answered := func(data []byte, err error) {
		var info iba.SwitchInfo
		if err == nil {
			s.keepUndeclared(sw, data, &info)
		}
		was, ended := s.Fabric.Nodes[sw].Switch, s.switches[sw][:1]
		if err == nil && info != was {
			s.Fabric.Edit(sw).Switch = info
		}
		if !s.Fabric.Has(step.op.Port) {
			ended, err = s.switches[sw], ErrStale
		}
		s.switches[sw] = s.switches[sw][len(ended):]
		if len(s.switches[sw]) == 0 {
			delete(s.switches, sw)
		} else {
			s.nextSwitchStep(sw)
		}
		for _, step := range ended {
			step.done(was, err)
		}
	}
	rest := s.undeclared[sw]
	switch {
	case step.edit == nil:
		s.Do(iba.MethodGet, step.op, nil, answered)
		return
	case rest == nil:
		s.Do(iba.MethodGet, step.op, nil, func(data []byte, err error) {
			if err != nil {
				answered(nil, err)
				return
			}
			s.keepUndeclared(sw, data, new(iba.SwitchInfo))
			s.nextSwitchStep(sw)
		})
		return
	}
	info := s.Fabric.Nodes[sw].Switch
	info.PortStateChange = false // writing it back would clear it
	step.edit(&info)
	data := rest.Around(&info)
	s.Do(iba.MethodSet, step.op, data[:], answered)
}

// keepUndeclared decodes an answer into info.
func (s *Session) keepUndeclared(sw fabric.NodeIndex, data []byte, info *iba.SwitchInfo) {
	_ = info.Decode(data) // it fits in an SMP
	s.undeclared[sw] = new(iba.UndeclaredIn(data, info))
}
