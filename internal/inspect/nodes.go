package inspect

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A Node is a switch, an adapter or a router.
type Node struct {
	Name        string   `json:"name" doc:"From the node name map, or else the description"`
	GUID        iba.GUID `json:"guid"`
	Type        string   `json:"type" enum:"switch,adapter,router"`
	Description string   `json:"description"`
	Position    string   `json:"position,omitempty" doc:"Where the node name map says that it stands"`
	Aggregator  bool     `json:"aggregator,omitempty" doc:"The SHARP engine inside a switch, which is an adapter but no host"`
	LID         iba.LID  `json:"lid,omitempty" doc:"Of the first port that has one"`
	Ports       int      `json:"ports"`
	Linked      int      `json:"linked"`
	Absent      bool     `json:"absent,omitempty" doc:"Seen earlier, but not reachable now"`
	Drained     bool     `json:"drained,omitempty"`
}

// NodeType is the Type of a node's document.
func NodeType(n *fabric.Node) string {
	switch n.Info.NodeType {
	case iba.NodeSwitch:
		return "switch"
	case iba.NodeRouter:
		return "router"
	}
	return "adapter"
}

// Node describes a node.
func (v View) Node(i fabric.NodeIndex) Node {
	n := v.Fabric.Nodes[i]
	node := Node{
		Name: v.Fabric.Name(i), GUID: n.Info.NodeGUID, Type: NodeType(n), Description: textfile.Printable(n.Description),
		Position: v.Settings.NodePositions[n.Info.NodeGUID], Aggregator: n.IsAggregator(),
		Ports: len(n.Ports) - 1, Absent: n.Absent, Drained: v.Links().isDrainedWhole(n),
	}
	for num := range n.Ports {
		if node.LID == 0 {
			node.LID = n.Ports[num].LID
		}
		if n.Ports[num].Peer.Valid() {
			node.Linked++
		}
	}
	return node
}

// A Port is one end of a cable, or a socket for one.
type Port struct {
	Place
	GUID     iba.GUID `json:"guid,omitempty" doc:"A switch has one for all its ports"`
	LID      iba.LID  `json:"lid,omitempty"`
	State    string   `json:"state" enum:"Down,Disabled,Init,Armed,Active"`
	Width    string   `json:"width,omitempty" example:"4x"`
	Speed    string   `json:"speed,omitempty" example:"NDR"`
	Gbps     float64  `json:"gbps,omitempty"`
	MTU      int      `json:"mtu,omitempty"`
	Peer     *Place   `json:"peer,omitempty"`
	LastPeer *Place   `json:"last_peer,omitempty" doc:"Of a link that was lost within the last day"`
	Degraded bool     `json:"degraded,omitempty" doc:"Narrower or slower than both ends allow"`
	Best     string   `json:"best,omitempty" example:"4x NDR" doc:"What both ends of a degraded link allow"`
	Drained  bool     `json:"drained,omitempty"`
	Flapping bool     `json:"flapping,omitempty"`
	KeptOut  bool     `json:"kept_out,omitempty" doc:"The link is up, but the device on it is not in the subnet; a finding says why"`
	Guests   []Guest  `json:"guests,omitempty"`

	Failing []string      `json:"failing,omitempty" doc:"The warnings about its cable"`
	Cable   *health.Cable `json:"cable,omitempty" doc:"Only where places were named"`
}

// Remarks name what sets a port apart from one in full service.
func (p *Port) Remarks() (remarks []string) {
	for _, remark := range []struct {
		holds bool
		text  string
	}{{p.Degraded, "degraded from " + p.Best}, {p.Drained, "drained"}, {p.Flapping, "flapping"}, {p.KeptOut, "kept out: see heddle doctor"}} {
		if remark.holds {
			remarks = append(remarks, remark.text)
		}
	}
	return append(remarks, p.Failing...)
}

// HasProblem reports whether the port has or had a cable, and is not in full service.
func (p *Port) HasProblem() bool {
	return p.Peer != nil && p.State != "Active" || p.State == "Disabled" || p.KeptOut || p.LastPeer != nil || p.Degraded || p.Drained || p.Flapping || p.Failing != nil
}

