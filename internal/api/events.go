package api

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/sse"

	"github.com/heddle-fabric/heddle/internal/event"
)

const streamPath = prefix + "/events/stream"

// keepAlive is how often a quiet stream shows that it is there, and finds out whether its reader is.
const keepAlive = 20 * time.Second

func (s *server) eventRoutes() {
	get(s, "/events", "List the latest events, oldest first", func(_ context.Context, in *Paging) (Page[event.Event], error) {
		events, _ := s.Events.After(in.After)
		return pageOf(*in, events, func(e event.Event) uint64 { return e.Seq }), nil
	})
	sse.Register(s.api, huma.Operation{
		OperationID: "stream-events", Method: http.MethodGet, Path: streamPath, Summary: "Follow events",
	}, map[string]any{"message": event.Event{}}, s.streamEvents)
}

func (s *server) streamEvents(ctx context.Context, in *struct {
	After  uint64 `query:"after" doc:"Start after this seq. Without it, the stream starts with every event kept"`
	Resume uint64 `header:"Last-Event-ID"`
}, send sse.Sender) {
	for seq := cmp.Or(in.Resume, in.After); ; {
		events, more := s.Events.After(seq)
		for _, e := range events {
			if seq = e.Seq; send(sse.Message{IDString: strconv.FormatUint(seq, 10), Data: e}) != nil {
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
