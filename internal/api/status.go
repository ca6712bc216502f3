package api

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/internal/textfile"
)

// StateWatching is the State of an observer.
const StateWatching = "watching"

// Status says what a manager is doing.
type Status struct {
	Version   string    `json:"version"`
	GUID      iba.GUID  `json:"guid" doc:"Of the manager's port"`
	State     string    `json:"state" example:"master"`
	Since     time.Time `json:"since"`
	Started   time.Time `json:"started" doc:"When this run of the manager began; events count from 1 in each"`
	Up        bool      `json:"up" doc:"This is the master, the subnet is up, and the manager can reach it"`
	CutOff    bool      `json:"cut_off,omitempty" doc:"The manager's own link is down, so all that it says of the fabric is old"`
	AsOf      time.Time `json:"as_of,omitzero" required:"false" doc:"When the fabric was last read, from a manager that is cut off or is not the master"`
	Simulated bool      `json:"simulated"`
	Priority  uint8     `json:"priority"`
	Sweeping  bool      `json:"sweeping"`
	Alarms    []string  `json:"alarms,omitempty"`
	Watching  *Watching `json:"watching,omitempty" doc:"Only from heddle watch"`

	Generation uint64        `json:"generation" doc:"Rises whenever the manager's picture of the subnet may have changed"`
	Hosts      int           `json:"hosts" doc:"End ports other than switches and aggregation nodes"`
	Switches   int           `json:"switches"`
	Links      int           `json:"links"`
	Engine     string        `json:"engine,omitempty"`
	Drains     int           `json:"drains"`
	Managers   []PeerManager `json:"managers,omitempty" doc:"The others on the subnet"`

	BringUp    float64 `json:"bring_up_seconds"`
	Sweeps     uint64  `json:"sweeps"`
	Repairs    uint64  `json:"repairs"`
	LastRepair float64 `json:"last_repair_seconds"`
	Traps      uint64  `json:"traps"`
	SMPs       uint64  `json:"smps"`

	Polls       uint64    `json:"polls" doc:"Of all ports' counters"`
	PolledAt    time.Time `json:"polled_at,omitzero" required:"false"`
	LastPoll    float64   `json:"last_poll_seconds"`
	PolledPorts int       `json:"polled_ports"`
	SilentPorts int       `json:"silent_ports" doc:"Those that did not answer the last poll"`
}

// A PeerManager is another subnet manager.
type PeerManager struct {
	inspect.Place
	State    string `json:"state"`
	Priority uint8  `json:"priority"`
	Warm     bool   `json:"warm,omitempty" doc:"A standby that has a current copy of this master's state"`
}

// statusCalls say what a manager or an observer is doing.
type statusCalls struct {
	source    source
	monitor   *perf.Monitor
	version   string
	started   time.Time
	simulated bool
}

func (s statusCalls) routes(r router) {
	get(r, "/status", "Say what the manager is doing", func(context.Context, *none) (Status, error) { return s.status(), nil })
	get(r, "/configuration", "Show the options in force, without keys", func(context.Context, *none) (Configuration, error) {
		return Configuration{s.source.Settings().Redacted()}, nil
	})
}

// Configuration is the options as they were loaded.
type Configuration struct {
	Text string `json:"text" doc:"In the format of opensm.conf"`
}

func stateName(state iba.SMState) string { return strings.ToLower(state.String()) }

func (s statusCalls) status() Status {
	m, polls := s.source.Status(), s.monitor.Stats()
	_, cutOff := m.Alarms["local_port"]
	status := Status{
		Version: s.version, GUID: m.GUID, State: stateName(m.State), Since: m.Since, Started: s.started,
		Up: m.Up && !cutOff, CutOff: cutOff, AsOf: asOf(s.source), Simulated: s.simulated, Priority: m.Priority, Sweeping: m.Sweeping,
		BringUp: m.BringUp.Seconds(), Sweeps: m.Sweeps, Repairs: m.Repairs, LastRepair: m.LastRepair.Seconds(), Traps: m.Traps, SMPs: m.SMPs.Sent,
		Polls: polls.Polls, PolledAt: polls.Finished, LastPoll: polls.Took.Seconds(), PolledPorts: polls.Ports, SilentPorts: polls.Failed,
	}
	for _, kind := range slices.Sorted(maps.Keys(m.Alarms)) {
		status.Alarms = append(status.Alarms, textfile.Printable(m.Alarms[kind]))
	}
	status.Drains = len(s.source.Changes().AllDrains())
	if snapshot := s.source.Snapshot(); snapshot != nil {
		status.describe(snapshot, m.Standbys)
	}
	if observation := s.source.Observation(); observation != nil {
		status.State, status.Up, status.Watching = StateWatching, false, watchingOf(observation, m.Up)
	}
	return status
}

func (status *Status) describe(snapshot *subnet.Snapshot, standbys []subnet.Standby) {
	f := snapshot.Fabric
	status.Generation, status.Hosts = snapshot.Version, inspect.CountHosts(f)
	for range f.Switches() {
		status.Switches++
	}
	for range inspect.Cables(f) {
		status.Links++
	}
	if snapshot.Routing != nil {
		status.Engine = snapshot.Routing.Engine
	}
	for _, other := range snapshot.Managers[1:] {
		peer := PeerManager{Place: *inspect.PlaceOf(f, other.Port), State: stateName(other.Info.State), Priority: other.Info.Priority}
		// The snapshot has what a manager said when it was met, which may have been while it was starting.
		if i := slices.IndexFunc(standbys, func(s subnet.Standby) bool { return s.GUID == other.Info.GUID }); i >= 0 {
			peer.State, peer.Warm = stateName(iba.SMStandby), standbys[i].Current
		}
		status.Managers = append(status.Managers, peer)
	}
}
