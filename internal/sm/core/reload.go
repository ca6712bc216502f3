package core

import (
	"cmp"
	"fmt"
	"reflect"
	"time"

	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/pace"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
	"github.com/heddle-fabric/heddle/internal/sm/standby"
	"github.com/heddle-fabric/heddle/internal/sm/store"
	"github.com/heddle-fabric/heddle/internal/smp"
)

const (
	configurationAlarm = "configuration"
	// fileCheck is how often the files are looked at where sweeps are off.
	fileCheck = 10 * time.Second
	// smpsPerDevice is the limit of NVIDIA's SM, and so one that firmware has been run with.
	smpsPerDevice = 2
	// unlimitedSMPs stands in for a max_wire_smps of 0.
	unlimitedSMPs = 1024
)

// A reloader reads the configuration again, beside the loop and one reading at a time.
type reloader struct {
	standby.Config
	read      func() (*config.Settings, error)
	files     *store.Files
	scheduler *smp.Scheduler
	recorded  *partition.Policy
	// adopted is told of new settings, with those before them.
	adopted func(old *config.Settings)

	due     reading // the next
	running bool
	// waiting are called after the reading that runs, and next after the one that is due.
	waiting, next []func()
}

// A reading says when the files are read, and what becomes of them. Each includes those before it.
type reading uint8

const (
	none     reading = iota
	inspect          // if they have changed or were damaged; only to raise or clear the alarm
	ifEdited         // and they are applied, if they have been edited and are sound
	always
)

func (r *reloader) begin() {
	r.reportSummary()
	r.scheduler.Configure(paceOf(&r.Board.Settings().Options))
	r.watch()
}

// paceOf is how fast the options let SMPs be sent.
func paceOf(o *config.Options) pace.Options {
	p := pace.Options{Timeout: o.TransactionTimeout, Tries: o.TransactionRetries + 1, PerTarget: smpsPerDevice}
	switch {
	case o.IsSet(&o.MaxWireSMPs) && o.MaxWireSMPs == 0:
		p.MaxWindow = unlimitedSMPs
	case o.IsSet(&o.MaxWireSMPs):
		p.Window, p.MaxWindow = min(o.MaxWireSMPs, 4), o.MaxWireSMPs
	}
	if o.IsSet(&o.MaxWireSMPs2) {
		p.MaxWindow = max(p.MaxWindow, o.MaxWireSMPs2)
	}
	return p
}

// watch raises the alarm for a file that is damaged or has gone, before a reload or a restart runs into it.
func (r *reloader) watch() {
	if r.read != nil {
		r.Agenda.After(cmp.Or(r.Board.Settings().SweepInterval, fileCheck), func() {
			r.ask(inspect)
			r.watch()
		})
	}
}

func (r *reloader) reload() { r.ask(always) }

func (r *reloader) ask(what reading) {
	if r.read != nil {
		r.due = max(r.due, what)
		r.start()
	}
}

// afterwards calls done once what has been asked for is in force, or has failed.
func (r *reloader) afterwards(done func()) {
	switch {
	case r.due != none:
		r.next = append(r.next, done)
	case r.running:
		r.waiting = append(r.waiting, done)
	default:
		done()
	}
}

func (r *reloader) start() {
	if r.running || r.due == none {
		return
	}
	what, old, damaged := r.due, r.Board.Settings(), r.Board.Status().Alarms[configurationAlarm] != ""
	r.due, r.running, r.waiting, r.next = none, true, r.next, nil
	r.Agenda.Beside(func() func() {
		stale := what < always && old.Stale()
		applies := what == always || what == ifEdited && stale && !damaged && !old.JustWritten()
		if !applies && !(what == inspect && (stale || damaged)) {
			return r.end
		}
		settings, err := r.read()
		return func() {
			if err != nil {
				err = fmt.Errorf("the last good configuration stays in force: %w", err)
			}
			r.Board.Alarm(configurationAlarm, err)
			if err != nil || !applies {
				r.end()
			} else {
				r.adopt(settings)
			}
		}
	})
}

// adopt puts settings in force, after any new M_Key in them has been recorded.
func (r *reloader) adopt(settings *config.Settings) {
	finish := func() {
		old := r.Board.Settings()
		r.Board.PostSettings(settings)
		r.Log.Info("configuration reloaded", "event", "reload")
		if !reflect.DeepEqual(settings.Summary, old.Summary) {
			r.reportSummary()
		}
		r.scheduler.Configure(paceOf(&settings.Options))
		r.adopted(old)
		r.end()
	}
	if !r.Keys.Differ(settings) {
		finish()
		return
	}
	r.Disk.Add(func() func() {
		r.Keys.Adopt(settings)
		return finish
	})
}

func (r *reloader) end() {
	waiting := r.waiting
	r.running, r.waiting = false, nil
	for _, done := range waiting {
		done()
	}
	r.start()
}

func (r *reloader) reportSummary() {
	for _, line := range r.Board.Settings().Summary.Lines(false) {
		r.Log.Warn(line, "event", "options")
	}
}

// recordPartitions keeps a copy of a partition file that a master is about to apply.
func (r *reloader) recordPartitions() {
	if settings := r.Board.Settings(); settings.Partitions.File != "" && settings.Partitions != r.recorded {
		r.recorded = settings.Partitions
		r.files.Save(config.PartitionRecordOf(r.Changes.Self), 0o644, settings.Record)
	}
}
