package api

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// A router turns functions into calls of the API.
type router struct {
	api huma.API
	log *slog.Logger
}

func newRouter(mux *http.ServeMux, version string, log *slog.Logger) router {
	config := huma.DefaultConfig("heddle", version)
	// The library's own page would load scripts from another site.
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = prefix+"/openapi", "", "", nil
	config.RejectUnknownQueryParameters = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{}, {"token": {}}}
	return router{humago.New(mux, config), log}
}

type (
	none            struct{}
	withBody[T any] struct{ Body T }
)

// get registers a call that changes nothing.
func get[In, Out any](r router, path, summary string, answer func(context.Context, *In) (Out, error)) {
	register(r, http.MethodGet, prefix+path, summary, answer)
}

// change registers a call that takes a document, and logs who made it and how it ended.
func change[In, Out any](r router, method, path, summary string, apply func(context.Context, *In) (Out, error)) {
	register(r, method, path, summary, func(ctx context.Context, in *withBody[In]) (Out, error) {
		out, err := apply(ctx, &in.Body)
		r.audit(ctx, summary, &in.Body, err)
		return out, err
	})
}

func register[In, Out any](r router, method, path, summary string, handle func(context.Context, *In) (Out, error)) {
	operation := huma.Operation{Method: method, Path: path, Summary: summary, OperationID: operationID(summary), BodyReadTimeout: readTimeout}
	huma.Register(r.api, operation, func(ctx context.Context, in *In) (*withBody[Out], error) {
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

// A jobRequest is logged by its job and makes no event, since a busy scheduler would push all others out of the journal.
type jobRequest interface{ job() string }

func (r router) audit(ctx context.Context, what string, request any, err error) {
	level, kind := slog.LevelInfo, "change"
	if err != nil {
		level, kind, what = slog.LevelWarn, "change_failed", what+": "+err.Error()
	}
	if in, is := request.(jobRequest); is {
		r.log.Log(ctx, level, what, "job", in.job(), "by", caller(ctx))
		return
	}
	const longest = 4096
	text, _ := json.Marshal(request) // it was decoded from JSON a moment ago
	r.log.Log(ctx, level, what, "by", caller(ctx), "request", string(text[:min(len(text), longest)]), "event", kind)
}
