package campaign

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/internal/api"
	journal "github.com/heddle-fabric/heddle/internal/event"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/sm"
)

// keepingTime is how long a loss may take to reach the disk and the standbys.
const keepingTime = 4 * time.Second

func drawRemembering(d dice) site {
	return site{shape: drawShape(d), managers: 1 + d.IntN(3), remembers: true, events: []event{pullCable, pullCable, flapCable, flapCable, powerOffNode}}
}

func (m *manager) openHistory(log *slog.Logger) *history.Memory {
	if !m.w.remembers {
		return nil
	}
	return history.Open(filepath.Join(m.cache, "history"), m.wire.GUID(), log)
}

// consult returns what doctor works from. No counters are read.
func consult(process *sm.Manager, memory *history.Memory, log *slog.Logger) api.Config {
	monitor := perf.New(perf.Config{Mux: process.Mux(), Log: log, Subnet: process.Serving, Busy: process.Busy})
	return api.Config{Manager: process, Monitor: monitor, Events: journal.NewJournal(), Memory: memory, Log: log}
}

// findings leaves out those on the managers, which a failover changes.
func (m *manager) findings() string {
	var lines []string
	for _, f := range api.Diagnose(m.doctor).Findings {
		if f.Place != nil {
			lines = append(lines, fmt.Sprintln(f.Kind, f.Severity, f.Place, f.Peer, f.Evidence))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func (w *world) roles() (roles string) {
	for _, m := range w.managers {
		if m.Manager != nil {
			roles += fmt.Sprintln(m, m.Status().State, m.Status().Since)
		}
	}
	return roles
}

func TestFindingsOutlastEachMaster(t *testing.T) {
	eachSeed(t, *seeds, func(t *testing.T, seed uint64) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, seed, drawRemembering)
			for range roundsPerSeed {
				w.sleep(keepingTime)
				roles := w.roles()
				w.round()
				if w.divided.Load() || w.roles() != roles {
					return // a manager that was cut off has seen other losses, which it adds when it takes over
				}
				w.sleep(keepingTime)
				master := w.parts[0].master
				before := master.findings()
				w.fail("end the master on %v", master)
				pick(w.nextDice(), master.kill, master.stop)()
				if w.running() == 0 {
					master.start()
				}
				w.settle()
				if after := w.parts[0].master.findings(); after != before {
					t.Fatalf("before:\n%safterwards:\n%s", before, after)
				}
				w.revive(master)
				w.settle()
			}
		})
	})
}
