package sm

import (
	"context"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

type administration struct{}

type multicastWriter struct{}

func (m *Manager) openSA()                        {}
func (m *Manager) runSA(context.Context) error    { return nil }
func (m *Manager) publishSA(*subnet.Snapshot)     {}
func (m *Manager) forwardTrap(iba.Notice)         {}
func (m *Manager) groupsChanged() <-chan struct{} { return nil }

// readGroups runs once, before a master's first Set.
func (t *term) readGroups() error { return nil }

// clearGroups runs before links between switches go Active. The tables of the reset switches are unknown.
func (t *term) clearGroups(_ *plan.Routing, reset []fabric.NodeIndex) error { return nil }

// writeGroups runs in every pass, once t.routing is written and published.
func (t *term) writeGroups() error { return nil }
