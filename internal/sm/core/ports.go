package core

import (
	"github.com/heddle-fabric/heddle/iba"
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/sm/reconcile"
)

// SetPorts has ports of switches disabled, enabled or reset, once the changes say so. Done is given nil when they show it.
type SetPorts struct {
	Ends   []flap.End
	Action reconcile.PortAction
	Done   func(error)
}

// The standbys are told first, since the port may be on the way to them.
func (e SetPorts) apply(c *Core) {
	c.office.supply.Share(func([]iba.GUID) {
		c.office.refreshChanges()
		c.office.await(func(g reconcile.Goals, done func(error)) { g.SetPorts(e.Ends, e.Action, done) }, e.Done)
	})
}
