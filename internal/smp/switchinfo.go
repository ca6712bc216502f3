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
	answered := func(info iba.SwitchInfo, err error) {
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
	if step.edit == nil {
		Get(s, step.op, answered)
		return
	}
	info := s.Fabric.Nodes[sw].Switch
	info.PortStateChange = false // writing it back would clear it
	step.edit(&info)
	Set(s, step.op, &info, answered)
}
