package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/sm"
)

// drainCalls take links and switches out of the routes, and put them back.
type drainCalls struct {
	views   *viewer
	manager *sm.Manager
}

func (s drainCalls) routes(r router) {
	get(r, "/drains", "List drains", func(context.Context, *none) ([]inspect.Drain, error) { return s.drains() })
	change(r, http.MethodPost, prefix+"/drain", "Drain", s.drain)
	change(r, http.MethodPost, prefix+"/undrain", "Undrain", s.undrain)
	get(r, "/nodes/{node}/use", "Say whether a node or a link is in use", s.use)
}

func (s drainCalls) drains() ([]inspect.Drain, error) {
	v, err := s.views.routedView()
	if err != nil {
		return nil, err
	}
	return v.Drains(), nil
}

// A DrainRequest names a link or a switch.
type DrainRequest struct {
	Place string `json:"place" minLength:"1" doc:"SWITCH:PORT for a link, or SWITCH"`
	Note  string `json:"note,omitempty" maxLength:"200"`
	Force bool   `json:"force,omitempty" doc:"Accept that hosts depend on it. Their traffic stays where it is"`
}

func (s drainCalls) drain(ctx context.Context, in *DrainRequest) (inspect.Drain, error) {
	v, at, err := viewAt(s.views.view, in.Place)
	if err == nil {
		err = s.manager.Drain(ctx, v.Fabric, at, in.Note, in.Force)
	}
	if err != nil {
		return inspect.Drain{}, err
	}
	change := changes.Change{Subject: subjectAt(v, at), Time: time.Now(), Note: in.Note}
	v, err = s.views.routedView()
	if err != nil { // now with the new routes
		return inspect.Drain{}, err
	}
	return v.Drain(change), nil
}

func subjectAt(v inspect.View, at fabric.PortRef) changes.Subject {
	return changes.Subject{GUID: v.Fabric.Nodes[at.Node].Info.NodeGUID, Port: at.Num}
}

// An UndrainRequest names a drained switch, or either end of a drained link.
type UndrainRequest struct {
	Place string `json:"place" minLength:"1"`
	Again bool   `json:"again,omitempty" doc:"Accept that it has no drain, as when a script is run again"`
}

func (s drainCalls) undrain(ctx context.Context, in *UndrainRequest) (inspect.Use, error) {
	v, at, err := viewAt(s.views.view, in.Place)
	if gone, found := namedByGUID(s.manager.Changes().AllDrains(), in.Place); err != nil && found {
		place := inspect.Place{Node: gone.GUID.String(), NodeGUID: gone.GUID, Port: gone.Port}
		return inspect.Use{Place: place, Obstacle: place.Node + " is unreachable"}, s.manager.Undrain(ctx, gone)
	} else if err != nil {
		return inspect.Use{}, err
	}
	subjects := []changes.Subject{subjectAt(v, at)}
	if other := cmp.Or(v.Fabric.Port(at).Peer, v.Links().FormerPeer(at)); other.Valid() {
		subjects = append(subjects, subjectAt(v, other))
	}
	if err := s.manager.Undrain(ctx, subjects...); err != nil && !(in.Again && errors.Is(err, sm.ErrNoDrain)) {
		return inspect.Use{}, err
	}
	return s.useOf(in.Place)
}

// namedByGUID finds the change at GUID or GUID:PORT. A switch that was taken away for good is known by that alone.
func namedByGUID(cs changes.List, place string) (changes.Subject, bool) {
	for _, c := range cs {
		if place == c.GUID.String() && c.Port == 0 || place == fmt.Sprintf("%v:%d", c.GUID, c.Port) {
			return c.Subject, true
		}
	}
	return changes.Subject{}, false
}

func (s drainCalls) useOf(place string) (inspect.Use, error) {
	v, at, err := viewAt(s.views.routedView, place)
	if err != nil {
		return inspect.Use{}, err
	}
	return v.Links().Use(at), nil
}

type useQuery struct {
	Node string `path:"node" doc:"NODE, or NODE:PORT for a link"`
}

// use says yes only once the switches hold the routes that bring traffic back.
func (s drainCalls) use(ctx context.Context, in *useQuery) (inspect.Use, error) {
	if use, err := s.useOf(in.Node); err != nil || !use.InUse {
		return use, err
	}
	if err := s.manager.Even(ctx); err != nil {
		return inspect.Use{}, huma.Error503ServiceUnavailable("the routes have not come to rest: " + err.Error())
	}
	return s.useOf(in.Node)
}
