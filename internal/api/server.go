// Package api serves a manager over HTTP: JSON described by OpenAPI, an event
// stream, Prometheus metrics, the web page and the UFM calls that ib-kubernetes
// makes. Reads come from a snapshot and never wait for the manager. It also
// holds the client that heddle's commands use.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/heddle-fabric/heddle/internal/event"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/fabric/resolve"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/logging"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/sm"
	"github.com/heddle-fabric/heddle/internal/subnet"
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

type server struct {
	Config
	source  source
	api     huma.API
	plan    planCache
	started time.Time
}

// NewHandler returns the API. It costs nothing until the first request.
func NewHandler(cfg Config) http.Handler {
	s := newServer(cfg)
	routes := sync.OnceValue(s.routes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		s.dateAnswer(w, r)
		if !s.refusesChange(w, r) {
			routes().ServeHTTP(w, r)
		}
	})
}

func newServer(cfg Config) *server {
	if cfg.Memory == nil {
		cfg.Memory = history.Open("", 0, cfg.Log)
	}
	return &server{Config: cfg, source: sourceOf(cfg), started: time.Now()}
}

func (s *server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	config := huma.DefaultConfig("heddle", s.Version)
	// The library's own page would load scripts from another site.
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = prefix+"/openapi", "", "", nil
	config.RejectUnknownQueryParameters = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{}, {"token": {}}}
	s.api = humago.New(mux, config)

	s.statusRoutes()
	s.fabricRoutes()
	s.counterRoutes()
	s.cableRoutes()
	s.doctorRoutes()
	s.jobRoutes()
	s.memoryRoutes()
	s.eventRoutes()
	s.partitionRoutes()
	s.groupRoutes()
	if s.Observer != nil {
		s.observerRoutes()
	} else {
		s.controlRoutes()
		s.ufmRoutes()
	}
	if s.Simulator != nil {
		s.simulatorRoutes()
	}
	mux.HandleFunc("GET /metrics", s.serveMetrics)
	mux.HandleFunc("GET /{$}", web.Serve)
	mux.HandleFunc("GET /{file}", web.Serve)
	return mux
}

type (
	none            struct{}
	withBody[T any] struct{ Body T }
)

// get registers a call that changes nothing.
func get[In, Out any](s *server, path, summary string, answer func(context.Context, *In) (Out, error)) {
	register(s, http.MethodGet, prefix+path, summary, answer)
}

// change registers a call that takes a document, and logs who made it and how it ended.
func change[In, Out any](s *server, method, path, summary string, apply func(context.Context, *In) (Out, error)) {
	register(s, method, path, summary, func(ctx context.Context, in *withBody[In]) (Out, error) {
		out, err := apply(ctx, &in.Body)
		s.audit(ctx, summary, in.Body, err)
		return out, err
	})
}

func register[In, Out any](s *server, method, path, summary string, handle func(context.Context, *In) (Out, error)) {
	operation := huma.Operation{Method: method, Path: path, Summary: summary, OperationID: operationID(summary)}
	huma.Register(s.api, operation, func(ctx context.Context, in *In) (*withBody[Out], error) {
		ctx, cancel := context.WithTimeout(ctx, workTimeout)
		defer cancel()
		out, err := handle(ctx, in)
		if err != nil {
			return nil, withStatus(err)
		}
		return &withBody[Out]{out}, nil
	})
}

func operationID(summary string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(summary), func(r rune) bool { return r < 'a' || r > 'z' }), "-")
}

func withStatus(err error) error {
	if _, has := errors.AsType[huma.StatusError](err); has {
		return err
	}
	status := http.StatusInternalServerError
	if _, refused := errors.AsType[subnet.Refusal](err); refused {
		status = http.StatusConflict
	} else if errors.Is(err, perf.ErrNotMaster) {
		status = http.StatusServiceUnavailable
	} else if errors.Is(err, subnet.ErrUnconfirmed) || errors.Is(err, context.DeadlineExceeded) {
		status = http.StatusGatewayTimeout
	}
	return huma.NewError(status, err.Error())
}

func (s *server) audit(ctx context.Context, what string, request any, err error) {
	const longest = 4096
	text, _ := json.Marshal(request) // it was decoded from JSON a moment ago
	details := []any{"by", caller(ctx), "request", string(text[:min(len(text), longest)])}
	if err != nil {
		s.Log.Warn(what+": "+err.Error(), append(details, "event", "change_failed")...)
		return
	}
	s.Log.Info(what, append(details, "event", "change")...)
}

// view returns the subnet as last read, also on a standby.
func (s *server) view() (inspect.View, error) {
	observation, snapshot := s.source.Observation(), s.source.Snapshot()
	if snapshot == nil {
		return inspect.View{}, huma.Error503ServiceUnavailable("the manager has not read the fabric yet; see heddle status")
	}
	s.Memory.Observe(snapshot, s.source.Status().Losses)
	snapshot, losses := s.Memory.Recall(snapshot)
	return inspect.View{Snapshot: snapshot, Changes: s.source.Changes(), Losses: losses, Monitor: s.Monitor, Health: s.Health, Observation: observation}, nil
}

// routedView is view for the questions that need routes or partitions.
func (s *server) routedView() (inspect.View, error) {
	v, err := s.view()
	if err == nil && (v.Routing == nil || v.Partitions == nil) {
		err = huma.Error503ServiceUnavailable("only a master with the subnet up knows this; see heddle status")
	}
	return v, err
}

// find resolves one place. The empty name is no place.
func find(v inspect.View, name string) (fabric.PortRef, error) {
	if name == "" {
		return fabric.PortRef{}, nil
	}
	return orNotFound(resolve.New(v.Fabric).One(name))
}

func orNotFound[T any](found T, err error) (T, error) {
	if err != nil {
		err = huma.Error404NotFound(err.Error())
	}
	return found, err
}

// viewIn is viewAt for a list of places. The empty list is the whole fabric.
func viewIn(view func() (inspect.View, error), list string) (v inspect.View, places []fabric.PortRef, err error) {
	v, err = view()
	if err == nil && list != "" {
		places, err = orNotFound(resolve.New(v.Fabric).All(list))
	}
	return v, places, err
}

// viewAt combines one of the views with find.
func viewAt(view func() (inspect.View, error), name string) (v inspect.View, r fabric.PortRef, err error) {
	v, err = view()
	if err == nil {
		r, err = find(v, name)
	}
	return v, r, err
}
