package inspect

import (
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/flap"
)

// Links knows which links are lost, drained or disabled, and so which are in use.
type Links struct {
	Fabric  *fabric.Fabric
	Changes changes.List
	Losses  flap.Losses
}

// FormerPeer is the port to which an unplugged one was cabled until lately, or no port.
func (l Links) FormerPeer(r fabric.PortRef) fabric.PortRef {
	loss := l.Losses.At(l.Fabric, r)
	if loss == nil || !loss.IsDown(l.Fabric) {
		return fabric.PortRef{}
	}
	a, b := loss.Ends(l.Fabric)
	if a == r {
		return b
	}
	return a
}

// neighbour is the port to which one is cabled or was until lately, or no port.
func (l Links) neighbour(r fabric.PortRef) fabric.PortRef {
	if peer := l.Fabric.Port(r).Peer; peer.Valid() {
		return peer
	}
	return l.FormerPeer(r)
}

func (l Links) isDrainedWhole(n *fabric.Node) bool {
	_, drained := l.Changes.Find(changes.Subject{GUID: n.Info.NodeGUID})
	return drained
}

func (l Links) isDrained(r fabric.PortRef) bool {
	return l.Changes.Drains(l.Fabric, r) || l.Changes.Drains(l.Fabric, l.FormerPeer(r))
}
