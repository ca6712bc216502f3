package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/doctor"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// Remember keeps the memory up to date and on disk until ctx ends, whether or not anybody asks.
func Remember(ctx context.Context, cfg Config) {
	s := newServer(cfg)
	var joinsKept time.Time
	s.Memory.Run(ctx, s.Events, func() {
		if snapshot := s.source.Snapshot(); snapshot != nil {
			s.Memory.Observe(snapshot, s.source.Status().Losses)
		}
		if (time.Since(joinsKept) >= joinPause || ctx.Err() != nil) && s.keepRefusals() {
			joinsKept = time.Now()
		}
	})
}

func (s *server) memoryRoutes() {
	change(s, http.MethodPost, prefix+"/findings/acknowledge", "Acknowledge findings", s.acknowledge)
	change(s, http.MethodPost, prefix+"/forget", "Forget what has gone for good", s.forget)
}

// keepsHistory refuses on a standby, whose master would not hear of the change.
func (s *server) keepsHistory() error {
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

func (s *server) acknowledge(_ context.Context, in *AcknowledgeRequest) ([]doctor.Finding, error) {
	if err := s.keepsHistory(); err != nil {
		return nil, err
	}
	v, places, err := viewIn(s.view, in.Place)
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
		s.Memory.Acknowledge(findings[i].Identity(), findings[i].Acknowledged)
	}
	return findings, s.saveMemory()
}

func (s *server) saveMemory() error {
	if err := s.Memory.Save(); err != nil {
		return fmt.Errorf("it is in force, but will not outlast a restart: %w", err)
	}
	return nil
}

// markAcknowledged also ends the acknowledgements of findings that have gone, if all has been examined.
func (s *server) markAcknowledged(findings []doctor.Finding, complete bool) {
	acks, used := s.Memory.Acknowledgements(), map[string]bool{}
	for i := 0; i < len(findings) && len(acks) > 0; i++ {
		identity := findings[i].Identity()
		findings[i].Acknowledged, used[identity] = acks[identity], true
	}
	for identity := range acks {
		if complete && !used[identity] {
			s.Memory.Acknowledge(identity, nil)
		}
	}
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

func (s *server) forget(ctx context.Context, in *ForgetRequest) (Forgotten, error) {
	if err := s.keepsHistory(); err != nil {
		return Forgotten{}, err
	}
	v, places, err := viewIn(s.view, in.Place)
	if err != nil {
		return Forgotten{}, err
	}
	var forgotten Forgotten
	if s.Manager != nil {
		var ends []flap.End
		for _, r := range places {
			ends = append(ends, flap.EndOf(v.Fabric, r))
		}
		forgotten.Flapping, err = s.Manager.Pardon(ctx, ends)
		s.Memory.Observe(s.source.Snapshot(), s.source.Status().Losses)
	}
	if err != nil {
		return forgotten, err
	}
	forgotten.Links = s.Memory.Forget(v.Fabric, places)
	if forgotten == (Forgotten{}) {
		return forgotten, huma.Error409Conflict(textfile.Printable(in.Place) + " has lost no link that is still down, and has none that is flapping")
	}
	return forgotten, s.saveMemory()
}

// asOfHeader dates an answer that is not of the present.
const asOfHeader = "Heddle-As-Of"

// oldTables is the age from which an observer's answers say when it read the tables.
const oldTables = 15 * time.Second

// asOf returns when the fabric was last seen, if that is no longer being done.
func (s *server) asOf() time.Time {
	status, snapshot := s.source.Status(), s.source.Snapshot()
	_, cutOff := status.Alarms["local_port"]
	if snapshot == nil || !cutOff && (s.Observer != nil || status.State == iba.SMMaster) {
		return time.Time{}
	}
	return snapshot.Taken
}

func (s *server) dateAnswer(w http.ResponseWriter, r *http.Request) {
	call, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, prefix+"/"), "/")
	var read time.Time
	switch call {
	case "path", "balance", "groups":
		if o := s.source.Observation(); o != nil && time.Since(o.TablesRead) > oldTables {
			read = o.TablesRead
		}
		fallthrough
	case "nodes", "ports", "search", "graph", "topology", "counters", "partitions":
		read = cmp.Or(read, s.asOf())
	}
	if !read.IsZero() {
		w.Header().Set(asOfHeader, read.UTC().Format(time.RFC3339))
	}
}
