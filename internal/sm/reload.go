package sm

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/heddle-fabric/heddle/internal/config"
)

const (
	configurationAlarm = "configuration"
	// fileCheck is how often the files are looked at where sweeps are off.
	fileCheck = 10 * time.Second
)

// readSettings returns nil, and raises an alarm, if anything is wrong with any file.
func (m *Manager) readSettings() *config.Settings {
	settings, err := m.cfg.Reload()
	if err != nil {
		err = fmt.Errorf("the last good configuration stays in force: %w", err)
	}
	m.alarm(configurationAlarm, err)
	return settings
}

// reloadSettings reads the configuration again. The next pass writes what has changed.
func (m *Manager) reloadSettings() {
	if m.cfg.Reload == nil {
		return
	}
	old, settings := m.Settings(), m.readSettings()
	if settings == nil {
		return
	}
	m.settings.Store(settings)
	m.log.Info("configuration reloaded", "event", "reload")
	if !reflect.DeepEqual(settings.Summary, old.Summary) {
		m.reportSummary()
	}
	if settings.Priority != old.Priority {
		m.SetPriority(settings.Priority)
	}
}

// ReloadAndSweep is what SIGHUP asks for. The new configuration is written
// first, so that it does not wait for the whole fabric to be read.
func (m *Manager) ReloadAndSweep(ctx context.Context) {
	if m.Reload(); m.Sync(ctx) == nil {
		m.inbox.post(func(w *work) { w.everything, w.audit = true, true })
	}
}

// filesEdited reports whether a pass should reload without being asked. Sites
// rely on that: OpenSM reads its files whenever the fabric changes, so a host
// that is added to a partition and then booted needs no signal.
func (m *Manager) filesEdited() bool {
	return m.Status().Alarms[configurationAlarm] == "" && m.Settings().Stale() && !m.Settings().JustWritten()
}

// watchFiles raises the alarm for a file that is damaged or has gone, before a
// reload or a restart runs into it. It applies nothing.
func (m *Manager) watchFiles(ctx context.Context) {
	for m.cfg.Reload != nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(cmp.Or(m.Settings().SweepInterval, fileCheck)):
		}
		if m.Settings().Stale() || m.Status().Alarms[configurationAlarm] != "" {
			m.readSettings()
		}
	}
}

func (m *Manager) reportSummary() {
	for _, line := range m.Settings().Summary.Lines(false) {
		m.log.Warn(line, "event", "options")
	}
}

// recordPartitions keeps a copy of a partition file that is about to be applied.
func (t *term) recordPartitions(settings *config.Settings) {
	if settings.Partitions.File != "" && !settings.DryRun && (t.applied == nil || t.applied.Partitions != settings.Partitions) {
		t.files.save(config.PartitionRecord, 0o644, settings.Record)
	}
}
