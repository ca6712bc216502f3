package inspect

import (
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/sa/path"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// A Path is the way from one port to another, as the SA would give it to a host.
type Path struct {
	From      Place   `json:"from"`
	To        Place   `json:"to"`
	Reason    string  `json:"reason,omitempty" doc:"Why there is no path. The hops are then the route as far as it goes"`
	SLID      iba.LID `json:"slid"`
	DLID      iba.LID `json:"dlid"`
	SL        *iba.SL `json:"sl,omitempty"`
	SLUnknown string  `json:"sl_unknown,omitempty" doc:"Why an observer does not know the SL, which is then absent"`
	MTU       int     `json:"mtu"`
	Gbps      float64 `json:"gbps"`
	PKey      string  `json:"pkey"`
	Partition string  `json:"partition"`
	Hops      []Hop   `json:"hops"`

	source, destination fabric.Endpoint
	key                 iba.PKey
}

// Ends returns the endpoints and the partition of a path that was found.
func (p *Path) Ends() (from, to fabric.Endpoint, key iba.PKey) { return p.source, p.destination, p.key }

// A Hop is one cable of a path.
type Hop struct {
	From    Place    `json:"from"`
	To      Place    `json:"to"`
	Width   string   `json:"width"`
	Speed   string   `json:"speed"`
	Load    float64  `json:"load" doc:"The share of the link in use in this direction"`
	Remarks []string `json:"remarks,omitempty" doc:"A degraded, drained or flapping link, and the errors that either end has counted"`

	Cable *health.Cable `json:"cable,omitempty"`
}

func (v View) hop(exit fabric.PortRef) Hop {
	f, port := v.Fabric, v.Port(exit)
	hop := Hop{port.Place, *port.Peer, port.Width, port.Speed, v.Monitor.Load(f, exit), port.Remarks(), v.Cable(exit)}
	for _, end := range [...]fabric.PortRef{exit, f.Port(exit).Peer} {
		reading, _ := v.Monitor.Read(f, end)
		for c := range iba.NumCounters {
			if harmsTraffic(c) && reading.Totals[c] > 0 {
				hop.Remarks = append(hop.Remarks, fmt.Sprintf("%v %d at %s", c, reading.Totals[c], f.PortName(end)))
			}
		}
	}
	return hop
}

// harmsTraffic leaves out the errors that every reboot, sweep and multicast group causes.
func harmsTraffic(c iba.Counter) bool {
	return perf.IsError(c) && !slices.Contains([]iba.Counter{iba.LinkDownedCounter, iba.PortRcvSwitchRelayErrors, iba.VL15Dropped, iba.QP1Dropped}, c)
}

// Path explains the way between two endpoints. An adapter stands for its first port that has a LID.
// Given the SA's view, which may be nil, it spares a pass over the fabric.
func (v View) Path(served *query.View, source, destination fabric.Endpoint) Path {
	f := v.Fabric
	from, to := addressedPort(f, source.PortRef), addressedPort(f, destination.PortRef)
	source.PortRef, destination.PortRef = from, to
	result := Path{From: *PlaceOf(f, from), To: *PlaceOf(f, to), SL: new(iba.SL), Hops: []Hop{}}
	for _, end := range [...]fabric.PortRef{from, to} {
		if !f.IsEndPort(end) {
			result.Reason = PlaceOf(f, end).String() + " has no link to the subnet"
			return result
		}
	}
	record, exits, err := path.Between(query.NewView(v.Snapshot, served), source, destination)
	for _, exit := range exits {
		if f.Port(exit).Peer.Valid() {
			result.Hops = append(result.Hops, v.hop(exit))
		}
	}
	if err != nil {
		result.Reason = textfile.Printable(err.Error())
		return result
	}
	result.source, result.destination, result.key = source, destination, record.PKey
	result.SLID, result.DLID, result.SL = record.SLID, record.DLID, &record.SL
	result.MTU, result.Gbps, result.PKey = record.MTU.Bytes(), float64(record.Rate.Mbps())/1000, record.PKey.String()
	if part := v.Partitions.Partition(record.PKey); part != nil {
		result.Partition = textfile.Printable(part.Name)
	}
	return result
}

func addressedPort(f *fabric.Fabric, r fabric.PortRef) fabric.PortRef {
	n := f.Nodes[r.Node]
	if n.IsSwitch() || r.Num != 0 {
		return f.EndPort(r)
	}
	for num := range n.Ports {
		if n.Ports[num].LID != 0 {
			return fabric.PortRef{Node: r.Node, Num: uint8(num)}
		}
	}
	return r
}
