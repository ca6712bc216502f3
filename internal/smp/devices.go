package smp

import (
	"github.com/heddle-fabric/heddle/internal/fabric"
)

// A device is paced as one: an end port's agent, or whatever lies beyond a port that has no known peer.
const unknownBeyond = 1 << 63

func deviceAt(r fabric.PortRef) uint64 { return uint64(r.Node)<<8 | uint64(r.Num) }

func (s *Session) deviceOf(op *Op) uint64 {
	f, r := s.Fabric, op.Port
	switch {
	case !r.Valid():
		return 0
	case op.Congestion: // another agent, whose silence says nothing of the SMA
		return unknownBeyond | 1<<62 | uint64(op.LID)
	case !op.Beyond:
		return deviceAt(f.EndPort(r))
	case f.Port(r).Peer.Valid():
		return deviceAt(f.EndPort(f.Port(r).Peer))
	case op.GUID != 0 && f.IsEndPort(f.ByPortGUID(op.GUID)):
		return deviceAt(f.ByPortGUID(op.GUID))
	}
	return unknownBeyond | deviceAt(r)
}

// Signs are what the scheduler has noticed of the devices' health.
type Signs struct {
	// Overdue are requests that take longer than the round trips so far.
	Overdue []Op
	// Changed are the end ports that have become late, or are so no longer.
	Changed []fabric.PortRef
}

// TakeSigns returns those since the last call.
func (s *Session) TakeSigns() (signs Signs) {
	signs, s.signs = s.signs, Signs{}
	return signs
}

func (s *Session) setLate(device uint64, late bool) {
	s.late[device] = late
	if !late {
		delete(s.late, device)
	}
	if device != 0 && device&unknownBeyond == 0 {
		s.signs.Changed = append(s.signs.Changed, fabric.PortRef{Node: fabric.NodeIndex(device >> 8), Num: uint8(device)})
	}
}

// Late reports whether the device of a port has missed two quick tries while
// others answered. It is still being tried patiently, but nothing should wait for it.
func (s *Session) Late(r fabric.PortRef) bool {
	return len(s.late) > 0 && s.late[deviceAt(s.Fabric.EndPort(r))]
}

// Invalidate ends with ErrStale the requests that were made for a port before it
// restarted, so that none is confirmed against what it is now. Discovery's go on.
func (s *Session) Invalidate(r fabric.PortRef) {
	s.abandon(deviceAt(s.Fabric.EndPort(r)), func(op *Op) bool { return op.Port == r && !op.Looks })
}

// Abandon ends with ErrStale every request for a node that has gone, and for what lies beyond it.
func (s *Session) Abandon(i fabric.NodeIndex) {
	delete(s.undeclared, i)
	at := func(op *Op) bool { return op.Port.Node == i }
	for r, p := range s.Fabric.PortsOf(i) {
		s.abandon(deviceAt(r), at)
		s.abandon(unknownBeyond|deviceAt(r), at)
		if p.Peer.Valid() {
			s.abandon(deviceAt(s.Fabric.EndPort(p.Peer)), at)
		}
	}
}

func (s *Session) abandon(device uint64, picked func(*Op) bool) {
	for _, c := range s.scheduler.pacer.At(device) {
		if picked(&c.Value.op) {
			s.cancel(c, ErrStale)
		}
	}
}