// Port describes a port.
func (v View) Port(r fabric.PortRef) Port {
	f := v.Fabric
	p, end := f.Port(r), f.Port(f.EndPort(r))
	port := Port{
		Place: *PlaceOf(f, r), GUID: end.GUID, LID: end.LID, State: "Down",
		Peer: PlaceOf(f, p.Peer), LastPeer: PlaceOf(f, v.Links().FormerPeer(r)),
		Drained: v.Links().isDrained(r), Flapping: v.Losses.At(f, r).IsFlapping(), Failing: v.failing(r), Guests: guestsOf(f, r),
	}
	switch {
	case p.Peer.Valid():
		width, speed := BestLink(f, r)
		port.State, port.Width, port.Speed = max(p.Info.PortState, iba.PortDown).String(), p.Width.String(), p.Speed.String()
		port.Gbps, port.MTU = float64(p.Mbps())/1000, p.Info.NeighborMTU.Bytes()
		port.Degraded = p.Width.Lanes() < width.Lanes() || p.Speed < speed
		if port.Degraded {
			port.Best = fmt.Sprint(width, " ", speed)
		}
	case f.Nodes[r.Node].Absent:
		// A device that does not answer is taken for gone, but the port that it is cabled to knows better.
		v.showKeptOut(&port, v.Links().FormerPeer(r))
	case p.Info.PhysicalState == iba.PhysicalDisabled:
		port.State = "Disabled"
	default:
		v.showKeptOut(&port, r)
	}
	return port
}

// showKeptOut describes a link that is up, to a device that is kept out of the subnet, by the end that can be read.
func (v View) showKeptOut(port *Port, end fabric.PortRef) {
	if !end.Valid() || !slices.ContainsFunc(v.Findings, func(found fabric.Finding) bool { return found.Port == end }) {
		return
	}
	if p := v.Fabric.Port(end); p.Info.PortState >= iba.PortInit {
		port.State, port.Width, port.Speed, port.KeptOut = p.Info.PortState.String(), p.Width.String(), p.Speed.String(), true
	}
}

// BestLink is the width and speed that both ends of a cable support and have enabled.
func BestLink(f *fabric.Fabric, r fabric.PortRef) (iba.Width, iba.Speed) {
	widths, speed := ^iba.Width(0), iba.XDR
	for _, end := range [...]fabric.PortRef{r, f.Port(r).Peer} {
		allowed := *f.Port(end).Info
		// A site that has turned a speed off does not want to hear that it is unused.
		allowed.LinkSpeedSupported &= allowed.LinkSpeedEnabled
		allowed.LinkSpeedExtSupported &= allowed.LinkSpeedExtEnabled
		allowed.LinkSpeedExtSupported2 &= allowed.LinkSpeedExtEnabled2
		widths &= allowed.LinkWidthSupported & allowed.LinkWidthEnabled
		speed = min(speed, allowed.FastestSupported(f.Port(f.EndPort(end)).Info))
	}
	return widths.Widest(), speed
}

// PortsAt yields the external ports at a place, or with no place those of every node.
func PortsAt(f *fabric.Fabric, place fabric.PortRef) iter.Seq[fabric.PortRef] {
	first, last := place.Node, place.Node
	if !place.Valid() {
		first, last = 1, fabric.NodeIndex(len(f.Nodes)-1)
	}
	return func(yield func(fabric.PortRef) bool) {
		for i := first; i <= last; i++ {
			for num := 1; num < len(f.Nodes[i].Ports); num++ {
				if (place.Num == 0 || int(place.Num) == num) && !yield(fabric.PortRef{Node: i, Num: uint8(num)}) {
					return
				}
			}
		}
	}
}

// PortsIn yields the external ports at any of some places, in order, or with none those of every node.
func PortsIn(f *fabric.Fabric, places []fabric.PortRef) iter.Seq[fabric.PortRef] {
	if len(places) == 0 {
		return PortsAt(f, fabric.PortRef{})
	}
	var ports []fabric.PortRef
	for _, place := range places {
		ports = slices.AppendSeq(ports, PortsAt(f, place))
	}
	slices.SortFunc(ports, func(a, b fabric.PortRef) int { return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Num, b.Num)) })
	return slices.Values(slices.Compact(ports))
}

// Cables yields each cable of a fabric once, by its two ends.
func Cables(f *fabric.Fabric) iter.Seq2[fabric.PortRef, fabric.PortRef] {
	return func(yield func(a, b fabric.PortRef) bool) {
		for i, n := range f.Present() {
			for num := range n.Ports {
				a, b := fabric.PortRef{Node: i, Num: uint8(num)}, n.Ports[num].Peer
				if (b.Node > i || b.Node == i && b.Num > a.Num) && !yield(a, b) {
					return
				}
			}
		}
	}
}

// hostName is the first word of an adapter's name, by the custom "node07 mlx5_0".
func hostName(f *fabric.Fabric, i fabric.NodeIndex) string {
	host, _, _ := strings.Cut(f.Name(i), " ")
	return host
}
