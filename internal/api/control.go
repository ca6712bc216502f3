package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/logging"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/sm"
)

// controlCalls steer the manager itself.
type controlCalls struct {
	manager *sm.Manager
	monitor *perf.Monitor
	logs    *logging.Log
	status  func() Status
}

func (s controlCalls) routes(r router) {
	change(r, http.MethodPost, prefix+"/resweep", "Resweep", s.resweep)
	change(r, http.MethodPost, prefix+"/keys/rotate", "Rotate the M_Keys", func(ctx context.Context, _ *none) (Rotation, error) {
		epoch, err := s.manager.RotateKeys(ctx)
		return Rotation{epoch}, err
	})
	get(r, "/settings", "Show what can be changed while running", func(context.Context, *none) (Settings, error) { return s.settings(), nil })
	change(r, http.MethodPatch, prefix+"/settings", "Change settings", s.changeSettings)
}

// A Rotation numbers the M_Keys now in force.
type Rotation struct {
	Epoch uint32 `json:"epoch"`
}

// A ResweepRequest has the manager look at the fabric again.
type ResweepRequest struct {
	Kind string `json:"kind" enum:"light,heavy,reroute" doc:"Check each switch for a change; reload the files and read everything, descriptions too; or compute all routes afresh"`
}

func (s controlCalls) resweep(ctx context.Context, in *ResweepRequest) (Status, error) {
	switch state := s.manager.Status().State; {
	case in.Kind != "heavy" && state != iba.SMMaster:
		return Status{}, huma.Error409Conflict("only a master sweeps and routes, and this manager's state is " + stateName(state))
	case in.Kind == "reroute":
		s.manager.Reroute()
	default:
		s.manager.Resweep(in.Kind == "heavy")
	}
	err := s.manager.Sync(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = huma.Error504GatewayTimeout("the sweep has begun, and goes on for longer than a command waits")
	}
	return s.status(), err
}

// Settings can be changed while the manager runs, and last until it stops. In a change, what is absent stays as it is.
type Settings struct {
	Sweep          *bool   `json:"sweep,omitempty" doc:"Sweep periodically, and act on traps"`
	Priority       *uint8  `json:"sm_priority,omitempty" maximum:"15"`
	LogFlags       *uint8  `json:"log_flags,omitempty" maximum:"255"`
	Poll           *bool   `json:"perfmgr_poll,omitempty"`
	PollSeconds    *uint16 `json:"perfmgr_sweep_time_s,omitempty" minimum:"1" maximum:"65535"`
	RemoveNodes    *bool   `json:"perfmgr_rm_nodes,omitempty"`
	Trace          *bool   `json:"trace,omitempty" doc:"Record every MAD"`
	TraceFile      string  `json:"trace_file,omitempty" readOnly:"true"`
	TraceDropped   uint64  `json:"trace_dropped,omitempty" readOnly:"true" doc:"Messages that the disk was too slow for"`
	QueryAbilities *bool   `json:"perfmgr_query_cpi,omitempty"`
}

func (s controlCalls) settings() Settings {
	status, counters := s.manager.Status(), s.monitor.Options()
	return Settings{
		Sweep: &status.Sweeping, Priority: &status.Priority, LogFlags: new(s.logs.Flags()),
		Poll: &counters.PerfMgrPoll, PollSeconds: new(uint16(counters.PerfMgrSweepTime / time.Second)),
		Trace: new(s.manager.Tracing.Path() != ""), TraceFile: s.manager.Tracing.Path(), TraceDropped: s.manager.Tracing.Dropped(),
		RemoveNodes: &counters.PerfMgrRemoveNodes, QueryAbilities: &counters.PerfMgrQueryCPI,
	}
}

func (s controlCalls) changeSettings(_ context.Context, in *Settings) (Settings, error) {
	if in.Trace != nil {
		if err := s.manager.Tracing.Set(*in.Trace); err != nil {
			return Settings{}, err
		}
	}
	ifGiven(in.Sweep, s.manager.SetSweeping)
	ifGiven(in.Priority, s.manager.SetPriority)
	ifGiven(in.LogFlags, s.logs.SetFlags)
	s.monitor.Configure(func(o *config.CounterOptions) {
		ifGiven(in.Poll, func(on bool) { o.PerfMgrPoll = on })
		ifGiven(in.PollSeconds, func(seconds uint16) { o.PerfMgrSweepTime = time.Duration(seconds) * time.Second })
		ifGiven(in.RemoveNodes, func(on bool) { o.PerfMgrRemoveNodes = on })
		ifGiven(in.QueryAbilities, func(on bool) { o.PerfMgrQueryCPI = on })
	})
	return s.settings(), nil
}

func ifGiven[T any](value *T, set func(T)) {
	if value != nil {
		set(*value)
	}
}
