package api

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/google/renameio/v2"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/perf"
)

// freshPatience is how long a reader waits for a poll before it takes what there is.
const freshPatience = 3 * time.Second

func (s *server) counterRoutes() {
	get(s, "/counters", "List ports' counters", s.listCounters)
	change(s, http.MethodPost, prefix+"/counters/poll", "Poll every port now", func(ctx context.Context, _ *none) (Status, error) {
		err := s.Monitor.Refresh(ctx)
		return s.status(), err
	})
	change(s, http.MethodPost, prefix+"/counters/clear", "Count from zero again", s.clearCounters)
	change(s, http.MethodPost, prefix+"/counters/dump", "Write all counters to a file", s.dumpCounters)
	change(s, http.MethodPost, prefix+"/counters/sample", "Sample a port finely", s.sample)
}

// Freshness lets a reader ask for new counters.
type Freshness struct {
	Fresh bool `query:"fresh" doc:"Poll first, unless polling is off. It waits for at most 3 s"`
}

// freshen polls some nodes, or with none all of them. If that fails, the
// answer is from the last poll and says when that was.
func (s *server) freshen(ctx context.Context, asked Freshness, nodes ...iba.GUID) {
	if !asked.Fresh || !s.Monitor.Options().PerfMgrPoll {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, freshPatience)
	defer cancel()
	if len(nodes) > 0 {
		_ = s.Monitor.RefreshNodes(ctx, nodes...)
	} else {
		_ = s.Monitor.Refresh(ctx)
	}
}

func nodeGUIDs(v inspect.View, places ...fabric.PortRef) (guids []iba.GUID) {
	for _, place := range places {
		guids = append(guids, v.Fabric.Nodes[place.Node].Info.NodeGUID)
	}
	slices.Sort(guids)
	return slices.Compact(guids)
}

func (s *server) listCounters(ctx context.Context, in *struct {
	Paging
	Where
	Freshness
	Errors    bool   `query:"errors" doc:"Only ports that have counted errors"`
	Threshold uint64 `query:"threshold" doc:"Only ports on which an error counter has reached this"`
}) (page Page[inspect.Counters], err error) {
	v, places, err := viewIn(s.view, in.Place)
	if err != nil {
		return page, err
	}
	if s.Observer == nil && !s.source.Status().Up && s.Monitor.Stats().Polls == 0 {
		return page, perf.ErrNotMaster
	}
	if in.After == 0 {
		s.freshen(ctx, in.Freshness, nodeGUIDs(v, places...)...)
	}
	if in.Errors {
		in.Threshold = max(in.Threshold, 1)
	}
	return paginate(in.Paging, v.PortsIn(places), portKey, func(r fabric.PortRef) (inspect.Counters, bool) {
		if in.Threshold > 0 && v.MostErrors(r) < in.Threshold {
			return inspect.Counters{}, false
		}
		return v.Counters(r, len(places) == 1)
	}), nil
}

// A ClearRequest says what to forget. No device is changed.
type ClearRequest struct {
	What  string `json:"what" enum:"totals,redirections,absent" doc:"Ports' totals; where ports have redirected to; or all about nodes that have gone"`
	Place string `json:"place,omitempty" doc:"For totals. Without it, those of every port"`
}

func (s *server) clearCounters(ctx context.Context, in *ClearRequest) (none, error) {
	v, places, err := viewIn(s.view, in.Place)
	switch {
	case err != nil:
	case in.What == "totals":
		err = s.clearTotals(ctx, v, places)
	case len(places) > 0:
		err = huma.Error422UnprocessableEntity("only totals are cleared by place")
	case in.What == "redirections":
		s.Monitor.ForgetAgents()
	default:
		s.Monitor.ForgetAbsent(v.Fabric, 0)
	}
	return none{}, err
}

// clearTotals polls first: what a port has counted since the last poll would otherwise come back as new.
func (s *server) clearTotals(ctx context.Context, v inspect.View, places []fabric.PortRef) (err error) {
	if len(places) > 0 {
		err = s.Monitor.PollNodes(ctx, nodeGUIDs(v, places...)...)
	} else {
		err = s.Monitor.Refresh(ctx)
	}
	if err != nil {
		return err
	}
	for r := range v.PortsIn(places) {
		s.Monitor.Restart(v.Fabric, r)
	}
	return nil
}

// A Dump is a file on the manager's machine.
type Dump struct {
	File string `json:"file" doc:"One line of JSON for each port"`
}

func (s *server) dumpCounters(context.Context, *none) (Dump, error) {
	v, err := s.view()
	if err != nil {
		return Dump{}, err
	}
	path := v.Settings.EventDBDumpFile
	if path == "" {
		return Dump{}, huma.Error409Conflict("event_db_dump_file is not set; heddle counters --json prints the same")
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o644))
	if err != nil {
		return Dump{}, err
	}
	defer file.Cleanup()
	out := bufio.NewWriter(file)
	lines := json.NewEncoder(out)
	for r := range v.PortsAt(fabric.PortRef{}) {
		if counters, polled := v.Counters(r, false); polled {
			_ = lines.Encode(counters) // Flush has the error
		}
	}
	if err := out.Flush(); err != nil {
		return Dump{}, err
	}
	return Dump{path}, file.CloseAtomicallyReplace()
}

// A SampleRequest has one port count for a short time.
type SampleRequest struct {
	Place   string  `json:"place" minLength:"1"`
	Seconds float64 `json:"seconds" exclusiveMinimum:"0" maximum:"10"`
}

func (s *server) sample(ctx context.Context, in *SampleRequest) (perf.Sample, error) {
	v, at, err := viewAt(s.view, in.Place)
	if err != nil {
		return perf.Sample{}, err
	}
	at, err = v.LinkedPort(at)
	if err != nil {
		return perf.Sample{}, huma.Error422UnprocessableEntity(err.Error())
	}
	sample, err := s.Monitor.Sample(ctx, v.Snapshot, at, time.Duration(in.Seconds*float64(time.Second)))
	if err != nil && !errors.Is(err, perf.ErrNotMaster) {
		err = huma.Error502BadGateway(fmt.Sprintf("%s: %v", v.Fabric.PortName(at), err))
	}
	return sample, err
}
