package reconcile

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/program"
)

// Rejoin asks the clients of some ports to register again, and calls done once each has been, or is stubborn.
func (g Goals) Rejoin(guids []iba.GUID, done func(error)) {
	if g.m.preparing != nil { // no writer has begun
		done(ErrNotMaster)
		return
	}
	ports := owners(g.m.f, guids)
	for _, port := range ports {
		g.m.ports.Reregister(port)
		g.m.virtual.Reregister(port)
		g.m.ports.Touch(port)
	}
	g.m.rested = false
	g.await(done, func(m *master) (bool, error) {
		if !m.rested {
			return false, nil
		}
		return true, m.stuck(slices.DeleteFunc(m.troubles.Places(), func(at program.Place) bool {
			return at.Attribute != iba.AttrPortInfo || !slices.Contains(ports, at.Port)
		}))
	})
}
