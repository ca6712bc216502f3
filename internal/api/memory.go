package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/internal/doctor"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// memoryCalls change what is remembered of findings.
type memoryCalls struct {
	views    *viewer
	source   source
	memory   *history.Memory
	manager  *sm.Manager // nil on an observer
	diagnose func() Diagnosis
}

func (s memoryCalls) routes(r router) {
	change(r, http.MethodPost, prefix+"/findings/acknowledge", "Acknowledge findings", s.acknowledge)
	change(r, http.MethodPost, prefix+"/forget", "Forget what has gone for good", s.forget)
}

// keepsHistory refuses on a standby, whose master would not hear of the change.
func (s memoryCalls) keepsHistory() error {
	if !s.source.Status().Up {
		return huma.Error409Conflict("only a master with the subnet up, or heddle watch, keeps the findings; see heddle status")
	}
	return nil
}

// An AcknowledgeRequest names findings that somebody knows of.
type AcknowledgeRequest struct {
	Kind  string `json:"kind" minLength:"1" example:"link_down"`
	Place string `json:"place,omitempty" doc:"A list of places. Without it, every present finding of the kind"`
	Note  string `json:"note,omitempty" maxLength:"200"`
	Undo  bool   `json:"undo,omitempty"`
}

func (s memoryCalls) acknowledge(_ context.Context, in *AcknowledgeRequest) ([]doctor.Finding, error) {
	if err := s.keepsHistory(); err != nil {
		return nil, err
	}
	v, places, err := viewIn(s.views.view, in.Place)
	if err != nil {
		return nil, err
	}
	named := map[flap.End]bool{}
	for _, r := range places {
		named[flap.EndOf(v.Fabric, r)] = true
	}
	isNamed := func(p *inspect.Place) bool {
		return p != nil && (named[flap.End{Node: p.NodeGUID}] || named[flap.End{Node: p.NodeGUID, Port: p.Port}])
	}
	findings := slices.DeleteFunc(s.diagnose().Findings, func(f doctor.Finding) bool {
		return f.Kind != in.Kind || len(places) > 0 && !isNamed(f.Place) && !isNamed(f.Peer)
	})
	if len(findings) == 0 {
		return nil, huma.Error404NotFound(strings.TrimSuffix(fmt.Sprintf("there is no finding of kind %q at %s", in.Kind, textfile.Printable(in.Place)), " at "))
	}
	for i := range findings {
		findings[i].Acknowledged = &history.Acknowledgement{Time: time.Now(), Note: textfile.Printable(in.Note)}
		if in.Undo {
			findings[i].Acknowledged = nil
		}
		s.memory.Acknowledge(findings[i].Identity(), findings[i].Acknowledged)
	}
	return findings, s.saveMemory()
}

func (s memoryCalls) saveMemory() error {
	if err := s.memory.Save(); err != nil {
		return fmt.Errorf("it is in force, but will not outlast a restart: %w", err)
	}
	return nil
}

// A ForgetRequest names devices or cables that have gone for good.
type ForgetRequest struct {
	Place string `json:"place" minLength:"1" doc:"A list of NODE, for all of its lost links, or NODE:PORT"`
}

// Forgotten counts the lost links that are no longer remembered.
type Forgotten struct {
	Links    int `json:"links"`
	Flapping int `json:"flapping,omitempty" doc:"Links that were avoided for flapping, and are taken back"`
}

func (s memoryCalls) forget(ctx context.Context, in *ForgetRequest) (Forgotten, error) {
	if err := s.keepsHistory(); err != nil {
		return Forgotten{}, err
	}
	v, places, err := viewIn(s.views.view, in.Place)
	if err != nil {
		return Forgotten{}, err
	}
	var forgotten Forgotten
	if s.manager != nil {
		var ends []flap.End
		for _, r := range places {
			ends = append(ends, flap.EndOf(v.Fabric, r))
		}
		forgotten.Flapping, err = s.manager.Pardon(ctx, ends)
		s.memory.Observe(s.source.Snapshot(), s.source.Status().Losses)
	}
	if err != nil {
		return forgotten, err
	}
	forgotten.Links = s.memory.Forget(v.Fabric, places)
	if forgotten == (Forgotten{}) {
		return forgotten, huma.Error409Conflict(textfile.Printable(in.Place) + " has lost no link that is still down, and has none that is flapping")
	}
	return forgotten, s.saveMemory()
}
