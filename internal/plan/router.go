// Package plan chooses among the routing engines and stands between them and
// the fabric: whatever it returns has passed package verify. It does no I/O.
package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route"
	"github.com/heddle-fabric/heddle/internal/plan/route/named"
	"github.com/heddle-fabric/heddle/internal/textfile"
	"github.com/heddle-fabric/heddle/internal/verify"
)

// A Routing is a set of verified routes. It never changes, and any goroutine may read it.
type Routing struct {
	Routes *fabric.Routes
	Asked  string // the engines that were asked for, with commas between them
	Engine string // the one that runs
	Reason string // why those before it do not; empty if it is the first
	// Setback, unless nil, is why the routes before these could not be repaired or evened out.
	Setback error

	plan named.Plan
}

// Tree returns the k-th multicast spanning tree: by node, each switch's port
// toward the root, and 0 for a root or another kind of node. The trees close no
// credit loop with the routes or with each other.
func (r *Routing) Tree(k int) []uint8 { return r.plan.Tree(k) }

// A Router routes successive versions of one fabric. It is for one goroutine.
// It keeps each fabric that it is given, which must not be edited afterwards.
// After an error its earlier routing stays in force.
type Router struct {
	opts    route.Options
	checker verify.Checker
	wanted  context.Context // unless nil, its end makes the router fail at its next step

	fabric  *fabric.Fabric
	current *Routing
	// regained says that links have come up since the engines last started afresh.
	regained bool
	jobs     schedule
	// told is when each job began that SetJobs or ResumeJobs last listed. It is replaced, never edited.
	told map[string]time.Time
}

// NewRouter returns a router that has no routes yet.
func NewRouter(opts route.Options) *Router {
	if len(opts.Engines) == 0 {
		opts.Engines, opts.NoFallback = []string{named.Default}, true
	}
	return &Router{opts: opts}
}

// Route computes routes afresh, with the first engine whose tables are sound.
func (r *Router) Route(f *fabric.Fabric) (*Routing, error) { return r.Adopt(f, nil) }

