package reconcile

import (
	"slices"

	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/program"
)

// Rejoin asks the clients of some ports to register again, and calls done once each has been, or is stubborn.
func (r *Reconciler) Rejoin(guids []iba.GUID, done func(error)) {
	if r.master.preparing != nil { // no writer has begun
		done(ErrNotMaster)
		return
	}
	ports := owners(r.f, guids)
	for _, port := range ports {
		r.master.ports.Reregister(port)
		r.master.virtual.Reregister(port)
		r.master.ports.Touch(port)
	}
	r.master.rested = false
	r.await(done, func(m *master) (bool, error) {
		if !m.rested {
			return false, nil
		}
		return true, m.stuck(slices.DeleteFunc(m.troubles.Places(), func(at program.Place) bool {
			return at.Attribute != iba.AttrPortInfo || !slices.Contains(ports, at.Port)
		}))
	})
}
