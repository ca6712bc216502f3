package api

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"net/http"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-fabric/heddle/iba"
)

// An exposition writes Prometheus's text format as it goes. A large fabric has
// half a million series, which a registry would first gather and sort in memory.
type exposition struct {
	*bufio.Writer
	name string // of the family being written
}

func (e *exposition) family(name, kind, help string) {
	e.name = "heddle_" + name
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", e.name, help, kind)
}

func (e *exposition) sample(labels string, value float64) {
	line := append(e.AvailableBuffer(), e.name...)
	if labels != "" {
		line = append(append(append(line, '{'), labels...), '}')
	}
	line = strconv.AppendFloat(append(line, ' '), value, 'f', -1, 64)
	_, _ = e.Write(append(line, '\n'))
}

func (e *exposition) single(name, kind, help string, value float64) {
	e.family(name, kind, help)
	e.sample("", value)
}

func (e *exposition) labelled(name, kind, help, by string, values map[string]uint64) {
	e.family(name, kind, help)
	for _, value := range slices.Sorted(maps.Keys(values)) {
		e.sample(label(by, value), float64(values[value]))
	}
}

// label takes printable text, so it has no line ends to escape.
func label(name, value string) string {
	return name + `="` + strings.ReplaceAll(strings.ReplaceAll(value, `\`, `\\`), `"`, `\"`) + `"`
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (s *server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	ports := r.URL.Query().Get("ports")
	if !slices.Contains([]string{"", "all", "switch", "none"}, ports) {
		refuse(w, http.StatusUnprocessableEntity, "ports is all, switch or none")
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	var body io.Writer = w
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
		defer packed.Close()
		body = packed
	}
	e := &exposition{Writer: bufio.NewWriterSize(body, 64<<10)}
	defer e.Flush()

	status := s.status()
	s.writeManagerMetrics(e, &status)
	// Only the master speaks of the fabric, so that sums over managers are right.
	if v, err := s.view(); err == nil && status.Up {
		s.writeFabricMetrics(e, &status)
		if ports != "none" {
			writePortMetrics(e, v, ports == "switch")
		}
	}
}

func (s *server) writeManagerMetrics(e *exposition, status *Status) {
	e.family("build_info", "gauge", "The version of heddle.")
	e.sample(label("version", status.Version), 1)
	e.family("sm_state", "gauge", "1 for the state that the manager is in.")
	for state := range iba.SMMaster + 1 {
		e.sample(label("state", stateName(state)), oneIf(stateName(state) == status.State))
	}
	e.single("subnet_up", "gauge", "1 on a master whose subnet is up.", oneIf(status.Up))
	e.single("sweeps_total", "counter", "Sweeps of the fabric.", float64(status.Sweeps))
	e.single("repairs_total", "counter", "Changes of topology that were routed.", float64(status.Repairs))
	e.single("last_repair_duration_seconds", "gauge", "The time that the latest repair took.", status.LastRepair)
	e.single("traps_total", "counter", "Traps received.", float64(status.Traps))
	smps := s.Manager.Status().SMPs
	e.single("smps_total", "counter", "Subnet management packets sent, with repeats.", float64(smps.Sent))
	e.single("smp_retries_total", "counter", "Subnet management packets repeated.", float64(smps.Retries))
	e.single("smp_failures_total", "counter", "Subnet management requests that got no answer.", float64(smps.Failed))
	s.writeSAMetrics(e)

	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(memory)
	e.single("memory_bytes", "gauge", "Memory that the Go runtime holds.", float64(memory[0].Value.Uint64()-memory[1].Value.Uint64()))

	counts := map[string]float64{}
	for _, finding := range s.diagnose().Findings {
		counts[label("kind", finding.Kind)+","+label("severity", string(finding.Severity))]++
	}
	e.family("findings", "gauge", "What heddle doctor finds.")
	for _, labels := range slices.Sorted(maps.Keys(counts)) {
		e.sample(labels, counts[labels])
	}
}

func (s *server) writeFabricMetrics(e *exposition, status *Status) {
	e.single("hosts", "gauge", "End ports other than switches.", float64(status.Hosts))
	e.single("switches", "gauge", "Switches.", float64(status.Switches))
	e.single("links", "gauge", "Cables with a link.", float64(status.Links))
	e.single("drains", "gauge", "Drained links and switches.", float64(status.Drains))
	e.single("other_managers", "gauge", "Other subnet managers.", float64(len(status.Managers)))
	e.family("routing_info", "gauge", "The routing engine that runs.")
	e.sample(label("engine", status.Engine), 1)
	e.single("polls_total", "counter", "Polls of all ports' counters.", float64(status.Polls))
	if options := s.Monitor.Options(); options.PerfMgrPoll && status.Polls > 0 {
		e.single("poll_interval_seconds", "gauge", "The time between polls.", options.PerfMgrSweepTime.Seconds())
		e.single("poll_timestamp_seconds", "gauge", "When the latest poll ended.", float64(status.PolledAt.Unix()))
		e.single("poll_duration_seconds", "gauge", "The time that the latest poll took.", status.LastPoll)
		e.single("poll_silent_ports", "gauge", "Ports that did not answer the latest poll.", float64(status.SilentPorts))
	}
}

func (s *server) writeSAMetrics(e *exposition) {
	counts := s.Manager.SA().Counters()
	e.labelled("sa_requests_total", "counter", "SA requests admitted.", "attribute", counts.Requests)
	e.labelled("sa_dropped_total", "counter", "SA requests that got no answer.", "cause", counts.Dropped)
	e.single("sa_refused_total", "counter", "SA requests answered with an error.", float64(counts.Refused))
	e.single("sa_queued_requests", "gauge", "SA requests waiting.", float64(counts.Queued))
	e.labelled("sa_records", "gauge", "What hosts have registered with the SA.", "kind", map[string]uint64{
		"group": uint64(counts.Groups), "member": uint64(counts.Members), "service": uint64(counts.Services),
		"subscription": uint64(counts.Subscriptions), "alias": uint64(counts.Aliases),
	})
}
