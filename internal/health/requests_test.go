package health_test

import (
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sim"
)

func (r *rig) refreshPlace(name string) (took time.Duration) {
	r.t.Helper()
	began := time.Now()
	if err := r.RefreshPlaces(r.t.Context(), r.fabric(), []fabric.PortRef{r.at(name)}); err != nil {
		r.t.Fatal(err)
	}
	return time.Since(began)
}

func TestOneCableIsReadWithoutWaitingForTheRest(t *testing.T) {
	onFabric(t, "fattree3:12,speed=NDR", sim.Options{}, func(t *testing.T, r *rig) {
		for i := range r.Plan.Present() {
			r.Defects.SetServiceTime(i, 10*time.Millisecond)
		}
		const last, other = "leaf11-5:7", "leaf0-0:8"
		r.console("Heat %s 90", last)
		r.console("Heat %s 90", other)
		r.watch()
		const within = 2 * time.Second
		if took := r.refreshPlace(last); took > within || r.Monitor.Stats().Readings > 0 {
			t.Errorf("before the first reading it takes %v", took)
		}
		r.wantFindings("module_hot at " + last)
		r.readings(1)
		if full := r.Monitor.Stats().Took; full < 4*within {
			t.Fatalf("a full reading takes only %v", full)
		}

		time.Sleep(time.Minute)
		r.console("Heat %s 0", last)
		heard := r.overhear()
		if took := r.refreshPlace(last); took > within || len(*heard) > 200 {
			t.Errorf("between readings it takes %v and %d requests", took, len(*heard))
		}
		r.wantFindings("module_hot at " + other)
		asked := len(*heard)
		r.refreshPlace(last)
		equal(t, "requests to read it again at once", len(*heard)-asked, 0)

		time.Sleep(time.Until(r.Monitor.Stats().Finished.Add(interval - r.Monitor.Stats().Took + 2*time.Second)))
		r.console("Heat %s 90", last)
		if took := r.refreshPlace(last); took > within || r.Monitor.Stats().Readings > 1 {
			t.Errorf("during a reading it takes %v", took)
		}
		equal(t, "findings during a reading", len(r.Findings(r.fabric())), 2)
		r.readings(1)
		for _, c := range r.cables() {
			if c.Status == "unknown" || time.Since(c.Ends[0].Module.ReadAt) > time.Minute {
				t.Fatalf("the reading has left out %+v", c)
			}
		}
	})
}

func TestRequestsDoNotStarveAReading(t *testing.T) {
	onFabric(t, "fattree3:8,speed=NDR", sim.Options{}, func(t *testing.T, r *rig) {
		r.watch()
		for asked := 0; r.Monitor.Stats().Readings == 0; asked++ {
			if asked > len(r.Plan.Nodes) {
				t.Fatal("the first reading does not end")
			}
			r.refreshPlace("leaf0-0:5")
		}
	})
}
