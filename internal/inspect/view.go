// Package inspect answers an operator's questions about one moment of a subnet.
// Its results are the API's documents, and their text is safe to print. It
// sends no MADs and changes nothing.
package inspect

import (
	"fmt"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// A View is a snapshot, with what the manager knows besides.
type View struct {
	*subnet.Snapshot
	Changes changes.List
	Losses  flap.Losses
	Monitor *perf.Monitor
	Health  *health.Monitor // nil where cables are not read
	// Observation is nil unless the fabric is only watched.
	Observation *Observation
}

// A Place is a node, or one of its ports.
type Place struct {
	Node     string   `json:"node"`
	NodeGUID iba.GUID `json:"node_guid"`
	Port     uint8    `json:"port,omitempty" doc:"Absent for a whole node"`
	Position string   `json:"position,omitempty" doc:"In a finding: where the node name map says that the node stands"`
}

func (p Place) String() string {
	if p.Port == 0 {
		return p.Node
	}
	return fmt.Sprintf("%s port %d", p.Node, p.Port)
}

// PlaceOf names a port, or with port number 0 its node. It is nil for no port.
func PlaceOf(f *fabric.Fabric, r fabric.PortRef) *Place {
	if !r.Valid() {
		return nil
	}
	return &Place{Node: f.Name(r.Node), NodeGUID: f.Nodes[r.Node].Info.NodeGUID, Port: r.Num}
}

// FormerPeer is the port to which an unplugged one was cabled until lately, or no port.
func (v View) FormerPeer(r fabric.PortRef) fabric.PortRef {
	loss := v.Losses.At(v.Fabric, r)
	if loss == nil || !loss.IsDown(v.Fabric) {
		return fabric.PortRef{}
	}
	a, b := loss.Ends(v.Fabric)
	if a == r {
		return b
	}
	return a
}

// neighbour is the port to which one is cabled or was until lately, or no port.
func (v View) neighbour(r fabric.PortRef) fabric.PortRef {
	if peer := v.Fabric.Port(r).Peer; peer.Valid() {
		return peer
	}
	return v.FormerPeer(r)
}

// LinkedPort returns the one port with a cable that a place means.
func (v View) LinkedPort(place fabric.PortRef) (fabric.PortRef, error) {
	var linked []fabric.PortRef
	for r := range v.PortsAt(place) {
		if v.Fabric.Port(r).Peer.Valid() {
			linked = append(linked, r)
		}
	}
	switch len(linked) {
	case 0:
		return place, fmt.Errorf("%v has no link", PlaceOf(v.Fabric, place))
	case 1:
		return linked[0], nil
	}
	return place, fmt.Errorf("%v has %d links: name one as NODE:PORT", PlaceOf(v.Fabric, place), len(linked))
}
