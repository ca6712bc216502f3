package smp

import "github.com/heddle-fabric/heddle/iba"

// A Keyring knows the M_Keys of ports.
type Keyring interface {
	// Key returns the n-th key, from 0, to try on the end port with that GUID, or
	// false after the last. Where we do not know who is there, the GUID is 0 and
	// via is the GUID of the end port or switch before it, with its exit port.
	Key(guid iba.GUID, via Hop, n int) (iba.Key, bool)
	// Wanted is the key that the port is to hold.
	Wanted(guid iba.GUID) iba.Key
	// Holds records a key that the port is known to have.
	Holds(guid iba.GUID, key iba.Key)
}

// A Hop is a port that a path leaves by.
type Hop struct {
	GUID iba.GUID
	Port uint8
}

// holder names the end port whose M_Key guards op.
func (s *Session) holder(op *Op) (iba.GUID, Hop) {
	f := s.Fabric
	switch {
	case !op.Port.Valid() || op.GUID != 0:
		return op.GUID, Hop{}
	case op.Beyond:
		return 0, Hop{f.Port(f.EndPort(op.Port)).GUID, op.Port.Num}
	}
	return f.Port(f.EndPort(op.Port)).GUID, Hop{}
}

// nextKey reports whether there is another key to try.
func (s *Session) nextKey(r *request) (more bool) {
	if s.Keys != nil {
		guid, via := s.holder(&r.op)
		r.key, more = s.Keys.Key(guid, via, int(r.keysTried))
		if !more && r.keysTried > 1 && !r.firstKeyAgain { // by now, another cause of the silence may have passed
			r.key, more = s.Keys.Key(guid, via, 0)
			r.firstKeyAgain = true
		}
		r.keysTried++
	}
	return more
}

// refreshKey is for a port whose key changes while a request is out. That may be
// the request's own doing, if only its answer was lost.
func (s *Session) refreshKey(r *request, sends int) {
	if s.Keys == nil || r.keysTried != 1 {
		return
	}
	guid, via := s.holder(&r.op)
	if sends%2 == 1 && r.method == iba.MethodSet && r.op.Attribute == iba.AttrPortInfo && s.isEndPort(&r.op) {
		r.key = s.Keys.Wanted(guid)
	} else {
		r.key, _ = s.Keys.Key(guid, via, 0)
	}
}

// triesAnotherKey reports whether an outcome may be due to the key, and another has been chosen.
// A port ignores a wrong key or, at protection level 1, answers a Get and hides its own.
// Below level 2 a Get needs no key, and trying each on a dead device would be slow.
func (s *Session) triesAnotherKey(r *request, data []byte, err error) bool {
	wrong := err == nil && !s.learnKey(r, data) || Unanswered(err) && (r.method == iba.MethodSet || !s.OpenReads)
	return wrong && s.nextKey(r)
}

// learnKey records what an answer shows of the port's key, and is false if it hides it.
func (s *Session) learnKey(r *request, data []byte) bool {
	if s.Keys == nil {
		return true
	}
	var node iba.NodeInfo
	var port iba.PortInfo
	switch guid, _ := s.holder(&r.op); {
	case r.op.Attribute == iba.AttrPortInfo && r.method == iba.MethodGet && guid != 0 && s.isEndPort(&r.op) && port.Decode(data) == nil:
		if port.MKey == 0 && port.MKeyProtectBits == 1 {
			return false
		}
		s.Keys.Holds(guid, port.MKey)
	case r.keysTried == 1:
	case r.op.Attribute == iba.AttrNodeInfo && node.Decode(data) == nil && !s.Fabric.IsEndPort(s.Fabric.ByPortGUID(node.PortGUID)):
		s.Keys.Holds(node.PortGUID, r.key)
	case r.op.Attribute != iba.AttrPortInfo:
		s.Keys.Holds(guid, r.key)
	}
	return true
}

func (s *Session) isEndPort(op *Op) bool {
	if op.GUID != 0 {
		return !op.External
	}
	return s.Fabric.EndPort(op.Port) == op.Port
}