// Adopt is Route for a running fabric: it keeps what it can of the live tables.
func (r *Router) Adopt(f *fabric.Fabric, live *fabric.Routes) (*Routing, error) {
	engines := r.opts.Engines
	if !r.opts.NoFallback {
		engines = append(slices.Clip(engines), named.Default)
	}
	routing, err := r.choose(f, engines, live)
	if err != nil && r.opts.NoFallback && r.opts.Engines[0] != named.Default {
		return nil, fmt.Errorf("no_fallback allows no other routes: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("no sound routes: %w", err)
	}
	r.fabric, r.current, r.regained = f, routing, false
	if live != nil {
		r.carryJobs((*schedule).resume)
	} else {
		r.carryJobs(routeAll)
	}
	return r.current, nil
}

// Repair carries the routes over to a later copy of the fabric, moving as few as it can.
func (r *Router) Repair(f *fabric.Fabric) (*Routing, error) {
	if r.current == nil {
		return r.Route(f)
	}
	repaired, err := r.current.plan.Repair(f)
	if err != nil {
		was := r.current.Engine
		routing, err := r.startOver(f, fmt.Errorf("the routes cannot be repaired: %w", err))
		if err == nil && routing.Engine != was {
			routing.Setback = nil // the engine refuses a fabric that is no longer of its kind, as Reason says
		}
		return routing, err
	}
	routing, err := r.verified(f, *r.current, repaired)
	if err != nil {
		return r.startOver(f, fmt.Errorf("the repaired routes are not sound: %w", err))
	}
	r.fabric, r.current, r.regained = f, routing, r.regained || gainedLinks(r.fabric, f)
	return routing, nil
}

func (r *Router) startOver(f *fabric.Fabric, setback error) (*Routing, error) {
	routing, err := r.Route(f)
	if err != nil {
		return nil, errors.Join(setback, err)
	}
	routing.Setback = setback
	return routing, nil
}

// Fork returns a router that starts from r's routes, for long work beside r. It gives up once wanted has ended.
func (r *Router) Fork(wanted context.Context) *Router {
	fork := *r
	fork.checker, fork.wanted = r.checker.Clone(), wanted
	return &fork
}

// Join makes r go on from where a fork has got to.
func (r *Router) Join(fork *Router) {
	*r = *fork
	r.wanted = nil
}

// Rebalance evens out the load after repairs, and returns to an engine that
// had to give way. It reports whether the routing changed.
func (r *Router) Rebalance() (*Routing, bool) {
	if r.current == nil {
		return nil, false
	}
	balancer, balances := r.current.plan.(named.Balancer)
	if r.regained {
		r.regained = false
		// Those before the running engine get another try, and so does that one if it cannot balance.
		running := slices.IndexFunc(r.opts.Engines, func(name string) bool { return strings.EqualFold(name, r.current.Engine) })
		if running < 0 {
			running = len(r.opts.Engines)
		} else if !balances {
			running++
		}
		if routing, err := r.choose(r.fabric, r.opts.Engines[:running], nil); err == nil {
			r.current = routing
			r.carryJobs(routeAll)
			return r.current, true
		}
	}
	if !balances {
		return r.current, false
	}
	if r.current.FitsJobs() && len(r.jobs.running) > 0 {
		return r.rebalanceJobs()
	}
	balanced, changed := balancer.Rebalance()
	if balanced.Routes() == r.current.plan.Routes() {
		return r.current, false
	}
	routing, err := r.verified(r.fabric, *r.current, balanced)
	if err != nil {
		kept := *r.current
		kept.Setback = fmt.Errorf("the evened routes are not sound: %w", err)
		return &kept, false
	}
	r.current = routing
	return routing, changed
}

// choose returns the routing of the first engine that makes sound tables.
func (r *Router) choose(f *fabric.Fabric, engines []string, live *fabric.Routes) (*Routing, error) {
	var reasons []string
	for _, name := range engines {
		engine, _ := named.Find(name)
		job := named.Job{Fabric: f, Options: r.opts, Live: live, Lanes: r.lanes()}
		job.OneLane = job.Lanes == nil && r.current != nil && r.current.Engine == engine.Name
		about := Routing{Asked: strings.Join(r.opts.Engines, ","), Engine: engine.Name, Reason: strings.Join(reasons, "; ")}
		routing, err := r.run(engine, job, about)
		if err != nil && live != nil {
			job.Live = nil
			routing, err = r.run(engine, job, about)
		}
		if err == nil {
			return routing, nil
		}
		reasons = append(reasons, fmt.Sprintf("%s: %v", textfile.Printable(engine.Name), err))
	}
	return nil, errors.New(strings.Join(reasons, "; "))
}

func (r *Router) run(engine named.Engine, job named.Job, about Routing) (*Routing, error) {
	p, err := engine.Run(job)
	if err != nil {
		return nil, err
	}
	return r.verified(job.Fabric, about, p)
}

// lanes returns the SLs that hosts have been given, or nil.
func (r *Router) lanes() named.Lanes {
	if r.current == nil {
		return nil
	}
	lanes, _ := r.current.Routes.Lanes.(named.Lanes)
	return lanes
}

// verified returns routing with the tables of p, if those are sound.
func (r *Router) verified(f *fabric.Fabric, routing Routing, p named.Plan) (*Routing, error) {
	if r.wanted != nil && r.wanted.Err() != nil {
		return nil, r.wanted.Err()
	}
	routing.plan, routing.Routes, routing.Setback = p, p.Routes(), nil
	if routing.Routes.Lanes != nil {
		return &routing, verify.WithTree(f, routing.Routes, p.Tree(0)).Err()
	}
	err := r.checker.Check(f, routing.Routes).Err()
	// Routes that are safe on one lane are safe on any. So an engine that stands
	// in for one with lanes goes on giving out the SLs that it will need again.
	if lanes := r.lanes(); lanes != nil {
		routes := *routing.Routes
		routes.Lanes, routing.Routes = lanes.For(f), &routes
	}
	return &routing, err
}

// gainedLinks reports whether a link between switches is new, faster or no longer avoided.
func gainedLinks(old, f *fabric.Fabric) bool {
	for i := range f.ChangedSince(old) {
		n := f.Nodes[i]
		for num := range n.Ports {
			p := &n.Ports[num]
			if !n.IsSwitch() || !f.Nodes[p.Peer.Node].IsSwitch() || p.Avoid {
				continue
			}
			if int(i) >= len(old.Nodes) || num >= len(old.Nodes[i].Ports) {
				return true
			}
			if was := &old.Nodes[i].Ports[num]; was.Peer != p.Peer || was.Avoid || was.Mbps() < p.Mbps() {
				return true
			}
		}
	}
	return false
}
