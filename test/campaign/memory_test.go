package campaign

import (
	"cmp"
	"fmt"
	"log/slog"
	"math/bits"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/api"
	journal "github.com/heddle-fabric/heddle/internal/event"
	"github.com/heddle-fabric/heddle/internal/history"
	"github.com/heddle-fabric/heddle/internal/perf"
	"github.com/heddle-fabric/heddle/internal/sa/satest"
	"github.com/heddle-fabric/heddle/internal/sm"
)

// keepingTime is how long a loss or a refusal may take to reach the disk and the standbys.
const keepingTime = 8 * time.Second

func drawRemembering(d dice) site {
	s := drawSite(d)
	s.remembers, s.events = true, append(s.events, joinInVain, joinInVain, joinInVain)
	return s
}

// joinInVain asks for a group that nobody has made, without saying enough to make it.
func joinInVain(w *world, d dice) {
	h := pick(d, w.hosts...)
	w.note("%v asks for a group in vain", h)
	member := iba.MCMemberRecord{MGID: subject{key: iba.DefaultPKey, group: 200}.mgid(), PortGID: h.GID(), PKey: 0xffff, JoinState: iba.JoinFull}
	ask := satest.Request{Method: iba.MethodSet, Attribute: iba.AttrMCMemberRecord, Mask: satest.JoinBroadcast, Record: member.Append(nil)}
	h.Send(ask.MAD(1 << 31))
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
		if f.Place != nil || len(f.List) > 0 {
			lines = append(lines, fmt.Sprintln(f.Kind, f.Severity, f.Place, f.Peer, f.Evidence, f.List))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func (w *world) masterBeside(m *manager) *manager {
	return w.parts[slices.IndexFunc(w.parts, func(p *part) bool { return p.present&m.bit != 0 })].master
}

func TestFindingsOutlastEachMaster(t *testing.T) {
	eachSeed(t, *seeds, func(t *testing.T, seed uint64) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, seed, drawRemembering)
			for range roundsPerSeed {
				w.round()
				w.sleep(keepingTime)
				if len(w.parts) == 0 { // no manager has a link
					continue
				}
				d := w.nextDice()
				p := pick(d, w.parts...)
				master, before := p.master, p.master.findings()
				w.fail("end the master on %v", master)
				pick(d, master.kill, master.stop)()
				stays := w.managers[bits.TrailingZeros8(uint8(cmp.Or(p.present&^master.bit, master.bit)))]
				w.revive(stays)
				w.settle()
				if after := w.masterBeside(stays).findings(); after != before {
					t.Fatalf("before:\n%safterwards:\n%s", before, after)
				}
				w.revive(master)
				w.settle()
			}
		})
	})
}
