package named

import (
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// smallGrid is the number of switches up to which a second engine costs little to try.
const smallGrid = 256

// runDefault gives the routes of package route, with one exception. On a
// hypercube, a mesh or a torus with short rings, cabled alike throughout,
// dimension order has no credit loop and can beat any ranking of the switches.
func runDefault(job Job) (Plan, error) {
	p, err := rank(job, route.Best)
	if err != nil {
		return nil, err
	}
	switches := 0
	for range job.Fabric.Switches() {
		switches++
	}
	if switches > smallGrid {
		return p, nil
	}
	g := newSteering(job.Fabric, job.Options)
	if !g.isFlat() {
		return p, nil
	}
	if job.Live != nil {
		if !g.sameBetweenHosts(job.Live, p.Routes()) {
			if kept, err := g.onOneLane(job.Live); err == nil {
				return kept, nil
			}
		}
		return p, nil
	}
	w := newLoom(g)
	w.inOrder = true
	if !w.weaveUntilLoop() || !verify.Routes(job.Fabric, w.tables).OK() {
		return p, nil
	}
	own, other := verify.Quality(job.Fabric, p.Routes()), verify.Quality(job.Fabric, w.tables)
	if better := other.Bisection > 1.005*own.Bisection || other.MaxLoadPerGbps < own.MaxLoadPerGbps; better && other.MaxLoadPerGbps < 1.25*own.MaxLoadPerGbps {
		if ordered, err := w.onOneLane(w.tables); err == nil {
			return ordered, nil
		}
	}
	return p, nil
}
