package operator

import (
	"strings"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

// largeFabric has 11,664 hosts.
const largeFabric = "fattree3:36"

// BenchmarkPoll sets a poll of 3,888 hosts on ibsim beside ibqueryerrors.
func BenchmarkPoll(b *testing.B) {
	testkit.Need(b, "ibqueryerrors")
	lab, m := onIBSim(b, "fattree3:36,12", "--sweep", "0", "--no-perfmgr-poll")
	first := askJSON[api.Status](m, "counters", "poll")
	var ours, theirs, theirsWithData float64
	timed := func(flags ...string) float64 {
		start := time.Now()
		if out, _ := lab.Command(b.Context(), "", "ibqueryerrors", flags...).Output(); !strings.Contains(string(out), "ports checked") {
			b.Fatalf("ibqueryerrors printed %q", out)
		}
		return time.Since(start).Seconds()
	}
	for b.Loop() {
		status := askJSON[api.Status](m, "counters", "poll")
		if status.PolledPorts != 2*status.Links {
			b.Fatalf("read %d ports of %d", status.PolledPorts, 2*status.Links)
		}
		ours, theirs, theirsWithData = ours+status.LastPoll, theirs+timed(), theirsWithData+timed("--counters")
	}
	b.ReportMetric(first.LastPoll, "first-poll-s")
	b.ReportMetric(ours/float64(b.N), "poll-s")
	b.ReportMetric(theirs/float64(b.N), "ibqueryerrors-s")
	b.ReportMetric(theirsWithData/float64(b.N), "ibqueryerrors-counters-s")
}

// BenchmarkCommands times each command, and a scrape, as a person would wait for it.
func BenchmarkCommands(b *testing.B) {
	m := simulate(b, largeFabric, "--perfmgr_sweep_time_s", "3600")
	m.ask("counters", "poll")
	m.ask("counters", "poll")
	for _, line := range []string{
		"status", "doctor", "nodes", "ports", "ports leaf7-7", "ports --problems", "path H-0 H-11000", "groups", "partitions", "partitions 0x7fff",
		"counters", "counters --errors", "counters leaf7-7", "events", "balance", "resweep", "drain core3-3; undrain core3-3",
		"partitions add 0x10 0x0002c90300000009; partitions remove 0x10 0x0002c90300000009",
		"topology", "topology --format graphviz", "topology --format slurm",
	} {
		b.Run(line, func(b *testing.B) {
			for b.Loop() {
				for command := range strings.SplitSeq(line, ";") {
					output(b, m.command(strings.Fields(command)...))
				}
			}
		})
	}
	b.Run("scrape", func(b *testing.B) {
		for b.Loop() {
			b.SetBytes(int64(len(fetch(b, m.url("metrics")))))
		}
	})
}
