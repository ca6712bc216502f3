package api

import (
	"maps"
	"net/http"
	"runtime/metrics"
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/logging"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/promtext"
	"github.com/heddle-fabric/heddle/internal/sm"
)

// A scraper answers Prometheus.
type scraper struct {
	views    *viewer
	source   source
	manager  *sm.Manager // nil on an observer
	monitor  *perf.Monitor
	logs     *logging.Log
	status   func() Status
	diagnose func() Diagnosis
}

func (s scraper) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ports := r.URL.Query().Get("ports")
	if !slices.Contains([]string{"", "all", "switch", "none"}, ports) {
		refuse(w, http.StatusUnprocessableEntity, "ports is all, switch or none")
		return
	}
	e := promtext.Respond(w, r)
	defer e.Close()

	status := s.status()
	s.writeCommonMetrics(e, &status)
	e.Single("watching", "gauge", "1 on an observer that has read the fabric, and can reach it.", promtext.OneIf(status.isWatching()))
	if status.Watching != nil {
		writeObserverMetrics(e, &status)
	} else {
		s.writeManagerMetrics(e, &status)
	}
	// Of the managers only the master speaks of the fabric, so that sums over them are right.
	if v, err := s.views.view(); err == nil && (status.Up || status.isWatching()) {
		s.writeFabricMetrics(e, &status)
		writeCableMetrics(e, v, ports)
		if ports != "none" {
			writePortMetrics(e, v, ports == "switch")
		}
	}
}

func (status *Status) isWatching() bool {
	return status.Watching != nil && status.Watching.Ready && !status.CutOff
}

func writeObserverMetrics(e *promtext.Writer, status *Status) {
	w := status.Watching
	e.Single("watch_mads_total", "counter", "MADs that the observer has sent.", float64(w.MADs))
	e.Single("watch_round_seconds", "gauge", "The time in which every link is read once.", w.Round)
	if !status.isWatching() {
		return
	}
	e.Single("watch_tables_timestamp_seconds", "gauge", "When the latest reading of the tables began.", float64(w.TablesRead.Unix()))
	e.Single("max_link_load", "gauge", "The most pairs of hosts whose routes share a link.", float64(w.MaxLoad))
	if w.SAResponse > 0 {
		e.Single("sa_response_seconds", "gauge", "The time that the SA took over a path.", w.SAResponse)
	}
}

func (s scraper) writeManagerMetrics(e *promtext.Writer, status *Status) {
	e.Family("sm_state", "gauge", "1 for the state that the manager is in.")
	for state := range iba.SMMaster + 1 {
		e.Sample(promtext.Label("state", stateName(state)), promtext.OneIf(stateName(state) == status.State))
	}
	e.Single("subnet_up", "gauge", "1 on a master whose subnet is up, and within its reach.", promtext.OneIf(status.Up))
	e.Single("sweeps_total", "counter", "Sweeps of the fabric.", float64(status.Sweeps))
	e.Single("repairs_total", "counter", "Changes of topology that were routed.", float64(status.Repairs))
	e.Single("last_repair_duration_seconds", "gauge", "The time that the latest repair took.", status.LastRepair)
	e.Single("traps_total", "counter", "Traps received.", float64(status.Traps))
	e.Single("routing_setbacks_total", "counter", "Repairs and plans that failed, or did not pass verification.", float64(s.manager.Status().Setbacks))
	s.writeSAMetrics(e)
}

func (s scraper) writeCommonMetrics(e *promtext.Writer, status *Status) {
	e.Family("build_info", "gauge", "The version of heddle.")
	e.Sample(promtext.Label("version", status.Version), 1)
	if s.logs != nil {
		e.Single("log_lines_dropped_total", "counter", "Log lines that a destination was too slow for.", float64(s.logs.Dropped()))
	}
	smps := s.source.Status().SMPs
	e.Single("smps_total", "counter", "Subnet management packets sent, with repeats.", float64(smps.Sent))
	e.Single("smp_retries_total", "counter", "Subnet management packets repeated.", float64(smps.Retries))
	e.Single("smp_failures_total", "counter", "Subnet management requests that got no answer.", float64(smps.Failed))

	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(memory)
	e.Single("memory_bytes", "gauge", "Memory that the Go runtime holds.", float64(memory[0].Value.Uint64()-memory[1].Value.Uint64()))

	counts, acknowledged := map[string]float64{}, 0.0
	for _, finding := range s.diagnose().Findings {
		if finding.Acknowledged != nil {
			acknowledged++
		} else {
			counts[promtext.Label("kind", finding.Kind)+","+promtext.Label("severity", string(finding.Severity))]++
		}
	}
	e.Single("acknowledged_findings", "gauge", "The findings that somebody has marked as known.", acknowledged)
	e.Family("findings", "gauge", "What heddle doctor finds, but for those.")
	for _, labels := range slices.Sorted(maps.Keys(counts)) {
		e.Sample(labels, counts[labels])
	}
}

func (s scraper) writeFabricMetrics(e *promtext.Writer, status *Status) {
	e.Single("hosts", "gauge", "End ports other than switches and aggregation nodes.", float64(status.Hosts))
	e.Single("switches", "gauge", "Switches.", float64(status.Switches))
	e.Single("links", "gauge", "Cables with a link.", float64(status.Links))
	e.Single("drains", "gauge", "Drained links and switches.", float64(status.Drains))
	e.Single("other_managers", "gauge", "Other subnet managers.", float64(len(status.Managers)))
	if status.Engine != "" {
		e.Family("routing_info", "gauge", "The routing engine that runs.")
		e.Sample(promtext.Label("engine", status.Engine), 1)
	}
	e.Single("polls_total", "counter", "Polls of all ports' counters.", float64(status.Polls))
	if options := s.monitor.Options(); options.PerfMgrPoll && status.Polls > 0 {
		e.Single("poll_interval_seconds", "gauge", "The time between polls.", options.PerfMgrSweepTime.Seconds())
		e.Single("poll_timestamp_seconds", "gauge", "When the latest poll ended.", float64(status.PolledAt.Unix()))
		e.Single("poll_duration_seconds", "gauge", "The time that the latest poll took.", status.LastPoll)
		e.Single("poll_silent_ports", "gauge", "Ports that did not answer the latest poll.", float64(status.SilentPorts))
	}
}

func (s scraper) writeSAMetrics(e *promtext.Writer) {
	counts := s.manager.SA().Counters()
	e.Labelled("sa_requests_total", "counter", "SA requests admitted.", "attribute", counts.Requests)
	e.Labelled("sa_dropped_total", "counter", "SA requests that got no answer.", "cause", counts.Dropped)
	e.Single("sa_refused_total", "counter", "SA requests answered with an error.", float64(counts.Refused))
	e.Single("sa_queued_requests", "gauge", "SA requests waiting.", float64(counts.Queued))
	e.Labelled("sa_records", "gauge", "What hosts have registered with the SA.", "kind", map[string]uint64{
		"group": uint64(counts.Groups), "member": uint64(counts.Members), "service": uint64(counts.Services),
		"subscription": uint64(counts.Subscriptions), "alias": uint64(counts.Aliases),
	})
}
