package core

import (
	"github.com/heddle-fabric/heddle/internal/flap"
	"github.com/heddle-fabric/heddle/internal/sm/reconcile"
	"github.com/heddle-fabric/heddle/internal/subnet"
)

// Pardon ends the avoidance of the flapping links at some places. Done is given their number.
type Pardon struct {
	Places []flap.End
	Done   func(links int)
}

func (e Pardon) apply(c *Core) {
	links := c.office.flaps.Pardon(e.Places)
	c.Board.Update(func(s *subnet.Status) { s.Losses = c.office.flaps.Losses() })
	c.office.inTerm((*reconcile.Reconciler).Reconsider)
	e.Done(links)
}
