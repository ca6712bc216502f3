package sm

import (
	"time"

	"github.com/heddle-fabric/heddle/internal/discover"
	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan"
)

// A routed is the outcome of routing, which runs while ports are being written.
type routed struct {
	routing *plan.Routing
	err     error
}

// startRouting reads the tables that are in use, and routes in the background.
// A fabric that is mostly live keeps its routes.
func (t *term) startRouting() (wait func() routed, err error) {
	tables, err := t.unicast.Read(t.s)
	if err != nil {
		return nil, err
	}
	router, route := t.router, t.router.Repair
	switch planned := t.planned; {
	case !t.due.routes && !t.due.afresh:
		return func() routed { return routed{routing: planned} }, nil
	case t.due.afresh:
		route = router.Route
	case tables > 0 && (planned == nil || 2*tables > t.countSwitches()):
		live := t.unicast.Live(t.f)
		route = func(f *fabric.Fabric) (*plan.Routing, error) { return router.Adopt(f, live) }
	case planned == nil:
		route = router.Route
	default:
		t.evenAt = time.Now().Add(quietPeriod)
	}
	t.due.routes, t.due.afresh = false, false
	f, done := t.f.Clone(), make(chan routed, 1)
	go func() {
		routing, err := route(f)
		done <- routed{routing, err}
	}()
	return func() routed { return <-done }, nil
}

func (t *term) countSwitches() (n int) {
	for range t.f.Switches() {
		n++
	}
	return n
}

func (t *term) finishRouting(r routed) *plan.Routing {
	if r.err != nil || r.routing != nil {
		t.alarm("routing", r.err)
		t.reportEngine(t.planned, r.routing)
		t.planned = r.routing
	}
	return r.routing
}

// rebalance makes the few further moves that even out the load after a repair.
func (t *term) rebalance() error {
	began, written := time.Now(), t.unicast.Written
	if t.evenAt = (time.Time{}); t.planned == nil {
		return nil
	}
	routing, moved := t.router.Rebalance()
	if !moved {
		return nil
	}
	t.planned, t.evenAt = routing, time.Now().Add(quietPeriod)
	err := t.pass(discover.Scope{})
	t.reportRebalance(t.unicast.Written-written, time.Since(began))
	return err
}
