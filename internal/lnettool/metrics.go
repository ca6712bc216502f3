package lnettool

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/heddle-fabric/heddle/internal/promtext"
	"github.com/heddle-fabric/heddle/lnet"
)

// scraperPatience bounds the wait for a request and for its answer to be read, and so the wait at exit.
const scraperPatience = 10 * time.Second

// ServeMetrics pings the targets for each scrape of /metrics, until ctx ends.
// A scraper cannot choose the targets.
func (p *Pinger) ServeMetrics(ctx context.Context, listener net.Listener, targets []lnet.NID) error {
	var round singleflight.Group // scrapes that overlap share their pings
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		// The pings have their own timeout, and do not count against the scraper. Every connection has deadlines.
		conn := http.NewResponseController(w)
		_ = conn.SetWriteDeadline(time.Time{})
		answers, _, _ := round.Do("", func() (any, error) { return p.Ping(ctx, targets), nil })
		_ = conn.SetWriteDeadline(time.Now().Add(scraperPatience))
		out := promtext.Respond(w, r)
		defer out.Close()
		writeMetrics(out, answers.([]Answer))
	})
	server := &http.Server{Handler: mux, ReadTimeout: scraperPatience, WriteTimeout: scraperPatience, IdleTimeout: 5 * time.Minute}
	stopped := make(chan error, 1)
	defer context.AfterFunc(ctx, func() { stopped <- server.Shutdown(context.Background()) })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return <-stopped
}

func writeMetrics(out *promtext.Writer, answers []Answer) {
	target := func(a Answer) string {
		labels := promtext.Label("nid", a.NID.String())
		if !a.Via.IsZero() {
			labels += "," + promtext.Label("via", a.Via.String())
		}
		return labels
	}
	out.Family("lnet_up", "gauge", "Whether the NID answered an LNet ping.")
	for _, a := range answers {
		out.Sample(target(a), promtext.OneIf(a.Up))
	}
	answered := slices.DeleteFunc(slices.Clone(answers), func(a Answer) bool { return !a.Up })
	out.Family("lnet_ping_seconds", "gauge", "The quickest ping of this scrape. The first includes connecting.")
	for _, a := range answered {
		out.Sample(target(a), slices.Min(a.RoundTrips).Seconds())
	}
	out.Family("lnet_interface_up", "gauge", "Whether the node reports one of its interfaces as up.")
	for _, a := range answered {
		listed := map[string]bool{} // one node that repeats a NID must not spoil the scrape
		for _, ni := range a.Interfaces {
			if name := ni.NID.String(); !listed[name] {
				listed[name] = true
				out.Sample(promtext.Label("interface", name)+","+target(a), promtext.OneIf(ni.Status == lnet.StatusUp))
			}
		}
	}
}
