package api

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/outfile"
	"github.com/heddle-fabric/heddle/internal/perf"
)

// freshPatience is how long a reader waits for a poll before it takes what there is.
const freshPatience = 3 * time.Second

// counterCalls read and clear ports' counters.
type counterCalls struct {
	views   *viewer
	source  source
	monitor *perf.Monitor
	status  func() Status
}

func (s counterCalls) routes(r router) {
	get(r, "/counters", "List ports' counters", s.listCounters)
	change(r, http.MethodPost, prefix+"/counters/poll", "Poll every port now", func(ctx context.Context, _ *none) (Status, error) {
		err := s.monitor.Refresh(ctx)
		return s.status(), err
	})
	change(r, http.MethodPost, prefix+"/counters/clear", "Count from zero again", s.clearCounters)
	change(r, http.MethodPost, prefix+"/counters/dump", "Write all counters to a file", s.dumpCounters)
	change(r, http.MethodPost, prefix+"/counters/sample", "Sample a port finely", s.sample)
}

// Freshness lets a reader ask for new counters.
type Freshness struct {
	Fresh bool `query:"fresh" doc:"Poll first, unless polling is off. It waits for at most 3 s"`
}

// poll reads some nodes, or with none all of them. If that fails, the
// answer is from the last poll and says when that was.
func (asked Freshness) poll(ctx context.Context, monitor *perf.Monitor, nodes ...iba.GUID) {
	if !asked.Fresh || !monitor.Options().PerfMgrPoll {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, freshPatience)
	defer cancel()
	if len(nodes) > 0 {
		_ = monitor.RefreshNodes(ctx, nodes...)
	} else {
		_ = monitor.Refresh(ctx)
	}
}

func nodeGUIDs(v inspect.View, places ...fabric.PortRef) (guids []iba.GUID) {
	for _, place := range places {
		guids = append(guids, v.Fabric.Nodes[place.Node].Info.NodeGUID)
	}
	slices.Sort(guids)
	return slices.Compact(guids)
}

func (s counterCalls) listCounters(ctx context.Context, in *struct {
	Paging
	Where
	Freshness
	Errors    bool   `query:"errors" doc:"Only ports that have counted errors"`
	Threshold uint64 `query:"threshold" doc:"Only ports on which an error counter has reached this"`
}) (page Page[inspect.Counters], err error) {
	v, places, err := viewIn(s.views.view, in.Place)
	if err != nil {
		return page, err
	}
	if v.Observation == nil && !s.source.Status().Up && s.monitor.Stats().Polls == 0 {
		return page, perf.ErrNotMaster
	}
	if in.After == 0 {
		in.Freshness.poll(ctx, s.monitor, nodeGUIDs(v, places...)...)
	}
	if in.Errors {
		in.Threshold = max(in.Threshold, 1)
	}
	return paginate(in.Paging, inspect.PortsIn(v.Fabric, places), portKey, func(r fabric.PortRef) (inspect.Counters, bool) {
		if in.Threshold > 0 && v.Meter().MostErrors(r) < in.Threshold {
			return inspect.Counters{}, false
		}
		return v.Meter().Counters(r, len(places) == 1)
	}), nil
}

// A ClearRequest says what to forget. No device is changed.
type ClearRequest struct {
	What  string `json:"what" enum:"totals,redirections,absent" doc:"Ports' totals; where ports have redirected to; or all about nodes that have gone"`
	Place string `json:"place,omitempty" doc:"For totals. Without it, those of every port"`
}

func (s counterCalls) clearCounters(ctx context.Context, in *ClearRequest) (none, error) {
	v, places, err := viewIn(s.views.view, in.Place)
	switch {
	case err != nil:
	case in.What == "totals":
		err = s.clearTotals(ctx, v, places)
	case len(places) > 0:
		err = huma.Error422UnprocessableEntity("only totals are cleared by place")
	case in.What == "redirections":
		s.monitor.ForgetAgents()
	default:
		s.monitor.ForgetAbsent(v.Fabric, 0)
	}
	return none{}, err
}

// clearTotals polls first: what a port has counted since the last poll would otherwise come back as new.
func (s counterCalls) clearTotals(ctx context.Context, v inspect.View, places []fabric.PortRef) (err error) {
	if len(places) > 0 {
		err = s.monitor.PollNodes(ctx, nodeGUIDs(v, places...)...)
	} else {
		err = s.monitor.Refresh(ctx)
	}
	if err != nil {
		return err
	}
	for r := range inspect.PortsIn(v.Fabric, places) {
		s.monitor.Restart(v.Fabric, r)
	}
	return nil
}

// A Dump is a file on the manager's machine.
type Dump struct {
	File string `json:"file" doc:"One line of JSON for each port"`
}

func (s counterCalls) dumpCounters(context.Context, *none) (Dump, error) {
	v, err := s.views.view()
	if err != nil {
		return Dump{}, err
	}
	path := v.Settings.EventDBDumpFile
	if path == "" {
		return Dump{}, huma.Error409Conflict("event_db_dump_file is not set; heddle counters --json prints the same")
	}
	return Dump{path}, outfile.Replace(path, 0o644, func(file *os.File) error {
		out := bufio.NewWriter(file)
		lines := json.NewEncoder(out)
		for r := range inspect.PortsAt(v.Fabric, fabric.PortRef{}) {
			if counters, polled := v.Meter().Counters(r, false); polled {
				_ = lines.Encode(counters) // Flush has the error
			}
		}
		return out.Flush()
	})
}

// A SampleRequest has one port count for a short time.
type SampleRequest struct {
	Place   string  `json:"place" minLength:"1"`
	Seconds float64 `json:"seconds" exclusiveMinimum:"0" maximum:"10"`
}

func (s counterCalls) sample(ctx context.Context, in *SampleRequest) (perf.Sample, error) {
	v, at, err := viewAt(s.views.view, in.Place)
	if err != nil {
		return perf.Sample{}, err
	}
	at, err = inspect.LinkedPort(v.Fabric, at)
	if err != nil {
		return perf.Sample{}, huma.Error422UnprocessableEntity(err.Error())
	}
	sample, err := s.monitor.Sample(ctx, v.Snapshot, at, time.Duration(in.Seconds*float64(time.Second)))
	if err != nil && !errors.Is(err, perf.ErrNotMaster) {
		err = huma.Error502BadGateway(fmt.Sprintf("%s: %v", v.Fabric.PortName(at), err))
	}
	return sample, err
}
