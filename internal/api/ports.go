package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/sm"
)

// portCalls disable, enable and reset ports.
type portCalls struct {
	views   *viewer
	manager *sm.Manager
}

func (s portCalls) routes(r router) {
	change(r, http.MethodPost, prefix+"/ports/disable", "Disable a port", s.disablePort)
	change(r, http.MethodPost, prefix+"/ports/enable", "Enable a port", s.enablePort)
	change(r, http.MethodPost, prefix+"/ports/reset", "Reset a port", s.resetPort)
}

// A PortRequest names a link.
type PortRequest struct {
	Place string `json:"place" minLength:"1" doc:"SWITCH:PORT, or a host for the switch's port that it is on"`
}

// A ResetRequest names a link that is to go down.
type ResetRequest struct {
	PortRequest
	Force bool `json:"force,omitempty" doc:"Accept that it cuts off the manager, or a host that is not named"`
}

// A DisableRequest names a link that is to stay down.
type DisableRequest struct {
	ResetRequest
	Note string `json:"note,omitempty" maxLength:"200"`
}

func (s portCalls) disablePort(ctx context.Context, in *DisableRequest) (inspect.Port, error) {
	cut, err := s.cutAt(&in.ResetRequest)
	if err == nil {
		cut.At, err = s.manager.DisablePort(ctx, cut, in.Note)
	}
	if err != nil {
		return inspect.Port{}, err
	}
	return s.portNow(flap.EndOf(cut.Fabric, cut.At))
}

func (s portCalls) resetPort(ctx context.Context, in *ResetRequest) (inspect.Port, error) {
	cut, err := s.cutAt(in)
	if err == nil {
		err = s.manager.ResetPort(ctx, cut)
	}
	if err != nil {
		return inspect.Port{}, err
	}
	return s.portNow(flap.EndOf(cut.Fabric, cut.At))
}

func (s portCalls) cutAt(in *ResetRequest) (cut sm.PortCut, err error) {
	v, at, err := viewAt(s.views.view, in.Place)
	if err != nil {
		return cut, err
	}
	cut = sm.PortCut{Fabric: v.Fabric, Force: in.Force}
	if !v.Fabric.Nodes[at.Node].IsSwitch() {
		cut.Named = at.Node
	}
	cut.At, err = switchPort(v, at)
	if err == nil && !v.Fabric.Has(cut.At) {
		err = huma.Error409Conflict(v.Fabric.Name(cut.At.Node) + " is unreachable")
	}
	return cut, err
}

// switchPort returns the port of a switch that a place means. A host's own port is never written, since nothing could reach it afterwards.
func switchPort(v inspect.View, at fabric.PortRef) (fabric.PortRef, error) {
	f := v.Fabric
	if f.Nodes[at.Node].IsSwitch() && at.Num != 0 {
		return at, nil
	}
	var ports []fabric.PortRef
	for r := range inspect.PortsAt(v.Fabric, at) {
		if far := cmp.Or(f.Port(r).Peer, v.Links().FormerPeer(r)); f.Nodes[far.Node].IsSwitch() {
			ports = append(ports, far)
		}
	}
	switch {
	case f.Nodes[at.Node].IsSwitch() || len(ports) > 1:
		return at, invalid("name one port of %s, as NODE:PORT", f.Name(at.Node))
	case len(ports) == 0:
		return at, huma.Error409Conflict(fmt.Sprintf("%v is not known to be cabled to a switch", inspect.PlaceOf(f, at)))
	}
	return ports[0], nil
}

func (s portCalls) enablePort(ctx context.Context, in *PortRequest) (inspect.Port, error) {
	ends, err := s.endsToEnable(in.Place)
	if err == nil {
		err = s.manager.EnablePorts(ctx, ends...)
	}
	if err != nil {
		return inspect.Port{}, err
	}
	return s.portNow(ends[0])
}

// endsToEnable returns the disabled ends of the one link at a place that has any, or else the port that is named.
func (s portCalls) endsToEnable(place string) ([]flap.End, error) {
	if subject, found := namedByGUID(s.manager.Changes().DisabledPorts(), place); found {
		return []flap.End{{Node: subject.GUID, Port: subject.Port}}, nil
	}
	v, places, err := viewIn(s.views.view, place)
	if err != nil {
		return nil, err
	}
	links := v.Links().DisabledLinks(places)
	if len(links) > 1 {
		return nil, invalid("%d links are disabled there; name one, as heddle port list or heddle ports shows it", len(links))
	} else if len(links) == 1 {
		return links[0], nil
	}
	cut, err := s.cutAt(&ResetRequest{PortRequest: PortRequest{place}})
	if err != nil {
		return nil, err
	}
	return []flap.End{flap.EndOf(cut.Fabric, cut.At)}, nil
}

func (s portCalls) portNow(end flap.End) (inspect.Port, error) {
	v, at, err := viewAt(s.views.view, fmt.Sprintf("%v:%d", end.Node, end.Port))
	if err != nil {
		return inspect.Port{}, err
	}
	return v.Port(at), nil
}
