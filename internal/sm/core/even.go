package core

import "github.com/heddle-fabric/heddle/internal/sm/reconcile"

// Even is answered once the load has been evened out, as far as devices allow.
type Even struct{ Done func(error) }

func (e Even) apply(c *Core) { c.office.await(reconcile.Goals.AwaitEven, e.Done) }
