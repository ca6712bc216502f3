package api

import (
	"context"
	"errors"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/promtext"
)

// cablesOnAPage is lower than for other lists, since a cable takes over a kilobyte.
const cablesOnAPage = 1000

// cableCalls show optics, bit errors and firmware.
type cableCalls struct {
	views  *viewer
	health *health.Monitor
}

func (s cableCalls) routes(r router) {
	get(r, "/cables", "List cables with their optics and bit errors", s.listCables)
	get(r, "/inventory", "List devices with their models and firmware", s.listInventory)
}

// A HardwareQuery selects cables or devices.
type HardwareQuery struct {
	Paging
	Where
	Fresh bool `query:"fresh" doc:"Read the places first, or without any the fabric, unless that was just done. Before the first reading has ended that is always done. It waits for at most 50 s"`
}

// hardwareView waits for a reading where one is wanted. What is not read by then is unknown in the answer.
func (s cableCalls) hardwareView(ctx context.Context, in *HardwareQuery) (inspect.View, []fabric.PortRef, error) {
	v, places, err := viewIn(s.views.view, in.Place)
	if err != nil {
		return inspect.View{}, nil, err
	}
	switch {
	case s.health == nil || s.health.IsOff():
		return inspect.View{}, nil, huma.Error409Conflict("cables are not read, because cable_interval is 0")
	case in.After != 0 || !in.Fresh && s.health.Stats().Readings > 0:
	case len(places) > 0:
		err = s.health.RefreshPlaces(ctx, v.Fabric, places)
	default:
		err = s.health.Refresh(ctx)
	}
	if errors.Is(err, health.ErrNoSubnet) {
		return inspect.View{}, nil, huma.Error503ServiceUnavailable(err.Error() + "; see heddle status")
	}
	return viewIn(s.views.view, in.Place)
}

func (s cableCalls) listCables(ctx context.Context, in *HardwareQuery) (page Page[health.Cable], err error) {
	v, places, err := s.hardwareView(ctx, in)
	if err != nil {
		return page, err
	}
	named := map[fabric.PortRef]bool{}
	for _, place := range places {
		named[place] = true
	}
	isNamed := func(r fabric.PortRef) bool { return len(named) == 0 || named[r] || named[fabric.PortRef{Node: r.Node}] }
	links := health.Links(v.Fabric, v.Losses)
	in.Limit = min(in.Limit, cablesOnAPage)
	return paginate(in.Paging, slices.Values(links), func(l fabric.Link) uint64 { return portKey(l.A) }, func(l fabric.Link) (health.Cable, bool) {
		if !isNamed(l.A) && !isNamed(l.B) {
			return health.Cable{}, false
		}
		return s.health.Cable(v.Fabric, l), true
	}), nil
}

func (s cableCalls) listInventory(ctx context.Context, in *HardwareQuery) (page Page[health.Device], err error) {
	v, places, err := s.hardwareView(ctx, in)
	if err != nil {
		return page, err
	}
	named := among(places)
	return paginate(in.Paging, v.Fabric.ChangedSince(nil), nodeKey, func(i fabric.NodeIndex) (health.Device, bool) {
		if n := v.Fabric.Nodes[i]; n.Absent || n.IsAggregator() || !named(i) {
			return health.Device{}, false
		}
		return s.health.Device(v.Fabric, i), true
	}), nil
}

// withHardware adds what was read of a node and its cables.
func withHardware(v inspect.View, node fabric.NodeIndex, detail NodeDetail) NodeDetail {
	if v.Health == nil || v.Health.IsOff() {
		return detail
	}
	detail.Device = new(v.Health.Device(v.Fabric, node))
	for i, port := range detail.Ports {
		detail.Ports[i].Cable = v.Cable(fabric.PortRef{Node: node, Num: port.Port})
	}
	return detail
}

func writeCableMetrics(e *promtext.Writer, v inspect.View, ports string) {
	if v.Health != nil && !v.Health.IsOff() {
		v.Health.WriteMetrics(e, v.Fabric, func(r fabric.PortRef) bool {
			return ports != "none" && (ports != "switch" || v.Fabric.Nodes[r.Node].IsSwitch())
		})
	}
}
