package lnettool

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/singleflight"

	"github.com/heddle-fabric/heddle/lnet"
)

// ServeMetrics pings the targets for each scrape of /metrics, until ctx ends.
// A scraper cannot choose the targets.
func (p *Pinger) ServeMetrics(ctx context.Context, listener net.Listener, targets []lnet.NID) error {
	var round singleflight.Group // scrapes that overlap share their pings
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(func() []Answer {
		answers, _, _ := round.Do("", func() (any, error) { return p.Ping(ctx, targets), nil })
		return answers.([]Answer)
	}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}
	stopped := make(chan error, 1)
	defer context.AfterFunc(ctx, func() { stopped <- server.Shutdown(context.Background()) })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return <-stopped
}

type collector func() []Answer

// Describe is empty, since describing by collecting would ping at start-up.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (ping collector) Collect(out chan<- prometheus.Metric) {
	up := prometheus.NewDesc("heddle_lnet_up", "Whether the NID answered an LNet ping.", []string{"nid"}, nil)
	seconds := prometheus.NewDesc("heddle_lnet_ping_seconds", "The quickest ping of this scrape. The first includes connecting.", []string{"nid"}, nil)
	interfaceUp := prometheus.NewDesc("heddle_lnet_interface_up", "Whether the node reports one of its interfaces as up.", []string{"nid", "interface"}, nil)
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	truth := map[bool]float64{true: 1}
	for _, a := range ping() {
		if gauge(up, truth[a.Up], a.NID.String()); !a.Up {
			continue
		}
		gauge(seconds, slices.Min(a.RoundTrips).Seconds(), a.NID.String())
		listed := map[string]bool{} // one node that repeats a NID must not fail the whole scrape
		for _, ni := range a.Interfaces {
			if name := ni.NID.String(); !listed[name] {
				listed[name] = true
				gauge(interfaceUp, truth[ni.Status == lnet.StatusUp], a.NID.String(), name)
			}
		}
	}
}
