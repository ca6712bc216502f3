package api

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/internal/changes"
	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/sa"
	"github.com/heddle-fabric/heddle/internal/sa/query"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
	"github.com/heddle-fabric/heddle/internal/watch"
)

// A source is what the calls that only ask need of a manager or an observer.
type source interface {
	Status() subnet.Status
	Snapshot() *subnet.Snapshot
	Settings() *config.Settings
	Changes() changes.List
	Census(context.Context) ([]smp.Conduct, error)
	// Observation is nil on a manager. It must be asked for before the snapshot, which then has its nodes.
	Observation() *inspect.Observation
	groups(inspect.View) []sa.Group
	multicast(inspect.View) fabric.Multicast
	served() *query.View // nil where no SA of ours runs
}

type managerSource struct{ *sm.Manager }

func (managerSource) Observation() *inspect.Observation         { return nil }
func (m managerSource) groups(inspect.View) []sa.Group          { return m.SA().Groups() }
func (m managerSource) multicast(inspect.View) fabric.Multicast { return m.SA().Multicast() }
func (m managerSource) served() *query.View                     { return m.SA().View() }

type observerSource struct{ *watch.Observer }

func (observerSource) Changes() changes.List                     { return nil }
func (observerSource) groups(v inspect.View) []sa.Group          { return v.Observation.GroupsIn(v.Fabric) }
func (observerSource) multicast(v inspect.View) fabric.Multicast { return v.Observation.Multicast }
func (observerSource) served() *query.View                       { return nil }

func sourceOf(cfg Config) source {
	if cfg.Observer != nil {
		return observerSource{cfg.Observer}
	}
	return managerSource{cfg.Manager}
}

// observerChanges touch no device.
var observerChanges = []string{prefix + "/counters/poll", prefix + "/counters/clear", prefix + "/findings/acknowledge", prefix + "/forget", prefix + "/simulator"}

// needsManager reports whether a call is one that an observer cannot carry out.
func needsManager(r *http.Request) bool {
	return (isChange(r) || r.URL.Path == prefix+"/settings") && !slices.Contains(observerChanges, r.URL.Path)
}

func observerRoutes(r router) {
	get(r, "/drains", "List drains", func(context.Context, *none) ([]inspect.Drain, error) { return []inspect.Drain{}, nil })
}

// Watching is what an observer adds to a Status.
type Watching struct {
	Ready       bool      `json:"ready" doc:"The whole fabric has been read and judged once"`
	Budget      int       `json:"budget" doc:"MADs a second"`
	MADs        uint64    `json:"mads"`
	Round       float64   `json:"round_seconds" doc:"The time in which every link is read once"`
	TablesRead  time.Time `json:"tables_read_at,omitzero" required:"false"`
	MaxLoad     int       `json:"max_link_load" doc:"The most pairs of hosts on one link"`
	PlannedLoad int       `json:"planned_max_link_load,omitempty" doc:"The same under the routes that heddle would compute"`
	SAResponse  float64   `json:"sa_response_seconds,omitempty" doc:"Absent if the SA has not answered"`
}

func watchingOf(o *inspect.Observation, ready bool) *Watching {
	return &Watching{ready, o.Budget, o.MADs, o.Round.Seconds(), o.TablesRead, o.Load.Live, o.Load.Planned, o.SAResponse.Seconds()}
}
