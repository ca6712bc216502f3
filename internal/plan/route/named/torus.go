package named

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/heddle-fabric/heddle/internal/fabric"
	"github.com/heddle-fabric/heddle/internal/plan/route"
)

// runTorus routes in dimension order. It goes the long way round a broken
// ring, and turns one switch early where the switch at a corner is missing.
func runTorus(job Job) (Plan, error) {
	opts := job.Options
	opts.Scatter = 0
	if !opts.QoS {
		return nil, errNeedsQoS
	} else if opts.Torus == nil {
		return nil, errors.New("it needs a torus_config file")
	}
	lanes, ok := job.Lanes.(*datelines)
	if !ok {
		lanes = &datelines{conf: opts.Torus, count: trunkLanes(job.Fabric, opts)}
		if lanes.count < lanesPerLevel {
			return nil, fmt.Errorf("it needs %d lanes between switches, and has %d", lanesPerLevel, lanes.count)
		}
	}
	t, err := newGrid(newSteering(job.Fabric, opts), opts.Torus, lanes.cells)
	if err != nil {
		return nil, err
	}
	r := newRings(t)
	routes, err := r.route()
	if err != nil {
		return nil, err
	}
	comb := r.comb()
	if comb == nil {
		return nil, errors.New("the torus is too damaged for a multicast tree")
	}
	routes.Lanes = lanes.with(t)
	return torusPlan{opts, routes, comb.ports(t.steering)}, nil
}

type torusPlan struct {
	opts   route.Options
	routes *fabric.Routes
	tree   []uint8
}

func (p torusPlan) Routes() *fabric.Routes { return p.routes }
func (p torusPlan) Tree(int) []uint8       { return p.tree }

// Repair starts afresh: a route that nothing blocks comes out the same.
func (p torusPlan) Repair(f *fabric.Fabric) (Plan, error) {
	return runTorus(Job{Fabric: f, Options: p.opts, Lanes: p.routes.Lanes.(Lanes)})
}

// rings are a grid's links, by the way they point.
type rings struct {
	*grid
	ways [][3][2]way // by switch, dimension and direction
}

// A way leads from a switch to the next in one direction.
type way struct {
	links []int32 // parallel ones
	reach int     // how many steps the ring is whole for
}

func newRings(t *grid) *rings {
	r := &rings{grid: t, ways: make([][3][2]way, t.Size())}
	for _, link := range slices.Concat(t.links...) {
		from, to := t.cellOf[t.From(link)], t.cellOf[t.to(link)]
		dim := t.dimension(from, to)
		for _, step := range [...]int{+1, -1} {
			if way := r.way(t.From(link), dim, step); t.shifted(from, dim, step) == to {
				way.links = append(way.links, link)
			}
		}
	}
	for s := range int32(t.Size()) {
		for dim, radix := range t.radix {
			for _, step := range [...]int{+1, -1} {
				way := r.way(s, dim, step)
				for at := way; way.reach < radix-1 && len(at.links) > 0; way.reach++ {
					at = r.way(t.to(at.links[0]), dim, step)
				}
			}
		}
	}
	return r
}

func (r *rings) way(s int32, dim, step int) *way { return &r.ways[s][dim][(1-step)/2] }

func (r *rings) route() (*fabric.Routes, error) {
	routes := fabric.NewRoutes(r.f)
	for _, d := range r.destinations() {
		lot := r.lot(d)
		for s, v := range r.Switches {
			port := d.port
			if int32(s) != d.sw {
				links := r.onward(int32(s), r.cellOf[d.sw])
				if len(links) == 0 {
					return nil, fmt.Errorf("failures cut a ring in two, between %s and %s", r.f.Name(v.Node), r.f.Name(r.Switches[d.sw].Node))
				}
				port = r.Port(int32(s), links[lot%len(links)])
			}
			routes.LFT[v.Node][d.lid] = port
		}
	}
	return routes, nil
}

// lot picks among parallel links. It counts the ports before the destination's
// that have no switch, with or without a host, so that a reboot moves nothing.
func (r *rings) lot(d destination) (lot int) {
	ports, order := r.Ports(d.sw), r.opts.Torus.PortOrder
	place := func(port int) int { return cmp.Or(slices.Index(order, uint8(port))+1, len(order)+1+port) }
	for port := 1; port < len(ports); port++ {
		if ports[port].To == none && place(port) < place(int(d.port)) {
			lot++
		}
	}
	return lot + int(d.lid-r.f.Port(r.f.ByLID(d.lid)).LID)
}

// onward returns the links by which s forwards to another cell, if there are any.
func (r *rings) onward(s int32, to cell) []int32 {
	for dim, radix := range r.radix {
		from := r.cellOf[s]
		if from[dim] == to[dim] {
			continue
		}
		corner := from
		corner[dim] = to[dim]
		short := shortStep(r.opts.Torus, dim, from[dim], to[dim])
		early := false
		for _, step := range [...]int{short, -short} {
			steps := (step*(to[dim]-from[dim]) + radix) % radix
			if *r.slot(corner) == none {
				steps--
			}
			early = steps == 0
			if early {
				break
			} else if way := r.way(s, dim, step); way.reach >= steps {
				return way.links
			}
		}
		if !early {
			break
		}
	}
	return nil
}
