package sm

import (
	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/partition"
)

type operations struct{}

func (m *Manager) loadChanges() error        { return nil }
func (m *Manager) steer(*fabric.Fabric) bool { return false }
func (m *Manager) grants() []partition.Grant { return nil }
func (t *term) noteLosses([]discover.Link)   {}
