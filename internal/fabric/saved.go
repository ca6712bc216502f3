package fabric

import (
	"bytes"

	"github.com/heddle-fabric/heddle/iba"
)

// SavedRoutes are forwarding tables from a file. They name switches and ports
// by GUID, so they still apply where the LIDs have changed.
type SavedRoutes struct {
	Tables   map[iba.GUID][]uint8 // by NodeGUID, then by LID as it was
	FirstLID map[iba.GUID]iba.LID // by PortGUID; empty where the file names no ports
}

// SavedExits are, for each switch's NodeGUID and each destination's PortGUID,
// the ports that a file says lead there in the fewest hops.
type SavedExits map[iba.GUID]map[iba.GUID][]uint8

// NewRoutes returns tables, for the switches that are present, that drop every LID.
func NewRoutes(f *Fabric) *Routes {
	r := &Routes{LFT: make([][]uint8, len(f.Nodes)), Top: f.TopLID()}
	for i := range f.Switches() {
		r.LFT[i] = bytes.Repeat([]byte{NoRoute}, (int(r.Top)/iba.LFTBlockSize+1)*iba.LFTBlockSize)
	}
	return r
}

// For returns the saved tables in terms of the LIDs that f has assigned.
func (s *SavedRoutes) For(f *Fabric) *Routes {
	r := NewRoutes(f)
	was := make([]int, r.Top+1) // 0 where the file does not have the port
	for _, p := range f.EndPorts() {
		first := s.FirstLID[p.GUID]
		if len(s.FirstLID) == 0 {
			first = p.LID
		}
		for lid := range p.LIDs() {
			if first != 0 {
				was[lid] = int(first) + int(lid-p.LID)
			}
		}
	}
	for i, n := range f.Switches() {
		table := s.Tables[n.Info.NodeGUID]
		for lid, old := range was {
			if old != 0 && old < len(table) {
				r.LFT[i][lid] = table[old]
			}
		}
	}
	return r
}
