package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/sse"

	"github.com/heddle-fabric/heddle/internal/event"
)

const streamPath = prefix + "/events/stream"

// keepAlive is how often a quiet stream shows that it is there, and finds out whether its reader is.
const keepAlive = 20 * time.Second

// eventCalls list and stream events.
type eventCalls struct {
	views   *viewer
	journal *event.Journal
}

func (s eventCalls) routes(r router) {
	get(r, "/events", "List the latest events, oldest first", func(_ context.Context, in *struct {
		Paging
		EventFilter
	}) (Page[event.Event], error) {
		filter, err := s.eventFilter(in.EventFilter)
		events, _ := s.journal.After(in.After)
		return paginate(in.Paging, slices.Values(events), func(e event.Event) uint64 { return e.Seq }, func(e event.Event) (event.Event, bool) { return e, filter.Selects(e) }), err
	})
	sse.Register(r.api, huma.Operation{
		OperationID: "stream-events", Method: http.MethodGet, Path: streamPath, Summary: "Follow events",
	}, map[string]any{"message": event.Event{}}, s.streamEvents)
}

// An EventFilter selects events.
type EventFilter struct {
	Where
	Since time.Time `query:"since"`
	Until time.Time `query:"until"`
}

func (s eventCalls) eventFilter(asked EventFilter) (*event.Filter, error) {
	filter := &event.Filter{Since: asked.Since, Until: asked.Until}
	if asked.Place == "" {
		return filter, nil
	}
	v, places, err := viewIn(s.views.view, asked.Place)
	for _, r := range places {
		filter.AddPlace(v.Fabric.Name(r.Node), r.Num)
	}
	return filter, err
}

func (s eventCalls) streamEvents(ctx context.Context, in *struct {
	After  uint64 `query:"after" doc:"Start after this seq. Without it, the stream starts with every event kept"`
	Resume uint64 `header:"Last-Event-ID"`
	EventFilter
}, send sse.Sender) {
	filter, err := s.eventFilter(in.EventFilter)
	if err != nil {
		_ = send(sse.Message{Comment: err.Error()})
		return
	}
	for seq := cmp.Or(in.Resume, in.After); ; {
		events, more := s.journal.After(seq)
		for _, e := range events {
			seq = e.Seq
			if filter.Selects(e) && send(sse.Message{IDString: strconv.FormatUint(seq, 10), Data: e}) != nil {
				return
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-more:
		case <-time.After(keepAlive):
			if send(sse.Message{Comment: "quiet"}) != nil {
				return
			}
		}
	}
}
