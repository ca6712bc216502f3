package sm

import (
	"maps"

	"github.com/heddle-fabric/heddle/internal/subnet"
)

// Status returns the state and the counts so far.
func (m *Manager) Status() subnet.Status {
	m.statusMu.Lock()
	s := m.status
	m.statusMu.Unlock()
	s.SMPs = m.client.Stats()
	return s
}

func (m *Manager) updateStatus(update func(*subnet.Status)) {
	m.statusMu.Lock()
	defer m.statusMu.Unlock()
	update(&m.status)
}

// alarm raises a condition, logging it once however long it lasts. A nil cause clears it.
func (m *Manager) alarm(kind string, cause error) {
	var text, was string
	if cause != nil {
		text = cause.Error()
	}
	m.updateStatus(func(s *subnet.Status) {
		if was = s.Alarms[kind]; was == text {
			return
		}
		alarms := map[string]string{} // readers keep the old one
		maps.Copy(alarms, s.Alarms)
		if alarms[kind] = text; cause == nil {
			delete(alarms, kind)
		}
		s.Alarms = alarms
	})
	switch {
	case was == text:
	case cause != nil:
		m.log.Error(text, "event", "alarm", "alarm", kind)
	default:
		m.log.Info("cleared: "+was, "event", "alarm_cleared", "alarm", kind)
	}
}
