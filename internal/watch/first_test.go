package watch_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/internal/sim"
	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/watch"
)

func TestTheFirstReadingKeepsToItsBudget(t *testing.T) {
	run(t, "fattree2:16", func(r *rig) {
		const budget = 300
		began := time.Now()
		r.watch("H-31", func(c *watch.Config) { c.FirstBudget = budget })
		if most := r.busiestSecond(began); most > budget+17 || most < budget/2 { // a switch's counters are asked for at once
			t.Errorf("%d MADs in a second", most)
		}
		r.checkPicture()
	})
}

func TestARepairIsNotHeldUpByTheFirstReading(t *testing.T) {
	repair := func(after time.Duration, watched bool) (took time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			r := &rig{t: t, Subnet: smtest.New(t, "fattree2:24", sim.Options{ServiceTime: time.Millisecond})}
			r.manager = r.Up("", withoutAudit)
			time.Sleep(time.Minute)
			if watched {
				r.start("H-0", func(c *watch.Config) { c.FirstBudget = watch.FirstFactor * watch.DefaultBudget })
			}
			time.Sleep(after)
			if watched && r.Status().Up {
				t.Fatalf("the first reading is over within %v", after)
			}
			took = r.TimeRepair(func() { r.Unlink(r.Port("spine3")) })
		})
		return took
	}
	alone := repair(0, false)
	for after := 20 * time.Millisecond; after < 500*time.Millisecond; after += 40 * time.Millisecond {
		took := repair(after, true)
		t.Logf("the repair took %v alone, and %v when the first reading was %v old", alone, took, after)
		if took > alone*4/3 {
			t.Error("that is over a third more")
		}
	}
}
