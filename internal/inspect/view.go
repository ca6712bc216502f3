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

// Links returns the part of a view that knows what is in use.
func (v View) Links() Links { return Links{v.Fabric, v.Changes, v.Losses} }

// Meter returns the part that knows the counters.
func (v View) Meter() Meter { return Meter{v.Fabric, v.Monitor} }

// Traffic returns the part that knows the routes, which the view must have.
func (v View) Traffic() Traffic { return Traffic{v.Fabric, v.Routing.Routes} }

// Memberships returns the part that knows the partitions.
func (v View) Memberships() Memberships {
	return Memberships{v.Fabric, v.Partitions, v.Changes, v.Observation != nil}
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

// LinkedPort returns the one port with a cable that a place means.
func LinkedPort(f *fabric.Fabric, place fabric.PortRef) (fabric.PortRef, error) {
	var linked []fabric.PortRef
	for r := range PortsAt(f, place) {
		if f.Port(r).Peer.Valid() {
			linked = append(linked, r)
		}
	}
	switch len(linked) {
	case 0:
		return place, fmt.Errorf("%v has no link", PlaceOf(f, place))
	case 1:
		return linked[0], nil
	}
	return place, fmt.Errorf("%v has %d links: name one as NODE:PORT", PlaceOf(f, place), len(linked))
}
