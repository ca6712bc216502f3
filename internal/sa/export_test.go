package sa

import "github.com/heddle-fabric/heddle/mad"

// Receive hands the server packets as the wire would, while the wire is quiet.
func (s *Server) Receive(batch []mad.Packet) { s.intake.receive(batch) }
