package sm

// reloadSettings reads the configuration again. The next pass writes what has changed.
func (m *Manager) reloadSettings() {
	if m.cfg.Reload == nil {
		return
	}
	settings, err := m.cfg.Reload()
	if m.alarm("configuration", err); err == nil {
		m.settings.Store(settings)
	}
}
