package reconcile

import (
	"slices"
	"time"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/agenda"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/sm/audit"
	"github.com/heddle-fabric/heddle/internal/smp"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// A sweeper decides when the audit runs.
type sweeper struct {
	Config
	f       *fabric.Fabric
	auditor audit.Auditor

	// verify says that what we know came from another master, and has yet to be read from the devices.
	verify   bool
	sweeping int
	blind    *agenda.Timer
}

// verifyAll is called when the subnet is up.
func (sw *sweeper) verifyAll() {
	if sw.verify {
		sw.auditor.Everything(smp.Audit)
	}
}

func (sw *sweeper) schedule() {
	// With sweeps off, the timer only notices that they have been turned on.
	sw.Agenda.After(max(sw.Board.Settings().SweepInterval, time.Second), func() {
		defer sw.schedule()
		switch settings := sw.Board.Settings(); {
		case settings.SweepInterval == 0 || settings.DryRun || !sw.Board.Status().Sweeping || sw.sweeping > 0:
		case settings.ForceHeavySweep && sw.auditor.Session.Awaited(smp.Audit.Priority) == 0:
			sw.Owner.CheckFiles(func() {})
			sw.auditor.Explorer.Everything(smp.Audit, func(fabric.NodeIndex) {})
			fallthrough
		default:
			sw.sweep(false, smp.Routine)
		}
	})
}

func (sw *sweeper) sweep(heavy bool, u smp.Urgency) {
	if heavy {
		sw.auditor.Everything(u)
		return
	}
	if needsNeighbors(sw.Board.Settings()) && slices.ContainsFunc(sw.auditor.Explorer.Findings(), func(found fabric.Finding) bool { return found.Kind == fabric.SilentPort }) {
		sw.Keys.Guess(func(guid iba.GUID, _ int) bool { return !sw.f.IsEndPort(sw.f.ByPortGUID(guid)) })
	}
	began, since := sw.Agenda.Now(), audit.Period
	if u == smp.Routine {
		since = sw.Board.Settings().SweepInterval
	}
	sw.sweeping++
	sw.auditor.Sweep(u, since, func() {
		sw.sweeping--
		sw.Board.Update(func(s *subnet.Status) { s.Sweeps, s.LastSweep = s.Sweeps+1, sw.Agenda.Now().Sub(began) })
	})
}

// watchOwnPort keeps trying a port of ours that does not answer, and then reads all that may have been missed.
func (sw *sweeper) watchOwnPort(err error) {
	sw.Board.Alarm("local_port", err)
	if err != nil && !sw.blind.Pending() {
		sw.blind = sw.Agenda.After(linkPoll, func() { sw.auditor.Explorer.Everything(smp.Routine, func(fabric.NodeIndex) {}) })
	}
}
