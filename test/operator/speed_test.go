package operator

import (
	"strings"
	"testing"
)

// largeFabric has 11,664 hosts.
const largeFabric = "fattree3:36"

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
