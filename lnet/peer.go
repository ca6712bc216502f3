package lnet

import (
	"slices"
	"sync"
)

// peerTable knows which NIDs belong to one node. It may be called under any lock.
type peerTable struct{ nids sync.Map } // a []NID, never edited, for each NID

// of returns every NID that a peer answers to, or nil if it is not known to have others.
func (t *peerTable) of(nid NID) []NID {
	found, _ := t.nids.Load(nid)
	nids, _ := found.([]NID)
	return nids
}

func (t *peerTable) declare(nids []NID) {
	nids = slices.Clone(nids)
	for _, nid := range nids {
		t.nids.Store(nid, nids)
	}
}

// learn takes a peer's word about itself, but only for the NID at which it answered.
func (t *peerTable) learn(nid NID, reported []InterfaceStatus) {
	nids := []NID{nid}
	for _, ni := range reported {
		if ni.Status == StatusUp && ni.NID != nid {
			nids = append(nids, ni.NID)
		}
	}
	t.nids.Store(nid, nids)
}
