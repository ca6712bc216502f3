package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

// measureJobs times whole commands, beside the same manager's bring-up. No peer routes for jobs.
func measureJobs(t *trial) {
	if t.side != heddle {
		return
	}
	lab, socket := startRig(t), filepath.Join(t.TempDir(), "api.sock")
	m := lab.startManager(launch{side: heddle, flags: []string{"--api-socket", socket}})
	m.WaitFor("SUBNET UP")
	t.record("bring-up", seconds, time.Since(m.Started).Seconds())
	m.awaitRest(briefLull)

	ask := func(args ...string) float64 {
		return complete(t, exec.Command(testkit.Heddle(t), append(args, "--manager", socket)...))
	}
	var free []string
	for _, host := range t.hosts {
		free = append(free, t.fabric.Port(host).GUID.String())
	}
	slices.Sort(free)
	large := min(1000, len(free)/4)
	measure := func(where string) {
		for _, size := range []int{8, large} {
			var times []float64
			for range 5 {
				hosts := free[t.random().IntN(len(free)-size+1):][:size]
				times = append(times, ask("job", "start", "timed", strings.Join(hosts, ",")))
				ask("job", "end", "timed")
				m.awaitRest(0)
			}
			t.record(fmt.Sprintf("%d hosts, %s", size, where), seconds, slices.Sorted(slices.Values(times))[2])
		}
	}
	measure("empty machine")

	// Jobs fill two thirds of the machine, and leave gaps between them.
	rest, rng := free, t.random()
	free = nil
	for id := 0; len(rest) > 0; id++ {
		size := min(1+rng.IntN(large/2), len(rest))
		gap := min(size/2+1, len(rest)-size)
		ask("job", "start", fmt.Sprint(id), strings.Join(rest[:size], ","))
		free, rest = append(free, rest[size:size+gap]...), rest[size+gap:]
	}
	large = min(large, len(free))
	measure("between other jobs")
}
