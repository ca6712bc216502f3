// Package api serves a manager over HTTP: JSON described by OpenAPI, an event
// stream, Prometheus metrics, the web page and the UFM calls that ib-kubernetes
// makes. Reads come from a snapshot and never wait for the manager. It also
// holds the client that heddle's commands use.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/heddle-fabric/heddle/internal/dump"
	"github.com/heddle-fabric/heddle/internal/event"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/logging"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/watch"
	"github.com/heddle-fabric/heddle/internal/web"
)

const (
	prefix = "/api/v1"
	// workTimeout leaves a call that waits for the fabric the time to say so.
	workTimeout = requestTimeout - 10*time.Second
)

// Config is what the API shows and controls.
type Config struct {
	// Either Manager or Observer is set.
	Manager   *sm.Manager
	Observer  *watch.Observer
	Monitor   *perf.Monitor
	Health    *health.Monitor // nil where cables are not read
	Events    *event.Journal
	Memory    *history.Memory // without one, nothing outlasts the handler
	Log       *slog.Logger
	Logs      *logging.Log
	Simulator *sim.Network // nil on a real fabric
	Version   string
}

// NewHandler returns the API. It costs nothing until the first request.
func NewHandler(cfg Config) http.Handler {
	from, started := sourceOf(cfg), time.Now()
	mux := sync.OnceValue(func() *http.ServeMux { return routes(cfg, started) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		dateAnswer(from, w, r)
		if cfg.Observer != nil && needsManager(r) {
			refuse(w, http.StatusConflict, "this is heddle watch, which only reads the fabric")
			return
		}
		mux().ServeHTTP(w, r)
	})
}

// routes gives each group of calls the parts that it needs.
func routes(cfg Config, started time.Time) *http.ServeMux {
	mux, views := http.NewServeMux(), newViewer(cfg)
	r, from, findings := newRouter(mux, cfg.Version, cfg.Log), views.source, newExaminer(cfg, views)
	status := statusCalls{from, cfg.Monitor, cfg.Version, started, cfg.Simulator != nil}
	partitions := partitionCalls{views, cfg.Manager}

	status.routes(r)
	findings.routes(r)
	partitions.routes(r)
	fabricCalls{views, cfg.Monitor, cfg.Observer}.routes(r)
	counterCalls{views, from, cfg.Monitor, status.status}.routes(r)
	cableCalls{views, cfg.Health}.routes(r)
	jobCalls{views, cfg.Manager}.routes(r)
	memoryCalls{views, from, views.memory, cfg.Manager, findings.diagnose}.routes(r)
	eventCalls{views, cfg.Events}.routes(r)
	groupCalls{views, from, cfg.Manager}.routes(r)
	reportCalls{from, cfg.Events, status.status}.routes(r)
	if cfg.Observer != nil {
		observerRoutes(r)
	} else {
		controlCalls{cfg.Manager, cfg.Monitor, cfg.Logs, status.status}.routes(r)
		drainCalls{views, cfg.Manager}.routes(r)
		portCalls{views, cfg.Manager}.routes(r)
		ufmCalls{views, partitions, cfg.Version}.routes(r)
	}
	if cfg.Simulator != nil {
		simulatorRoutes(r, cfg.Simulator, from.Settings)
	}
	mux.Handle("GET /metrics", scraper{views, from, cfg.Manager, cfg.Monitor, cfg.Logs, status.status, findings.diagnose})
	mux.HandleFunc("GET /{$}", web.Serve)
	mux.HandleFunc("GET /{file}", web.Serve)
	return mux
}

func newViewer(cfg Config) *viewer {
	if cfg.Memory == nil {
		cfg.Memory = history.Open("", 0, cfg.Log)
	}
	return &viewer{sourceOf(cfg), cfg.Memory, cfg.Monitor, cfg.Health}
}

func newExaminer(cfg Config, views *viewer) *examiner {
	return &examiner{views: views, source: views.source, monitor: cfg.Monitor, memory: views.memory, joins: refusedJoins{cfg.Manager, views.memory}}
}

// Diagnose returns what GET findings would, without a limit.
func Diagnose(cfg Config) Diagnosis { return newExaminer(cfg, newViewer(cfg)).diagnose() }

// Read returns the fabric with its tables and counters, as GET topology?format=reading would.
func Read(cfg Config) (*dump.Reading, error) { return newViewer(cfg).reading() }

// Remember keeps the memory up to date and on disk until ctx ends, whether or not anybody asks.
func Remember(ctx context.Context, cfg Config) {
	views := newViewer(cfg)
	joins := refusedJoins{cfg.Manager, views.memory}
	var joinsKept time.Time
	views.memory.Run(ctx, cfg.Events, func() {
		if snapshot := views.source.Snapshot(); snapshot != nil {
			views.memory.Observe(snapshot, views.source.Status().Losses)
		}
		if (time.Since(joinsKept) >= joinPause || ctx.Err() != nil) && joins.keep() {
			joinsKept = time.Now()
		}
	})
}
