package watch_test

import (
	"cmp"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/health"
	"github.com/heddle-fabric/heddle/internal/watch"
)

func TestCablesAreReadWithinTheBudget(t *testing.T) {
	run(t, cmp.Or(os.Getenv("HEDDLE_TEST_CABLES"), "fattree2:16"), func(r *rig) {
		r.watch("H-31", func(c *watch.Config) { c.Settings.PerfMgrPoll = false })
		counters := r.NewMonitor(config.DefaultSettings().CounterOptions) // in place of the rig's
		cables := r.NewHealth(counters, health.DefaultOptions)
		var running sync.WaitGroup
		running.Go(func() { counters.Run(r.t.Context()) })
		running.Go(func() { cables.Run(r.t.Context()) })
		r.t.Cleanup(running.Wait)
		if _, err := r.Console(`Fade "H-5"[1] tx 7`); err != nil {
			r.t.Fatal(err)
		}
		began := time.Now()
		for cables.Stats().Readings == 0 && time.Since(began) < time.Hour {
			time.Sleep(time.Second)
		}
		f := r.Snapshot().Fabric
		found, most := cables.Findings(f), r.busiestSecond(began)
		r.t.Logf("the reading took %v, with at most %d MADs in a second and %d polls", cables.Stats().Took, most, counters.Stats().Polls)
		if len(found) != 1 || f.PortName(found[0].Port) != "H-5 port 1" || most > watch.DefaultBudget || r.writes > 0 {
			r.t.Errorf("%d writes, and found %+v", r.writes, found)
		}
	}, withoutAudit)
}
